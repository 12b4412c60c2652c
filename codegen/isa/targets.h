/* What --target names. */
#ifndef ISA_TARGETS_H
#define ISA_TARGETS_H

#include "kernel/target.h"

/* The last column names NAME_isa, which isa/NAME/isa.c defines. Of those that run on this machine,
 * `native` takes the last. */
// clang-format off
#define TARGETS(X)                                                \
    X("generic",    "any 32-bit core",                generic)    \
    X("simd128",    "GNU C's 128-bit vectors",        simd128)    \
    X("x86-avx2",   "x86-64 with AVX2, FMA and F16C", avx2)       \
    X("x86-avx512", "x86-64 with AVX-512",            avx512)     \
    X("aarch64",    "64-bit Arm with NEON",           neon)       \
    X("cortex-m0",  "Armv6-M",                        armv6m)     \
    X("cortex-m4",  "Armv7E-M with DSP",              armv7em)    \
    X("cortex-m7",  "Armv7E-M with DSP",              armv7em_dual) \
    X("cortex-m33", "Armv8-M with DSP",               armv7em)    \
    X("cortex-m55", "Armv8.1-M with Helium",          helium)     \
    X("rv32imc",    "32-bit RISC-V with multiply",    rv32)
// clang-format on

/* Ends with a NULL name. */
extern const Target targets[];
/* Takes only plain kernels. */
extern const Target plain_target;
/* For application cores, whose compilers vectorise the loop over slots. */
extern const ScalarTraits application_scalars;

/* NULL if there is none. "native" gives the best for this machine. */
const Target *find_target(const char *name);

#if defined(__x86_64__)
#define X86_HAS(feature) __builtin_cpu_supports(feature)
#else
#define X86_HAS(feature) false
#endif

#endif
