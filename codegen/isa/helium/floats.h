/* The float kernels' own use of Helium. */
#ifndef RUNTIME_STUB_FLOAT_HELIUM_H
#define RUNTIME_STUB_FLOAT_HELIUM_H

#include "runtime_stub/float/products.h"

/* The factor goes in a general register, where compilers would spend a vector on it. */
#if OX_VF_NATIVE
#define OX_ADD_MULTIPLE(sum, a, factor) \
    __asm__ volatile("vfma.f32 %q0, %q1, %2" : "+w"(sum) : "w"(a), "r"(factor))
#else
#define OX_ADD_MULTIPLE(sum, a, factor) OX_ADD_PRODUCT(sum, a, ox_vf_set(factor))
#endif

#endif
