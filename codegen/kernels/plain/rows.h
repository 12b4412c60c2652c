/* What the plain and the tuned kernels that work along one axis share. */
#ifndef KERNELS_PLAIN_ROWS_H
#define KERNELS_PLAIN_ROWS_H

#include "kernel/writer.h"

/* For a softmax or a normalize: `x`, which the result may overwrite. */
bool plan_rows(KernelPlan *p);
bool plan_resample(KernelPlan *p);
/* Sets the sizes around the axis, a resample's ${count} and ${taps}, and the others' attributes. */
void set_row_variables(Kernel *k);

#endif
