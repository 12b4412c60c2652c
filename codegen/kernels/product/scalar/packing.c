/* Filters, laid out as the multiplying functions read them. */
#include "kernels/product/scalar/wide_strip.h"

int64_t filter_at(const Tiling *t, int64_t group, int64_t index)
{
    return index < t->layer->filters ? group * t->layer->filters + index : -1;
}

int slot_weight(const Tiling *t, int64_t filter, int64_t slot)
{
    const IntegerLayer *layer = t->layer;

    if (filter >= 0 && t->source == FROM_WIDE_STRIP) {
        int64_t tap = tap_in_wide_strip(t, slot);
        return tap < 0 ? 0 : layer->weights[filter * layer->taps + tap];
    }
    if (filter < 0 || slot >= layer->taps + t->sum_slots)
        return 0;
    if (slot >= layer->taps)
        return layer->weight_zeros[filter];
    return layer->weights[filter * layer->taps + tap_of_slot(t, slot)];
}

static bool can_overlay_pair(const Tiling *t, int64_t low, int64_t high)
{
    const IntegerLayer *layer = t->layer;

    for (int64_t slot = 0; slot < layer->taps + t->sum_slots; slot++)
        if (slot_weight(t, high, slot) * 256 + slot_weight(t, low, slot) < INT16_MIN)
            return false;
    return sum_reach(layer, high) < SHARED_SUM_LIMIT;
}

bool can_overlay_filters(const Tiling *t)
{
    for (int64_t group = 0; group < t->layer->groups; group++)
        for (int64_t f = 1; f < t->layer->filters; f += 2)
            if (!can_overlay_pair(t, filter_at(t, group, f - 1), filter_at(t, group, f)))
                return false;
    return true;
}

/* With pairs, a word holds two slots of two filters; elsewhere a filter's lanes are side by side.
 */
static int64_t weight_position(const Tiling *t, int64_t f, int64_t slot)
{
    int64_t together = t->core->grouping == SLOTS_IN_PAIRS ? 2 : 1;

    return slot / t->lanes * t->lanes * t->filters + f / together * together * t->lanes +
           slot % t->lanes * together + f % together;
}

static int64_t weight_words(const Tiling *t)
{
    return t->chains_filters ? t->slots / 2 * pair_words(t) : ceil_div(t->slots * t->filters, 4);
}

/* Returns the end. */
static uint32_t *pack_tile(const Tiling *t, int64_t group, int64_t first, uint32_t *biases)
{
    const IntegerLayer *layer = t->layer;
    uint8_t *weights = (uint8_t *)(biases + t->filters);
    uint32_t *multipliers = biases + t->filters + weight_words(t);
    int offset = t->core->loads_only_unsigned ? -INT8_MIN : 0;

    for (int64_t f = 0; f < t->filters; f++) {
        int64_t filter = filter_at(t, group, first + f);
        bool is_upper = t->overlays_filters && f % 2;
        biases[f] = filter < 0 ? 0 : (uint32_t)layer->bias[filter];
        if (is_upper)
            biases[f] = biases[f] * 256 + biases[f - 1];
        if (!t->shares_multiplier && filter >= 0)
            multipliers[f] = (uint32_t)layer->multipliers[filter];
        for (int64_t slot = 0; slot < t->slots; slot++) {
            int64_t at = weight_position(t, f, slot);
            int borrow = is_upper && weights[at - 1] > INT8_MAX;
            weights[at] = (uint8_t)(slot_weight(t, filter, slot) + offset - borrow);
        }
    }
    return multipliers + (t->shares_multiplier ? 0 : t->filters);
}

int64_t group_words(const Tiling *t)
{
    int64_t biases = t->chains_filters ? t->filters / CHAIN_FILTERS * CHAIN_SUMS : t->filters;

    return ceil_div(t->layer->filters, t->filters) *
           (biases + weight_words(t) + (t->shares_multiplier ? 0 : t->filters));
}

const Tensor *pack_filters(const KernelPlan *p)
{
    const Tiling *t = p->choices;
    Tensor *packed =
        new_tensor(p->arena, TYPE_INT32, SHAPE(dim(t->layer->groups * group_words(t))));
    uint32_t *next = packed->data;

    for (int64_t group = 0; group < t->layer->groups; group++)
        for (int64_t first = 0; first < t->layer->filters; first += t->filters)
            next = (t->chains_filters ? pack_chains : pack_tile)(t, group, first, next);
    return packed;
}
