/* Formulas that operators of several families share. */
#ifndef DECOMPOSE_SUPPORT_FORMULAS_H
#define DECOMPOSE_SUPPORT_FORMULAS_H

#include "decompose/core/op.h"

Value *softplus(Value *x);
Value *gelu(Value *x, bool uses_tanh);
/* A power of an x that is not negative. The usual ones need no call to pow. */
Value *power(Value *x, double exponent);
/* (sum of |x|^p)^(1/p) over `axes`, which stay with size 1. */
Value *lp_norm(Value *x, unsigned axes, double p);
/* 1 / sqrt(mean square + the node's epsilon) over `axes`, which stay with size 1. */
Value *inverse_deviation(Op *op, Value *deviations, unsigned axes);
/* 0, 1, 2 ... as int64 along an axis of `shape`, ready to broadcast. */
Value *positions_along(Module *m, Shape shape, int axis);
/* x without the axes in `axes`, which have size 1. */
Value *drop_axes(Value *x, unsigned axes);
/* x times a float attribute. Integers are scaled in double, unless the factor is whole. */
Value *scale(Value *x, double factor);
/* alpha * A' * B' + beta * C, by the node's Gemm attributes. `c` may be NULL. */
Value *gemm(Op *op, Value *a, Value *b, Value *c);

#endif
