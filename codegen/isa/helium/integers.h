/* Integer vectors of Armv8.1-M. An ox_sums has the even channels first. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_HELIUM_H
#define RUNTIME_STUB_SIMD_INTEGER_HELIUM_H

#include "runtime_stub/simd_integer/gnu.h"

typedef int16x8_t ox_vs;

/* The empty assembly keeps a loop of these from becoming a call to the scalar memcpy or memset. */
OX_INLINE void ox_store_vector(uint8_t *to, uint8x16_t x, int count)
{
    __asm__("" : "+w"(x));
    if (count == 16)
        vstrbq_u8(to, x);
    else
        OX_STORE(vstrbq_p_u8(to, x, vctp8q((uint32_t)count)));
}

OX_INLINE void ox_copy_vector(uint8_t *to, const uint8_t *from, int count, int flip)
{
    uint8x16_t x = count == 16 ? vldrbq_u8(from)
                               : OX_LOAD(uint8x16_t, vldrbq_z_u8(from, vctp8q((uint32_t)count)));
    ox_store_vector(to, flip ? veorq_u8(x, vdupq_n_u8((uint8_t)flip)) : x, count);
}

OX_INLINE void ox_fill_bytes(void *to, int byte, int count)
{
    const uint8x16_t x = vdupq_n_u8((uint8_t)byte);
    const int width = count < 16 ? count : 16, last = count - width;
    for (int i = 0; i < last; i += 16)
        ox_store_vector((uint8_t *)to + i, x, 16);
    ox_store_vector((uint8_t *)to + last, x, width);
}

#define ox_look_up_vector(y, x, table) vstrbq_u8(y, vldrbq_gather_offset_u8(table, vldrbq_u8(x)))

#define ox_vs_set(x) vdupq_n_s16((int16_t)(x))

OX_INLINE ox_vs ox_vs_load_i8(const int8_t *p, int count)
{
    return OX_LOAD(ox_vs, count == 8 ? vldrbq_s16(p) : vldrbq_z_s16(p, vctp16q((uint32_t)count)));
}

OX_INLINE ox_vs ox_vs_load_u8(const uint8_t *p, int count)
{
    return OX_LOAD(ox_vs, count == 8 ? vldrbq_u16(p) : vldrbq_z_u16(p, vctp16q((uint32_t)count)));
}

#define ox_vs_load vldrhq_s16

#define ox_vs_store(p, x, count) ox_store_vector((uint8_t *)(p), (uint8x16_t)(x), 2 * (count))

OX_INLINE void ox_vs_store_8(void *p, ox_vs x, int count, int is_signed)
{
    x = is_signed ? (ox_vs)vqmovnbq_s16((int8x16_t)x, x) : (ox_vs)vqmovunbq_s16((uint8x16_t)x, x);
    if (count == 8)
        OX_STORE(vstrbq_s16((int8_t *)p, x));
    else
        OX_STORE(vstrbq_p_s16((int8_t *)p, x, vctp16q((uint32_t)count)));
}

#define ox_vs_add vqaddq_s16

#define ox_vs_min vminq_s16

#define ox_vs_max vmaxq_s16

OX_INLINE ox_vs ox_vs_of_sums(ox_sums sums)
{
    return vqmovntq_s32(vqmovnbq_s32((ox_vs)sums.first, sums.first), sums.second);
}

#define ox_vi_multiply_add vmlaq_n_s32

#define ox_vi_multiply_high vrmulhq_s32

OX_INLINE ox_sums ox_sums_load(const int32_t *p)
{
    int32x4x2_t pair = vld2q_s32(p);
    ox_sums sums = {pair.val[0], pair.val[1]};
    return sums;
}

OX_INLINE ox_sums ox_sums_of_vs(ox_vs x)
{
    ox_sums sums = {vmovlbq_s16(x), vmovltq_s16(x)};
    return sums;
}

OX_INLINE ox_sums ox_sums_add_products(ox_sums sums, ox_vs a, ox_vs b)
{
    sums.first = vaddq_s32(sums.first, vmullbq_int_s16(a, b));
    sums.second = vaddq_s32(sums.second, vmulltq_int_s16(a, b));
    return sums;
}

#endif
