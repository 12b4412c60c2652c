/* The cycles that a tiling takes. The figures count the instructions of the microkernels at a
 * Cortex-M's prices, where a run of n loads takes n + 1 cycles. */
#include <math.h>

#include "kernels/product/scalar/tiling.h"

enum { LOOP_CYCLES = 3 };

/* What one call of the multiplying function is made of. */
typedef struct {
    double call, tile, pass, slot;
    double code_bytes;
} ProductCost;

static double requantizing_cycles(const Tiling *t)
{
    enum { GENERAL_EPILOGUE = 25, TIES = 5 };
    const Rounding *r = t->layer->rounding;

    return r ? t->core->output_cycles + TIES * r->has_ties : GENERAL_EPILOGUE;
}

static ProductCost chained_cost(const Tiling *t, double pixels)
{
    double chains = (double)t->filters / CHAIN_FILTERS, outputs = pixels * (double)t->filters;
    double words = (double)pair_words(t), linking = t->stores_links ? 0 : 2 * chains;
    double arithmetic = CHAIN_SUMS * pixels * chains + linking;

    return (ProductCost){
        .call = t->stores_links ? 50 : 72 + (1 + pixels) * (double)t->slots,
        .tile = 22 + 6 * !t->stores_links + (1.5 + requantizing_cycles(t)) * outputs,
        .pass = t->passes > 1 ? LOOP_CYCLES + 2 * chains : 0,
        .slot = (1 + pixels + words + arithmetic) / 2,
        .code_bytes = 100 + 50 * !t->stores_links + 18 * outputs +
                      (1.6 * (pixels + words) + 2 * arithmetic) * (double)t->pass_slots};
}

static ProductCost paired_cost(const Tiling *t, double pixels)
{
    double filters = (double)t->filters, outputs = pixels * filters;
    double inputs = t->reads_input ? 2 : pixels > 1 ? 1 + pixels : 1.5;
    double weights = t->overlays_filters ? filters + 0.5 : 2 * filters;
    double unrolled = (double)(t->head_slots + (t->passes ? t->pass_slots : 0));

    return (ProductCost){
        .call = 46,
        .tile = 16 + 2 * filters + (t->overlays_filters + requantizing_cycles(t)) * outputs,
        .pass = LOOP_CYCLES,
        .slot = (inputs + weights + outputs) / 2,
        .code_bytes = 60 + 16 * outputs + (2 * outputs + 1.5 * filters + 2) * unrolled};
}

static ProductCost plain_cost(const Tiling *t, double pixels)
{
    double filters = (double)t->filters, outputs = pixels * filters;
    double slot = t->core->mac_cycles * outputs + t->core->load_cycles * (pixels + filters);

    return (ProductCost){.call = 40,
                         .tile = 20 + requantizing_cycles(t) * outputs,
                         .pass = LOOP_CYCLES + 2,
                         .slot = slot,
                         .code_bytes = 24 * outputs + 3 * slot * (double)t->pass_slots};
}

static ProductCost product_cost(const Tiling *t, int64_t pixels)
{
    if (t->chains_filters)
        return chained_cost(t, (double)pixels);
    return (t->core->grouping == SLOTS_IN_PAIRS ? paired_cost : plain_cost)(t, (double)pixels);
}

static double multiplying_cycles(const Tiling *t, int64_t pixels)
{
    ProductCost c = product_cost(t, pixels);
    double tile = c.tile + c.pass * (double)t->passes + c.slot * (double)t->slots;

    return pixels ? c.call + tile * (double)ceil_div(t->layer->filters, t->filters) : 0;
}

static double gathering_cycles(const Tiling *t)
{
    double quads = (double)(t->runs * t->quads), rest = (double)t->layer->taps - 4 * quads;
    double per_quad = t->layer->depth % 4 ? 7.5 : 6.5, per_slot = 2 + t->core->load_cycles;

    if (t->reads_input)
        return 5;
    return 14 + window_cost(t) + 3 * (double)t->runs + per_quad * quads + per_slot * rest +
           (t->sum_slots ? 2 * (double)t->layer->taps : 0);
}

/* Roughly the code that runs for each panel. */
static double panel_code_bytes(const Tiling *t)
{
    enum { PIXEL_LOOP = 80, PATCHING = 100, WIDENING = 130 };
    bool patches = t->source != FROM_STRIP && (t->source == FROM_PATCH || is_padded(&t->sweep));

    return product_cost(t, t->pixels).code_bytes + PIXEL_LOOP + PATCHING * patches +
           WIDENING * !t->reads_input;
}

/* A loop that outgrows a cache misses it all the way round. */
static double waiting_cycles(const KernelPlan *p, const Tiling *t, double panels)
{
    enum { STAGING_CYCLES_PER_WORD = 2 };
    double words = (double)group_words(t), code = panel_code_bytes(t);
    bool reads_once = t->stages_filters || 4 * words <= DATA_CACHE_BYTES;
    double tiles = (double)ceil_div(t->layer->filters, t->filters);
    double tile_code = product_cost(t, t->pixels).code_bytes;

    return flash_waits(p, 4 * words * (reads_once ? 1 : panels)) +
           flash_waits(p, code * (code > CODE_CACHE_BYTES ? panels : 1)) +
           flash_waits(p, tile_code > CODE_CACHE_BYTES ? tile_code * tiles * panels : 0) +
           (t->stages_filters ? STAGING_CYCLES_PER_WORD * words : 0);
}

double tiling_cycles(const KernelPlan *p, const Tiling *t)
{
    int64_t pixels = dim_high(output_pixels(&t->layer->sweep)), whole = pixels / t->pixels;
    double cycles = (double)pixels * gathering_cycles(t) +
                    (double)whole * multiplying_cycles(t, t->pixels) +
                    multiplying_cycles(t, pixels % t->pixels) +
                    waiting_cycles(p, t, (double)ceil_div(pixels, t->pixels));

    return (double)t->layer->groups * cycles;
}
