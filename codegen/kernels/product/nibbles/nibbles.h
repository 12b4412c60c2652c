/* Weights of 4 bits, which stay two to a byte in flash.
 *
 * Such a weight is the high half of an int8, so a mask or a shift unpacks it. A kernel lays its
 * weights out as it does bytes, and unpacks those that it is about to multiply into the scratch
 * `unpacked`. So every microkernel serves both widths, and gives the same bits. */
#ifndef KERNELS_PRODUCT_NIBBLES_NIBBLES_H
#define KERNELS_PRODUCT_NIBBLES_NIBBLES_H

#include "kernel/integer_layer.h"

/* The weights that ox_unpack_nibbles takes at a time. */
enum { NIBBLE_BLOCK = 32 };

/* Packs `count` weights into zeroed memory, in whole blocks. */
void pack_nibbles(uint8_t *to, const uint8_t *weights, int64_t count);

/* As plan_packed, for the int8 array `weights`, of which the kernel reads at most `panel` at once.
 * `pack` must return through as_planned. */
void plan_integer_weights(KernelPlan *p, const IntegerLayer *layer, int64_t count, int64_t panel,
                          Packer pack, const char *layout);
const Tensor *as_planned(const KernelPlan *p, const Tensor *bytes);
/* Sets ${HAS_NIBBLES}. If so, the template reads its weights through ox_unpack_panel. */
void set_nibble_variables(Kernel *k);

#endif
