#include "kernels/product/nibbles/tiles.h"

#include <string.h>

#include "kernels/product/nibbles/nibbles.h"

/* A tile as pack_filters lays it out, in words. */
typedef struct {
    int64_t biases, weights, multipliers;
    int64_t blocks;                  /* that its weights make as nibbles */
    int64_t count, unpacked, packed; /* tiles in a group, and the size of one either way */
} Tile;

static Tile describe_tile(const Tiling *t)
{
    Tile tile = {.biases = t->filters,
                 .multipliers = t->shares_multiplier ? 0 : t->filters,
                 .count = ceil_div(t->layer->filters, t->filters)};

    tile.unpacked = group_words(t) / tile.count;
    tile.weights = tile.unpacked - tile.biases - tile.multipliers;
    tile.blocks = ceil_div(4 * tile.weights, NIBBLE_BLOCK);
    tile.packed = tile.biases + tile.multipliers +
                  (t->core->reads_nibbles ? ceil_div(t->slots * ceil_div(t->filters, 2), 4)
                                          : tile.blocks * NIBBLE_BLOCK / 8);
    return tile;
}

int64_t nibble_group_words(const Tiling *t)
{
    Tile tile = describe_tile(t);

    return tile.count * tile.packed;
}

/* From [slot][filter], with each even filter in the low half of a byte. */
static void pack_filter_pairs(const Tiling *t, uint8_t *to, const uint8_t *weights)
{
    for (int64_t slot = 0; slot < t->slots; slot++, to += ceil_div(t->filters, 2))
        for (int64_t f = 0; f < t->filters; f++)
            to[f / 2] |= *weights++ >> (f % 2 ? 0 : 4);
}

static const Tensor *pack_tiles(const KernelPlan *p)
{
    const Tiling *t = p->choices;
    Tile tile = describe_tile(t);
    int64_t count = t->layer->groups * tile.count;
    Tensor *packed = new_tensor(p->arena, TYPE_INT32, SHAPE(dim(count * tile.packed)));
    const uint32_t *from = pack_filters(p)->data;
    uint32_t *to = packed->data;

    for (int64_t i = 0; i < count; i++, from += tile.unpacked, to += tile.packed) {
        const uint32_t *weights = from + tile.biases;
        uint8_t *nibbles = (uint8_t *)(to + tile.biases);
        if (t->core->reads_nibbles)
            pack_filter_pairs(t, nibbles, (const uint8_t *)weights);
        else
            pack_nibbles(nibbles, (const uint8_t *)weights, 4 * tile.weights);
        memcpy(to, from, 4 * (size_t)tile.biases);
        memcpy(to + tile.packed - tile.multipliers, weights + tile.weights,
               4 * (size_t)tile.multipliers);
    }
    return packed;
}

void plan_nibble_tiles(KernelPlan *p, const Tiling *t)
{
    Tile tile = describe_tile(t);

    plan_packed(p, TYPE_INT32, t->layer->groups * nibble_group_words(t), pack_tiles, "filters",
                format(p->arena, "For each %" PRId64 " filters: biases, weights two to a byte%s",
                       t->filters, tile.multipliers ? ", multipliers" : ""));
    if (!t->core->reads_nibbles)
        plan_scratch(p, TYPE_INT32, tile.unpacked + NIBBLE_BLOCK / 4, "unpacked");
}

const char *unpacking_multiplier(Kernel *k, const Tiling *t, const char *multiplier)
{
    Tile tile = describe_tile(t);

    kernel_text(k, "multiplier", multiplier);
    kernel_int(k, "WEIGHT_WORDS", tile.weights);
    kernel_int(k, "BLOCKS", tile.blocks);
    kernel_int(k, "MULTIPLIERS", tile.multipliers);
    return kernel_helper(k, "multiply_nibbles", "kernels/product/nibbles/tiles.c.in");
}
