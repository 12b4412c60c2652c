/* Convolutions on Helium, whose dot product sums a whole vector into a general register. The
 * windows of a tile of pixels are gathered into patches, and assembly multiplies those by a panel
 * of filters. The sums pass through memory, to be requantised a vector at a time. */
#include <string.h>

#include "kernel/vector/filters.h"
#include "kernels/product/nibbles/nibbles.h"

enum {
    VECTOR_BYTES = 16,
    MOST_TAPS = 0x7ff0, /* the assembly rewinds a patch by a 16-bit immediate */
    MOST_UNROLLED = 9,  /* vectors of a patch */
    LOOP_VECTORS = 4,
    PANEL_FILTERS = 64,
    SMALL_PANEL_FILTERS = 16,
};

typedef struct {
    Bands bands;
    int64_t pixels, filters; /* of a tile */
    int64_t lanes, taps;     /* of a vector, and of a patch in whole vectors */
    int64_t panel;           /* filters whose sums are in memory at once */
} Patches;

/* With weight zero points, a filter of ones follows in a tile of its own, to total each patch.
 * As a nibble, one is 16. */
static const Tensor *pack_tiles(const KernelPlan *p)
{
    const Patches *t = p->choices;
    const IntegerLayer *layer = &t->bands.layer;
    int64_t tile = t->filters, lanes = t->lanes, taps = t->taps,
            padded = round_up(layer->filters, tile);
    int64_t bytes = layer->groups * padded * taps;
    bool has_ones = layer->weight_zeros != NULL;
    Tensor *packed = new_tensor(p->arena, TYPE_INT8, SHAPE(dim(bytes + has_ones * tile * taps)));
    int8_t *to = packed->data;

    for (int64_t tap = 0; tap < layer->taps; tap += lanes) {
        size_t count = (size_t)min64(lanes, layer->taps - tap);
        for (int64_t f = 0; f < layer->groups * layer->filters; f++) {
            int64_t place = f / layer->filters * padded + f % layer->filters;
            memcpy(to + (place - place % tile) * taps + tap * tile + place % tile * lanes,
                   layer->weights + f * layer->taps + tap, count);
        }
        if (has_ones)
            memset(to + bytes + tap * tile, layer->has_nibbles ? 16 : 1, count);
    }
    return as_planned(p, packed);
}

/* The function that multiplies patches of `vectors`. The first few are unrolled. */
static const char *multiplier_for(Kernel *k, int64_t pixels, int64_t vectors)
{
    bool is_small = k->plan->goal == GOAL_FLASH;
    int64_t per_turn = is_small ? 1 : LOOP_VECTORS;
    int64_t turns = ceil_div(max64(vectors - (is_small ? 1 : MOST_UNROLLED), 0), per_turn);
    int64_t head = vectors - turns * per_turn;

    kernel_int(k, "HEAD", head);
    kernel_int(k, "TURNS", turns);
    kernel_int(k, "PER_TURN", per_turn);
    /* q0 and q1 take weights. Of the other six, one is needed if any inputs are left over. */
    kernel_int(k, "KEPT", pixels * vectors <= 6 ? pixels * head : min64(pixels * head, 5));
    return kernel_helper(k, "multiply_patches", "isa/helium/multiply.c.in");
}

static bool plan_conv(KernelPlan *p)
{
    Patches *t = PLAN_CHOICES(p, Patches);
    Bands *b = &t->bands;

    if (is_depthwise(p->node) || !describe_bands(p, b, TYPE_INT8) || b->layer.taps > MOST_TAPS)
        return false;

    bool is_single = dim_is(b->sweep.rows.outputs, 1) && dim_is(b->sweep.columns.outputs, 1);
    /* Only the even registers accumulate. Six of them leave enough for the pointers. */
    t->pixels = is_single ? 1 : 3;
    t->filters = is_single ? 4 : 2;
    t->lanes = VECTOR_BYTES / type_bytes(b->type, 1);
    t->taps = round_up(b->layer.taps, t->lanes);
    t->panel =
        min64(p->goal == GOAL_RAM || b->layer.has_nibbles ? SMALL_PANEL_FILTERS : PANEL_FILTERS,
              round_up(b->layer.filters, block_size(p->isa)));
    p->threads = 1;
    read_in_place(b);
    plan_integer_weights(p, &b->layer, b->groups * round_up(b->layer.filters, t->filters) * t->taps,
                         t->panel * t->taps, pack_tiles,
                         format(p->arena,
                                "[group][tile][vector][%" PRId64 " filters][%" PRId64 " taps]",
                                t->filters, t->lanes));
    plan_filter_constants(p, b);
    plan_scratch(p, b->type, t->pixels * t->taps, "patches");
    plan_scratch(p, TYPE_INT32, t->pixels * t->panel, "sums");
    plan_bands(p, b, t->pixels, t->pixels);
    return plan_gain(p, 20, 600);
}

static void write_conv(Kernel *k)
{
    const Patches *t = k->plan->choices;
    const Bands *b = &t->bands;

    set_run_variables(k, b);
    set_filter_variables(k, b);
    set_nibble_variables(k);
    name_c_variables(k, "patches sums run");
    kernel_int(k, "TILE", t->pixels);
    kernel_int(k, "TILE_FILTERS", t->filters);
    kernel_int(k, "HAS_WHOLE_TILES", has_whole_tiles(b, t->pixels));
    kernel_int(k, "PADDED_TAPS", t->taps);
    kernel_int(k, "GROUP_FILTERS", round_up(b->layer.filters, t->filters));
    kernel_int(k, "DOT_LANES", t->lanes);
    kernel_int(k, "PANEL", t->panel);
    kernel_text(k, "FLIP", !b->is_staged && staging_offset(b) ? "0x80" : "0");
    kernel_text(k, "multiply", multiplier_for(k, t->pixels, t->taps / t->lanes));
    write_bands(k, b, "isa/helium/conv.c.in");
}

const KernelRow helium_kernels[] = {
    {"conv", PRIM_CONV, plan_conv, write_conv},
    {0},
};
