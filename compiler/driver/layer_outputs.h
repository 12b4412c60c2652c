/* The tensors of a model that its compiled layers give. Making them outputs changes no kernel. */
#ifndef DRIVER_LAYER_OUTPUTS_H
#define DRIVER_LAYER_OUTPUTS_H

#include "driver/pipeline.h"

typedef struct {
    OnnxValue *value; /* of the main graph */
    int layer;        /* the index of the last that works on it */
} LayerOutput;

typedef LIST(LayerOutput) LayerOutputs;

/* In the order that they run. */
LayerOutputs find_layer_outputs(Arena *arena, const Model *model, const Layers *layers);

#endif
