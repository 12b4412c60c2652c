/* Operands that come with a scale and a zero point. */
#ifndef DECOMPOSE_SUPPORT_QUANTIZED_OPERANDS_H
#define DECOMPOSE_SUPPORT_QUANTIZED_OPERANDS_H

#include "decompose/core/op.h"

enum { NO_INPUT = -1 };

/* `scale` and `zero` broadcast against `q`. */
typedef struct {
    Value *q, *scale, *zero;
} QuantizedOperand;

/* From the inputs at these positions. An absent scale is 1, and an absent zero point 0. One that is
 * a vector lies along `axis`. */
QuantizedOperand quantized_operand(Op *op, int data, int scale, int zero, int64_t axis);
/* The float32 values that it stands for. */
Value *real_values(QuantizedOperand x);
/* The same for input `data`, whose scale and zero point are the next two inputs. */
Value *dequantized_input(Op *op, int data, int64_t axis);
/* An int32 bias in units of the product of two scales, which are each one number or a vector. */
Value *dequantized_bias(Op *op, int bias, int first_scale, int second_scale);
/* Sets output 0 to y, by input `scale` and the zero point that follows it. Vectors go by row. */
void set_quantized_output(Op *op, Value *y, int scale);
/* Adds an optional bias, which must broadcast to x. */
Value *plus_input(Op *op, Value *x, int index);
/* To uint8, over a range that holds x and zero. */
QuantizedOperand quantize_dynamically(Value *x);

#endif
