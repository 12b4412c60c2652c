/* Vectors of 128 bits, on any machine that has them. */
#ifndef RUNTIME_STUB_VECTOR_SIMD128_H
#define RUNTIME_STUB_VECTOR_SIMD128_H

#include "runtime_stub/vector/gnu.h"

#define OX_VF_LANES 4

#if defined(__GNUC__) && (__GNUC__ >= 9 || defined(__clang__)) && \
    (defined(__SSE2__) || defined(__aarch64__) || defined(__wasm_simd128__))
#define OX_VF_NATIVE 1
#else
#define OX_VF_NATIVE 0
#endif

OX_INLINE void ox_vf_transpose(ox_vf *rows)
{
    ox_vf a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    for (int i = 0; i < 4; i++)
        rows[i] = (ox_vf){a[i], b[i], c[i], d[i]};
}

#endif
