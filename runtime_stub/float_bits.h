/* Comparing and summing floats with integer instructions, for a core without an FPU. */
#ifndef RUNTIME_STUB_FLOAT_BITS_H
#define RUNTIME_STUB_FLOAT_BITS_H

#include <stdint.h>

#include "runtime_stub/formats.h"
#include "runtime_stub/integer_tiles.h"

static inline int ox_is_nan_bits(uint32_t bits)
{
    return bits << 1 > 0xff000000u;
}

/* Orders numbers as their values do, with both zeros equal. */
static inline int32_t ox_rank_of_bits(uint32_t bits)
{
    int32_t magnitude = (int32_t)(bits & 0x7fffffffu);
    return bits >> 31 ? -magnitude : magnitude;
}

/* Whether `value` takes the place of `best` in a search for the greatest, or with a `sign` of -1
 * for the least. A NaN beats any number. */
static inline int ox_takes_lead(float value, float best, int sign, int wins_ties)
{
    uint32_t a = ox_bits_of_f32(value), b = ox_bits_of_f32(best);
    if (ox_is_nan_bits(b))
        return wins_ties && ox_is_nan_bits(a);
    return ox_is_nan_bits(a) || sign * ox_rank_of_bits(a) + wins_ties > sign * ox_rank_of_bits(b);
}

/* A vote is a signed mantissa times 32, plus how far to shift it left. Shifting each half by itself
 * spares a call to the compiler's library. */
static inline void ox_add_vote(int64_t *total, int32_t vote)
{
    uint32_t low = (uint32_t)(vote >> 5) << (vote & 31);
    uint32_t high = (uint32_t)(vote >> 6 >> (~vote & 31));
    *total += (int64_t)((uint64_t)high << 32 | low);
}

/* The float nearest to total * 2^unit, with ties to even. That must be zero or a normal one. */
static inline float ox_f32_of_total(int64_t total, int unit)
{
    uint64_t magnitude = total < 0 ? -(uint64_t)total : (uint64_t)total;
    uint32_t high = (uint32_t)(magnitude >> 32), low = (uint32_t)magnitude;
    uint32_t exponent = (uint32_t)(unit + 63 + 126); /* the leading bit will add one */

    if (!high) {
        if (!low)
            return 0;
        high = low;
        low = 0;
        exponent -= 32;
    }
    OX_HINT("GCC unroll 5")
    for (int i = 0; i < 5; i++) {
        int step = 16 >> i;
        if (!(high >> (32 - step))) {
            high = high << step | low >> (32 - step);
            low <<= step;
            exponent -= (uint32_t)step;
        }
    }
    high |= low != 0;
    return ox_f32_of_bits((total < 0 ? 0x80000000u : 0) + (exponent << 23) + (high >> 8) +
                          ((high & 0xffu) + (high >> 8 & 1) > 0x80u));
}

#endif
