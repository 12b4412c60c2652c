/* What --target names. */
#ifndef ISA_TARGETS_H
#define ISA_TARGETS_H

#include "kernel/target.h"

/* Ends with a NULL name. */
extern const Target targets[];
/* Takes only plain kernels. */
extern const Target plain_target;
/* For any core that has no microkernels of its own. */
extern const ScalarTraits generic_scalars;

/* NULL if there is none. "native" gives the best for this machine. */
const Target *find_target(const char *name);

#if defined(__x86_64__)
#define X86_HAS(feature) __builtin_cpu_supports(feature)
#else
#define X86_HAS(feature) false
#endif

#endif
