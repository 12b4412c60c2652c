/* Armv7E-M and Armv8-M with the DSP extension and an FPU. */
#include "isa/armv7em/dsp.h"

const ScalarTraits dsp_scalars = {SLOTS_IN_PAIRS,
                                  .pixels = 3,
                                  .filters = 2,
                                  .filters_alone = 4,
                                  .pass_slots = 32,
                                  .plane_outputs = 6,
                                  .mac_cycles = 1,
                                  .load_cycles = 1,
                                  .output_cycles = 3,
                                  .compares_four_bytes = true,
                                  .write_multiply = write_dsp_multiply,
                                  .write_chained_multiply = write_dsp_chains,
                                  .write_plane_filter = write_dsp_filter};

#define ARMV7EM                                                                         \
    .folder = "armv7em", .alignment = 8, .lanes = 1, .registers = 32, .wait_states = 5, \
    .scalars = &dsp_scalars, .winograd = &dsp_winograd

const Isa armv7em_isa = {
    ARMV7EM,
    .floats = {.spare_registers = 1,
               .most_rows = 6,
               .unroll = 4,
               .inlines_maths = true,
               .fuses_slowly = true,
               .row_adder = "isa/armv7em/add_row.c.in"},
};

/* Cortex-M7 issues two instructions at a time, and its multiply-adds are pipelined. */
const Isa armv7em_dual_isa = {
    ARMV7EM,
    .issues_two = true,
    .floats = {.spare_registers = 1, .most_rows = 5, .unroll = 4, .inlines_maths = true},
};
