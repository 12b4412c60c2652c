/* Armv8.1-M with Helium, as in Cortex-M55. */
#include "isa/armv7em/dsp.h"

extern const KernelRow helium_kernels[];

const Isa helium_isa = {
    .folder = "helium",
    .kernels = helium_kernels,
    .alignment = 16,
    .lanes = 4,
    .registers = 8,
    /* Factors lie in general registers. */
    .floats = {.spare_registers = 0, .most_rows = 6, .unroll = 4},
    .scalars = &dsp_scalars,
    .simd = {TYPE_INT8, TYPE_INT8, .depthwise_pixels = 2, .band_bytes = 3 << 10},
};
