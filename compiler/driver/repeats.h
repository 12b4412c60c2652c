/* Running a model on many samples. */
#ifndef DRIVER_REPEATS_H
#define DRIVER_REPEATS_H

#include "driver/runner.h"

typedef struct {
    const Model *model;
    const Options *options; /* that it is compiled with */
    Arena *arena;           /* for the program alone; freed if other sizes need another */
    bool is_quiet;          /* gives no notes of its compilation */
    int64_t runs;           /* if known; many are worth a C compiler's time */
    Runner *runner;
    const char *compiler; /* that built it, or "libtcc" */
    int compilations;
} Repeat;

/* --cc, or else the system's compiler if it has one; otherwise NULL, for libtcc. */
const char *system_compiler(Context *context);
/* For runs that only look at values. Of what the user asked for, only how to read the model stays.
 */
Options *probing_options(Context *context, Arena *arena, double work);

/* Compiles where it must. The outputs last until the next run. */
const Datum *run_again(Context *context, Repeat *repeat, const InputFacts *facts);
/* The same, going on from the last run's --state. */
const Datum *run_on(Context *context, Repeat *repeat, const InputFacts *facts);

#endif
