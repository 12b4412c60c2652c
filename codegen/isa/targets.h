/* What --target names. */
#ifndef ISA_TARGETS_H
#define ISA_TARGETS_H

#include "base/text.h"
#include "kernel/target.h"

/* Instructions that only some cores of an instruction set have. A target's name adds them with
 * +NAME, and takes them away with +noNAME. Code that uses them is right without their flags too. */
struct Feature {
    const char *name, *host_flags;
    bool (*runs_here)(void);
    void (*set_traits)(Isa *isa);
    bool is_default;
    bool (*is_slow_here)(void); /* so that `native` does better without it; or NULL */
};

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

/* The row for what comes before any +, or NULL. "native" gives the best for this machine. */
const Target *find_base_target(const char *name);
/* With its features, which its own name then spells out. NULL if any part is unknown. */
const Target *find_target(Arena *arena, const char *name);
int feature_count(const Isa *isa);

static inline bool has_feature(const Target *target, int index)
{
    return target->features >> index & 1;
}

#if defined(__x86_64__)
#define X86_HAS(feature) __builtin_cpu_supports(feature)
#define X86_IS(vendor) __builtin_cpu_is(vendor)
#else
#define X86_HAS(feature) false
#define X86_IS(vendor) false
#endif

/* Bits of EAX in CPUID's leaf 7, subleaf 1, which X86_HAS lacks under older compilers. */
typedef enum { X86_AVX_VNNI = 4, X86_AVX512_BF16 = 5 } X86Extension;
bool x86_has_extension(X86Extension bit);

#endif
