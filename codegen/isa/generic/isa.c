/* Any C99 compiler, with 128-bit vectors where gcc or clang has them. */
#include "isa/targets.h"

const ScalarTraits generic_scalars = {SLOTS_IN_VECTORS, .pixels = 4, .filters = 2,
                                      .filters_alone = 4, .plane_outputs = 8};

const Isa generic_isa = {
    .folder = "generic",
    .alignment = 16,
    .lanes = 4,
    .registers = 16,
    .l1_bytes = 32 << 10,
    .l2_bytes = 256 << 10,
    /* A product takes a register of its own, since it is not fused. */
    .floats = {.spare_registers = 2, .most_rows = 6, .unroll = 2},
    .scalars = &generic_scalars,
};
