/* Integer vectors of 64-bit Arm. An ox_sums has its channels in order. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_NEON_H
#define RUNTIME_STUB_SIMD_INTEGER_NEON_H

#include "runtime_stub/simd_integer/gnu.h"

typedef int8_t ox_dot_input;

typedef int16x8_t ox_vs;

OX_INLINE void ox_look_up_vector(uint8_t *y, const uint8_t *x, const uint8_t *table)
{
    uint8x16_t index = vld1q_u8(x), found = index;
    for (int first = 0; first < 256; first += 64)
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), index - (uint8_t)first);
    vst1q_u8(y, found);
}

#define ox_vs_set(x) vdupq_n_s16((int16_t)(x))

OX_INLINE uint8x8_t ox_load_block(const void *p, int count)
{
    uint8x8_t x = vdup_n_u8(0);
    memcpy(&x, p, (size_t)count);
    return x;
}

#define ox_vs_load_i8(p, count) vmovl_s8((int8x8_t)ox_load_block(p, count))

#define ox_vs_load_u8(p, count) ((ox_vs)vmovl_u8(ox_load_block(p, count)))

OX_INLINE void ox_vs_store_8(void *p, ox_vs x, int count, int is_signed)
{
    uint8x8_t bytes = is_signed ? (uint8x8_t)vqmovn_s16(x) : vqmovun_s16(x);
    memcpy(p, &bytes, (size_t)count);
}

#define ox_vs_add vqaddq_s16

#define ox_vs_min vminq_s16

#define ox_vs_max vmaxq_s16

#define ox_vs_join(low, high) vqmovn_high_s32(vqmovn_s32(low), high)

OX_INLINE ox_vi ox_vi_multiply_high(ox_vi a, ox_vi b)
{
    int64x2_t low = vmull_s32(vget_low_s32(a), vget_low_s32(b)), high = vmull_high_s32(a, b);
    return vrshrn_high_n_s64(vrshrn_n_s64(low, 32), high, 32);
}

OX_INLINE ox_vi ox_vi_dot_bytes(ox_vi sum, const ox_dot_input *x, const int8_t *weights)
{
    int32_t word;
    memcpy(&word, x, sizeof word);

    int8x16_t a = (int8x16_t)vdupq_n_s32(word), b = vld1q_s8(weights);
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(sum, a, b);
#else
    /* One product of bytes fits in 16 bits, but a sum of two may not. */
    ox_vs even = vmull_s8(vmovn_s16((ox_vs)a), vmovn_s16((ox_vs)b));
    ox_vs odd = vmull_s8(vshrn_n_s16((ox_vs)a, 8), vshrn_n_s16((ox_vs)b, 8));
    return vpadalq_s16(vpadalq_s16(sum, even), odd);
#endif
}

OX_INLINE ox_vi ox_vi_dot_words(ox_vi sum, const int16_t *x, const int8_t *weights)
{
    ox_vs pairs = ox_vs_load_i8(weights, OX_BLOCK);
    sum = vmlal_n_s16(sum, vmovn_s32((ox_vi)pairs), x[0]);
    return vmlal_n_s16(sum, vshrn_n_s32((ox_vi)pairs, 16), x[1]);
}

OX_INLINE ox_vi ox_vi_dot_nibbles(ox_vi part, const int8_t *x, ox_vi codes)
{
    const int32x2_t words = (int32x2_t)vld1_s8(x);
    int8x16_t a = (int8x16_t)vdupq_lane_s32(words, 0), b = (int8x16_t)vdupq_lane_s32(words, 1);
    int8x16_t low = (int8x16_t)codes & 15, high = (int8x16_t)((uint8x16_t)codes >> 4);
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(vdotq_s32(part, a, low), b, high);
#else
    ox_vs first =
        vmlal_s8(vmull_s8(vget_low_s8(a), vget_low_s8(low)), vget_low_s8(b), vget_low_s8(high));
    return vpadalq_s16(part, vpaddq_s16(first, vmlal_high_s8(vmull_high_s8(a, low), b, high)));
#endif
}

#define ox_vi_end_nibbles(part) (part)

OX_INLINE ox_sums ox_sums_load(const int32_t *p)
{
    ox_sums sums = {vld1q_s32(p), vld1q_s32(p + 4)};
    return sums;
}

OX_INLINE ox_sums ox_sums_of_vs(ox_vs x)
{
    ox_sums sums = {vmovl_s16(vget_low_s16(x)), vmovl_high_s16(x)};
    return sums;
}

OX_INLINE ox_sums ox_sums_add_products(ox_sums sums, ox_vs a, ox_vs b)
{
    sums.first = vmlal_s16(sums.first, vget_low_s16(a), vget_low_s16(b));
    sums.second = vmlal_high_s16(sums.second, a, b);
    return sums;
}

#endif
