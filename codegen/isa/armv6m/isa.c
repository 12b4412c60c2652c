/* Armv6-M, as in Cortex-M0 and M0+. */
#include "kernels/product/scalar/tiling.h"
#include "kernels/product/winograd/winograd.h"

static const char *write_multiply(Kernel *k)
{
    const Tiling *t = k->plan->choices;
    bool has_nibbles = t->layer->has_nibbles;
    const char *path =
        has_nibbles ? "isa/armv6m/accumulate_nibbles.c.in" : "isa/armv6m/accumulate.c.in";

    kernel_int(k, "SLOT_BYTES", has_nibbles ? ceil_div(t->filters, 2) : t->filters);
    kernel_text(k, "accumulate", kernel_helper(k, "accumulate", path));
    return kernel_helper(k, "multiply", "isa/armv6m/multiply.c.in");
}

static const ScalarTraits scalars = {SLOTS_SINGLY,
                                     .pixels = 1,
                                     .filters_alone = 8,
                                     .pass_slots = 4,
                                     .plane_outputs = 4,
                                     .mac_cycles = 2,
                                     .load_cycles = 2,
                                     .output_cycles = 57,
                                     .loads_only_unsigned = true,
                                     .reads_nibbles = true,
                                     .write_multiply = write_multiply};

static const WinogradTraits winograd = {
    .lanes = 1,
    .filters = 2,
    .assembly = "isa/armv6m/winograd.c.in",
    .condition = "OX_THUMB",
    .cycles = {4.16, 4, .input = 215, .filter = 138, .output = 303},
};

const Isa armv6m_isa = {
    .folder = "armv6m",
    .alignment = 8,
    .lanes = 1,
    .registers = 4,
    .soft_float_cycles = 175,
    .cramped_cycles = 5,
    .floats = {.spare_registers = 1, .most_rows = 2, .unroll = 1},
    .scalars = &scalars,
    .winograd = &winograd,
};
