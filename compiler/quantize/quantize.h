/* From a float model to a QDQ one. docs/quantizing.md gives the methods. */
#ifndef QUANTIZE_QUANTIZE_H
#define QUANTIZE_QUANTIZE_H

#include "decompose/core/decompose.h"

/* A model that is run many times. */
typedef struct {
    const Model *model;
    double work;   /* of all the runs, in multiply-adds: little is not worth a C compiler's time */
    Arena *arena;  /* the host's, for what it compiles */
    void *program; /* the host's */
} Run;

/* How generated C is run. The driver supplies it. */
typedef struct {
    void (*evaluate_constants)(void *module, const Values *values, const Tensor **results);
    /* The outputs last until the next run. */
    const Datum *(*run)(Context *context, Run *run, const InputFacts *facts);
    bool has_compiler; /* or else only libtcc, whose code is many times slower */
} Host;

/* Calibrates on --data, writes the result, and shows an account of it. `constants` is in step with
 * the model's inputs. */
void quantize_model(Context *context, const Host *host, const Model *model,
                    const InputFacts *constants, const char *output);

#endif
