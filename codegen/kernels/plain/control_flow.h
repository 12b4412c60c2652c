/* What kernels with bodies share. */
#ifndef KERNELS_PLAIN_CONTROL_FLOW_H
#define KERNELS_PLAIN_CONTROL_FLOW_H

#include "kernel/calls.h"

/* Takes on what the bodies' plans state, and declares their arena as `memory` if they use one. */
void plan_bodies(KernelPlan *p);

#endif
