/* The vector kernels, each with the test of which nodes it takes. */
#ifndef TARGETS_VECTOR_KERNELS_H
#define TARGETS_VECTOR_KERNELS_H

#include "kernel/vector/vector.h"

/* maps.c */
bool is_vector_map(const Node *n, const void *traits);
void write_vector_map(Kernel *k);
bool is_vector_transpose(const Node *n, const void *traits);
void write_vector_transpose(Kernel *k);

/* reductions.c */
bool is_vector_reduce(const Node *n, const void *traits);
void write_vector_reduce(Kernel *k);

/* rows.c */
bool has_float_rows(const Node *n, const void *traits);
void write_vector_softmax(Kernel *k);
void write_vector_normalize(Kernel *k);
bool is_vector_resample(const Node *n, const void *traits);
void write_vector_resample(Kernel *k);

/* attention.c. It serves every target. */
void write_attention(Kernel *k);

/* expression.c */

/* Whether it has an elementary function that vector code does inline. */
bool spares_libm(const Expr *expr);

/* memory.c */

bool fits_vector(ElemType type);
const char *vector_type(ElemType type);
const char *broadcast_code(Arena *arena, ElemType type, const char *scalar);
/* Declares an array with an element for each lane, and returns its name. */
const char *declare_lanes(Kernel *k, Text *out, ElemType type);

/* loops.c */

/* Writes the work on `count` lanes, which start at the loop's variable. */
typedef void (*VectorBody)(Kernel *k, Text *out, const void *data, const char *count);

/* Runs `variable` from `start` to `end`: over whole vectors, and then over what is left. */
void vector_loop(Kernel *k, Text *out, const char *variable, int64_t start, Dim end,
                 VectorBody body, const void *data);
/* v's strides, without declaring a pointer. */
Operand operand_of(const Value *v);

#endif
