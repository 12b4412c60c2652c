/* Vectors of 128 bits, on any machine that has them. */
#ifndef RUNTIME_STUB_VECTOR_SIMD128_H
#define RUNTIME_STUB_VECTOR_SIMD128_H

#include "runtime_stub/vector/gnu.h"

#define OX_VF_LANES 4

#if defined(__GNUC__) && (__GNUC__ >= 9 || defined(__clang__)) && \
    (defined(__SSE2__) || defined(__aarch64__) || defined(__wasm_simd128__))
#define OX_VF_NATIVE 1
#else
#define OX_VF_NATIVE 0
#endif

OX_INLINE void ox_vf_transpose(ox_vf *rows)
{
    ox_vf a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    for (int i = 0; i < 4; i++)
        rows[i] = (ox_vf){a[i], b[i], c[i], d[i]};
}

#if defined(__clang__)
#define OX_SHUFFLE(type, x, ...) __builtin_shufflevector((type)(x), (type)(x), __VA_ARGS__)
#else
#define OX_SHUFFLE(type, x, ...) __builtin_shuffle((type)(x), (type){__VA_ARGS__})
#endif

/* Each of the first four 16-bit lanes, twice. Compilers widen a lane at a time, but can do this. */
OX_INLINE ox_vi ox_double_words(ox_vi x)
{
    typedef int16_t __attribute__((vector_size(16))) words;
    return (ox_vi)OX_SHUFFLE(words, x, 0, 0, 1, 1, 2, 2, 3, 3);
}

OX_INLINE ox_vi ox_load_words_twice(const void *p)
{
    typedef int64_t __attribute__((vector_size(16))) halves;
    int64_t four;
    memcpy(&four, p, sizeof four);
    return ox_double_words((ox_vi)(halves){four, 0});
}

OX_INLINE ox_vi ox_load_bytes_four_times(const void *p)
{
    typedef int8_t __attribute__((vector_size(16))) bytes;
    int32_t four;
    memcpy(&four, p, sizeof four);

    const ox_vi x = {four, 0, 0, 0};
    return ox_double_words(
        (ox_vi)OX_SHUFFLE(bytes, x, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7));
}

#define ox_vi_load_i8(p) (ox_load_bytes_four_times(p) >> 24)

#define ox_vi_load_u8(p) (ox_load_bytes_four_times(p) & 0xff)

#define ox_vi_load_i16(p) (ox_load_words_twice(p) >> 16)

#define ox_vi_load_u16(p) (ox_load_words_twice(p) & 0xffff)

/* A subnormal code is read as normal, and its leading one taken off again. */
OX_INLINE ox_vf ox_vf_of_f16(ox_vi codes)
{
    const ox_vi magnitude = codes & 0x7fff, sign = ox_vi_shift_left(codes & 0x8000, 16);
    const ox_vf normal = (ox_vf)((magnitude << 13) + (112 << 23));
    const ox_vi size = (ox_vi)ox_vf_at_most(normal, normal + normal - 0x1p-14f);
    return (ox_vf)(sign | size | ((magnitude >= 0x7c00) & 0x7f800000));
}

/* A sum with 0.5 has room for just the digits of a subnormal code. */
OX_INLINE ox_vi ox_vf_to_f16(ox_vf x)
{
    const ox_vi magnitude = (ox_vi)x & 0x7fffffff, odd = magnitude >> 13 & 1;
    const ox_vi normal = (magnitude - (112 << 23) + 0xfff + odd) >> 13;
    const ox_vi subnormal = (ox_vi)((ox_vf)magnitude + 0.5f) - 0x3f000000;
    const ox_vi beyond = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
    const ox_vf finite = ox_vf_select(magnitude < (113 << 23), (ox_vf)subnormal, (ox_vf)normal);
    return (ox_vi)ox_vf_select(normal < 0x7c00, finite, (ox_vf)beyond) | ((ox_vi)x >> 16 & 0x8000);
}

#define ox_vf_through_f16(x) ox_vf_of_f16(ox_vf_to_f16(x))

#endif
