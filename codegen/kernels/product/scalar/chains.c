/* Four filters in three sums, for a core that multiplies pairs of 16-bit numbers.
 *
 * Filters a, b, c and d become a + 256 b, b + 256 c and c + 256 d, whose weights fit in 16 bits.
 * If their sums are R, S and T, then R - 256 S + 65536 T is a's sum less 2^24 times d's. So its low
 * 24 bits are a's sum, provided that it fits in them, and the others follow from that one by one.
 *
 * The middle filter, the link, may be left out, so that a weight still takes one byte. It is then
 * made from the bytes of the other two. For b to be a byte of the first, a is stored plus 128, and
 * the kernel takes 128 times the inputs' sum off R. */
#include "kernels/product/scalar/tiling.h"

static int linked_weight(const Tiling *t, int64_t group, int64_t index, int64_t slot)
{
    return slot_weight(t, filter_at(t, group, index), slot) +
           256 * slot_weight(t, filter_at(t, group, index + 1), slot);
}

static bool can_link(const Tiling *t, int64_t group, int64_t index)
{
    for (int64_t slot = 0; slot < t->layer->taps + t->sum_slots; slot++)
        if (linked_weight(t, group, index, slot) < INT16_MIN)
            return false;
    return true;
}

bool can_chain_filters(const Tiling *t)
{
    for (int64_t group = 0; group < t->layer->groups; group++)
        for (int64_t f = 0; f < t->layer->filters; f++)
            if (sum_reach(t->layer, filter_at(t, group, f)) >= SHARED_SUM_LIMIT ||
                (f % CHAIN_FILTERS < CHAIN_SUMS && !can_link(t, group, f)))
                return false;
    return true;
}

static uint32_t bias_at(const Tiling *t, int64_t group, int64_t index)
{
    int64_t filter = filter_at(t, group, index);

    return filter < 0 ? 0 : (uint32_t)t->layer->bias[filter];
}

/* Two slots of the sum that starts with filter `index`. */
static uint32_t linked_pair(const Tiling *t, int64_t group, int64_t index, int64_t slot)
{
    int offset = !t->stores_links && index % CHAIN_FILTERS == 0 ? -INT8_MIN : 0;

    return (uint16_t)(linked_weight(t, group, index, slot) + offset) |
           (uint32_t)(linked_weight(t, group, index, slot + 1) + offset) << 16;
}

uint32_t *pack_chains(const Tiling *t, int64_t group, int64_t first, uint32_t *to)
{
    int64_t end = first + t->filters;

    for (int64_t f = first; f < end; f++)
        if (f % CHAIN_FILTERS < CHAIN_SUMS)
            *to++ = bias_at(t, group, f) + 256 * bias_at(t, group, f + 1);
    for (int64_t slot = 0; slot < t->slots; slot += 2)
        for (int64_t f = first; f < end; f++)
            if (f % 2 == 0 || (t->stores_links && f % CHAIN_FILTERS == 1))
                *to++ = linked_pair(t, group, f, slot);
    for (int64_t f = first; f < end && !t->shares_multiplier; f++) {
        int64_t filter = filter_at(t, group, f);
        *to++ = filter < 0 ? 0 : (uint32_t)t->layer->multipliers[filter];
    }
    return to;
}
