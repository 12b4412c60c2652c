/* A depthwise convolution, one channel at a time. The channel is copied to a padded plane, so that
 * its filter slides over adjacent elements and never meets an edge. */
#ifndef TARGETS_INTEGER_PLANE_H
#define TARGETS_INTEGER_PLANE_H

#include "kernels/product/scalar/core.h"

typedef struct {
    Sweep sweep; /* with rows and columns swapped, if the tiles fit better that way */
    bool is_transposed;
    Dim y_row_step, y_column_step;
    ElemType type, weight_type;
    int64_t pitch;   /* from one row of the plane to the next */
    int64_t outputs; /* of a row that are summed together */
} Plane;

/* The DSP code takes the taps of a row three at a time, or singly if they are not adjacent. */
int64_t dsp_tap_groups(const Sweep *sweep);
bool has_dsp_filter(const Plane *plane);
/* Sets up what filter_plane_dsp.s.in calls. */
void set_up_dsp_filter(Kernel *k, const Plane *plane);

#endif
