/* The cycles that a tiling takes. The figures count the instructions of the microkernels at a
 * Cortex-M's prices, where a run of n loads takes n + 1 cycles. */
#include <math.h>

#include "kernels/product/scalar/wide_strip.h"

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

/* Of a tile with this many filters. */
static ProductCost chained_cost(const Tiling *t, double pixels, double filters)
{
    double chains = ceil(filters / CHAIN_FILTERS), sums = fmin(filters, CHAIN_SUMS * chains);
    double loads = pixels + (t->stores_links ? sums : 2 * chains), outputs = pixels * filters;
    double arithmetic = pixels * sums + (t->stores_links ? 0 : 2 * chains);

    return (ProductCost){.call = t->stores_links ? 46 : 64 + (1 + pixels) * (double)t->slots,
                         .tile =
                             22 + 6 * !t->stores_links + (1.5 + requantizing_cycles(t)) * outputs,
                         .pass = t->passes > 1 ? LOOP_CYCLES + 2 * chains : 0,
                         .slot = (1 + loads + arithmetic) / 2,
                         .code_bytes = 70 + 50 * !t->stores_links + 18 * outputs +
                                       (1.6 * loads + 2 * arithmetic) * (double)t->pass_slots};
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

static ProductCost product_cost(const Tiling *t, int64_t pixels, int64_t filters)
{
    if (t->chains_filters)
        return chained_cost(t, (double)pixels, (double)filters);
    return (t->core->grouping == SLOTS_IN_PAIRS ? paired_cost : plain_cost)(t, (double)pixels);
}

static int64_t whole_tiles(const Tiling *t)
{
    return ceil_div(t->layer->filters - short_chain(t), t->filters);
}

static double tile_cycles(const Tiling *t, ProductCost c)
{
    return c.tile + c.pass * (double)t->passes + c.slot * (double)t->slots;
}

static double multiplying_cycles(const Tiling *t, int64_t pixels)
{
    ProductCost whole = product_cost(t, pixels, t->filters);
    double rest = short_chain(t) ? tile_cycles(t, product_cost(t, pixels, short_chain(t))) : 0;

    return pixels ? whole.call + tile_cycles(t, whole) * (double)whole_tiles(t) + rest : 0;
}

static double multiplying_bytes(const Tiling *t, int64_t pixels)
{
    return (whole_tiles(t) ? product_cost(t, pixels, t->filters).code_bytes : 0) +
           (short_chain(t) ? product_cost(t, pixels, short_chain(t)).code_bytes : 0);
}

/* For each pixel. */
static double wide_strip_cycles(const Tiling *t)
{
    const Sweep *s = &t->sweep;
    double tap = 1 + 7.5 * (double)t->quads + 3 * (double)(t->layer->depth - 4 * t->quads);
    double row = 15 + tap * (double)dim_high(inputs_used(&s->columns));

    return 5 + row * (double)s->rows.size / (double)s->columns.outputs.constant;
}

static double gathering_cycles(const Tiling *t)
{
    double quads = (double)(t->runs * t->quads), rest = (double)t->layer->taps - 4 * quads;
    double per_quad = t->layer->depth % 4 ? 7.5 : 6.5, per_slot = 2 + t->core->load_cycles;

    if (t->source == FROM_WIDE_STRIP)
        return wide_strip_cycles(t);
    if (t->reads_input)
        return 5;
    return 22 + window_cost(t) + 6 * (double)t->runs + per_quad * quads + per_slot * rest +
           (t->sum_slots ? 2 * (double)t->layer->taps : 0);
}

/* A loop that outgrows the cache misses it all the way round. The loops are those over a panel's
 * tiles, a run's panels, and the runs. */
static double code_read(const Tiling *t, double runs, int64_t run_pixels)
{
    enum { PIXEL_LOOP = 60, PATCHING = 120, WIDENING = 130, STRIP_FILLING = 250 };
    bool is_wide = t->source == FROM_WIDE_STRIP;
    bool patches = t->source != FROM_STRIP && (t->source == FROM_PATCH || is_padded(&t->sweep));
    double panels = runs * (double)ceil_div(run_pixels, t->pixels);
    double tile = product_cost(t, t->pixels, t->filters).code_bytes;
    double panel = multiplying_bytes(t, t->pixels) + PIXEL_LOOP +
                   (is_wide ? 0 : PATCHING * patches + WIDENING * !t->reads_input);
    int64_t last = run_pixels % t->pixels;
    double run = panel + (last ? multiplying_bytes(t, last) : 0) + STRIP_FILLING * is_wide;

    return (tile > CODE_CACHE_BYTES ? tile * (double)whole_tiles(t) * panels : 0) +
           (panel > CODE_CACHE_BYTES ? panel * panels : 0) +
           run * (run > CODE_CACHE_BYTES ? runs : 1);
}

/* A run is the pixels that panels are filled from in turn: a row of a wide strip, or else all. */
double tiling_cycles(const KernelPlan *p, const Tiling *t)
{
    enum { STAGING_CYCLES_PER_WORD = 4 };
    int64_t pixels = dim_high(output_pixels(&t->layer->sweep));
    int64_t run =
        t->source == FROM_WIDE_STRIP ? t->sweep.columns.outputs.constant : max64(pixels, 1);
    int64_t whole = run / t->pixels;
    double runs = (double)pixels / (double)run, words = (double)group_words(t);
    bool reads_once = t->stages_filters || 4 * words <= DATA_CACHE_BYTES;
    double readings = reads_once ? 1 : runs * (double)ceil_div(run, t->pixels);
    double multiplying =
        (double)whole * multiplying_cycles(t, t->pixels) + multiplying_cycles(t, run % t->pixels);
    double cycles = (double)pixels * gathering_cycles(t) + runs * multiplying +
                    STAGING_CYCLES_PER_WORD * words * t->stages_filters +
                    flash_waits(p, 4 * words * readings);

    return (double)t->layer->groups * cycles + flash_waits(p, code_read(t, runs, run));
}
