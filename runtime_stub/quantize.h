/* Rounding to integers. */
#ifndef RUNTIME_STUB_QUANTIZE_H
#define RUNTIME_STUB_QUANTIZE_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "runtime_stub/integer_tiles.h"
#include "runtime_stub/scalars.h"

/* The bounds are constants wherever this is inlined, so the tests cost nothing. */
OX_MAYBE_UNUSED static inline int32_t ox_confine(int32_t x, int32_t low, int32_t high)
{
#if defined(__ARM_FEATURE_SAT) && (defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 10))
    if (low == INT8_MIN && high == INT8_MAX)
        return (int32_t)__builtin_arm_ssat(x, 8);
    if (low == 0 && high == UINT8_MAX)
        return (int32_t)__builtin_arm_usat(x, 8);
#endif
    return x < low ? low : x > high ? high : x;
}

/* Rounds to even and saturates, for types of up to 16 bits. A NaN gives `low`.
 *
 * Adding 1.5 * 2^23 leaves the rounded number in the low bits, and bits order positive floats. The
 * second offset wraps only a NaN's around, so that it ends up below them all. */
static inline int32_t ox_quantize(float x, int32_t zero, int32_t low, int32_t high)
{
    float shifted = x + 0x1.8p23f;
    uint32_t bits;
    memcpy((unsigned char *)&bits, (const unsigned char *)&shifted, 4);
    int32_t rank = (int32_t)(bits + 0x7fffffu);
    return ox_confine((rank & ~(rank >> 31)) - (0x4b400000 + 0x7fffff - zero), low, high);
}

/* ox_quantize(x / scale, ...) for a core without an FPU, where 1 / scale is `inverse` / 2^(bias -
 * 113) and `inverse` has 31 bits. It divides only near a tie, or if x is huge or a NaN. */
static inline int32_t ox_quantize_softly(float x, float scale, int32_t inverse, int bias,
                                         int32_t zero, int32_t low, int32_t high)
{
    uint32_t bits;
    memcpy((unsigned char *)&bits, (const unsigned char *)&x, 4);
    int shift = bias - (int)(bits >> 23 & 255u);

    if (shift > 30)
        return zero;
    if (shift >= 0) { /* with 12 bits of fraction */
        int32_t size = ox_scale_sum((int32_t)((bits << 8 | 0x80000000u) >> 1), inverse) >> shift;
        int32_t doubt = (size >> 23) + 2, raised = size + 2048 + doubt;
        if ((raised & 4095) > 2 * doubt)
            return ox_confine((bits >> 31 ? -(raised >> 12) : raised >> 12) + zero, low, high);
    }
    return ox_quantize(x / scale, zero, low, high);
}

static inline int32_t ox_quantize_wide(float x, int32_t zero)
{
    return ox_f64_to_i32((double)rintf(x) + zero);
}

/* sum * multiplier / 2^shift, rounded once, then moved by `zero` and clamped. */
static inline int32_t ox_requantize(int64_t sum, int32_t multiplier, int shift, int32_t zero,
                                    int32_t low, int32_t high)
{
    int64_t half = (int64_t)1 << (shift - 1);
    int64_t steps = ((sum * multiplier + half) >> shift) + zero;
    return steps < low ? low : steps > high ? high : (int32_t)steps;
}

/* The same, but a product within `margin` of a tie goes to the even step. */
static inline int32_t ox_requantize_to_even(int64_t sum, int32_t multiplier, int shift,
                                            int32_t margin, int32_t zero, int32_t low, int32_t high)
{
    int64_t one = (int64_t)1 << shift, raised = sum * multiplier + one / 2 + margin;
    int64_t is_tie = (raised & (one - 1)) <= 2 * (int64_t)margin;
    int64_t steps = ((raised >> shift) & ~is_tie) + zero;
    return steps < low ? low : steps > high ? high : (int32_t)steps;
}

/* What those two do before `zero` and the clamp, in 32-bit arithmetic, for a shift above 32. A
 * negative `margin` sends ties upward. */
static inline int32_t ox_scale_sum_further(int32_t sum, int32_t multiplier, int shift,
                                           int32_t margin)
{
    uint32_t low = (uint32_t)sum * (uint32_t)multiplier;
    int32_t high = ox_scale_sum(sum, multiplier) - (int32_t)(low >> 31) + (1 << (shift - 33));

    if (margin < 0)
        return high >> (shift - 32);
    low += (uint32_t)margin;
    high += low < (uint32_t)margin;

    int is_tie = !(high & ((1 << (shift - 32)) - 1)) && low <= 2 * (uint32_t)margin;
    return high >> (shift - 32) & ~is_tie;
}

/* As ox_shift_to_even, for the total high * 2^15 + low and a shift above 15. */
static inline int32_t ox_shift_parts_to_even(int32_t high, int32_t low, int shift, int32_t margin)
{
    int32_t top = high + (low >> 15), is_past = (low & 0x7fff) > (2 * margin & 0x7fff);
    int is_tie = (top & ((1 << (shift - 15)) - 1)) + is_past <= margin >> 14;

    return top >> (shift - 15) & ~is_tie;
}

/* Drops `shift` bits of a total that was raised by half a step and by `margin`. Ties go to even. */
static inline int32_t ox_shift_to_even(int32_t raised, int shift, int32_t margin)
{
    return (raised >> shift) & ((raised & ((1 << shift) - 1)) <= 2 * margin ? ~1 : ~0);
}

/* An exponential from a table that stops at its first zero. */
static inline uint32_t ox_power(const uint32_t *table, int32_t last, int32_t distance)
{
    return table[distance < last ? distance : last];
}

/* The same for a 16-bit distance, which takes one factor of 31 bits for each byte. */
static inline uint32_t ox_power_of_bytes(const uint32_t *fine, int32_t last_fine,
                                         const uint32_t *coarse, int32_t last_coarse,
                                         int32_t distance)
{
    uint64_t power = ox_power(fine, last_fine, distance & 255);
    return (uint32_t)(power * ox_power(coarse, last_coarse, distance >> 8) >> 31);
}

/* 2^61 / sqrt(x * 4^*doublings), to 22 bits, where x is not 0 and *doublings is the most that
 * leaves that product in 64 bits. A line gives the first guess, and Newton's method the rest. */
static inline int32_t ox_inverse_root(uint64_t x, int *doublings)
{
    for (*doublings = 0; !(x >> 56); x <<= 8)
        *doublings += 4;
    for (; !(x >> 62); x <<= 2)
        ++*doublings;

    int32_t top = (int32_t)(x >> 33), root = 0x44cccccc - (top >> 2) - (top >> 4);
    for (int i = 0; i < 3; i++) {
        int32_t nearly_one = ox_scale_sum(ox_scale_sum(top, root) * 4, root);
        root += ox_scale_sum(root, ((1 << 27) - nearly_one) * 16);
    }
    return root;
}

/* The nearest quotient, ties to even; 0 if `count` is 0. */
static inline int32_t ox_divide_to_even(int32_t total, int32_t count)
{
    int32_t magnitude = total < 0 ? -total : total, quotient = count ? magnitude / count : 0;
    int32_t twice_rest = 2 * (magnitude - quotient * count);
    quotient += count && twice_rest + (quotient & 1) > count;
    return total < 0 ? -quotient : quotient;
}

#endif
