/* Vectors of 64-bit Arm. */
#ifndef RUNTIME_STUB_VECTOR_NEON_H
#define RUNTIME_STUB_VECTOR_NEON_H

#include "runtime_stub/vector/gnu.h"

#define OX_VF_LANES 4

#if defined(__GNUC__) && defined(__aarch64__) && defined(__ARM_NEON)
#include <arm_neon.h>
#define OX_VF_NATIVE 1
#else
#define OX_VF_NATIVE 0
#endif

typedef float32x4_t ox_vf;

typedef int32x4_t ox_vi;

#define ox_vf_set vdupq_n_f32

#define ox_vf_load_f16(p) vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)))

#define ox_vf_fma(a, b, c) vfmaq_f32(c, a, b)

#define ox_vf_abs vabsq_f32

#define ox_vf_sqrt vsqrtq_f32

#define ox_vf_floor vrndmq_f32

#define ox_vf_ceil vrndpq_f32

#define ox_vf_round vrndnq_f32

#define ox_vf_min vminq_f32

#define ox_vf_max vmaxq_f32

#define ox_vf_at_least vmaxq_f32

#define ox_vf_at_most vminq_f32

#define ox_vf_select(c, a, b) vbslq_f32((uint32x4_t)(c), a, b)

#define ox_vf_sum vaddvq_f32

#define ox_vf_largest vmaxvq_f32

OX_INLINE void ox_vf_transpose(ox_vf *rows)
{
    float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
    for (int i = 0; i < 2; i++) {
        rows[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
        rows[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
    }
}

OX_INLINE ox_vi ox_vi_load_i8(const int8_t *p)
{
    int32_t word;
    memcpy(&word, p, sizeof word);
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(word)))));
}

OX_INLINE ox_vi ox_vi_load_u8(const uint8_t *p)
{
    uint32_t word;
    memcpy(&word, p, sizeof word);
    return (ox_vi)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(word)))));
}

#define ox_vi_load_i16(p) ((ox_vi)vmovl_s16(vld1_s16(p)))

#define ox_vi_load_u16(p) ((ox_vi)vmovl_u16(vld1_u16(p)))

#define ox_vi_load_i32(p) ((ox_vi)vld1q_s32(p))

OX_INLINE void ox_vi_store_8(void *p, ox_vi x)
{
    int8x8_t bytes = vmovn_s16(vcombine_s16(vmovn_s32(x), vmovn_s32(x)));
    memcpy(p, &bytes, 4);
}

#define ox_vi_store_16(p, x) vst1_s16((int16_t *)(p), vmovn_s32(x))

#define ox_vf_of_f16(codes) vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(codes)))

#define ox_vf_through_f16(x) vcvt_f32_f16(vcvt_f16_f32(x))

#define ox_vf_to_f16(x) ((ox_vi)vmovl_u16(vreinterpret_u16_f16(vcvt_f16_f32(x))))

#endif
