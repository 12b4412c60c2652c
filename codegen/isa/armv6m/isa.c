/* Armv6-M, as in Cortex-M0 and M0+. */
#include "kernel/writer.h"

static const char *write_multiply(Kernel *k)
{
    kernel_text(k, "accumulate", kernel_helper(k, "accumulate", "isa/armv6m/accumulate.c.in"));
    return kernel_helper(k, "multiply", "isa/armv6m/multiply.c.in");
}

static const ScalarTraits scalars = {SLOTS_SINGLY,
                                     .pixels = 1,
                                     .filters_alone = 8,
                                     .pass_slots = 4,
                                     .plane_outputs = 4,
                                     .loads_only_unsigned = true,
                                     .write_multiply = write_multiply};

const Isa armv6m_isa = {
    .folder = "armv6m",
    .alignment = 8,
    .lanes = 1,
    .registers = 4,
    .soft_float_cycles = 180,
    .floats = {.spare_registers = 1, .most_rows = 2, .unroll = 1},
    .scalars = &scalars,
};
