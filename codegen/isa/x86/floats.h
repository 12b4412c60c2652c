/* What the float kernels use of both AVX2 and AVX-512. */
#ifndef RUNTIME_STUB_FLOAT_X86_H
#define RUNTIME_STUB_FLOAT_X86_H

#include "codegen/isa/neon/floats.h"

/* Left to themselves, compilers move sums between registers and spill the operands. */
#if OX_VF_NATIVE
#define OX_ADD_PRODUCT(sum, a, b) \
    __asm__ volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b))
#else
#define OX_ADD_PRODUCT(sum, a, b) ((sum) = ox_vf_fma(a, b, sum))
#endif

OX_INLINE double ox_load_pair(const float *p)
{
    double pair;
    memcpy(&pair, p, sizeof pair);
    return pair;
}

#endif
