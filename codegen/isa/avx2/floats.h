/* The float kernels' own use of AVX2. products.h and weights.h say what each piece does. */
#ifndef RUNTIME_STUB_FLOAT_AVX2_H
#define RUNTIME_STUB_FLOAT_AVX2_H

#include "codegen/isa/x86/floats.h"

#if OX_VF_NATIVE
OX_INLINE ox_vf ox_vf_load_cycle(const float *p, int length, int count)
{
    const ox_vi lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    if (count < length)
        return _mm256_permutevar8x32_ps(ox_vf_load_part(p, count), (__m256i)(lanes & (length - 1)));
    if (length == 2)
        return (ox_vf)_mm256_set1_pd(ox_load_pair(p));
    return length == 4 ? _mm256_broadcast_ps((const __m128 *)(const void *)p) : _mm256_loadu_ps(p);
}
#else
#define ox_vf_load_cycle ox_vf_cycle_by_lanes
#endif

#if OX_VF_NATIVE
#define ox_vf_add_pairs(a, b) ((ox_vf)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8))
#else
#define ox_vf_add_pairs ox_vf_pairs_by_lanes
#endif

#if OX_VF_NATIVE
OX_INLINE ox_vf ox_vf_load_f8(const int8_t *p, int shift, int16_t mask)
{
    __m128i wide = _mm_cvtepi8_epi16(_mm_loadl_epi64((const __m128i *)(const void *)p));
    return _mm256_cvtph_ps(_mm_slli_epi16(wide, shift) & _mm_set1_epi16(mask));
}
#else
#define ox_vf_load_f8 ox_vf_f8_by_f16
#endif

#endif
