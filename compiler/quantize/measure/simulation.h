/* The float model, compiled once with a further input of settings. They switch on the rounding of
 * any grid and of any layer's weights, and shift any layer's bias. */
#ifndef QUANTIZE_MEASURE_SIMULATION_H
#define QUANTIZE_MEASURE_SIMULATION_H

#include "quantize/calibrate/tour.h"
#include "quantize/plan.h"

/* A sample that is kept in memory, with the outputs that it gives when nothing is rounded. */
typedef struct {
    const InputFacts *facts;
    const Datum *exact;
    bool follows; /* it takes its state from the run before */
} HeldSample;

typedef LIST(HeldSample) HeldSamples;

typedef struct {
    Job *job;
    const Plan *plan;
    Arena *arena, *run_arena;
    Traveller traveller;
    Datum settings;
    int *weights_settings;    /* where each layer's start; then their end */
    int *mean_places;         /* of each layer's means, among the outputs */
    HeldSamples samples[2];   /* by purpose; fewer for a larger model */
    double affordable_trials; /* of those samples, for work that can be left out */
} Simulation;

/* The plan must still be at its narrowest. Everything starts switched off. */
Simulation *start_simulation(Job *job, const Plan *plan);
void end_simulation(Simulation *s);

void switch_all_off(const Simulation *s);
void switch_grid_on(const Simulation *s, const Grid *grid, Encoding encoding);
/* With its present shifts. */
void switch_weights_on(const Simulation *s, const Weights *weights, Width width);

/* Everything, at its present width. */
void switch_plan_on(const Simulation *s);

/* The outputs last until the next run. */
const Datum *simulate(Simulation *s, const HeldSample *sample);
/* Of each channel of a layer's output, before its shift: in a Scan, for each step. */
const Tensor *channel_means(const Simulation *s, const Datum *outputs, const Weights *weights);

#endif
