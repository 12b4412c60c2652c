/* Scalar operations that C lacks, or leaves undefined for some operands. Those that every type
 * has are in typed_scalars.h.in. */
#ifndef RUNTIME_STUB_SCALARS_H
#define RUNTIME_STUB_SCALARS_H

#include <stdint.h>

/* Wraps. A negative exponent rounds toward zero. */
static inline uint64_t ox_pow_int(int64_t base, int64_t exponent)
{
    uint64_t result = 1, square = (uint64_t)base, bits = (uint64_t)exponent;
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    for (; bits; bits >>= 1, square *= square)
        result *= bits & 1 ? square : 1;
    return result;
}

static inline int64_t ox_f64_to_i64(double x)
{
    return x >= 0x1p63 ? INT64_MAX : x > -0x1p63 ? (int64_t)x : x < 0 ? INT64_MIN : 0;
}

static inline uint64_t ox_f64_to_u64(double x)
{
    if (x >= 0x1p63)
        return (uint64_t)ox_f64_to_i64(x - 0x1p63) | (uint64_t)1 << 63;
    return (uint64_t)ox_f64_to_i64(x);
}

static inline uint64_t ox_bits_of_f64(double x)
{
    union {
        double value;
        uint64_t bits;
    } both;
    both.value = x;
    return both.bits;
}

static inline double ox_f64_of_bits(uint64_t bits)
{
    union {
        double value;
        uint64_t bits;
    } both;
    both.bits = bits;
    return both.value;
}

static inline int ox_wrap_unsigned(int x, int bits)
{
    return (int)((unsigned)x & ((1u << bits) - 1));
}

static inline int ox_wrap_signed(int x, int bits)
{
    return (ox_wrap_unsigned(x, bits) ^ 1 << (bits - 1)) - (1 << (bits - 1));
}

static inline int32_t ox_size_min(int64_t a, int64_t b)
{
    return (int32_t)(b < a ? b : a);
}

static inline int32_t ox_size_max(int64_t a, int64_t b)
{
    return (int32_t)(a < b ? b : a);
}

/* Rounds down. */
static inline int32_t ox_size_div(int64_t a, int64_t b)
{
    return (int32_t)(b <= 1 ? a : a / b - (a % b < 0));
}

#endif
