/* Microkernels in the assembly of the DSP extension. */
#ifndef ISA_ARMV7EM_DSP_H
#define ISA_ARMV7EM_DSP_H

#include "kernel/writer.h"

extern const ScalarTraits dsp_scalars;
extern const WinogradTraits dsp_winograd;

const char *write_dsp_multiply(Kernel *k);
const char *write_dsp_chains(Kernel *k, int64_t pixels);
const char *write_dsp_filter(Kernel *k, const Plane *plane);
/* Sets %call scale(sum, multiplier, zero, spare), which turns the register `sum` into an output.
 * %call scale_raised(...) does the same for 256 times a sum, after %call raise_zero(zero). */
void set_up_dsp_rounding(Kernel *k);

#endif
