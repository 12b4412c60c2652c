/* Operators that are defined by a standard one, such as QLinearAdd by Add. */
#ifndef DECOMPOSE_CORE_DELEGATE_H
#define DECOMPOSE_CORE_DELEGATE_H

#include "decompose/core/op.h"

typedef struct {
    const char *name;
    int opset;
    Value *const *inputs; /* an absent one is NULL */
    int input_count;
    Attribute *attributes; /* if NULL, the node's own */
    int attribute_count;
    ElemType result;  /* if not given, the first input's type */
    const OpRow *row; /* if not given, the operator's own */
} StandardOperator;

extern const OpRow quantized_lstm_row; /* rounds the state to 8 bits before each product */

Attribute int_attribute(Op *op, const char *name, int64_t number);
/* One value for each output of the node itself. */
Value **delegate(Op *op, StandardOperator standard);

enum { MOST_PARAMETERS = 3 };

/* `parameters` are the activation's alpha, beta and gamma. One that is NULL takes its default. */
Value *delegate_activation(Op *op, const char *name, Value *x, const Tensor *const *parameters);

#endif
