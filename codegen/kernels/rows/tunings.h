/* Vector kernels for the float primitives that have no weights. */
#ifndef TARGETS_VECTOR_TUNINGS_H
#define TARGETS_VECTOR_TUNINGS_H

#include "kernel/target.h"

extern const Tuning generic_vectors;
extern const Tuning avx2_vectors;
extern const Tuning avx512_vectors;
extern const Tuning neon_vectors;
extern const Tuning helium_vectors;
extern const Tuning fpu_vectors;
extern const Tuning soft_vectors;

#endif
