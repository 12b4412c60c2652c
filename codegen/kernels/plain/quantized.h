/* What the plain and the tuned kernels on quantised elements share. */
#ifndef EMIT_PLAIN_QUANTIZED_H
#define EMIT_PLAIN_QUANTIZED_H

#include "kernel/writer.h"

/* Declares the first `count` inputs and then y, which may overwrite them. Returns the shape that
 * the operands' strides go with, which has as few axes as it can. */
Shape declare_elementwise(Kernel *k, int count, Operand *operands);

/* The function of a sum and a multiplier that rounds their product, and its further arguments. */
const char *requantizer(const Rounding *r);
const char *rounding_arguments(const Kernel *k, const Rounding *r);

#endif
