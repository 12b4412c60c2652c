/* Keeps size expressions short from layer to layer. */
#ifndef DECOMPOSE_SUPPORT_LONG_SIZES_H
#define DECOMPOSE_SUPPORT_LONG_SIZES_H

#include "decompose/core/op.h"

/* The same value, with a symbol for each long expression in its shape or among its elements. */
Value *with_short_sizes(Op *op, Value *v);

#endif
