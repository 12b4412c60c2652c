/* Operands that decide sizes. In order of preference, one is known now, is computed at run time
 * within a bound, is checked at run time against the declared shape, is computed from data within
 * a capacity, or must be made a constant. */
#ifndef DECOMPOSE_SUPPORT_SIZES_H
#define DECOMPOSE_SUPPORT_SIZES_H

#include "decompose/core/op.h"

/* Whether try_evaluate would succeed. */
bool can_evaluate(Op *op, Value *v);
/* Whether v comes from more than inputs that look like shapes or axes. */
bool depends_on_data(Op *op, Value *v);
/* Whether sizes_of can do without a constant. */
bool has_bounds(Op *op, Value *v);
/* `role` names v in messages. */
Sizes sizes_of(Op *op, Value *v, const char *role);
/* For sizes that need no bound of their own, since any beyond [-limit, limit] acts as that end. */
Sizes clamped_sizes(Op *op, Value *v, int64_t limit);
/* An input, or in old versions an attribute, as an int64 vector. NULL if neither is given. */
Value *list_operand(Op *op, const char *name, int index);
void require_count(Op *op, int64_t count, int64_t wanted, const char *name);
/* For an attribute's value, which must also be below 2^31. */
void require_within(Op *op, const char *name, int64_t value, int64_t lowest);
/* size / parts, with no remainder. `things` and `among` are plurals for the message. */
Dim split_evenly(Op *op, Dim size, Dim parts, const char *things, const char *among);
/* The axes that a list names, in its order, or the first `count` if it is NULL. */
void list_axes(Op *op, const Tensor *listed, int rank, int count, int *axes);

/* Whether v has no bounds while the model declares the first output's shape, at this rank. The
 * caller then takes that shape, and checks v against it. */
bool falls_back_on_declared(Op *op, Value *v, int rank, Shape *declared);
/* Checks the elements of an int64 tensor at run time. */
void require_sizes(Value *v, const Dim *sizes);
/* v's elements, which are the sizes of these axes of the first output. */
Sizes output_sizes(Op *op, Value *v, const char *role, int rank, const int *axes);
/* Sizes as an int64 vector. */
Value *size_vector(Module *m, const Dim *sizes, int count);
/* Checks that a size is not negative. */
Dim valid_size(Module *m, Dim size);

#endif
