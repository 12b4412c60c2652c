/* Depthwise convolutions: a block of channels in each vector, for a few neighbouring pixels. */
#ifndef KERNELS_DEPTHWISE_SIMD_H
#define KERNELS_DEPTHWISE_SIMD_H

#include "kernel/vector/filters.h"

/* Takes one that only requantises its sums, and whose 8-bit inputs become `type`. The kernel's
 * choices must be `b`. */
bool describe_depthwise(KernelPlan *p, Bands *b, ElemType type);
/* Declares what else it needs, once the weights are. */
void plan_depthwise_lines(KernelPlan *p, Bands *b);
/* The template at `path` computes the block at channel `c` for ${TILE} pixels from `window` on, as
 * steps<pixel>. It moves `w` past the block's weights. */
void write_depthwise_lines(Kernel *k, const char *path);

#endif
