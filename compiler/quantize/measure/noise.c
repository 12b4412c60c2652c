/* Measures what each rounding alone does to the outputs. */
#include <math.h>

#include "quantize/measure/measure.h"

enum { FEWEST_TO_TUNE_ON = 24, MOST_TUNED = 12, NUDGES = 16 };

/* Of whatever is switched on, which it then switches off. */
static double try_settings(Simulation *s, Purpose purpose)
{
    const HeldSamples *samples = &s->samples[purpose];
    Error *errors = NEW_ARRAY(s->arena, Error, s->job->judged.count);

    for (int i = 0; i < samples->count; i++)
        add_errors(s->job, errors, samples->items[i].exact, simulate(s, &samples->items[i]));
    switch_all_off(s);
    return worst_share(s->job, errors);
}

double simulated_noise(Simulation *s)
{
    switch_plan_on(s);
    return try_settings(s, FOR_MEASURING);
}

static double try_grid(Simulation *s, const Grid *grid, Width width, Purpose purpose)
{
    switch_grid_on(s, grid, grid_encoding(grid, grid_type(grid, width)));
    return try_settings(s, purpose);
}

void measure_grid(Simulation *s, Grid *grid, Width width)
{
    grid->precision.noise[width] = try_grid(s, grid, width, FOR_MEASURING);
}

static double narrow_noise(const Grid *grid)
{
    return grid->may_clip ? grid->precision.noise[IN_8_BITS] : 0;
}

static bool is_worth_tuning(const Simulation *s, const Grid *grid)
{
    const Plan *plan = s->plan;
    double total = 0;
    int noisier = 0;

    for (int i = 0; i < plan->grids.count; i++) {
        total += narrow_noise(plan->grids.items[i]);
        noisier += narrow_noise(plan->grids.items[i]) > narrow_noise(grid);
    }
    return noisier < MOST_TUNED && (noisier + 1) * NUDGES <= s->affordable_trials &&
           narrow_noise(grid) > total / 100;
}

/* The first is the range itself. The others are spread evenly around it, by irrational steps. */
static Range nudged(Range r, int index)
{
    double overall = pow(1.3, 2 * fmod(0.5 + index * 0.7548776662, 1) - 1);
    double tilt = pow(1.1, 2 * fmod(0.5 + index * 0.5698402910, 1) - 1);

    return (Range){r.low * overall * tilt, r.high * overall / tilt};
}

/* A tensor's own error is not all. Some values matter more to the outputs, and one that recurs, as
 * a plain background does, rounds the same way every time. So the noisiest grids try other ranges.
 */
static void tune_range(Simulation *s, Grid *grid)
{
    Range given = grid->best;
    double to_beat = 0.85 * try_grid(s, grid, IN_8_BITS, FOR_CALIBRATING); /* less may be chance */
    int best = 0;

    for (int k = 1; k < NUDGES; k++) {
        grid->best = nudged(given, k);

        double noise = try_grid(s, grid, IN_8_BITS, FOR_CALIBRATING);
        if (noise < to_beat) {
            to_beat = noise;
            best = k;
        }
    }
    grid->best = nudged(given, best);

    double *noise = &grid->precision.noise[IN_8_BITS];
    double confirmed = best ? try_grid(s, grid, IN_8_BITS, FOR_MEASURING) : *noise;
    if (confirmed < *noise)
        *noise = confirmed;
    else
        grid->best = given;
}

static void tune_ranges(Simulation *s)
{
    const Plan *plan = s->plan;
    LIST(Grid *) tuned = {0};

    for (int i = 0; i < plan->grids.count; i++)
        if (is_worth_tuning(s, plan->grids.items[i]))
            list_add(s->arena, &tuned, plan->grids.items[i]);
    for (int i = 0; i < tuned.count; i++) {
        show_count(s->job, "tuning ranges", i, tuned.count);
        tune_range(s, tuned.items[i]);
    }
}

void measure_noise(Simulation *s, double allowed)
{
    const Plan *plan = s->plan;

    for (int i = 0; i < plan->grids.count; i++) {
        show_count(s->job, "measuring each tensor's noise", i, plan->grids.count);
        measure_grid(s, plan->grids.items[i], plan->grids.items[i]->precision.narrowest);
    }
    for (int i = 0; i < plan->weights.count; i++) {
        Weights *w = plan->weights.items[i];
        show_count(s->job, "measuring each layer's noise", i, plan->weights.count);
        for (Width width = w->precision.narrowest; width <= IN_8_BITS; width++) {
            switch_weights_on(s, w, width);
            w->precision.noise[width] = try_settings(s, FOR_MEASURING);
        }
    }
    if (holds_samples_out(s->job) && s->samples[FOR_CALIBRATING].count >= FEWEST_TO_TUNE_ON &&
        !s->job->feedback.count)
        tune_ranges(s);
    /* Where 8 bits do little harm, 16 do none. */
    for (int i = 0; i < plan->grids.count; i++)
        if (!plan->grids.items[i]->port_type &&
            plan->grids.items[i]->precision.noise[IN_8_BITS] > allowed / 10)
            measure_grid(s, plan->grids.items[i], IN_16_BITS);
}
