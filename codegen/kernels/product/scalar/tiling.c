#include "kernels/product/scalar/tiling.h"

#include <math.h>

int64_t strip_elements(const Sweep *s, int64_t depth)
{
    return dim_high(axis_span(&s->columns)) * s->rows.size * depth;
}

/* The share of an axis's windows that miss the padding, roughly. */
static double share_inside(const SweepAxis *axis)
{
    int64_t room = dim_high(axis->inputs) - (axis->size - 1) * axis->dilation;

    return fmin((double)max64(room, 0) / (double)(axis->stride * dim_high(axis->outputs)), 1);
}

/* These estimate the instructions that a window takes before it is widened. */
static double patching_cost(const Tiling *t)
{
    const Sweep *s = &t->sweep;
    double positions = (double)(s->rows.size * s->columns.size), depth = (double)t->layer->depth;
    double at_edge = is_padded(s) ? 1 - share_inside(&s->rows) * share_inside(&s->columns) : 0;

    if (t->source == FROM_PATCH)
        return positions * (2.5 * depth + 2 + 10 * at_edge);
    return 8 * is_padded(s) + positions * at_edge * (10 + fmin(2.5 * depth, 8 + depth / 2));
}

static double strip_cost(const Sweep *s, int64_t depth)
{
    return (2.5 * (double)strip_elements(s, depth) + 16 * (double)s->rows.size) /
           (double)dim_high(s->columns.outputs);
}

double window_cost(const Tiling *t)
{
    return t->source == FROM_STRIP ? strip_cost(&t->sweep, t->layer->depth) : patching_cost(t);
}

Sweep sweep_along_columns(Sweep s)
{
    bool has_one_axis = s.columns.size == 1 && !s.columns.is_padded && dim_is(s.columns.outputs, 1);

    return has_one_axis ? transposed_sweep(s) : s;
}

static void consider_strip(Tiling *t, Goal goal)
{
    enum { LARGEST_STRIP = 2048, LARGEST_THRIFTY_STRIP = 256 };
    Sweep s = sweep_along_columns(t->sweep);
    int64_t depth = t->layer->depth;
    int64_t most_bytes = goal == GOAL_SPEED ? LARGEST_STRIP : LARGEST_THRIFTY_STRIP;

    if ((s.columns.size > 1 && s.columns.dilation > 1) ||
        type_bytes(s.input_type, strip_elements(&s, depth)) > most_bytes ||
        strip_cost(&s, depth) >= patching_cost(t))
        return;
    t->source = FROM_STRIP;
    t->sweep = s;
}

static void choose_source(Tiling *t, Goal goal)
{
    const SweepAxis *rows = &t->sweep.rows, *columns = &t->sweep.columns;
    int64_t depth = t->layer->depth;

    if ((depth > 1 && !dim_is(t->sweep.channel_step, 1)) ||
        (columns->size > 1 && !dim_is(dim_times(columns->step, columns->dilation), depth)))
        t->source = FROM_PATCH;
    consider_strip(t, goal);

    bool is_one_run = t->source != FROM_INPUT ||
                      dim_is(dim_times(rows->step, rows->dilation), columns->size * depth);
    t->runs = is_one_run ? 1 : rows->size;
    t->run = t->layer->taps / t->runs;
}

/* The width that takes the fewest loads, multiplies and adds, counting filters that only pad. */
static int64_t choose_filters(const Tiling *t)
{
    int64_t most = t->pixels == 1 ? t->core->filters_alone : t->core->filters;
    int64_t unit = t->core->grouping == SLOTS_IN_PAIRS ? 2 : 1, best = most, least_cost = INT64_MAX;

    for (int64_t filters = most; filters > 0; filters -= unit) {
        int64_t cost = ceil_div(t->layer->filters, filters) *
                       (2 * t->pixels * filters + t->pixels + filters + 1);
        if (cost < least_cost) {
            least_cost = cost;
            best = filters;
        }
    }
    return best;
}

/* With pairs, the loop takes four slots a step. The first step is outside it, and may take only
 * two. */
void divide_in_pairs(Tiling *t, int64_t pass_slots, Goal goal)
{
    t->lanes = 2;
    t->slots = round_up(t->layer->taps + t->sum_slots, goal == GOAL_FLASH ? 4 : 2);
    t->pass_slots = pass_slots;
    t->passes = (t->slots - 1) / t->pass_slots;
    if (t->passes == 1 && goal != GOAL_FLASH)
        t->passes = 0;
    t->head_slots = t->slots - t->passes * t->pass_slots;
}

/* Compilers vectorise a plain loop over all of a pixel's slots, if whole vectors fill it. */
static void divide_for_vectors(Tiling *t, int64_t needed)
{
    enum { VECTOR_BYTES = 16 };

    t->slots = t->lanes = t->pass_slots =
        round_up(needed, needed > VECTOR_BYTES / 2 ? VECTOR_BYTES : VECTOR_BYTES / 2);
    t->passes = 1;
}

static void divide_evenly(Tiling *t, int64_t needed, Goal goal)
{
    t->lanes = 1;
    t->slots = needed;
    t->pass_slots = goal == GOAL_FLASH ? 1 : t->core->pass_slots;
    while (needed % t->pass_slots)
        t->pass_slots--;
    t->passes = needed / t->pass_slots;
}

static bool should_read_input(const Tiling *t, Goal goal)
{
    enum { FEW_TILES = 3, LARGE_PANEL = 768 };
    const IntegerLayer *layer = t->layer;

    if (t->pixels > 1 || t->runs > 1 || t->source != FROM_INPUT || is_padded(&layer->sweep) ||
        t->slots != layer->taps)
        return false;
    if (t->core->grouping != SLOTS_IN_PAIRS)
        return true;

    /* Without a panel, each tile of filters widens the input again. */
    return t->quads * 4 == layer->taps && (goal != GOAL_SPEED || t->slots > LARGE_PANEL ||
                                           layer->filters <= FEW_TILES * t->filters);
}

static bool has_one_multiplier(const IntegerLayer *layer)
{
    const int32_t *multipliers = layer->multipliers;

    for (int64_t f = 1; layer->rounding && f < layer->groups * layer->filters; f++)
        if (multipliers[f] != multipliers[0])
            return false;
    return true;
}

Tiling plan_tiling(const ScalarTraits *core, const IntegerLayer *layer, Goal goal)
{
    Tiling t = {core, layer, .pixels = min64(core->pixels, dim_high(output_pixels(&layer->sweep)))};

    t.filters = choose_filters(&t);
    t.sweep = layer->sweep;
    choose_source(&t, goal);
    if (layer->weight_zeros)
        t.sum_slots = ceil_div(layer->taps, SLOTS_PER_SUM);
    if (core->grouping == SLOTS_IN_PAIRS) {
        t.quads = type_bits(layer->sweep.input_type) == 8 ? t.run / 4 : 0;
        t.overlays_filters = !layer->has_nibbles && can_overlay_filters(&t);
        divide_in_pairs(&t, goal == GOAL_FLASH ? 4 : core->pass_slots, goal);
    } else if (core->grouping == SLOTS_IN_VECTORS) {
        divide_for_vectors(&t, layer->taps + t.sum_slots);
    } else {
        divide_evenly(&t, layer->taps + t.sum_slots, goal);
    }
    t.reads_input = should_read_input(&t, goal);
    t.shares_multiplier = has_one_multiplier(layer);
    return t;
}

/* Counting as the window lies in its source. */
static int64_t element_of_slot(const Tiling *t, int64_t slot)
{
    int64_t in_quads = t->quads * 4, rest = t->run - in_quads;

    if (slot < t->runs * in_quads)
        return slot / in_quads * t->run + widened_place(slot % in_quads);
    slot -= t->runs * in_quads;
    return slot / rest * t->run + in_quads + slot % rest;
}

int64_t tap_of_slot(const Tiling *t, int64_t slot)
{
    int64_t element = element_of_slot(t, slot), depth = t->layer->depth, rows = t->sweep.rows.size;

    if (t->source != FROM_STRIP)
        return element;

    int64_t row = element / depth % rows, column = element / depth / rows;
    return (row * t->sweep.columns.size + column) * depth + element % depth;
}
