/* Integer vectors of AVX2 and AVX-512. OX_MM names an intrinsic at the full width.
 *
 * An ox_sums has the even channels first. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_X86_H
#define RUNTIME_STUB_SIMD_INTEGER_X86_H

#include "runtime_stub/simd_integer/gnu.h"

typedef int8_t __attribute__((vector_size(4 * OX_VF_LANES), aligned(1), may_alias)) ox_unaligned;

#define ox_vs_set(x) OX_MM(set1_epi16)((int16_t)(x))

#define ox_vs_load_i8(p, count) OX_MM(cvtepi8_epi16)(ox_load_block(p, count))

#define ox_vs_load_u8(p, count) OX_MM(cvtepu8_epi16)(ox_load_block(p, count))

#define ox_vs_add OX_MM(adds_epi16)

#define ox_vs_sub OX_MM(subs_epi16)

#define ox_vs_times_4(x) OX_MM(slli_epi16)(x, 2)

#define ox_vs_spread_pair ox_spread_32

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

/* Four bytes in every lane. */
OX_INLINE ox_vs ox_spread_32(const void *p)
{
    int32_t word;
    memcpy(&word, p, sizeof word);
    return OX_MM(set1_epi32)(word);
}

#define ox_vs_unzip(low, high) OX_MM(packs_epi32)((ox_vs)(low), (ox_vs)(high))

/* The high halves of the products, with the middle two of every four swapped. */
OX_INLINE ox_vs ox_swapped_products(ox_vi sums, const int32_t *multipliers)
{
    ox_vs even = OX_MM(mul_epi32)((ox_vs)sums, (ox_vs)ox_vi_load_i32(multipliers));
    ox_vs odd = OX_MM(mul_epi32)(OX_MM(srli_epi64)((ox_vs)sums, 32),
                                 (ox_vs)ox_vi_load_i32(multipliers + 1));
    return (ox_vs)OX_MM(shuffle_ps)((ox_vf)even, (ox_vf)odd, 0xdd);
}

OX_INLINE ox_vs ox_vs_scale_zipped(ox_vi low, ox_vi high, const int32_t *doubled)
{
    static const uint8_t order[16] = {0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15};
    ox_vs halves = ox_vs_unzip(ox_swapped_products(low, doubled),
                               ox_swapped_products(high, doubled + OX_VF_LANES));
    return OX_MM(mulhrs_epi16)(OX_MM(shuffle_epi8)(halves, ox_spread_128(order)),
                               ox_vs_set(0x4000));
}

#define ox_vs_scale(low, high, doubled) ox_unzip_64(ox_vs_scale_zipped(low, high, doubled))

/* Compilers would keep the weights in registers, and spill the sums. */
OX_INLINE ox_vi ox_vi_dot_pairs(ox_vi sum, ox_vs pairs, const int16_t *weights)
{
#if defined(__AVXVNNI__) || defined(__AVX512F__)
    return ox_vi_dot_16(sum, pairs, ox_vs_load(weights));
#else
    ox_vs products;
    __asm__ volatile("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\t"
                     "vpaddd {%1, %0, %0|%0, %0, %1}"
                     : "+v"(sum), "=&v"(products)
                     : "v"(pairs), "m"(*(const ox_unaligned *)(const void *)weights));
    return sum;
#endif
}

OX_INLINE void ox_add_pair(ox_vi *low, ox_vi *high, ox_vs a, ox_vs b, const int16_t *weights)
{
    *low = ox_vi_dot_pairs(*low, OX_MM(unpacklo_epi16)(a, b), weights);
    *high = ox_vi_dot_pairs(*high, OX_MM(unpackhi_epi16)(a, b), weights + OX_BLOCK);
}

#define ox_vi_pick(x, picks)                      \
    ((ox_vi)OX_MM(shuffle_epi8)(ox_spread_128(x), \
                                ox_vs_load((const int16_t *)(const void *)(picks))))

/* Compilers would keep the weights in registers, and spill the sums. */
OX_INLINE ox_vi ox_vi_dot_matched(ox_vi sum, ox_vi bytes, const int8_t *weights)
{
    ox_vs products;
    __asm__ volatile("vpmaddubsw {%3, %2, %1|%1, %2, %3}\n\t"
                     "vpmaddwd {%4, %1, %1|%1, %1, %4}\n\t"
                     "vpaddd {%1, %0, %0|%0, %0, %1}"
                     : "+v"(sum), "=&v"(products)
                     : "v"(bytes), "m"(*(const ox_unaligned *)(const void *)weights),
                       "v"(ox_vs_set(1)));
    return sum;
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
