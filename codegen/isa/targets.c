#include "kernels/plain/rows.h"
#include "kernels/product/float/tunings.h"
#include "kernels/product/scalar/tunings.h"
#include "kernels/product/simd/tunings.h"
#include "kernels/rows/tunings.h"

#if defined(__x86_64__)
#define X86_HAS(feature) __builtin_cpu_supports(feature)
#else
#define X86_HAS(feature) false
#endif

static bool has_avx2(void)
{
    return X86_HAS("avx2") && X86_HAS("fma");
}

static bool has_avx512(void)
{
    return X86_HAS("avx512f") && X86_HAS("avx512bw") && X86_HAS("avx512dq") && X86_HAS("avx512vl");
}

const Target targets[] = {
    {
        .name = "generic",
        .summary = "any C99 compiler",
        .integers = &generic_integers,
        .floats = &generic_floats,
        .vectors = &generic_vectors,
        .alignment = 16,
    },
    {
        .name = "x86-avx2",
        .summary = "x86-64 with AVX2, FMA and F16C",
        .simd_integers = &avx2_integers,
        .integers = &generic_integers,
        .floats = &avx2_floats,
        .vectors = &avx2_vectors,
        .alignment = 32,
        .host_flags = "-mavx2 -mfma -mf16c",
        .runs_here = has_avx2,
        .runs_out_of_order = true,
    },
    {
        .name = "x86-avx512",
        .summary = "x86-64 with AVX-512",
        .simd_integers = &avx512_integers,
        .integers = &generic_integers,
        .floats = &avx512_floats,
        .vectors = &avx512_vectors,
        .alignment = 64,
        .host_flags = "-march=skylake-avx512",
        .runs_here = has_avx512,
        .runs_out_of_order = true,
    },
    {
        .name = "aarch64",
        .summary = "64-bit Arm with NEON",
        .simd_integers = &neon_integers,
        .integers = &generic_integers,
        .floats = &neon_floats,
        .vectors = &neon_vectors,
        .alignment = 16,
        .runs_out_of_order = true,
    },
    {
        .name = "cortex-m0",
        .summary = "Armv6-M",
        .integers = &armv6m_integers,
        .floats = &soft_floats,
        .vectors = &soft_vectors,
        .alignment = 8,
    },
    {
        .name = "cortex-m4",
        .summary = "Armv7E-M with DSP",
        .integers = &dsp_integers,
        .floats = &fpu_floats,
        .vectors = &fpu_vectors,
        .alignment = 8,
    },
    {
        .name = "cortex-m7",
        .summary = "Armv7E-M with DSP",
        .integers = &dsp_integers,
        .floats = &fpu_floats,
        .vectors = &fpu_vectors,
        .alignment = 8,
    },
    {
        .name = "cortex-m33",
        .summary = "Armv8-M with DSP",
        .integers = &dsp_integers,
        .floats = &fpu_floats,
        .vectors = &fpu_vectors,
        .alignment = 8,
    },
    {
        .name = "cortex-m55",
        .summary = "Armv8.1-M with Helium",
        .simd_integers = &helium_integers,
        .integers = &dsp_integers,
        .floats = &helium_floats,
        .vectors = &helium_vectors,
        .alignment = 16,
    },
    {
        .name = "rv32imc",
        .summary = "32-bit RISC-V with multiply",
        .integers = &rv32_integers,
        .floats = &soft_floats,
        .vectors = &soft_vectors,
        .alignment = 8,
    },
    {0},
};

static const char *native_name(void)
{
#if defined(__aarch64__)
    return "aarch64";
#else
    return has_avx512() ? "x86-avx512" : has_avx2() ? "x86-avx2" : "generic";
#endif
}

const Target *find_target(const char *name)
{
    if (streq(name, "native"))
        name = native_name();
    for (const Target *target = targets; target->name; target++)
        if (streq(target->name, name))
            return target;
    return NULL;
}

static const KernelRow *first_accepting(const KernelRow *rows, const void *traits, const Node *n)
{
    for (const KernelRow *row = rows; row && row->name; row++)
        if (row->prim == n->prim && (!row->accepts || row->accepts(n, traits)))
            return row;
    return NULL;
}

KernelChoice choose_kernel(const Target *target, const Node *n)
{
    const Tuning *tunings[] = {target->simd_integers, target->integers, target->floats,
                               target->vectors};

    for (int i = 0; i < COUNT_OF(tunings); i++) {
        const KernelRow *row =
            tunings[i] ? first_accepting(tunings[i]->kernels, tunings[i]->traits, n) : NULL;
        if (row)
            return (KernelChoice){row, tunings[i]};
    }
    return (KernelChoice){first_accepting(plain_kernels, NULL, n), NULL};
}
