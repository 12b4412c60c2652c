#include "isa/x86/kernels.h"

const KernelRow x86_kernels[] = {
    {"conv", PRIM_CONV, plan_matched_conv, write_matched_conv},
    {"winograd", PRIM_CONV, plan_small_winograd, write_vector_winograd},
    {"winograd", PRIM_CONV, plan_large_winograd, write_vector_winograd},
    {"depthwise", PRIM_CONV, plan_paired_depthwise, write_paired_depthwise},
    {0},
};
