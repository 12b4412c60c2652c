/* Between a model's inputs and outputs, and the buffers of the generated entry point. */
#ifndef DRIVER_MARSHAL_H
#define DRIVER_MARSHAL_H

#include "decompose/core/decompose.h"

/* A tensor for each input port, from the samples; NULL where the data is over a capacity. */
const Tensor **pack_inputs(Arena *arena, const Interface *interface, const Model *model,
                           const InputFacts *facts);
/* A datum for each of the model's outputs, from a tensor for each output port. */
const Datum *unpack_outputs(Arena *arena, const Interface *interface, const Model *model,
                            const Tensor *const *tensors);
/* A state's tensor as the model has it, in the layout and the type that the port keeps it in. */
const Tensor *as_kept(Arena *arena, const Port *port, ElemType type, const Tensor *t);

#endif
