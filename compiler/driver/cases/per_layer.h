/* verify --per-layer: finding the first layer that differs from a reference. */
#ifndef DRIVER_CASES_PER_LAYER_H
#define DRIVER_CASES_PER_LAYER_H

#include "driver/cases/case_folder.h"
#include "program/program.h"

/* `program` is the case's model, compiled. The model is changed, and not for reuse.
 * `is_decisive`: the verdict rests on the layers, so it is an error if none can be judged. */
void verify_layers(Context *context, const Case *c, const Program *program, bool is_decisive);

#endif
