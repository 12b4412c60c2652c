/* Tries the ways to pack, unroll and stage a layer's filters, and keeps the fastest. */
#include "kernels/product/scalar/wide_strip.h"

enum {
    MOST_PASS_SLOTS = 64,
    /* Stored links make weights half as large again. */
    LEAST_PIXELS_FOR_LINKS = 12,
    MOST_WEIGHTS_FOR_LINKS = 16 << 10,
    LEAST_STAGING_ROOM = 2 << 10,
    MOST_STAGED_BYTES = 12 << 10,
    FARTHEST_OUTPUT = 4000, /* in bytes from a tile's first, for a store to reach it */
};

typedef struct {
    const KernelPlan *plan;
    Tiling best;
    double cycles;
} Search;

/* Staged filters take no more RAM than the layer's input and output do, unless those are tiny. */
static bool may_stage(const KernelPlan *p, const Tiling *t)
{
    int64_t room =
        max64(most_bytes(p->node->in[IN_DATA]) + most_bytes(p->node->out[0]), LEAST_STAGING_ROOM);

    return p->goal == GOAL_SPEED && p->wait_states && !t->layer->has_nibbles &&
           4 * t->layer->groups * group_words(t) <= min64(room, MOST_STAGED_BYTES);
}

static void keep_if_faster(Search *s, const Tiling *t)
{
    double cycles = tiling_cycles(s->plan, t);

    if (cycles < s->cycles) {
        s->best = *t;
        s->cycles = cycles;
    }
}

static void try_staging(Search *s, Tiling t)
{
    keep_if_faster(s, &t);
    t.stages_filters = may_stage(s->plan, &t);
    keep_if_faster(s, &t);
}

static void try_pairs(Search *s, Tiling t)
{
    while (t.pass_slots > 8) {
        divide_in_pairs(&t, t.pass_slots - 4, s->plan->goal);
        try_staging(s, t);
    }
}

/* Every pass has the same length, so slots of zeros may fill the last. A dilated window in a strip
 * takes a pass for each column. */
static void try_passes(Search *s, Tiling t, int64_t needed)
{
    int64_t step = t.stores_links ? 2 : 4;
    bool has_gaps = t.source == FROM_WIDE_STRIP && t.sweep.columns.dilation > 1;

    for (t.pass_slots = step; t.pass_slots <= MOST_PASS_SLOTS; t.pass_slots += step) {
        t.passes = ceil_div(needed, t.pass_slots);
        t.slots = t.passes * t.pass_slots;
        if (has_gaps ? t.pass_slots == column_slots(&t) : t.slots - needed <= step + needed / 32)
            try_staging(s, t);
    }
}

static void try_chains(Search *s, Tiling t)
{
    const IntegerLayer *layer = t.layer;
    int64_t all_filters = layer->groups * layer->filters;
    int64_t pixels = dim_high(output_pixels(&layer->sweep));

    if (4 * all_filters > FARTHEST_OUTPUT && pixels > 1)
        return;
    t.chains_filters = true;
    t.overlays_filters = t.reads_input = false;
    t.head_slots = 0;
    t.pixels = min64(pixels, 2);
    t.filters = CHAIN_FILTERS * (2 / t.pixels);
    try_passes(s, t, layer->taps + t.sum_slots);
    if (pixels < LEAST_PIXELS_FOR_LINKS ||
        layer->groups * round_up(layer->filters, CHAIN_FILTERS) * layer->taps >
            MOST_WEIGHTS_FOR_LINKS)
        return;
    t.stores_links = true;
    try_passes(s, t, layer->taps + t.sum_slots);
    if (use_wide_strip(&t))
        try_passes(s, t, t.slots);
}

Tiling fastest_tiling(const KernelPlan *p, const IntegerLayer *layer)
{
    const ScalarTraits *core = p->isa->scalars;
    Tiling usual = plan_tiling(core, layer, p->goal);
    Search s = {p, usual, tiling_cycles(p, &usual)};

    try_staging(&s, usual);
    if (core->grouping == SLOTS_IN_PAIRS && p->wait_states)
        try_pairs(&s, usual);
    if (core->write_chained_multiply && p->goal == GOAL_SPEED && !layer->has_nibbles &&
        can_chain_filters(&usual))
        try_chains(&s, usual);
    return s.best;
}
