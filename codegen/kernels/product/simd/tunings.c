#include "kernels/product/simd/tunings.h"

#include "kernel/vector/simd.h"

static const KernelRow application_kernels[] = {
    {"depthwise", PRIM_CONV, write_simd_depthwise, is_simd_depthwise},
    {"conv", PRIM_CONV, write_simd_conv, is_simd_layer},
    {"conv", PRIM_BYTE_CONV, .write = write_simd_conv},
    {"pool", PRIM_POOL, write_simd_pool, is_byte_pool},
    {"rescale", PRIM_RESCALE, write_simd_rescale, is_byte_rescale},
    {"lookup", PRIM_LOOKUP, write_simd_lookup, is_byte_lookup},
    {0},
};

static const KernelRow helium_kernels[] = {
    {"depthwise", PRIM_CONV, write_simd_depthwise, is_simd_depthwise},
    {"conv", PRIM_CONV, write_helium_conv, is_helium_conv},
    {"conv", PRIM_BYTE_CONV, write_helium_conv, is_helium_conv},
    {"pool", PRIM_POOL, write_simd_pool, is_byte_pool},
    {"rescale", PRIM_RESCALE, write_simd_rescale, is_byte_rescale},
    {"lookup", PRIM_LOOKUP, write_simd_lookup, is_byte_lookup},
    {0},
};

static const SimdTraits avx2 = {.dot_type = TYPE_INT16,
                                .depthwise_type = TYPE_INT16,
                                .accumulators = 12,
                                .panel_vectors = 2,
                                .depthwise_pixels = 4,
                                .band_bytes = 20 << 10};

static const SimdTraits avx512 = {.dot_type = TYPE_UINT8,
                                  .depthwise_type = TYPE_INT16,
                                  .accumulators = 20,
                                  .panel_vectors = 4,
                                  .depthwise_pixels = 6,
                                  .band_bytes = 20 << 10};

static const SimdTraits neon = {.dot_type = TYPE_INT8,
                                .depthwise_type = TYPE_INT16,
                                .accumulators = 20,
                                .panel_vectors = 4,
                                .depthwise_pixels = 6,
                                .band_bytes = 20 << 10};

static const SimdTraits helium = {.dot_type = TYPE_INT8,
                                  .depthwise_type = TYPE_INT8,
                                  .depthwise_pixels = 2,
                                  .band_bytes = 3 << 10};

const Tuning avx2_integers = {application_kernels, &avx2, "codegen/isa/avx2/integers.h"};
const Tuning avx512_integers = {application_kernels, &avx512, "codegen/isa/avx512/integers.h"};
const Tuning neon_integers = {application_kernels, &neon, "codegen/isa/neon/integers.h"};
const Tuning helium_integers = {helium_kernels, &helium, "codegen/isa/helium/integers.h"};
