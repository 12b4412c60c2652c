/* Vectors of AVX-512. */
#ifndef RUNTIME_STUB_VECTOR_AVX512_H
#define RUNTIME_STUB_VECTOR_AVX512_H

#include "codegen/isa/x86/vectors.h"

#define OX_VF_LANES 16

#if defined(__GNUC__) && defined(__AVX512F__)
#include <immintrin.h>
#define OX_VF_NATIVE 1
#else
#define OX_VF_NATIVE 0
#endif

typedef __mmask16 ox_vm;

#define ox_vf_set _mm512_set1_ps

#define ox_vm_first(count) ((ox_vm)((1u << (count)) - 1))

#define ox_vf_load_part(p, count) _mm512_maskz_loadu_ps(ox_vm_first(count), p)

#define ox_vf_load_f16(p) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(const void *)(p)))

OX_INLINE void ox_vf_store_part(float *p, ox_vf x, int count)
{
    if (!__builtin_constant_p(count)) {
        _mm512_mask_storeu_ps(p, ox_vm_first(count), x);
    } else if (count == 16) {
        _mm512_storeu_ps(p, x);
    } else {
        __m256 high = (__m256)_mm512_maskz_extractf64x4_pd(0xff, (__m512d)x, 1);
        ox_store_pieces(p, _mm512_castps512_ps256(x), count < 8 ? count : 8);
        if (count > 8)
            ox_store_pieces(p + 8, high, count - 8);
    }
}

#define ox_vf_fma _mm512_fmadd_ps

#define ox_vf_sqrt _mm512_sqrt_ps

#define ox_vf_floor _mm512_floor_ps

#define ox_vf_ceil _mm512_ceil_ps

#define ox_vf_round(x) _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)

#define ox_vf_at_least(a, b) _mm512_max_ps(b, a)

#define ox_vf_at_most(a, b) _mm512_min_ps(b, a)

#define ox_vf_equal(a, b) _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ)

#define ox_vf_less(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)

#define ox_vf_less_equal(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)

#define ox_vf_select(c, a, b) _mm512_mask_blend_ps(c, b, a)

#define ox_vi_nonzero(x) _mm512_cmpneq_epi32_mask((__m512i)(x), _mm512_setzero_si512())

#define ox_vf_sum _mm512_reduce_add_ps

#define ox_vf_largest _mm512_reduce_max_ps

/* Four perfect shuffles. */
OX_INLINE void ox_vf_transpose(ox_vf *rows)
{
    const ox_vi low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, high = low + 8;
    for (int round = 0; round < 4; round++) {
        ox_vf mixed[16];
        for (int i = 0; i < 8; i++) {
            mixed[2 * i] = _mm512_permutex2var_ps(rows[i], (__m512i)low, rows[i + 8]);
            mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], (__m512i)high, rows[i + 8]);
        }
        memcpy(rows, mixed, sizeof mixed);
    }
}

#define ox_vi_load_i8(p) \
    ((ox_vi)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)(const void *)(p))))

#define ox_vi_load_u8(p) \
    ((ox_vi)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(const void *)(p))))

#define ox_vi_load_i16(p) \
    ((ox_vi)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)(const void *)(p))))

#define ox_vi_load_u16(p) \
    ((ox_vi)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)(const void *)(p))))

#define ox_vi_load_i32(p) ((ox_vi)_mm512_loadu_si512(p))

#define ox_vi_store_8(p, x) \
    _mm_storeu_si128((__m128i *)(void *)(p), _mm512_cvtepi32_epi8((__m512i)(x)))

#define ox_vi_store_16(p, x) \
    _mm256_storeu_si256((__m256i *)(void *)(p), _mm512_cvtepi32_epi16((__m512i)(x)))

#define ox_vf_of_f16(codes) _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)(codes)))

#define ox_vf_through_f16(x) _mm512_cvtph_ps(_mm512_maskz_cvtps_ph(0xffff, x, 0))

#define ox_vf_to_f16(x) ((ox_vi)_mm512_cvtepu16_epi32(_mm512_maskz_cvtps_ph(0xffff, x, 0)))

#endif
