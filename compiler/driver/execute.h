/* Running a compiled model on data. */
#ifndef DRIVER_EXECUTE_H
#define DRIVER_EXECUTE_H

#include "driver/runner.h"

/* Whether it can run on other samples as it is. */
bool runner_fits(Context *context, const Runner *runner, const Model *model,
                 const InputFacts *facts);
/* A tensor for each input port, from the samples. Also fills in `dims` for uniform_entry:
 * the inputs' sizes, and whether the state's samples are absent. */
const Tensor **fit_inputs(Context *context, const Program *program, const Model *model,
                          const InputFacts *facts, int32_t *dims);
/* Puts the samples in the runner's exchange. A stream is fed them, and keeps the last hop. */
void load_inputs(Context *context, Runner *runner, const Model *model, const InputFacts *facts);
/* Of an output, given the sizes that a run has left in `dims`. */
Shape output_shape(const Program *program, int index, const int32_t *dims);
/* Returns the model's outputs, which last until the runner's next run. */
const Datum *execute(Context *context, Runner *runner, const Model *model, const InputFacts *facts);
/* The same outputs again. */
const Datum *last_outputs(Context *context, const Runner *runner, const Model *model);

#endif
