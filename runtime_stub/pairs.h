/* Two 16-bit integers in the halves of a word, which the DSP extension works on at once. */
#ifndef RUNTIME_STUB_PAIRS_H
#define RUNTIME_STUB_PAIRS_H

#include <stdint.h>
#include <string.h>

#include "runtime_stub/integer_tiles.h"

static inline uint32_t ox_make_pair(int32_t low, int32_t high)
{
    return (uint16_t)low | (uint32_t)high << 16;
}

/* The even or the odd ones of four bytes. */
static inline uint32_t ox_widen_pair(const void *from, int is_odd, int is_signed)
{
#if OX_ARM_DSP && !defined(__ARM_BIG_ENDIAN)
    uint32_t bytes, pair;
    memcpy(&bytes, from, 4);
    if (is_signed && is_odd)
        __asm__("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(bytes));
    else if (is_signed)
        __asm__("sxtb16 %0, %1" : "=r"(pair) : "r"(bytes));
    else if (is_odd)
        __asm__("uxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(bytes));
    else
        __asm__("uxtb16 %0, %1" : "=r"(pair) : "r"(bytes));
    return pair;
#else
    const int8_t *signed_bytes = (const int8_t *)from + is_odd;
    const uint8_t *bytes = (const uint8_t *)from + is_odd;
    return is_signed ? ox_make_pair(signed_bytes[0], signed_bytes[2])
                     : ox_make_pair(bytes[0], bytes[2]);
#endif
}

/* No half of a sum or a difference may overflow. The saturating forms leave the flags alone. */
static inline uint32_t ox_add_pairs(uint32_t a, uint32_t b)
{
#if OX_ARM_DSP
    uint32_t sum;
    __asm__("qadd16 %0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    return ((a + b) & 0xffffu) + (a & 0xffff0000u) + (b & 0xffff0000u);
#endif
}

static inline uint32_t ox_subtract_pairs(uint32_t a, uint32_t b)
{
#if OX_ARM_DSP
    uint32_t difference;
    __asm__("qsub16 %0, %1, %2" : "=r"(difference) : "r"(a), "r"(b));
    return difference;
#else
    return ((a - b) & 0xffffu) + (a & 0xffff0000u) - (b & 0xffff0000u);
#endif
}

/* The sum of both halves' products. */
OX_MAYBE_UNUSED static inline int32_t ox_multiply_pairs(uint32_t a, uint32_t b)
{
    return (int16_t)a * (int16_t)b + (int16_t)(a >> 16) * (int16_t)(b >> 16);
}

#endif
