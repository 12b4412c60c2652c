/* What the passes that make integer convolutions share. */
#ifndef OPT_INTEGER_INTEGER_CONV_H
#define OPT_INTEGER_INTEGER_CONV_H

#include "opt/integer/quantized.h"

/* Weights as [channels, taps], each standing for (weight - zeros[c]) * scales[c]. */
typedef struct {
    Tensor *weights;
    int64_t channels, taps;
    double *scales;
    int32_t *zeros;
    bool has_zeros;
    int spacing; /* what the model's codes were multiplied by */
} Filters;

/* `weights` has its output channels first. */
bool match_filters(Value *weights, Filters *f);
/* The integer sums of `layer`, a conv or a matmul of two matrices, as a conv of these operands. */
Value *integer_convolution(const Node *layer, Value *x, Value *zero, const Filters *f,
                           const Tensor *bias);

#endif
