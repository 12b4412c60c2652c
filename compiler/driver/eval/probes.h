/* Comparing two models layer by layer. Tensors are paired by their names. */
#ifndef DRIVER_EVAL_PROBES_H
#define DRIVER_EVAL_PROBES_H

#include "driver/eval/gains.h"
#include "report/scores.h"
#include "report/summary.h"
#include "samples/coding.h"

typedef struct {
    TensorScore score;
    Coding tested_coding, reference_coding;
    bool is_output;
    Gains gains[2]; /* for channels on the second axis, and on the last */
} LayerProbe;

/* Copies of the two models, each with a further output for each layer that both have. */
typedef struct {
    Arena *arena;
    const Model *tested, *reference;
    int first_tested, first_reference; /* the places of the first such outputs */
    LIST(LayerProbe) layers;
} Probes;

/* `summary` is of the tested model, compiled. */
Probes place_probes(Arena *arena, const Model *tested, const Summary *summary,
                    const Model *reference);
void read_probes(Arena *arena, Probes *probes, const Datum *tested, const Datum *reference);
TensorScores probed_scores(const Probes *probes);

#endif
