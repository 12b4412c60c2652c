/* The float kernels' own use of a Cortex-M's floating-point unit. */
#ifndef RUNTIME_STUB_FLOAT_FPU_H
#define RUNTIME_STUB_FLOAT_FPU_H

#include "runtime_stub/float/products.h"

/* Left to themselves, compilers gather the loads first and spill them, or do not fuse. */
#if defined(__GNUC__) && defined(__thumb__) && defined(__ARM_FP) && defined(__ARM_FEATURE_FMA)
#define OX_ADD_PRODUCT(sum, a, b)            \
    __asm__ volatile("vfma.f32 %0, %1, %2"   \
                     : "+t"(OX_LANE(sum, 0)) \
                     : "t"(OX_LANE(a, 0)), "t"(OX_LANE(b, 0)))
#else
#define OX_ADD_PRODUCT(sum, a, b) ((sum) = ox_vf_fma(a, b, sum))
#endif

#endif
