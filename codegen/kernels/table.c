#include "kernels/table.h"

/* A line here stands for NAME_kernels, which one file defines. Of equal plans, the first wins. */
// clang-format off
#define TUNED(X)              \
    X(simd_depthwise)         \
    X(simd_conv)              \
    X(simd_pool)              \
    X(simd_elementwise)       \
    X(planar_depthwise)       \
    X(direct_depthwise)       \
    X(scalar_conv)            \
    X(integer_winograd)       \
    X(scalar_pool)            \
    X(float_matmul)           \
    X(sparse)                 \
    X(scalar_block)           \
    X(vector_block)           \
    X(sliding)                \
    X(float_conv)             \
    X(winograd)               \
    X(bf16)                   \
    X(vector_map)             \
    X(vector_reduce)          \
    X(vector_row)             \
    X(attention)

#define PLAIN(X)              \
    X(movement)               \
    X(arithmetic)             \
    X(scalar_elementwise)     \
    X(integer_row)            \
    X(integer_normalize)      \
    X(row)                    \
    X(scalar_matmul)          \
    X(window)                 \
    X(control)                \
    X(fused_row)              \
    X(integer_trees)          \
    X(library)                \
    X(custom)
// clang-format on

#define DECLARE(name) extern const KernelRow name##_kernels[];
#define NAME(name) name##_kernels,

TUNED(DECLARE)
PLAIN(DECLARE)

const KernelRow *const tuned_kernels[] = {TUNED(NAME) NULL};
const KernelRow *const plain_kernels[] = {PLAIN(NAME) NULL};
