/* What the forms of attention share. Split into heads, a tensor is [batch, heads, steps, size]. */
#ifndef DECOMPOSE_SUPPORT_HEADS_H
#define DECOMPOSE_SUPPORT_HEADS_H

#include "decompose/core/op.h"

/* From [batch, steps, heads * size]. */
Value *with_heads(Op *op, Value *x, Dim heads);
/* The same, by the attribute that counts the heads. */
Value *split_into_heads(Op *op, Value *x, const char *attribute);
Value *merge_heads(Value *x);
/* a x b for each head, where neighbouring heads of `a` share one of b's. */
Value *grouped_product(Op *op, Value *a, Value *b);
/* x times `factor`, or if that is 0, over the square root of a head's size. */
Value *scale_for_head(Value *x, double factor, Dim head_size);
/* cap * tanh(scores / cap), or the scores themselves unless `cap` is positive. */
Value *soft_cap(Value *scores, double cap);

#endif
