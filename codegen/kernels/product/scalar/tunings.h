/* Integer kernels for cores without vector registers. */
#ifndef TARGETS_INTEGER_TUNINGS_H
#define TARGETS_INTEGER_TUNINGS_H

#include "kernel/target.h"

extern const Tuning generic_integers;
extern const Tuning armv6m_integers;
extern const Tuning dsp_integers;
extern const Tuning rv32_integers;

#endif
