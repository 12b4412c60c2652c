/* The scalar convolution with 4-bit weights, which unpacks one tile of filters at a time unless the
 * core's microkernel reads them packed. */
#ifndef KERNELS_PRODUCT_NIBBLES_TILES_H
#define KERNELS_PRODUCT_NIBBLES_TILES_H

#include "kernels/product/scalar/tiling.h"

/* Declares `filters` and any `unpacked`. */
void plan_nibble_tiles(KernelPlan *p, const Tiling *t);
/* The words that one group's filters take. */
int64_t nibble_group_words(const Tiling *t);
/* The name of a function that does what `multiplier` does, and takes `unpacked` last. */
const char *unpacking_multiplier(Kernel *k, const Tiling *t, const char *multiplier);

#endif
