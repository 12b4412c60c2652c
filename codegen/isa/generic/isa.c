/* Any 32-bit core and any C99 compiler. The tiles are small enough for the 14 general registers of
 * Arm and Xtensa, and for 16 of floats. */
#include "isa/targets.h"

static const ScalarTraits scalars = {SLOTS_SINGLY,       .pixels = 2,        .filters = 3,
                                     .filters_alone = 4, .pass_slots = 4,    .plane_outputs = 4,
                                     .mac_cycles = 1.5,  .load_cycles = 1.2, .output_cycles = 11};

const Isa generic_isa = {
    .folder = "generic",
    .alignment = 8,
    .lanes = 1,
    .registers = 16,
    .floats = {.spare_registers = 1, .most_rows = 4, .unroll = 2},
    .scalars = &scalars,
};
