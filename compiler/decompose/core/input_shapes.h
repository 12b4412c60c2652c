/* Settling the sizes that a model leaves open. */
#ifndef DECOMPOSE_CORE_INPUT_SHAPES_H
#define DECOMPOSE_CORE_INPUT_SHAPES_H

#include "decompose/control/sequence.h"
#include "decompose/core/decomposer.h"

/* From the options, the declaration, and a sample of the input if there is one. Lists what stays
 * open in d->unsized, and carries on with a size of 1. */
Shape input_shape(Decomposer *d, const OnnxValue *input, const Tensor *sample);
/* The same for the tensors of a sequence, each of which has sizes of its own within the bounds. */
ShapeRange input_range(Decomposer *d, const OnnxValue *input, const Datum *sample);
/* Reports each --dim and --shape that names nothing in the model. */
void check_size_options(const Decomposer *d);

#endif
