#include "kernels/product/float/tunings.h"

#include "kernels/product/float/family.h"

static const KernelRow kernels[] = {
    {"matmul", PRIM_MATMUL, write_float_matmul, is_float_layer},
    {"depthwise", PRIM_CONV, write_float_depthwise, is_float_depthwise},
    {"conv", PRIM_CONV, write_float_conv, is_float_layer},
    {"pool", PRIM_POOL, write_float_pool, is_float_pool},
    {0},
};

/* A product takes a register of its own, since it is not fused. */
static const FloatTraits generic = {
    .spare_registers = 2, .most_rows = 6, .unroll = 2, .l1_kib = 32, .l2_kib = 256};
static const FloatTraits avx2 = {.spare_registers = 1,
                                 .most_rows = 12,
                                 .unroll = 4,
                                 .l1_kib = 32,
                                 .l2_kib = 512,
                                 .loads_cycles = true};
static const FloatTraits avx512 = {.spare_registers = 1,
                                   .most_rows = 14,
                                   .unroll = 2,
                                   .l1_kib = 32,
                                   .l2_kib = 1024,
                                   .loads_cycles = true};
static const FloatTraits neon = {
    .spare_registers = 4, .most_rows = 12, .unroll = 2, .l1_kib = 32, .l2_kib = 256};
static const FloatTraits soft = {.spare_registers = 1, .most_rows = 2, .unroll = 1};
static const FloatTraits fpu = {.spare_registers = 1, .most_rows = 5, .unroll = 4};
/* Factors lie in general registers. */
static const FloatTraits helium = {.spare_registers = 0, .most_rows = 6, .unroll = 4};

const Tuning generic_floats = {kernels, &generic, "runtime_stub/float/products.h"};
const Tuning avx2_floats = {kernels, &avx2, "codegen/isa/avx2/floats.h"};
const Tuning avx512_floats = {kernels, &avx512, "codegen/isa/avx512/floats.h"};
const Tuning neon_floats = {kernels, &neon, "runtime_stub/float/f16_hardware.h"};
const Tuning soft_floats = {kernels, &soft, "runtime_stub/float/products.h"};
const Tuning fpu_floats = {kernels, &fpu, "codegen/isa/armv7em/floats.h"};
const Tuning helium_floats = {kernels, &helium, "codegen/isa/helium/floats.h"};
