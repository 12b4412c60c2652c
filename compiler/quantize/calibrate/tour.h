/* Running models on the samples, one sample at a time. */
#ifndef QUANTIZE_CALIBRATE_TOUR_H
#define QUANTIZE_CALIBRATE_TOUR_H

#include "quantize/job.h"

/* If there are enough samples, a fifth are held out of calibration to measure the error on. */
typedef enum { FOR_CALIBRATING, FOR_MEASURING } Purpose;

typedef struct {
    Job *job;
    const char *activity;
    Purpose purpose;
    int64_t available, wanted; /* of the samples for that purpose; it takes them evenly */
    int64_t index, passed;
    Arena *arena;
    const InputFacts *facts; /* of the sample at hand */
    bool counts;             /* false for one that is run only for the state that it leaves */
} Tour;

/* A model that goes along on a tour, with any state that it keeps. */
typedef struct {
    Run run;
    Datum *states;     /* for each of the job's feedbacks */
    InputFacts *facts; /* that it last ran on, with room for one more input */
} Traveller;

bool holds_samples_out(const Job *job);
int64_t samples_for(const Job *job, Purpose purpose);
Tour start_tour(Job *job, Purpose purpose, int64_t most, const char *activity);
/* While it returns true, the context's arena lasts only until the next call. */
bool next_sample(Tour *tour);

/* It lives in `arena`. It will be run about `runs` times. */
Traveller new_traveller(const Job *job, Arena *arena, const Model *model, double runs);
/* Runs it on the sample, and on `extra` if its model has one more input. Returns its outputs. */
const Datum *travel(const Tour *tour, Traveller *traveller, const Datum *extra);

/* Runs it again on facts that it has had. If it `carries_on`, it does so from its own state. */
const Datum *run_traveller(const Job *job, Traveller *traveller, const InputFacts *given,
                           bool carries_on);

/* The float model, with further values as outputs. */
typedef struct {
    Draft *draft;
    int *places; /* among the outputs, by id; 0 if it is not probed */
    Traveller traveller;
} Probe;

/* It lives in an arena of its own, which end_probe frees. `values` may repeat. */
Probe start_probe(Job *job, OnnxValues values, double runs);
void end_probe(Probe *probe);
/* A value in a Scan's body has a first axis for the steps. */
const Tensor *probed(const Probe *probe, const Datum *outputs, const OnnxValue *value);

/* A copy of the job's draft, in an arena of its own. */
Draft *passing_draft(Job *job);

#endif
