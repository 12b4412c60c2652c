/* The vector layer: one way to write float kernels for every instruction set.
 *
 * Kernels use the types and operations of runtime_stub/vector/portable.h. In what follows, `count`
 * is C for the number of lanes in use, or NULL for all of them. */
#ifndef KERNEL_VECTOR_VECTOR_H
#define KERNEL_VECTOR_VECTOR_H

#include "kernel/writer.h"

/* Whether vector_expr_code can print it, and its operands and value can be loaded and stored. */
bool has_vector_form(const Expr *expr);
/* Like expr_code. Floats are ox_vf, bools ox_vm, and anything else ox_vi. */
const char *vector_expr_code(Kernel *k, Text *out, const Expr *expr, const char *const *operands,
                             const char *result);
const char *vector_op_code(Kernel *k, ScalarOp op, const char *a, const char *b);

/* The elements from `index` on, `stride` apart. May first write declarations to `out`. */
const char *load_vector(Kernel *k, Text *out, const Operand *operand, const char *index, Dim stride,
                        const char *count);
void store_vector(Kernel *k, Text *out, const Operand *operand, const char *index,
                  const char *value, const char *count);

/* Like store_result, for an ox_vf whose lanes are neighbours along the last axis. It takes any
 * epilogue, going lane by lane if it must. */
void store_vector_result(Kernel *k, Text *out, const char *index, const char *value,
                         const char *channel, const char *count);

/* Whether the epilogue is better in a loop than written out for each vector. */
bool has_long_epilogue(const KernelPlan *plan);
/* Whether it has an elementary function that vector code does inline. */
bool spares_libm(const Expr *expr);
/* Whether the vector layer is the better way to compute it. With one lane, only its maths is. */
bool prefers_vectors(const Isa *isa, const Expr *expr);

bool fits_vector(ElemType type);
const char *vector_type(ElemType type);
const char *broadcast_code(Arena *arena, ElemType type, const char *scalar);
/* Declares an array with an element for each lane, and returns its name. */
const char *declare_lanes(Kernel *k, Text *out, ElemType type);
/* The vector at array[index]. */
const char *load_floats_at(const Kernel *k, const char *array, const char *index,
                           const char *count);

/* Writes the work on `count` lanes, which start at the loop's variable. */
typedef void (*VectorBody)(Kernel *k, Text *out, const void *data, const char *count);

/* Runs `variable` from `start` to `end`: over whole vectors, and then over what is left. */
void vector_loop(Kernel *k, Text *out, const char *variable, int64_t start, Dim end,
                 VectorBody body, const void *data);

/* Channels that are computed together, as `vectors` vectors. */
typedef struct {
    Span span;
    int vectors;
    bool is_ragged; /* the last vector may not be full */
} Panels;

/* Splits the channels into panels of `vectors`, and what is left. Returns 1 or 2. */
int split_channels(const Isa *isa, Dim channels, int vectors, Panels panels[2]);
/* The lanes that vector `j` uses of the panel at `first`. */
const char *lanes_in_use(const Kernel *k, const Panels *panels, const char *first, int j);

#endif
