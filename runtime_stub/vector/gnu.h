/* What the vector types of gcc and clang can do on any instruction set. */
#ifndef RUNTIME_STUB_VECTOR_GNU_H
#define RUNTIME_STUB_VECTOR_GNU_H

typedef float __attribute__((vector_size(4 * OX_VF_LANES))) ox_vf;

typedef int32_t __attribute__((vector_size(4 * OX_VF_LANES))) ox_vi;

typedef uint32_t __attribute__((vector_size(4 * OX_VF_LANES))) ox_vu;

typedef float __attribute__((vector_size(4 * OX_VF_LANES), aligned(4))) ox_vf_unaligned;

typedef ox_vi ox_vm;

#define OX_LANE(vector, i) (vector)[i]

#define OX_RETURN_LANES(type, lane_i)     \
    type result = {0};                    \
    for (int i = 0; i < OX_VF_LANES; i++) \
        result[i] = (lane_i);             \
    return result

#define OX_RETURN_FLOATS(lane_i) OX_RETURN_LANES(ox_vf, lane_i)

#define OX_RETURN_INTEGERS(lane_i) OX_RETURN_LANES(ox_vi, lane_i)

#define ox_vf_set(x) ((float)(x) - (ox_vf){0})

#define ox_vf_load(p) ((ox_vf)(*(const ox_vf_unaligned *)(p)))

#define ox_vf_store(p, x) (*(ox_vf_unaligned *)(p) = (x))

#define ox_vf_add(a, b) ((a) + (b))

#define ox_vf_sub(a, b) ((a) - (b))

#define ox_vf_mul(a, b) ((a) * (b))

#define ox_vf_div(a, b) ((a) / (b))

#define ox_vf_fma(a, b, c) ((a) * (b) + (c))

#define ox_vf_neg(x) (-(x))

#define ox_vf_abs(x) ((ox_vf)((ox_vi)(x)&0x7fffffff))

#define ox_vf_equal(a, b) ((ox_vm)((a) == (b)))

#define ox_vf_less(a, b) ((ox_vm)((a) < (b)))

#define ox_vf_less_equal(a, b) ((ox_vm)((a) <= (b)))

OX_INLINE ox_vf ox_vf_select(ox_vm c, ox_vf a, ox_vf b)
{
    return (ox_vf)((c & (ox_vi)a) | (~c & (ox_vi)b));
}

OX_INLINE ox_vf ox_vf_at_least(ox_vf a, ox_vf b)
{
    return ox_vf_select(ox_vf_less(a, b), b, a);
}

OX_INLINE ox_vf ox_vf_at_most(ox_vf a, ox_vf b)
{
    return ox_vf_select(ox_vf_less(b, a), b, a);
}

OX_INLINE ox_vf ox_vf_min(ox_vf a, ox_vf b)
{
    return ox_vf_select(ox_vf_equal(b, b), ox_vf_at_most(a, b), b);
}

OX_INLINE ox_vf ox_vf_max(ox_vf a, ox_vf b)
{
    return ox_vf_select(ox_vf_equal(b, b), ox_vf_at_least(a, b), b);
}

#define ox_vm_and(a, b) ((ox_vm)((a) & (b)))

#define ox_vm_or(a, b) ((ox_vm)((a) | (b)))

#define ox_vm_xor(a, b) ((ox_vm)((a) ^ (b)))

#define ox_vm_not(x) ((ox_vm) ~(x))

#define ox_vi_nonzero(x) ((ox_vm)((x) != 0))

#define ox_vi_set(x) ((int32_t)(x) + (ox_vi){0})

#define ox_vi_add(a, b) ((ox_vi)((ox_vu)(a) + (ox_vu)(b)))

#define ox_vi_sub(a, b) ((ox_vi)((ox_vu)(a) - (ox_vu)(b)))

#define ox_vi_and(a, b) ((a) & (b))

#define ox_vi_or(a, b) ((a) | (b))

#define ox_vi_xor(a, b) ((a) ^ (b))

#define ox_vi_shift_left(x, bits) ((ox_vi)((ox_vu)(x) << (bits)))

#define ox_vi_shift_right(x, bits) ((x) >> (bits))

#define ox_vf_of_vi(x) __builtin_convertvector(x, ox_vf)

#define ox_vi_of_bits(x) ((ox_vi)(x))

#define ox_vf_of_bits(x) ((ox_vf)(x))

#endif
