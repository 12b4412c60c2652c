/* A depthwise convolution, one channel at a time. The channel is copied to a padded plane, so that
 * its filter slides over adjacent elements and never meets an edge. */
#ifndef KERNELS_DEPTHWISE_PLANE_H
#define KERNELS_DEPTHWISE_PLANE_H

#include "kernel/integer_layer.h"

struct Plane {
    IntegerLayer layer;
    Sweep sweep; /* with rows and columns swapped, if the tiles fit better that way */
    bool is_transposed;
    Dim y_row_step, y_column_step;
    ElemType type;
    int64_t pitch;   /* from one row of the plane to the next */
    int64_t outputs; /* of a row that are summed together */
};

static inline ElemType channel_weight_type(const IntegerLayer *layer)
{
    return layer->weight_zeros ? TYPE_INT16 : TYPE_INT8;
}

/* Declares `weights`, and `scaling` with each filter's bias and multiplier. The kernel adds
 * `offset` to its inputs. */
void plan_channel_filters(KernelPlan *p, const IntegerLayer *layer, bool is_transposed, int offset);
/* Whether each channel's outputs would land only on that channel's inputs. */
bool keeps_channel_layout(const Node *n);
/* Of the whole layer (planar_costs.c). */
double planar_cycles(const KernelPlan *p, const Plane *plane);
/* Whether the outputs that fill no tile had better wait until all the rows' tiles are done. */
bool defers_rest(const KernelPlan *p, const Plane *plane);

/* With pairs of slots, the taps of a row go three at a time, or singly if they are not adjacent. */
static inline int64_t group_width(const Sweep *s)
{
    return s->columns.dilation == 1 ? 3 : 1;
}

static inline int64_t tap_groups(const Sweep *s)
{
    return s->rows.size * ceil_div(s->columns.size, group_width(s));
}

#endif
