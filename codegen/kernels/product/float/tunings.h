/* Float kernels. */
#ifndef TARGETS_FLOAT_TUNINGS_H
#define TARGETS_FLOAT_TUNINGS_H

#include "kernel/target.h"

extern const Tuning generic_floats;
extern const Tuning avx2_floats;
extern const Tuning avx512_floats;
extern const Tuning neon_floats;
extern const Tuning soft_floats;
extern const Tuning fpu_floats;
extern const Tuning helium_floats;

#endif
