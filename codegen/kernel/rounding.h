/* C that rounds fixed-point totals to quantised integers. */
#ifndef KERNEL_ROUNDING_H
#define KERNEL_ROUNDING_H

#include "kernel/writer.h"

/* `sum` times `multiplier` as an output, in 64-bit arithmetic. */
const char *requantize_code(Arena *arena, const Rounding *r, const char *sum,
                            const char *multiplier);
/* The same for an int32 sum, which needs no 64-bit arithmetic if the shift is above 32. */
const char *requantize_int32_code(const Kernel *k, const Rounding *r, const char *sum,
                                  const char *multiplier);
/* The same in 32 bits, for a shift of at most 32, and without the zero point or the clamp. */
const char *scaled_sum_code(const Kernel *k, const Rounding *r, const char *sum,
                            const char *multiplier);
/* For a convolution, sets ${out_type}, ${ZERO}, ${IS_REQUANTIZED}, and
 * %call finish(output, sum, multiplier[, zero]). Without a Rounding, that stores the int32 sum. */
void set_up_rounding(Kernel *k, const Rounding *r);

#endif
