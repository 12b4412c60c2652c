/* The end of a `while` loop that counts. */
#ifndef DECOMPOSE_CONTROL_COUNTER_H
#define DECOMPOSE_CONTROL_COUNTER_H

#include "decompose/core/op.h"

typedef struct {
    int64_t most;  /* or 0 if there is no bound */
    bool is_exact; /* the condition allows no fewer either */
} CountedSteps;

/* The steps that a Loop's condition allows. The body must just have been decomposed. */
CountedSteps steps_by_counter(Op *op, const OnnxGraph *body);

#endif
