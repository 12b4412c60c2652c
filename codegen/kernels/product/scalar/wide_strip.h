/* Windows that are multiplied where they lie, with no panel.
 *
 * All that a row of outputs reads is widened into a strip, column after column, so neighbouring
 * windows share what they have in common. Only chains with stored links can read it. */
#ifndef KERNELS_PRODUCT_SCALAR_WIDE_STRIP_H
#define KERNELS_PRODUCT_SCALAR_WIDE_STRIP_H

#include "kernels/product/scalar/tiling.h"

/* Has the tiling read from such a strip. False if it can't. */
bool use_wide_strip(Tiling *t);
/* The slots of one column, which starts on a word. */
int64_t column_slots(const Tiling *t);
int64_t wide_strip_slots(const Tiling *t);
/* As tap_of_slot, or -1 for a slot that only pads. */
int64_t tap_in_wide_strip(const Tiling *t, int64_t slot);
/* As gather_pixels. */
void sweep_wide_strips(Kernel *k, const Tiling *t, const char *x);

#endif
