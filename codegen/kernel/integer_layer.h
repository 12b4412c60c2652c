/* An integer convolution as the tuned kernels see it. */
#ifndef KERNEL_INTEGER_LAYER_H
#define KERNEL_INTEGER_LAYER_H

#include "kernel/windows.h"

/* Its sums are the bias plus the products of raw inputs and weights, with padding read as the
 * input's zero point. They fit in int32.
 *
 * Most have an epilogue that only requantises, which kernels do in registers. The bias then makes
 * up for the zero point. For any other epilogue the bias is 0, and kernels add the zero point,
 * which they read at run time, times the filter's `correction`. */
typedef struct {
    Sweep sweep;
    int64_t groups;
    int64_t depth, filters;      /* the input and output channels of one group */
    int64_t taps;                /* the weights of one filter: rows * columns * depth */
    const int8_t *weights;       /* [groups * filters][rows][columns][depth] */
    const int32_t *weight_zeros; /* for each filter; usually NULL */
    bool has_nibbles; /* the low 4 bits of the weights and of their zero points are all 0 */
    const int32_t *bias, *corrections;
    const Rounding *rounding; /* NULL for any other epilogue */
    const int32_t *multipliers;
    int32_t input_zero; /* 0 without `rounding` */
} IntegerLayer;

/* Takes one over one or two axes, on int8, uint8 or int16, whose sums fit in int32 even when
 * shifted left by 32 - shift. Declares `x`, `y`, and for a general epilogue its operands and
 * `zero`. */
bool plan_integer_layer(KernelPlan *p, IntegerLayer *layer);
/* Whether each filter reads one channel, and there are several. */
bool is_depthwise(const Node *n);
/* Filter f's weight, less its zero point. */
int32_t layer_weight(const IntegerLayer *layer, int64_t f, int64_t tap);
/* The most that filter f's sum can be in magnitude. */
int64_t sum_reach(const IntegerLayer *layer, int64_t f);
/* C for the input's zero point. */
const char *input_zero_code(const Kernel *k, const IntegerLayer *layer);

static inline bool is_byte(ElemType type)
{
    return type == TYPE_INT8 || type == TYPE_UINT8;
}

#endif
