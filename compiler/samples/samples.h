/* A data set: the samples that --data gives for a model's inputs, read one at a time. */
#ifndef SAMPLES_SAMPLES_H
#define SAMPLES_SAMPLES_H

#include "decompose/core/decompose.h"
#include "samples/labels.h"

typedef struct Samples Samples;

/* Matches --data to the inputs, and opens --labels. `constants` is in step with the inputs. Each
 * input needs data, unless it is a constant or --state keeps it. There is at least one sample. */
const Samples *open_samples(Context *context, const Model *model, const InputFacts *constants);
int64_t sample_count(const Samples *samples);
/* The constants, with a sample for each input that has data: finite, and of the input's type and
 * rank. It is made in the context's arena, so give that an inner one to keep memory bounded. */
InputFacts *read_sample(Context *context, const Samples *samples, int64_t index);
/* Its file, if it has one to itself; otherwise its number, from 0. */
const char *sample_name(Arena *arena, const Samples *samples, int64_t index);
const Labels *sample_labels(const Samples *samples);

#endif
