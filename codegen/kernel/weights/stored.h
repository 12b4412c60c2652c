/* Constant weights as the model stores them, before any cast or dequantize has widened them. */
#ifndef KERNEL_WEIGHTS_STORED_H
#define KERNEL_WEIGHTS_STORED_H

#include "ir/known.h"

/* Each weight is (code - zero) * scale. All three tensors have the weights' shape. */
typedef struct {
    const Tensor *codes;
    const Tensor *zeros, *scales; /* NULL where there are none */
    ElemType rounding;            /* float16 or bfloat16 if the result passes through it */
} StoredWeights;

/* `codes` is NULL unless v is a float constant, or a narrow one that views and maps widen. A kernel
 * that reads the result has no need of v, so those maps never run. */
StoredWeights stored_weights(const Value *v);

#endif
