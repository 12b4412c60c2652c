/* Rounding and clipping leave each channel a little off on average. With everything rounded, each
 * layer in turn gets the bias that brings its channels' means back to those of the float model. */
#include <math.h>

#include "quantize/measure/measure.h"

enum { FEWEST_SAMPLES = 8 };

static void correct_bias(Simulation *s, const Weights *w)
{
    const HeldSamples *samples = &s->samples[FOR_CALIBRATING];
    int64_t channels = w->layer.channels, rows = 0;
    double *sums = NEW_ARRAY(s->arena, double, channels);

    for (int i = 0; i < samples->count; i++) {
        const Tensor *exact = channel_means(s, samples->items[i].exact, w);
        const Tensor *got = channel_means(s, simulate(s, &samples->items[i]), w);
        int64_t count = min64(tensor_count(exact), tensor_count(got));
        for (int64_t k = 0; k < count; k++)
            sums[k % channels] += tensor_number(exact, k) - tensor_number(got, k);
        rows += count / channels;
    }
    for (int64_t c = 0; c < channels; c++)
        w->shifts[c] = rows && isfinite(sums[c]) ? (float)(sums[c] / (double)rows) : 0;
    switch_weights_on(s, w, w->precision.width);
}

void correct_biases(Simulation *s)
{
    const Plan *plan = s->plan;

    if (s->samples[FOR_CALIBRATING].count < FEWEST_SAMPLES)
        return;
    switch_plan_on(s);
    for (int i = 0; i < plan->weights.count; i++) {
        show_count(s->job, "correcting biases", i, plan->weights.count);
        if (unit_of(plan, plan->weights.items[i]->layer.node)->is_integer)
            correct_bias(s, plan->weights.items[i]);
    }
    switch_all_off(s);
}

void clear_shifts(const Plan *plan)
{
    for (int i = 0; i < plan->weights.count; i++)
        for (int64_t c = 0; c < plan->weights.items[i]->layer.channels; c++)
            plan->weights.items[i]->shifts[c] = 0;
}
