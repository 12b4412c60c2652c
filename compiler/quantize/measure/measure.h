/* Measuring what quantising does to the outputs, and choosing widths by it. */
#ifndef QUANTIZE_MEASURE_MEASURE_H
#define QUANTIZE_MEASURE_MEASURE_H

#include "quantize/measure/simulation.h"
#include "samples/error.h"

/* Sets the job's judged outputs, and adds to the draft's those that it lacks. */
void choose_judged(Job *job);
/* `errors` is in step with the judged outputs. */
void add_errors(const Job *job, Error *errors, const Datum *exact, const Datum *got);
/* As a share of the output's variance. */
double noise_share(const Error *error);
double worst_share(const Job *job, const Error *errors);
double decibels(double share);

/* With everything rounded, at its present width. */
double simulated_noise(Simulation *s);
void measure_grid(Simulation *s, Grid *grid, Width width);
/* Sets the noise of each grid and each layer's weights, at each width. `allowed` is the total. */
void measure_noise(Simulation *s, double allowed);
/* Gives activations the same grids where it can, so that they need one table. */
void share_tables(Simulation *s, double allowed);
/* Sets each layer's shifts, for the widths as they are now. */
void correct_biases(Simulation *s);
void clear_shifts(const Plan *plan);

typedef struct {
    const Error *errors;
    int64_t samples;
} Verdict;

/* --min-snr, or its default. */
double least_snr(const Job *job);
/* Widens what it must for the compiled result to reach --min-snr. */
Verdict choose_widths(Job *job, Plan *plan);
void show_account(const Job *job, const Plan *plan, Verdict verdict);

#endif
