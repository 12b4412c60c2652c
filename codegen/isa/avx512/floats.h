/* The float kernels' own use of AVX-512. runtime_stub/float/ says what each piece does. */
#ifndef RUNTIME_STUB_FLOAT_AVX512_H
#define RUNTIME_STUB_FLOAT_AVX512_H

#include "codegen/isa/x86/floats.h"

/* The compiler broadcasts the factor from memory within the multiply-add. */
#define OX_ADD_SOLE_MULTIPLE(sum, a, factor) ((sum) = ox_vf_fma(a, ox_vf_set(factor), sum))

#if OX_VF_NATIVE
OX_INLINE ox_vf ox_vf_load_cycle(const float *p, int length, int count)
{
    const ox_vi lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (length == 2 && count == 1)
        return _mm512_maskz_broadcastss_ps(0x5555, _mm_load_ss(p));
    if (count < length)
        return _mm512_permutexvar_ps((__m512i)(lanes & (length - 1)), ox_vf_load_part(p, count));
    if (length == 2)
        return (ox_vf)_mm512_set1_pd(ox_load_pair(p));
    if (length == 4)
        return _mm512_broadcast_f32x4(_mm_loadu_ps(p));
    if (length == 8)
        return (ox_vf)_mm512_broadcast_f64x4((__m256d)_mm256_loadu_ps(p));
    return ox_vf_load(p);
}
#else
#define ox_vf_load_cycle ox_vf_cycle_by_lanes
#endif

#if OX_VF_NATIVE
OX_INLINE ox_vf ox_vf_add_pairs(ox_vf a, ox_vf b)
{
    const ox_vi even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(a, (__m512i)even, b) +
           _mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
}
#else
#define ox_vf_add_pairs ox_vf_pairs_by_lanes
#endif

#if OX_VF_NATIVE
OX_INLINE ox_vf ox_vf_load_f8(const int8_t *p, int shift, int16_t mask)
{
    __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(const void *)p));
    return _mm512_cvtph_ps(_mm256_slli_epi16(wide, shift) & _mm256_set1_epi16(mask));
}
#else
#define ox_vf_load_f8 ox_vf_f8_by_f16
#endif

/* A permutation looks up the low four bits of each lane. */
#if OX_VF_NATIVE
OX_INLINE ox_vf ox_vf_load_field(const int8_t *row, int column, int bits)
{
    const ox_vi codes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    int vector = column / 16, fields = 8 / bits, sign = 1 << (bits - 1);
    ox_vi bytes = ox_vi_load_i8(&row[vector / fields * 16]);
    ox_vf values = ox_vf_of_vi(((codes & (2 * sign - 1)) ^ sign) - sign);
    return _mm512_permutexvar_ps((__m512i)(bytes >> (vector % fields * bits)), values);
}
#else
#define ox_vf_load_field(row, column, bits) ox_vf_of_vi(ox_vi_load_field(row, column, bits))
#endif

#if OX_VF_NATIVE && defined(__AVX512BW__)
OX_INLINE ox_vi ox_vf_pair_along(ox_vf a, ox_vf b, int is_exact)
{
    const ox_vi lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const ox_vi high_halves = lanes * 0x40004 + 0x30001;
    if (is_exact)
        return (ox_vi)_mm512_permutex2var_epi16((__m512i)a, (__m512i)high_halves, (__m512i)b);
#if defined(__AVX512BF16__)
    return (ox_vi)_mm512_cvtne2ps_pbh(b, a);
#else
    return ox_vf_pair_by_lanes(a, b, 2, 1, 0);
#endif
}
#else
#define ox_vf_pair_along(a, b, is_exact) ox_vf_pair_by_lanes(a, b, 2, 1, is_exact)
#endif

#if OX_VF_NATIVE && defined(__AVX512BW__)
OX_INLINE ox_vi ox_vf_pair_across(ox_vf a, ox_vf b, int is_exact)
{
    const ox_vi lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (ox_vi)_mm512_permutexvar_epi16((__m512i)(lanes * 0x10001 + 0x100000),
                                           (__m512i)ox_vf_pair_along(a, b, is_exact));
}
#else
#define ox_vf_pair_across(a, b, is_exact) ox_vf_pair_by_lanes(a, b, 1, OX_VF_LANES, is_exact)
#endif

/* In assembly, for the same reason as OX_ADD_PRODUCT. */
#if OX_VF_NATIVE && defined(__AVX512BF16__)
#define OX_ADD_PAIRS(sum, pairs, pair)                   \
    __asm__ volatile("vdpbf16ps {%2, %1, %0|%0, %1, %2}" \
                     : "+v"(sum)                         \
                     : "v"(pairs), "v"(_mm512_set1_epi32(pair)))
#else
#define OX_ADD_PAIRS(sum, pairs, pair) ((sum) = ox_vf_dot_by_lanes(sum, pairs, (uint32_t)(pair)))
#endif

#if OX_VF_NATIVE && defined(__AVX512BF16__)
#define OX_ADD_SAFE_PAIRS OX_ADD_PAIRS
#else
#define OX_ADD_SAFE_PAIRS OX_ADD_WIDENED_PAIRS
#endif

#endif
