/* What the integer kernels for cores without vector registers share. */
#ifndef RUNTIME_STUB_INTEGER_TILES_H
#define RUNTIME_STUB_INTEGER_TILES_H

#include <stdint.h>
#include <string.h>

#include "runtime_stub/attributes.h"

/* Assembly needs a compiler that can leave out the stack protector's prologue. */
#if defined(__GNUC__) && defined(__thumb__) && \
    (!defined(__SSP_ALL__) || defined(__clang__) || __GNUC__ >= 11)
#define OX_HAS_ASSEMBLY 1
#else
#define OX_HAS_ASSEMBLY 0
#endif

#if OX_HAS_ASSEMBLY && defined(__ARM_FEATURE_MVE)
#define OX_HELIUM_ASSEMBLY 1
#else
#define OX_HELIUM_ASSEMBLY 0
#endif

/* Scalar assembly saves and then uses every register, so it stays off where r9 may be the static
 * base. */
#if OX_HAS_ASSEMBLY && !defined(__ARM_RWPI) && !defined(__PIC__)
#define OX_THUMB 1
#else
#define OX_THUMB 0
#endif

#if OX_THUMB && defined(__thumb2__) && defined(__ARM_FEATURE_DSP)
#define OX_ARM_DSP 1
#else
#define OX_ARM_DSP 0
#if !defined(__TINYC__)
#pragma message("Slower C replaces the DSP assembly, which needs gcc or clang, " \
                "a core with the DSP extension, and no -fPIC. Try --target generic.")
#endif
#endif

/* A function that is all assembly, and finds its arguments in r0 to r3. No prologue may come first.
 */
#if defined(__clang__)
#define OX_ASSEMBLY \
    static __attribute__((naked, noinline, no_instrument_function, no_stack_protector))
#elif defined(__GNUC__) && __GNUC__ >= 11
#define OX_ASSEMBLY                                                                                \
    static __attribute__((naked, noinline, no_instrument_function, no_profile_instrument_function, \
                          no_stack_protector))
#else
#define OX_ASSEMBLY \
    static __attribute__((naked, noinline, no_instrument_function, no_profile_instrument_function))
#endif

/* For what only the assembly, or only its twin in C, uses. */
#if defined(__GNUC__)
#define OX_MAYBE_UNUSED __attribute__((unused))
#else
#define OX_MAYBE_UNUSED
#endif

/* A pragma for the next loop. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define OX_HINT(words) _Pragma(words)
#else
#define OX_HINT(words)
#endif

/* Finishes a value here. Compilers that gather a loop's loads or products first, or that hoist all
 * its addresses, run out of registers. */
#if defined(__GNUC__) && (defined(__riscv) || defined(__thumb__))
#define OX_SETTLE(value) __asm__ volatile("" : "+r"(value))
#else
#define OX_SETTLE(value) (void)0
#endif

/* What differs between the layers that share a multiplying function. */
typedef struct {
    int32_t passes;  /* of its inner loop */
    int32_t filters; /* to compute */
    int32_t stride;  /* from one pixel's outputs to the next's */
    int32_t zero_point;
    int32_t multiplier; /* if all filters have the same */
} ox_product;

/* sum * multiplier / 2^32, rounded to nearest with ties upward. */
OX_MAYBE_UNUSED static inline int32_t ox_scale_sum(int32_t sum, int32_t multiplier)
{
#if defined(__thumb__) && !defined(__thumb2__) /* which has no long multiply */
    uint32_t sum_low = (uint16_t)sum, low = (uint16_t)multiplier;
    int32_t sum_high = sum >> 16, high = multiplier >> 16;
    int32_t inner = sum_high * (int32_t)low + (int32_t)(sum_low * low >> 16);
    int32_t outer = (int32_t)sum_low * high + (uint16_t)inner;
    return sum_high * high + (inner >> 16) + (((outer >> 15) + 1) >> 1);
#elif OX_THUMB && defined(__thumb2__) && defined(__ARM_FEATURE_DSP)
    int32_t steps;
    __asm__("smmulr %0, %1, %2" : "=r"(steps) : "r"(sum), "r"(multiplier));
    return steps;
#else
    int64_t product = (int64_t)sum * multiplier;
    return (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
}

/* The same, but a product within `margin` of a tie goes to the even step. */
OX_MAYBE_UNUSED static inline int32_t ox_scale_sum_to_even(int32_t sum, int32_t multiplier,
                                                           uint32_t margin)
{
    uint32_t past_tie = (uint32_t)sum * (uint32_t)multiplier + 0x80000000u;
    int32_t steps = ox_scale_sum(sum, multiplier);
    return past_tie + margin <= 2 * margin ? (steps + (int32_t)(past_tie >> 31)) & ~1 : steps;
}

/* Copies weights to RAM. Some C libraries' memcpy takes a byte at a time. */
OX_KERNEL void ox_stage_words(int32_t *restrict to, const int32_t *restrict from, int count)
{
    OX_HINT("GCC unroll 4")
    for (int i = 0; i < count; i++) {
        int32_t word = from[i];
        OX_SETTLE(word);
        to[i] = word;
    }
}

/* Four filters a, b, c and d in three sums: of a + 256 b, b + 256 c and c + 256 d. */
typedef struct {
    uint32_t first, link, last;
} ox_chain;

OX_MAYBE_UNUSED static inline ox_chain ox_start_chain(const int32_t *biases)
{
    ox_chain sums = {(uint32_t)biases[0], (uint32_t)biases[1], (uint32_t)biases[2]};
    return sums;
}

/* Adds two slots, whose weights are the halves of `words`. Without a word for the link, its weights
 * are bytes of the other two, and a is stored plus 128. */
OX_MAYBE_UNUSED static inline void ox_add_to_chain(ox_chain *sums, const int16_t *slots,
                                                   const int32_t *words, int has_link)
{
    for (int i = 0; i < 2; i++) {
        int32_t first = (int16_t)(words[0] >> 16 * i);
        int32_t last = (int16_t)(words[1 + has_link] >> 16 * i);
        int32_t link =
            has_link ? (int16_t)(words[1] >> 16 * i) : (first >> 8) + 256 * (int32_t)(int8_t)last;

        sums->first += (uint32_t)(slots[i] * (has_link ? first : first - 128));
        sums->link += (uint32_t)(slots[i] * link);
        sums->last += (uint32_t)(slots[i] * last);
    }
}

/* The sum of one of the four, each of which fits in 24 bits. */
OX_MAYBE_UNUSED static inline int32_t ox_unchain(const ox_chain *sums, int filter)
{
    int32_t a = (int32_t)((sums->first - (sums->link << 8) + (sums->last << 16)) << 8) >> 8;
    int32_t b = (int32_t)(sums->first - (uint32_t)a) >> 8;
    int32_t c = (int32_t)(sums->link - (uint32_t)b) >> 8;
    int32_t d = (int32_t)(sums->last - (uint32_t)c) >> 8;
    return filter == 0 ? a : filter == 1 ? b : filter == 2 ? c : d;
}

static inline int ox_is_outside(int position, int size)
{
    return (unsigned)position >= (unsigned)size;
}

/* How many of a window's taps lie before `limit`. */
static inline int ox_taps_before(int start, int dilation, int size, int limit)
{
    int taps = start < limit ? (limit - start + dilation - 1) / dilation : 0;
    return taps < size ? taps : size;
}

/* Where a pixel's slot lies, in a panel that holds two slots of each pixel in turn. */
static inline unsigned ox_paired_slot(int slot, unsigned pixels)
{
    return (unsigned)slot / 2u * 2u * pixels + (unsigned)slot % 2u;
}

static inline int ox_sum_slots(const int16_t *slots, int count, int step)
{
    int sum = 0;
    OX_HINT("GCC unroll 8")
    for (int i = 0; i < count; i++)
        sum += slots[i * step];
    return sum;
}

static inline int ox_sum_paired_slots(const int16_t *slots, int count, int step)
{
    int pairs = count / 2, sum = count % 2 ? slots[pairs * step] : 0;
    OX_HINT("GCC unroll 8")
    for (int i = 0; i < pairs; i++) {
#if OX_ARM_DSP
        uint32_t pair;
        memcpy(&pair, slots + i * step, 4);
        __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(0x00010001));
#else
        sum += slots[i * step] + slots[i * step + 1];
#endif
    }
    return sum;
}

/* The larger of each of four bytes and its counterpart in `from`. */
static inline uint32_t ox_max_four(uint32_t largest, const void *from, int is_signed)
{
    uint32_t bytes;

    memcpy(&bytes, from, 4);
#if OX_ARM_DSP
    uint32_t difference;
    if (is_signed)
        __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2"
                : "+r"(largest), "=&r"(difference)
                : "r"(bytes)
                : "cc");
    else
        __asm__("uqsub8 %1, %2, %0\n add %0, %1" : "+r"(largest), "=&r"(difference) : "r"(bytes));
#else
    for (int i = 0; i < 32; i += 8) {
        uint32_t mask = 0xffu << i, flip = is_signed ? 0x80u << i : 0;
        if (((bytes & mask) ^ flip) > ((largest & mask) ^ flip))
            largest ^= (largest ^ bytes) & mask;
    }
#endif
    return largest;
}

/* Adds four bytes to 16-bit totals: the even ones' are the halves of pairs[0], and the odd ones' of
 * pairs[1]. */
static inline void ox_add_four(uint32_t *pairs, const void *from, int is_signed)
{
#if OX_ARM_DSP
    uint32_t bytes;
    memcpy(&bytes, from, 4);
    if (is_signed) {
        __asm__("sxtab16 %0, %0, %1" : "+r"(pairs[0]) : "r"(bytes));
        __asm__("sxtab16 %0, %0, %1, ror #8" : "+r"(pairs[1]) : "r"(bytes));
    } else {
        __asm__("uxtab16 %0, %0, %1" : "+r"(pairs[0]) : "r"(bytes));
        __asm__("uxtab16 %0, %0, %1, ror #8" : "+r"(pairs[1]) : "r"(bytes));
    }
#else
    for (int i = 0; i < 4; i++) {
        int32_t byte = is_signed ? (int)((const int8_t *)from)[i] : (int)((const uint8_t *)from)[i];
        uint32_t mask = 0xffffu << i / 2 * 16,
                 raised = pairs[i % 2] + ((uint32_t)byte << i / 2 * 16);
        pairs[i % 2] = (pairs[i % 2] & ~mask) | (raised & mask);
    }
#endif
}

/* Widens four bytes into two pairs: the even ones, and `gap` further on the odd ones. */
static inline void ox_widen_four(int16_t *to, int gap, const void *from, int is_signed)
{
#if OX_ARM_DSP
    uint32_t bytes, even, odd;
    memcpy(&bytes, from, 4);
    if (is_signed) {
        __asm__("sxtb16 %0, %1" : "=r"(even) : "r"(bytes));
        __asm__("sxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(bytes));
    } else {
        __asm__("uxtb16 %0, %1" : "=r"(even) : "r"(bytes));
        __asm__("uxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(bytes));
    }
    memcpy(to, &even, 4);
    memcpy(to + gap, &odd, 4);
#else
    for (int i = 0; i < 4; i++)
        to[i % 2 * gap + i / 2] =
            (int16_t)(is_signed ? (int)((const int8_t *)from)[i] : (int)((const uint8_t *)from)[i]);
#endif
}

#endif
