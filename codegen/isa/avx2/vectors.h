/* Vectors of AVX2, with FMA and F16C. */
#ifndef RUNTIME_STUB_VECTOR_AVX2_H
#define RUNTIME_STUB_VECTOR_AVX2_H

#include "codegen/isa/x86/vectors.h"

#define OX_VF_LANES 8

#if defined(__GNUC__) && defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#include <immintrin.h>
#define OX_VF_NATIVE 1
#else
#define OX_VF_NATIVE 0
#endif

#define ox_vf_set _mm256_set1_ps

#define ox_vm_first(count) ((ox_vi){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(count))

#define ox_vf_load_part(p, count) _mm256_maskload_ps(p, (__m256i)ox_vm_first(count))

#define ox_vf_load_f16(p) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(const void *)(p)))

#define ox_vf_store_part ox_store_pieces

#define ox_vf_fma _mm256_fmadd_ps

#define ox_vf_sqrt _mm256_sqrt_ps

#define ox_vf_floor(x) _mm256_floor_ps(x)

#define ox_vf_ceil(x) _mm256_ceil_ps(x)

#define ox_vf_round(x) _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)

#define ox_vf_at_least(a, b) _mm256_max_ps(b, a)

#define ox_vf_at_most(a, b) _mm256_min_ps(b, a)

#define ox_vf_select(c, a, b) _mm256_blendv_ps(b, a, (__m256)(c))

OX_INLINE float ox_vf_sum(ox_vf x)
{
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

OX_INLINE float ox_vf_largest(ox_vf x)
{
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_max_ss(half, _mm_movehdup_ps(half))[0];
}

OX_INLINE void ox_vf_transpose(ox_vf *rows)
{
    ox_vf pairs[8], quads[8];
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    for (int i = 0; i < 8; i += 2) {
        int first = (i & 4) + (i >> 1 & 1);
        quads[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

#define ox_vi_load_i8(p) \
    ((ox_vi)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)(p))))

#define ox_vi_load_u8(p) \
    ((ox_vi)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)(p))))

#define ox_vi_load_i16(p) \
    ((ox_vi)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(const void *)(p))))

#define ox_vi_load_u16(p) \
    ((ox_vi)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(const void *)(p))))

#define ox_vi_load_i32(p) ((ox_vi)_mm256_loadu_si256((const __m256i *)(const void *)(p)))

OX_INLINE void ox_vi_store_8(void *p, ox_vi x)
{
    __m256i bytes = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    __m128i all =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
    memcpy(p, &all, 8);
}

OX_INLINE void ox_vi_store_16(void *p, ox_vi x)
{
    __m256i low = (__m256i)(x & 0xffff);
    _mm_storeu_si128((__m128i *)p, _mm_packus_epi32(_mm256_castsi256_si128(low),
                                                    _mm256_extracti128_si256(low, 1)));
}

OX_INLINE ox_vf ox_vf_of_f16(ox_vi codes)
{
    __m256i all = (__m256i)codes;
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
}

#define ox_vf_through_f16(x) _mm256_cvtph_ps(_mm256_cvtps_ph(x, 0))

#define ox_vf_to_f16(x) ((ox_vi)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(x, 0)))

#endif
