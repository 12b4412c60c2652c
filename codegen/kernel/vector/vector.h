/* The vector layer: one way to write float kernels for every instruction set.
 *
 * Kernels use the types and operations of runtime_stub/vector/portable.h. In what follows, `count`
 * is C for the number of lanes in use, or NULL for all of them. */
#ifndef TARGETS_VECTOR_VECTOR_H
#define TARGETS_VECTOR_VECTOR_H

#include "kernel/writer.h"

typedef struct {
    int lanes; /* floats in an ox_vf */
    int registers;
} VectorTraits;

extern const VectorTraits generic_vector, avx2_vector, avx512_vector, neon_vector, helium_vector,
    fpu_vector, soft_vector;

static inline const VectorTraits *vector_traits(const Target *target)
{
    return target->vectors->traits;
}

/* Whether vector_expr_code can print it, and its operands and value can be loaded and stored. */
bool has_vector_form(const Expr *expr);
/* Like expr_code. Floats are ox_vf, bools ox_vm, and anything else ox_vi. */
const char *vector_expr_code(Kernel *k, Text *out, const Expr *expr, const char *const *operands,
                             const char *result);
const char *vector_op_code(Kernel *k, ScalarOp op, const char *a, const char *b);

const char *address_code(const Kernel *k, const Operand *operand, const char *index);
/* The elements from `index` on, `stride` apart. May first write declarations to `out`. */
const char *load_vector(Kernel *k, Text *out, const Operand *operand, const char *index, Dim stride,
                        const char *count);
void store_vector(Kernel *k, Text *out, const Operand *operand, const char *index,
                  const char *value, const char *count);

/* kernel_result, ${lanes}, and %call store_vector(index, value, channel) or
 * %call store_vector(index, value, channel, count), which do what store_vector_result does. */
void kernel_vector_result(Kernel *k);
/* Like store_result, for an ox_vf whose lanes are neighbours along the last axis. It takes any
 * epilogue, going lane by lane if it must. */
void store_vector_result(Kernel *k, Text *out, const char *index, const char *value,
                         const char *channel, const char *count);

/* How many threads a layer is worth. */
int thread_count(const Kernel *k);
/* Shares out the next loop. */
void write_parallel(Kernel *k);

#endif
