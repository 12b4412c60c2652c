/* A model's input that is a map arrives as a vector: a value for each key that the model looks up,
 * and zero for a key that the map lacks. If the model takes all values in the order of their keys,
 * whichever those are, the vector's length is an open dimension. */
#ifndef DECOMPOSE_CORE_MAP_INPUTS_H
#define DECOMPOSE_CORE_MAP_INPUTS_H

#include "decompose/core/decomposer.h"

/* The input, declared as that vector. `keys` becomes NULL if the model names none. */
const OnnxValue *map_as_vector(Decomposer *d, const OnnxValue *input, const Tensor **keys);

#endif
