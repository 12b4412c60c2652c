/* What integer kernels do with the vector types of gcc and clang, on any instruction set. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_GNU_H
#define RUNTIME_STUB_SIMD_INTEGER_GNU_H

#include "runtime_stub/simd_integer/portable.h"

typedef uint8_t __attribute__((vector_size(4 * OX_VF_LANES))) ox_vb;

typedef struct {
    ox_vi first, second;
} ox_sums;

OX_INLINE void ox_copy_vector(uint8_t *to, const uint8_t *from, int count, int flip)
{
    ox_vb x;
    if (count == sizeof x) {
        memcpy(&x, from, sizeof x);
        x ^= (uint8_t)flip;
        memcpy(to, &x, sizeof x);
        return;
    }
    for (int i = 0; i < count; i++)
        to[i] = (uint8_t)(from[i] ^ flip);
}

OX_INLINE ox_vs ox_vs_load(const int16_t *p)
{
    ox_vs x;
    memcpy(&x, p, sizeof x);
    return x;
}

OX_INLINE void ox_vs_store(void *p, ox_vs x, int count)
{
    memcpy(p, &x, (size_t)count * sizeof(int16_t));
}

#define ox_vs_flip_sign(x) ((ox_vs)((ox_vu)(x) ^ 0x80008000u))

#define ox_vi_multiply(a, b) ((ox_vi)((ox_vu)(a) * (ox_vu)(b)))

#define ox_vi_multiply_add(sum, x, factor) ((ox_vi)((ox_vu)(sum) + (ox_vu)(x) * (uint32_t)(factor)))

#endif
