/* For kernels that stand in for a template of the library. */
#ifndef KERNELS_LIBRARY_ROUTINES_H
#define KERNELS_LIBRARY_ROUTINES_H

#include "kernel/writer.h"

/* Declares the pointers of the node's routine. Returns false if that is the user's own. */
bool plan_routine(KernelPlan *p);
/* Sets a variable for each of its arguments, and renders library/NAME.c.in. */
void render_routine(Kernel *k, const char *name);

#endif
