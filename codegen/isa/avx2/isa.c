/* x86-64 with AVX2, FMA and F16C. */
#include "isa/targets.h"
#include "isa/x86/kernels.h"

static bool runs_here(void)
{
    return X86_HAS("avx2") && X86_HAS("fma");
}

static bool has_vnni(void)
{
    return x86_has_extension(X86_AVX_VNNI);
}

static void use_vnni(Isa *isa)
{
    isa->simd.dot_type = TYPE_UINT8;
}

static const Feature features[] = {
    {"vnni", "-mavxvnni", has_vnni, use_vnni, .is_default = false},
    {0},
};

const Isa avx2_isa = {
    .folder = "avx2",
    .kernels = x86_kernels,
    .alignment = 32,
    .lanes = 8,
    .registers = 16,
    .l1_bytes = 32 << 10,
    .l2_bytes = 512 << 10,
    .runs_out_of_order = true,
    .floats = {.spare_registers = 1, .most_rows = 12, .unroll = 4, .loads_cycles = true},
    .scalars = &application_scalars,
    .simd = {TYPE_INT16, TYPE_INT16, .accumulators = 12, .panel_vectors = 2, .depthwise_pixels = 6,
             .scales_doubled = true, .band_bytes = 20 << 10},
    .host_flags = "-mavx2 -mfma -mf16c",
    .runs_here = runs_here,
    .features = features,
};
