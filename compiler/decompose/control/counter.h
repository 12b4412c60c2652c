/* The end of a `while` loop that counts. */
#ifndef DECOMPOSE_CONTROL_COUNTER_H
#define DECOMPOSE_CONTROL_COUNTER_H

#include "decompose/core/op.h"

/* The most steps that a Loop's condition allows, or 0. The body must just have been decomposed. */
int64_t steps_by_counter(Op *op, const OnnxGraph *body);

#endif
