/* Integer vectors of AVX2. Dot products are of 16-bit pairs, or with VNNI of four uint8 inputs by
 * four int8 weights. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_AVX2_H
#define RUNTIME_STUB_SIMD_INTEGER_AVX2_H

#include "codegen/isa/x86/integers.h"

typedef uint8_t ox_dot_input;

typedef __m256i ox_vs;

#define OX_MM(name) _mm256_##name

/* The even 64-bit lanes, and then the odd ones. */
#define ox_unzip_64(x) _mm256_permute4x64_epi64(x, 0xd8)

/* The high halves of the 64-bit lanes of each, in turn. */
#define ox_zip_high_32(even, odd) _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa)

#define ox_spread_128(p) \
    _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(const void *)(p)))

/* A shuffle reads 16 entries, and gives zero where the index has its top bit set. This one reads
 * those from `table` on, or for such an index those that are 128 further. */
OX_INLINE ox_vs ox_look_up_16(ox_vs index, const uint8_t *table)
{
    return _mm256_shuffle_epi8(ox_spread_128(table), index) |
           _mm256_shuffle_epi8(ox_spread_128(table + 128), index ^ ox_vs_set(0x8080));
}

OX_INLINE ox_vs ox_look_up_32(ox_vs index, const uint8_t *table)
{
    return _mm256_blendv_epi8(ox_look_up_16(index, table), ox_look_up_16(index, table + 16),
                              _mm256_slli_epi16(index, 3));
}

OX_INLINE ox_vs ox_look_up_64(ox_vs index, const uint8_t *table)
{
    return _mm256_blendv_epi8(ox_look_up_32(index, table), ox_look_up_32(index, table + 32),
                              _mm256_slli_epi16(index, 2));
}

OX_INLINE void ox_look_up_vector(void *y, const void *x, const uint8_t *table)
{
    const ox_vs index = _mm256_loadu_si256((const __m256i *)x);
    _mm256_storeu_si256((__m256i *)y, _mm256_blendv_epi8(ox_look_up_64(index, table),
                                                         ox_look_up_64(index, table + 64),
                                                         _mm256_slli_epi16(index, 1)));
}

OX_INLINE __m128i ox_load_block(const void *p, int count)
{
    __m128i x = _mm_setzero_si128();
    memcpy(&x, p, (size_t)count);
    return x;
}

OX_INLINE void ox_vs_store_8(void *p, ox_vs x, int count, int is_signed)
{
    __m128i low = _mm256_castsi256_si128(x), high = _mm256_extracti128_si256(x, 1);
    __m128i bytes = is_signed ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high);
    memcpy(p, &bytes, (size_t)count);
}

OX_INLINE ox_vi ox_vi_dot_16(ox_vi sum, ox_vs a, ox_vs b)
{
#if defined(__AVXVNNI__)
    return (ox_vi)_mm256_dpwssd_avx_epi32((ox_vs)sum, a, b);
#elif defined(__AVX512VNNI__) && defined(__AVX512VL__)
    return (ox_vi)_mm256_dpwssd_epi32((ox_vs)sum, a, b);
#else
    return ox_vi_add_in_turn(sum, _mm256_madd_epi16(a, b));
#endif
}

OX_INLINE ox_vi ox_vi_dot_bytes(ox_vi sum, const ox_dot_input *x, const int8_t *weights)
{
    ox_vs a = ox_spread_32(x), b = _mm256_loadu_si256((const __m256i *)(const void *)weights);
#if defined(__AVXVNNI__)
    return (ox_vi)_mm256_dpbusd_avx_epi32((ox_vs)sum, a, b);
#elif defined(__AVX512VNNI__) && defined(__AVX512VL__)
    return (ox_vi)_mm256_dpbusd_epi32((ox_vs)sum, a, b);
#else
    sum = ox_vi_dot_16(sum, a & ox_vs_set(0xff), _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8));
    return ox_vi_dot_16(sum, _mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
#endif
}

#endif
