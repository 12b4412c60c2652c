/* Reading a class from a model's outputs. */
#ifndef DRIVER_EVAL_CLASSIFIER_H
#define DRIVER_EVAL_CLASSIFIER_H

#include "samples/samples.h"

/* Names, which grow as a model that answers in words gives new ones. */
typedef struct {
    Arena *arena;
    const Labels *labels;
    Words names;
    Table numbers; /* from a name to its int64_t class */
} ClassNames;

ClassNames new_class_names(Arena *arena, const Labels *labels);
/* Its name, or else its number. */
const char *class_name(Arena *arena, const ClassNames *names, int64_t class);

bool is_state_output(const Options *options, const OnnxValue *output);
/* The place of the first output that is a label, or one row of scores; or -1. */
int find_class_output(Context *context, const Model *model, const Datum *outputs);
/* Fails unless each label can be a class of that output. */
void require_labels_fit(Context *context, const Samples *samples, const OnnxValue *value,
                        const Tensor *output);
/* `output` is decoded. `sample` is its name, for messages. */
int64_t class_of(Context *context, ClassNames *names, const Tensor *output, const char *sample);

#endif
