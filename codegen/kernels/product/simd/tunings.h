/* Integer kernels for cores with vector registers. */
#ifndef TARGETS_SIMD_INTEGER_TUNINGS_H
#define TARGETS_SIMD_INTEGER_TUNINGS_H

#include "kernel/target.h"

extern const Tuning avx2_integers;
extern const Tuning avx512_integers;
extern const Tuning neon_integers;
extern const Tuning helium_integers;

#endif
