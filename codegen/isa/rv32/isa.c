/* 32-bit RISC-V with multiply. */
#include "isa/targets.h"
#include "kernels/product/winograd/winograd.h"

static const ScalarTraits scalars = {SLOTS_SINGLY,       .pixels = 4,      .filters = 4,
                                     .filters_alone = 8, .pass_slots = 4,  .plane_outputs = 6,
                                     .mac_cycles = 2,    .load_cycles = 1, .output_cycles = 11};

static const WinogradTraits winograd = {
    .lanes = 1, .filters = 4, .cycles = {2.6, 2.5, .input = 75, .filter = 55, .output = 95}};

const Isa rv32_isa = {
    .folder = "rv32",
    .alignment = 8,
    .lanes = 1,
    .registers = 4,
    .soft_float_cycles = 150,
    .floats = {.spare_registers = 1, .most_rows = 2, .unroll = 1},
    .scalars = &scalars,
    .winograd = &winograd,
};
