/* Constant tables that decompositions work out from attributes. */
#ifndef DECOMPOSE_SUPPORT_TABLES_H
#define DECOMPOSE_SUPPORT_TABLES_H

#include "decompose/core/op.h"

typedef LIST(int64_t) Integers;
typedef LIST(double) Numbers;

Integers integers_of(Arena *arena, const Tensor *t);
/* The vector of t's elements at these positions. */
Tensor *take_elements(Arena *arena, const Tensor *t, const Integers *positions);

Value *integer_table(Module *m, ElemType type, const Integers *list);
/* In the narrowest of uint8, uint16 and int32 that holds them. None is negative. */
Value *index_table(Module *m, const Integers *list);
Value *number_table(Module *m, ElemType type, const Numbers *list);

/* The first of these attributes that has elements, or NULL. Spaces separate the names. */
const Tensor *attr_list(Op *op, const char *names);
/* The same, but one must be there, and have `count` elements unless that is ANY_COUNT. */
const Tensor *required_list(Op *op, const char *names, int64_t count);

enum { ANY_COUNT = -1 };

#endif
