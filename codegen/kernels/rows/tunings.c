#include "kernels/rows/tunings.h"

#include "kernel/vector/kernels.h"

const VectorTraits generic_vector = {.lanes = 4, .registers = 16};
const VectorTraits avx2_vector = {.lanes = 8, .registers = 16};
const VectorTraits avx512_vector = {.lanes = 16, .registers = 32};
const VectorTraits neon_vector = {.lanes = 4, .registers = 32};
const VectorTraits helium_vector = {.lanes = 4, .registers = 8};
const VectorTraits fpu_vector = {.lanes = 1, .registers = 32};
const VectorTraits soft_vector = {.lanes = 1, .registers = 4};

static const KernelRow kernels[] = {
    {"transpose", PRIM_VIEW, write_vector_transpose, is_vector_transpose},
    {"map", PRIM_MAP, write_vector_map, is_vector_map},
    {"reduce", PRIM_REDUCE, write_vector_reduce, is_vector_reduce},
    {"resample", PRIM_RESAMPLE, write_vector_resample, is_vector_resample},
    {"softmax", PRIM_SOFTMAX, write_vector_softmax, has_float_rows},
    {"normalize", PRIM_NORMALIZE, write_vector_normalize, has_float_rows},
    {"attention", PRIM_ATTENTION, .write = write_attention},
    {0},
};

static const KernelRow one_lane_kernels[] = {
    {"attention", PRIM_ATTENTION, .write = write_attention},
    {0},
};

const Tuning generic_vectors = {kernels, &generic_vector, "codegen/isa/generic/vectors.h"};
const Tuning avx2_vectors = {kernels, &avx2_vector, "codegen/isa/avx2/vectors.h"};
const Tuning avx512_vectors = {kernels, &avx512_vector, "codegen/isa/avx512/vectors.h"};
const Tuning neon_vectors = {kernels, &neon_vector, "codegen/isa/neon/vectors.h"};
const Tuning helium_vectors = {kernels, &helium_vector, "codegen/isa/helium/vectors.h"};
const Tuning fpu_vectors = {one_lane_kernels, &fpu_vector, "runtime_stub/vector/scalar.h"};
const Tuning soft_vectors = {one_lane_kernels, &soft_vector, "runtime_stub/vector/scalar.h"};
