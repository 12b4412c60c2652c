/* A window that moves over the rows and columns of an image, as tuned kernels see it. */
#ifndef KERNEL_WINDOWS_H
#define KERNEL_WINDOWS_H

#include "ir/window.h"
#include "kernel/writer.h"

/* Output o reads the inputs at o * stride + k * dilation - before, for k below size. */
typedef struct {
    int64_t size, stride, dilation;
    Dim before, after, inputs, outputs;
    Dim step;       /* from one input to the next, in elements */
    bool is_padded; /* some window may leave the input */
} SweepAxis;

/* A window of one axis moves over rows, and has a single column. */
typedef struct {
    ElemType input_type, output_type;
    Dim batch, batch_step, channel_step;
    SweepAxis rows, columns;
} Sweep;

/* Of a convolution or a pool over one or two axes, with in[0] as it lies. */
Sweep describe_sweep(const Node *n);
/* The same, with in[0] at these strides. */
Sweep sweep_through(const Node *n, Access x);
/* With rows and columns swapped. */
Sweep transposed_sweep(Sweep sweep);
/* How many inputs the windows cover along the axis, padding included. */
Dim axis_span(const SweepAxis *axis);
/* How many of an axis's inputs some window reads. */
Dim inputs_used(const SweepAxis *axis);
Dim output_pixels(const Sweep *sweep);

static inline bool is_padded(const Sweep *sweep)
{
    return sweep->rows.is_padded || sweep->columns.is_padded;
}

/* Lets y overwrite x as closely as it can. The kernel must work through the output pixels in order,
 * `tile` at a time. With `reads_first`, it reads all of a tile's inputs before it writes any. */
void overwrite_behind_windows(KernelPlan *p, const Sweep *sweep, int64_t tile, bool reads_first);
/* The same for a kernel that may read a pixel's inputs when up to `ahead` pixels from it on are
 * written. */
void overwrite_behind_strips(KernelPlan *p, const Sweep *sweep, int64_t ahead);
/* The same for whole rows, `rows` at a time, where only the last band of all may be short. */
void overwrite_behind_bands(KernelPlan *p, const Sweep *sweep, int64_t rows, bool reads_first);

/* For a window at `start`: its first tap inside the input, the first past it, and how many lie
 * between. A count that `has_padding` takes that in, but not what ceil_mode reaches beyond it. */
const char *first_tap_code(const Kernel *k, const SweepAxis *axis, const char *start);
const char *end_tap_code(const Kernel *k, const SweepAxis *axis, const char *start);
const char *tap_count_code(const Kernel *k, const SweepAxis *axis, const char *start,
                           bool has_padding);

/* Sets ${ROW_SIZE}, ${ROW_STRIDE}, ${ROW_DILATION}, ${ROW_BEFORE}, ${ROW_INPUTS}, ${ROW_OUTPUTS},
 * ${ROW_STEP} and ${ROW_IS_PADDED}; the same for COLUMN; ${BATCH_STEP} and ${CHANNEL_STEP}. */
void set_sweep_variables(Kernel *k, const Sweep *sweep);

/* The loops over output pixels, in order. */
typedef struct {
    Loops images, rows, columns;
} PixelLoops;

/* Sets the sweep's variables, ${image} for the first element of an image in `x`, and ${top} for the
 * row that the windows start at. */
PixelLoops open_rows(Kernel *k, const Sweep *sweep, const char *x);
/* Sets ${left}, ${IS_PADDED} and ${HAS_MORE_PIXELS} than one. ${is_inside} tests whether the window
 * misses the padding; with ${IS_NEVER_INSIDE}, none does. */
void open_columns(Kernel *k, const Sweep *sweep, PixelLoops *loops);
void close_pixels(Kernel *k, const PixelLoops *loops);

/* `base` plus `step` for each turn of the loop. */
const char *pointer_code(const Kernel *k, const char *base, const Loops *loop, Dim step);
/* Writes the statements that set every element of a buffer, as to what its padding holds. */
void fill_buffer(Kernel *k, const char *name, const char *value);

#endif
