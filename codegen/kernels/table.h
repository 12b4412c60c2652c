/* The kernels that any instruction set may use. Each list of arrays ends with NULL. */
#ifndef KERNELS_TABLE_H
#define KERNELS_TABLE_H

#include "kernel/plan.h"

/* For any rank and type, and for all primitives but attention. */
extern const KernelRow *const plain_kernels[];
extern const KernelRow *const tuned_kernels[];

#endif
