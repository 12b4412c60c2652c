/* Matching data files to a model's inputs. */
#ifndef DRIVER_CASES_INPUTS_H
#define DRIVER_CASES_INPUTS_H

#include "decompose/core/decompose.h"
#include "driver/cases/slots.h"
#include "samples/samples.h"

/* Applies --keep-input, and returns the data of --const, in step with the model's inputs. */
InputFacts *constant_facts(Context *context, const Model *model);
/* An empty slot for each of the graph's declared inputs. */
Slot *input_slots(Context *context, const Model *model);
/* Reads the slots' files as samples. An input whose default is overridden joins the inputs. */
void read_slots(Context *context, const Model *model, const Slot *slots, InputFacts *facts);
/* Gives each input that still has no data its default, if it has one. */
void add_defaults(Context *context, const Model *model, InputFacts *facts);
/* Adds the data of -i as samples. Every input that is not a constant must have some. */
void add_given_samples(Context *context, const Model *model, InputFacts *facts);
/* Whether there is --data, or -i names a folder. */
bool gives_many_samples(Context *context, const Model *model);
/* Opens the data of --data and of -i alike. */
const Samples *open_given_samples(Context *context, const Model *model,
                                  const InputFacts *constants);
/* Gives each input of --state that has no data a copy of its output in the last run, or a reset if
 * `outputs` is NULL. */
void carry_state(Context *context, const Model *model, const Datum *outputs, InputFacts *facts);

#endif
