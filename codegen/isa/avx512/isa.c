/* x86-64 with AVX-512. */
#include "isa/targets.h"
#include "isa/x86/kernels.h"

static bool runs_here(void)
{
    return X86_HAS("avx512f") && X86_HAS("avx512bw") && X86_HAS("avx512dq") && X86_HAS("avx512vl");
}

static bool has_vnni(void)
{
    return X86_HAS("avx512vnni");
}

static void use_vnni(Isa *isa)
{
    isa->simd.dot_type = TYPE_UINT8;
}

static bool has_bf16(void)
{
    return x86_has_extension(X86_AVX512_BF16);
}

/* Intel's cores take at least as long over vdpbf16ps as over the two multiply-adds that it saves.
 */
static bool has_slow_bf16(void)
{
    return !X86_IS("amd");
}

static void use_bf16(Isa *isa)
{
    isa->floats.multiplies_bf16 = true;
}

static const Feature features[] = {
    {"vnni", "-mavx512vnni", has_vnni, use_vnni, .is_default = true},
    {"bf16", "-mavx512bf16", has_bf16, use_bf16, .is_slow_here = has_slow_bf16},
    {0},
};

const Isa avx512_isa = {
    .folder = "avx512",
    .kernels = x86_kernels,
    .alignment = 64,
    .lanes = 16,
    .registers = 32,
    .l1_bytes = 32 << 10,
    .l2_bytes = 1024 << 10,
    .runs_out_of_order = true,
    .floats = {.spare_registers = 1, .most_rows = 14, .unroll = 2, .loads_cycles = true},
    .scalars = &application_scalars,
    .simd = {TYPE_INT16, TYPE_INT16, .accumulators = 20, .panel_vectors = 4, .depthwise_pixels = 6,
             .scales_doubled = true, .band_bytes = 20 << 10},
    .host_flags = "-march=skylake-avx512",
    .runs_here = runs_here,
    .features = features,
};
