/* Integer vectors of AVX2 and AVX-512. OX_MM names an intrinsic at the full width.
 *
 * An ox_sums has the even channels first. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_X86_H
#define RUNTIME_STUB_SIMD_INTEGER_X86_H

#include "runtime_stub/simd_integer/gnu.h"

#define ox_vs_set(x) OX_MM(set1_epi16)((int16_t)(x))

#define ox_vs_load_i8(p, count) OX_MM(cvtepi8_epi16)(ox_load_block(p, count))

#define ox_vs_load_u8(p, count) OX_MM(cvtepu8_epi16)(ox_load_block(p, count))

#define ox_vs_add OX_MM(adds_epi16)

#define ox_vs_min OX_MM(min_epi16)

#define ox_vs_max OX_MM(max_epi16)

OX_INLINE ox_vs ox_vs_join(ox_vi low, ox_vi high)
{
    return ox_unzip_64(OX_MM(packs_epi32)((ox_vs)low, (ox_vs)high));
}

OX_INLINE ox_vs ox_vs_of_sums(ox_sums sums)
{
    ox_vs even = (ox_vs)sums.first, odd = (ox_vs)sums.second;
    return OX_MM(packs_epi32)(OX_MM(unpacklo_epi32)(even, odd), OX_MM(unpackhi_epi32)(even, odd));
}

/* The empty assembly stops gcc from putting off the additions, and spilling every product. */
OX_INLINE ox_vi ox_vi_add_in_turn(ox_vi sum, ox_vs products)
{
    sum = ox_vi_add(sum, products);
    __asm__("" : "+v"(sum));
    return sum;
}

OX_INLINE ox_vi ox_vi_multiply_high(ox_vi a, ox_vi b)
{
    ox_vs even = OX_MM(mul_epi32)((ox_vs)a, (ox_vs)b);
    ox_vs odd = OX_MM(mul_epi32)(OX_MM(srli_epi64)((ox_vs)a, 32), OX_MM(srli_epi64)((ox_vs)b, 32));
    return (ox_vi)ox_zip_high_32(even + 0x80000000ll, odd + 0x80000000ll);
}

OX_INLINE ox_sums ox_sums_load(const int32_t *p)
{
    ox_vf low = (ox_vf)ox_vi_load_i32(p), high = (ox_vf)ox_vi_load_i32(p + OX_VF_LANES);
    ox_sums sums = {(ox_vi)ox_unzip_64((ox_vs)OX_MM(shuffle_ps)(low, high, 0x88)),
                    (ox_vi)ox_unzip_64((ox_vs)OX_MM(shuffle_ps)(low, high, 0xdd))};
    return sums;
}

OX_INLINE ox_sums ox_sums_of_vs(ox_vs x)
{
    ox_sums sums = {(ox_vi)((ox_vu)x << 16) >> 16, (ox_vi)x >> 16};
    return sums;
}

OX_INLINE ox_sums ox_sums_add_products(ox_sums sums, ox_vs a, ox_vs b)
{
    sums.first = ox_vi_dot_16(sums.first, a, (ox_vs)((ox_vu)b & 0xffffu));
    sums.second = ox_vi_dot_16(sums.second, a, (ox_vs)((ox_vu)b & 0xffff0000u));
    return sums;
}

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

/* Four bytes in every lane. */
OX_INLINE ox_vs ox_spread_32(const void *p)
{
    int32_t word;
    memcpy(&word, p, sizeof word);
    return OX_MM(set1_epi32)(word);
}

/* A part is 16-bit lanes, which sixteen products can't overflow. */
OX_INLINE ox_vi ox_vi_dot_nibbles(ox_vi part, const int8_t *x, ox_vi codes)
{
    ox_vs low = (ox_vs)(codes & 0x0f0f0f0f), high = (ox_vs)(codes >> 4 & 0x0f0f0f0f);
    ox_vs sum = OX_MM(add_epi16)((ox_vs)part, OX_MM(maddubs_epi16)(low, ox_spread_32(x)));
    sum = OX_MM(add_epi16)(sum, OX_MM(maddubs_epi16)(high, ox_spread_32(x + 4)));
    __asm__("" : "+v"(sum));
    return (ox_vi)sum;
}

#define ox_vi_end_nibbles(part) ((ox_vi)OX_MM(madd_epi16)((ox_vs)(part), ox_vs_set(1)))

OX_INLINE ox_vi ox_vi_dot_words(ox_vi sum, const int16_t *x, const int8_t *weights)
{
    return ox_vi_dot_16(sum, ox_spread_32(x), ox_vs_load_i8(weights, OX_BLOCK));
}

#endif
