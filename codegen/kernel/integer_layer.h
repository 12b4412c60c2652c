/* An integer convolution as the tuned kernels see it: a window that moves over rows and columns. */
#ifndef TARGETS_INTEGER_LAYER_H
#define TARGETS_INTEGER_LAYER_H

#include "kernel/writer.h"

/* Output o reads the inputs at o * stride + k * dilation - before, for k below size. */
typedef struct {
    int64_t size, stride, dilation;
    Dim before, inputs, outputs;
    Dim step;       /* from one input to the next, in elements */
    bool is_padded; /* some window may leave the input */
} LayerAxis;

/* A window of one axis moves over rows, and has a single column. */
typedef struct {
    ElemType input_type, output_type;
    Dim batch, batch_step, channel_step;
    LayerAxis rows, columns;
} Sweep;

typedef struct {
    Sweep sweep;
    int64_t groups;
    int64_t depth, filters; /* the input and output channels of one group */
    int64_t taps;           /* the weights of one filter: rows * columns * depth */
    const int8_t *weights;  /* [groups * filters][rows][columns][depth] */
    const int32_t *bias;
    const Requantization *requantization;
} IntegerLayer;

/* Describes in[0] of a convolution or pool as it lies, and declares it and the output as x and y.
 * The window must have one or two axes. */
Sweep open_sweep(Kernel *k, const Window *window);
/* How many inputs the windows cover along the axis, padding included. */
Dim axis_span(const LayerAxis *axis);
Dim output_pixels(const Sweep *sweep);
/* Sets ${ROW_SIZE}, ${ROW_STRIDE}, ${ROW_DILATION}, ${ROW_BEFORE}, ${ROW_INPUTS}, ${ROW_OUTPUTS},
 * ${ROW_STEP} and ${ROW_IS_PADDED}; the same for COLUMN; ${BATCH_STEP} and ${CHANNEL_STEP}. */
void set_sweep_variables(Kernel *k, const Sweep *sweep);
/* Lets templates do arithmetic on these C variables, so that ${i * 1 + 0} comes out as `i`. Spaces
 * separate the names. */
void name_c_variables(Kernel *k, const char *names);
/* " + 3", " - 3", or nothing. */
const char *plus_number(const Kernel *k, int64_t number);
/* Lets y overwrite x as closely as it can. The kernel must work through the output pixels in order,
 * `tile` at a time. With `reads_first`, it reads all of a tile's inputs before it writes any. */
void overwrite_behind_windows(Kernel *k, const Sweep *sweep, int64_t tile, bool reads_first);
/* The same for whole rows, `rows` at a time, where only the last band of all may be short. */
void overwrite_behind_bands(Kernel *k, const Sweep *sweep, int64_t rows, bool reads_first);

/* Whether it is an integer convolution over one or two axes, on int8, uint8 or int16, whose sums
 * fit in int32 even when shifted left by 32 - shift. */
bool is_integer_layer(const Node *n);
/* Whether each filter reads one channel, and there are several. */
bool is_depthwise(const Node *n);
/* Also does what open_sweep does. */
IntegerLayer open_integer_layer(Kernel *k);
/* Filter f's weight, less its zero point. */
int32_t layer_weight(const IntegerLayer *layer, int64_t f, int64_t tap);
/* The most that filter f's sum can be in magnitude. */
int64_t sum_reach(const IntegerLayer *layer, int64_t f);

#endif
