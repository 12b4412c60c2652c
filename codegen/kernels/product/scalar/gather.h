/* Gathers a convolution's windows into the panel, and has each full panel multiplied. */
#ifndef KERNELS_PRODUCT_SCALAR_GATHER_H
#define KERNELS_PRODUCT_SCALAR_GATHER_H

#include "kernels/product/scalar/tiling.h"

/* Declares the scratch buffers. */
void plan_gathering(KernelPlan *p, const Tiling *t);
/* Writes what they start with. */
void begin_gathering(Kernel *k, const Tiling *t);
/* The loops over the pixels of the group at `x`. They %call multiply(pixels, source), and move
 * ${cursor} on. */
void gather_pixels(Kernel *k, const Tiling *t, const char *x);

#endif
