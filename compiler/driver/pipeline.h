/* The stages, in order. */
#ifndef DRIVER_PIPELINE_H
#define DRIVER_PIPELINE_H

#include "decompose/core/decompose.h"
#include "program/program.h"

/* Imports, checks and lowers. */
Model *load_model(Context *context, const char *path);

typedef struct {
    ProgramSettings settings;
    const InputFacts *facts; /* in step with the model's inputs */
    int64_t room;            /* if not 0, rows are fused until the arena is about this small */
    bool is_tied_to_samples; /* set by compile_model; see decompose_model */
} Compilation;

Program *compile_model(Context *context, const Model *model, Compilation *compilation);

/* For Module.evaluator, with the module as its data. Constants are emitted as portable C and run
 * through libtcc, so a folded operator and a run-time one cannot disagree. */
void evaluate_constants(void *module, const Values *values, const Tensor **results);

#endif
