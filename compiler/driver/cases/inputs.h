/* Matching data files to a model's inputs. */
#ifndef DRIVER_INPUTS_H
#define DRIVER_INPUTS_H

#include "decompose/core/decompose.h"

/* Reads a file as an input's data, converting wider numbers that fit. */
const Datum *read_input(Context *context, const OnnxValue *input, const char *path);
/* The data of --const, in step with the model's inputs. */
InputFacts *constant_facts(Context *context, const Model *model);
/* Adds the data of -i as samples. Every input that is not a constant must have some. */
void add_given_samples(Context *context, const Model *model, InputFacts *facts);

#endif
