#include "kernels/product/scalar/tunings.h"

#include "kernels/product/scalar/core.h"

static const KernelRow kernels[] = {
    {"depthwise", PRIM_CONV, write_planar_depthwise, accepts_depthwise},
    {"conv", PRIM_CONV, write_tiled_conv, accepts_conv},
    {"pool", PRIM_POOL, write_tiled_pool, accepts_pool},
    {"rescale", PRIM_RESCALE, write_narrow_rescale, accepts_rescale},
    {"look_up", PRIM_LOOKUP, .write = write_unrolled_lookup},
    {0},
};

static const Core generic = {
    .kind = CORE_GENERIC,
    .multiply = "kernels/product/scalar/multiply.c.in",
    .pixels = 4,
    .filters = 2,
    .filters_alone = 4,
    .plane_outputs = 8,
};

static const Core armv6m = {
    .kind = CORE_ARMV6M,
    .multiply = "isa/armv6m/multiply_armv6m.c.in",
    .pixels = 1,
    .filters_alone = 8,
    .pass_slots = 4,
    .plane_outputs = 4,
};

static const Core dsp = {
    .kind = CORE_DSP,
    .multiply = "isa/armv7em/multiply_dsp.c.in",
    .pixels = 3,
    .filters = 2,
    .filters_alone = 4,
    .pass_slots = 32,
    .plane_outputs = 6,
};

static const Core rv32 = {
    .kind = CORE_RV32,
    .multiply = "kernels/product/scalar/multiply.c.in",
    .pixels = 4,
    .filters = 4,
    .filters_alone = 8,
    .pass_slots = 4,
    .plane_outputs = 6,
};

const Tuning generic_integers = {kernels, &generic, NULL};
const Tuning armv6m_integers = {kernels, &armv6m, NULL};
const Tuning dsp_integers = {kernels, &dsp, NULL};
const Tuning rv32_integers = {kernels, &rv32, NULL};
