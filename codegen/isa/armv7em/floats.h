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

/* These four instructions take a cycle each, and neither add follows its multiply. Two of vfma take
 * six. */
#if defined(__GNUC__) && defined(__thumb__) && defined(__ARM_FP)
#define OX_ADD_TWO_PRODUCTS(sum, a, b, next_sum, c, d)           \
    do {                                                         \
        float product, next_product;                             \
        OX_MULTIPLY(product, OX_LANE(a, 0), OX_LANE(b, 0));      \
        OX_MULTIPLY(next_product, OX_LANE(c, 0), OX_LANE(d, 0)); \
        OX_ACCUMULATE(OX_LANE(sum, 0), product);                 \
        OX_ACCUMULATE(OX_LANE(next_sum, 0), next_product);       \
    } while (0)
#define OX_MULTIPLY(product, a, b) \
    __asm__ volatile("vmul.f32 %0, %1, %2" : "=t"(product) : "t"(a), "t"(b))
#define OX_ACCUMULATE(sum, term) __asm__ volatile("vadd.f32 %0, %0, %1" : "+t"(sum) : "t"(term))
#else
#define OX_ADD_TWO_PRODUCTS(sum, a, b, next_sum, c, d) \
    do {                                               \
        (sum) = ox_vf_fma(a, b, sum);                  \
        (next_sum) = ox_vf_fma(c, d, next_sum);        \
    } while (0)
#endif

#define OX_ADD_TWO_MULTIPLES(sum, a, factor, next_sum, b, next_factor) \
    OX_ADD_TWO_PRODUCTS(sum, a, ox_vf_set(factor), next_sum, b, ox_vf_set(next_factor))

#endif
