/* From ONNX operators to primitives. */
#ifndef DECOMPOSE_CORE_DECOMPOSE_H
#define DECOMPOSE_CORE_DECOMPOSE_H

#include "frontend/model.h"

/* What is known of one of the model's inputs beyond its declaration. */
typedef struct {
    const Datum *constant; /* --const: it is no longer an input */
    const Datum *sample;   /* what it will be run on; gives open sizes */
} InputFacts;

/* Builds m->main from a checked model, and fails after reporting every independent error. `facts`
 * is in step with the model's inputs. *is_tied_to_samples says whether a sample's values, and not
 * just its shape, went into the graph. */
Interface decompose_model(Module *m, const Model *model, const InputFacts *facts,
                          bool *is_tied_to_samples);

bool can_decompose(const Schema *schema);

#endif
