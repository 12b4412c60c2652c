#include "quantize/calibrate/calibrate.h"

static void require_pixels(const Job *job, const Plan *plan)
{
    const double slack = 8; /* resampling overshoots */
    const Grid *grid = job->pixels ? point_of(plan, job->pixels)->grid : NULL;
    double low = grid ? grid->seen.low + job->pixel_zero : 0,
           high = grid ? grid->seen.high + job->pixel_zero : 0;

    if (low < -slack || high > UINT8_MAX + slack)
        fail(job->context,
             "by --pixel-mean and --pixel-std, the samples have pixels from %.0f to %.0f\n"
             "help: give both on the scale of 0 to 255, and samples as the float model takes them",
             low, high);
}

static void round_all_weights(Job *job, const Plan *plan)
{
    for (int i = 0; i < plan->weights.count; i++) {
        Weights *w = plan->weights.items[i];
        show_count(job, "rounding weights", i, plan->weights.count);
        for (Width width = w->precision.narrowest; width <= IN_8_BITS; width++)
            w->rounded[width] = round_weights(job->arena, w, width);
        w->moments = NULL;
    }
}

void calibrate(Job *job, Plan *plan)
{
    Arena *arena = inner_arena(job->arena);
    RangeFinder **finders = NEW_ARRAY(arena, RangeFinder *, plan->grids.count);
    int64_t count = samples_for(job, FOR_CALIBRATING);
    OnnxValues wanted = {0};

    for (int i = 0; i < plan->grids.count; i++)
        finders[i] = new_range_finder(arena, plan->grids.items[i], &wanted);
    for (int i = 0; i < plan->weights.count; i++) {
        Weights *w = plan->weights.items[i];
        w->moments = new_moments(arena, w);
        list_add(arena, &wanted, node_input(w->layer.node, LAYER_INPUT));
    }

    Probe probe = start_probe(job, wanted, 2.0 * (double)count);
    for (Tour t = start_tour(job, FOR_CALIBRATING, count, "finding ranges"); next_sample(&t);) {
        const Datum *outputs = travel(&t, &probe.traveller, NULL);
        for (int i = 0; t.counts && i < plan->grids.count; i++)
            see_extremes(finders[i], &probe, outputs);
    }
    require_pixels(job, plan);
    for (Tour t = start_tour(job, FOR_CALIBRATING, count, "gathering statistics");
         next_sample(&t);) {
        const Datum *outputs = travel(&t, &probe.traveller, NULL);
        for (int i = 0; t.counts && i < plan->grids.count; i++)
            see_distribution(finders[i], &probe, outputs);
        for (int i = 0; t.counts && i < plan->weights.count; i++) {
            Weights *w = plan->weights.items[i];
            if (w->moments)
                see_windows(w, probed(&probe, outputs, node_input(w->layer.node, LAYER_INPUT)),
                            count);
        }
    }
    end_probe(&probe);
    for (int i = 0; i < plan->grids.count; i++)
        choose_range(finders[i]);
    cut_masks(plan);
    round_all_weights(job, plan);
    arena_free(arena);
}
