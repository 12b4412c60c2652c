/* 64-bit Arm with NEON. */
#include "isa/targets.h"

static bool runs_here(void)
{
#if defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

const Isa neon_isa = {
    .folder = "neon",
    .alignment = 16,
    .lanes = 4,
    .registers = 32,
    .l1_bytes = 32 << 10,
    .l2_bytes = 256 << 10,
    .runs_out_of_order = true,
    .floats = {.spare_registers = 4, .most_rows = 12, .unroll = 2},
    .scalars = &application_scalars,
    .simd = {TYPE_INT8, TYPE_INT16, .accumulators = 20, .panel_vectors = 4, .depthwise_pixels = 6,
             .band_bytes = 20 << 10},
    .runs_here = runs_here,
};
