/* Vectors of Armv8.1-M. They neither divide nor take roots, and flush subnormals to zero. */
#ifndef RUNTIME_STUB_VECTOR_HELIUM_H
#define RUNTIME_STUB_VECTOR_HELIUM_H

#include "runtime_stub/vector/gnu.h"

#define OX_VF_LANES 4

#if defined(__GNUC__) && defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)
#include <arm_mve.h>
#define OX_VF_NATIVE 1
#else
#define OX_VF_NATIVE 0
#endif

typedef float32x4_t ox_vf;

typedef int32x4_t ox_vi;

typedef mve_pred16_t ox_vm;

#define ox_vf_set vdupq_n_f32

#define ox_vm_first(count) vctp32q((uint32_t)(count))

#define ox_vf_load vldrwq_f32

#define ox_vf_store vstrwq_f32

#define ox_vf_fma(a, b, c) vfmaq_f32(c, a, b)

#define ox_vf_abs vabsq_f32

#define ox_vf_floor vrndmq_f32

#define ox_vf_ceil vrndpq_f32

#define ox_vf_round vrndnq_f32

/* Helium's "less" holds for a NaN, and clang 19 picks it whenever it knows enough of an operand. */
OX_INLINE ox_vf ox_vf_opaque(ox_vf x)
{
    __asm__("" : "+w"(x));
    return x;
}

#define ox_vf_equal(a, b) vcmpeqq_f32(ox_vf_opaque(a), b)

#define ox_vf_less(a, b) vcmpgtq_f32(ox_vf_opaque(b), a)

#define ox_vf_less_equal(a, b) vcmpgeq_f32(ox_vf_opaque(b), a)

#define ox_vf_select(c, a, b) vpselq_f32(a, b, c)

/* gcc 12 crashes on a comparison with a scalar that it knows to be 0. */
#define ox_vi_nonzero(x) vcmpneq_s32(x, (ox_vi)ox_vf_opaque(ox_vf_set(0)))

#define ox_vi_set vdupq_n_s32

/* gcc 12 takes a load or store that widens, narrows or skips lanes to touch only its first element,
 * and moves other accesses across it. So each of them stands between fences. */
#if defined(__clang__)
#define OX_FENCE() (void)0
#else
#define OX_FENCE() __asm__ volatile("" ::: "memory")
#endif

#define OX_LOAD(type, load)         \
    __extension__({                 \
        OX_FENCE();                 \
        type loaded = (type)(load); \
        OX_FENCE();                 \
        loaded;                     \
    })

#define OX_STORE(store) \
    do {                \
        OX_FENCE();     \
        store;          \
        OX_FENCE();     \
    } while (0)

#define ox_vf_load_part(p, count) OX_LOAD(ox_vf, vldrwq_z_f32(p, ox_vm_first(count)))

#define ox_vf_store_part(p, x, count) OX_STORE(vstrwq_p_f32(p, x, ox_vm_first(count)))

#define ox_vi_load_i8(p) OX_LOAD(ox_vi, vldrbq_s32(p))

#define ox_vi_load_u8(p) OX_LOAD(ox_vi, vldrbq_u32(p))

#define ox_vi_load_i16(p) OX_LOAD(ox_vi, vldrhq_s32(p))

#define ox_vi_load_u16(p) OX_LOAD(ox_vi, vldrhq_u32(p))

#define ox_vi_load_i32 vldrwq_s32

#define ox_vi_store_8(p, x) OX_STORE(vstrbq_s32((int8_t *)(p), x))

#define ox_vi_store_16(p, x) OX_STORE(vstrhq_s32((int16_t *)(p), x))

/* The empty assembly keeps a following multiplication by a power of two out of the conversion,
 * where clang 19 can encode the wrong power. */
OX_INLINE ox_vf ox_vf_of_vi(ox_vi x)
{
    ox_vf converted = vcvtq_f32_s32(x);
    __asm__("" : "+w"(converted));
    return converted;
}

#endif
