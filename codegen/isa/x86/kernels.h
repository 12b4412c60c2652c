/* Integer kernels that build on x86's multiplies of neighbouring pairs. */
#ifndef ISA_X86_KERNELS_H
#define ISA_X86_KERNELS_H

#include "kernel/writer.h"

extern const KernelRow x86_kernels[];

bool plan_matched_conv(KernelPlan *p);
void write_matched_conv(Kernel *k);

bool plan_small_winograd(KernelPlan *p);
bool plan_large_winograd(KernelPlan *p);
void write_vector_winograd(Kernel *k);

bool plan_paired_depthwise(KernelPlan *p);
void write_paired_depthwise(Kernel *k);

#endif
