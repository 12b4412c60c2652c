/* The random numbers that every sampling operator draws from. */
#ifndef DECOMPOSE_SUPPORT_RANDOM_H
#define DECOMPOSE_SUPPORT_RANDOM_H

#include "decompose/core/op.h"

/* Fresh draws from [0, 1) on each run, in float32 or float64. It reads the node's `seed`. */
Value *random_uniform(Op *op, ElemType type, Shape shape);

#endif
