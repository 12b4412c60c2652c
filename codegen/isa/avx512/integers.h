/* Integer vectors of AVX-512. Dot products are of four uint8 inputs by four int8 weights. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_AVX512_H
#define RUNTIME_STUB_SIMD_INTEGER_AVX512_H

#include "codegen/isa/x86/integers.h"

typedef uint8_t ox_dot_input;

typedef __m512i ox_vs;

#define OX_MM(name) _mm512_##name

/* The even 64-bit lanes, and then the odd ones. */
#define ox_unzip_64(x) _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), x)

/* The high halves of the 64-bit lanes of each, in turn. */
#define ox_zip_high_32(even, odd) _mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB)

#define OX_FIRST_BYTES(count) ((1ull << (count)) - 1)

OX_INLINE void ox_copy_vector(uint8_t *to, const uint8_t *from, int count, int flip)
{
    __m512i flips = _mm512_set1_epi8((char)flip);
    if (count == 64)
        _mm512_storeu_si512(to, _mm512_loadu_si512(from) ^ flips);
    else
        _mm512_mask_storeu_epi8(to, OX_FIRST_BYTES(count),
                                _mm512_maskz_loadu_epi8(OX_FIRST_BYTES(count), from) ^ flips);
}

#define ox_spread_128(p) _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)(const void *)(p)))

/* A shuffle reads 16 entries, and gives zero where the index has its top bit set. */
OX_INLINE ox_vs ox_shuffle_table(ox_vs index, const uint8_t *table)
{
    ox_vs found = ox_vs_set(0);
    for (int first = 0; first < 256; first += 16) {
        ox_vs place = OX_MM(adds_epu8)((ox_vs)((ox_vb)index - (uint8_t)first), ox_vs_set(0x7070));
        found |= OX_MM(shuffle_epi8)(ox_spread_128(table + first), place);
    }
    return found;
}

OX_INLINE void ox_look_up_vector(void *y, const void *x, const uint8_t *table)
{
    const ox_vs index = _mm512_loadu_si512(x);
#if defined(__AVX512VBMI__)
    ox_vs halves[2];
    for (int i = 0; i < 2; i++, table += 128)
        halves[i] = _mm512_permutex2var_epi8(_mm512_loadu_si512(table), index,
                                             _mm512_loadu_si512(table + 64));
    _mm512_storeu_si512(y,
                        _mm512_mask_blend_epi8(_mm512_movepi8_mask(index), halves[0], halves[1]));
#else
    _mm512_storeu_si512(y, ox_shuffle_table(index, table));
#endif
}

OX_INLINE __m256i ox_load_block(const void *p, int count)
{
    return count == OX_BLOCK ? _mm256_loadu_si256((const __m256i *)p)
                             : _mm256_maskz_loadu_epi8((__mmask32)OX_FIRST_BYTES(count), p);
}

OX_INLINE void ox_vs_store_8(void *p, ox_vs x, int count, int is_signed)
{
    x = ox_unzip_64(is_signed ? _mm512_packs_epi16(x, x) : _mm512_packus_epi16(x, x));

    __m256i bytes = _mm512_castsi512_si256(x);
    if (count == 32 || count == 16 || count == 8)
        memcpy(p, &bytes, (size_t)count);
    else
        _mm256_mask_storeu_epi8(p, (__mmask32)OX_FIRST_BYTES(count), bytes);
}

OX_INLINE ox_vi ox_vi_dot_16(ox_vi sum, ox_vs a, ox_vs b)
{
#if defined(__AVX512VNNI__)
    return (ox_vi)_mm512_dpwssd_epi32((ox_vs)sum, a, b);
#else
    return ox_vi_add_in_turn(sum, _mm512_madd_epi16(a, b));
#endif
}

OX_INLINE ox_vi ox_vi_dot_bytes(ox_vi sum, const ox_dot_input *x, const int8_t *weights)
{
    ox_vs a = ox_spread_32(x), b = _mm512_loadu_si512(weights);
#if defined(__AVX512VNNI__)
    return (ox_vi)_mm512_dpbusd_epi32((ox_vs)sum, a, b);
#else
    sum = ox_vi_dot_16(sum, a & ox_vs_set(0xff), _mm512_srai_epi16(_mm512_slli_epi16(b, 8), 8));
    return ox_vi_dot_16(sum, _mm512_srli_epi16(a, 8), _mm512_srai_epi16(b, 8));
#endif
}

#endif
