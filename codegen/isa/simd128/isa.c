/* The 128-bit vectors of gcc and clang, on any application core that has them. */
#include "isa/targets.h"

const ScalarTraits application_scalars = {SLOTS_IN_VECTORS, .pixels = 4, .filters = 2,
                                          .filters_alone = 4, .plane_outputs = 8};

static bool runs_here(void)
{
    return true;
}

const Isa simd128_isa = {
    .folder = "simd128",
    .alignment = 16,
    .lanes = 4,
    .registers = 16,
    .l1_bytes = 32 << 10,
    .l2_bytes = 256 << 10,
    /* A product takes a register of its own, since it is not fused. */
    .floats = {.spare_registers = 2, .most_rows = 6, .unroll = 2},
    .scalars = &application_scalars,
    .runs_here = runs_here,
};
