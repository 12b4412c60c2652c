/* Matching data to a model's inputs, by name and by type. */
#ifndef SAMPLES_MATCHING_H
#define SAMPLES_MATCHING_H

#include "frontend/model.h"

/* The input that `text` names, as NAME=FILE; or -1. */
int named_input(const OnnxValues *inputs, const char *text);
/* For messages. */
const char *input_names(Arena *arena, const OnnxValues *inputs);
/* Converts wider numbers that fit the input's type: NumPy makes float64 and int64 unless told
 * otherwise, and has no narrow floats. `path` is where they came from. */
const Tensor *convert_data(Context *context, const OnnxValue *input, const Tensor *t,
                           const char *path);
/* Whether convert_data takes the one type for the other. */
bool holds_elements_of(ElemType from, ElemType to);
/* Reads a .pb or .npy file as it is, but for convert_data. */
const Datum *read_input(Context *context, const OnnxValue *input, const char *path);

#endif
