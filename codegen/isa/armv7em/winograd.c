/* Integer Winograd with the DSP extension, which adds and multiplies two channels at once. */
#include "kernels/product/winograd/winograd.h"
#include "isa/armv7em/dsp.h"

const WinogradTraits dsp_winograd = {
    .lanes = 2,
    .filters = 2,
    .assembly = "isa/armv7em/winograd.c.in",
    .condition = "OX_ARM_DSP",
    .cycles = {1.06, 1.7, .input = 53, .filter = 31, .output = 97},
};
