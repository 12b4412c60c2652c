/* What the integer pools share. */
#ifndef KERNELS_POOL_INTEGERS_H
#define KERNELS_POOL_INTEGERS_H

#include "kernel/integer_layer.h"

/* Takes a maximum or an average of integers over one or two axes. Declares `x` and `y`, for a
 * kernel that goes through the pixels in order. */
bool plan_integer_pool(KernelPlan *p);
/* Sets ${CHANNELS}, ${AVERAGES}, ${LOWEST}, ${ZERO}, ${RESCALES} and ${MULTIPLIER}. For the window
 * at `top` and `left`, ${INPUTS} counts its taps in the input, and ${COUNT} is what an average
 * divides by. */
void set_pool_variables(Kernel *k, const Sweep *s);

#endif
