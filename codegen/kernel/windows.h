/* What the kernels that slide windows share: chiefly the loops over output pixels, in order. */
#ifndef TARGETS_INTEGER_WINDOWS_H
#define TARGETS_INTEGER_WINDOWS_H

#include "kernels/product/scalar/core.h"

typedef struct {
    Loops images, rows, columns;
} PixelLoops;

/* Sets what set_sweep_variables does, and ${input_type}, ${image} for the first element of an image
 * in `x`, and ${top} for the row that the windows start at. */
PixelLoops open_rows(Kernel *k, const Sweep *sweep, const char *x);
/* Sets ${left}, ${IS_PADDED} and ${HAS_MORE_PIXELS} than one. ${is_inside} tests whether the window
 * misses the padding; with ${IS_NEVER_INSIDE}, none does. */
void open_columns(Kernel *k, const Sweep *sweep, PixelLoops *loops);
void close_pixels(Kernel *k, const PixelLoops *loops);

/* With rows and columns swapped. */
Sweep transposed_sweep(Sweep sweep);
/* How many of an axis's inputs some window reads. */
Dim inputs_used(const LayerAxis *axis);
/* Writes the statements that set every element of a buffer. */
void fill_buffer(Kernel *k, const char *name, ElemType type, int64_t count, int32_t value);

static inline bool is_padded(const Sweep *sweep)
{
    return sweep->rows.is_padded || sweep->columns.is_padded;
}

#endif
