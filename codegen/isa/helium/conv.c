/* Convolutions on Helium, whose dot product sums a whole vector into a general register. The
 * windows of a tile of pixels are gathered into patches, and assembly multiplies those by a panel
 * of filters. The sums pass through memory, to be requantised a vector at a time. */
#include <string.h>

#include "kernel/vector/filters.h"
#include "kernels/product/scalar/core.h"

enum {
    VECTOR_BYTES = 16,
    MOST_TAPS = 0x7ff0, /* the assembly rewinds a patch by a 16-bit immediate */
    MOST_UNROLLED = 9,  /* vectors of a patch */
    LOOP_VECTORS = 4,
    PANEL_FILTERS = 64,
    SMALL_PANEL_FILTERS = 16,
};

bool is_helium_conv(const Node *n, const void *traits)
{
    return is_simd_layer(n, traits) &&
           most_elements(remove_dim(n->in[IN_WEIGHTS]->shape, 0)) <= MOST_TAPS;
}

/* [group][tile][vector][filter of the tile][lanes]. With weight zero points, a filter of ones
 * follows in a tile of its own, to total each patch. */
static Tensor *pack_tiles(Arena *arena, const IntegerLayer *layer, int64_t tile, int64_t lanes)
{
    int64_t taps = round_up(layer->taps, lanes), padded = round_up(layer->filters, tile);
    int64_t bytes = layer->groups * padded * taps;
    bool has_ones = layer->requantization->weight_zeros != NULL;
    Tensor *packed = new_tensor(arena, TYPE_INT8, SHAPE(dim(bytes + has_ones * tile * taps)));
    int8_t *to = packed->data;

    for (int64_t tap = 0; tap < layer->taps; tap += lanes) {
        size_t count = (size_t)min64(lanes, layer->taps - tap);
        for (int64_t f = 0; f < layer->groups * layer->filters; f++) {
            int64_t place = f / layer->filters * padded + f % layer->filters;
            memcpy(to + (place - place % tile) * taps + tap * tile + place % tile * lanes,
                   layer->weights + f * layer->taps + tap, count);
        }
        if (has_ones)
            memset(to + bytes + tap * tile, 1, count);
    }
    return packed;
}

/* The function that multiplies patches of `vectors`. The first few are unrolled. */
static const char *multiplier_for(Kernel *k, int64_t pixels, int64_t vectors)
{
    bool is_small = k->options->goal == GOAL_FLASH;
    int64_t per_turn = is_small ? 1 : LOOP_VECTORS;
    int64_t turns = ceil_div(max64(vectors - (is_small ? 1 : MOST_UNROLLED), 0), per_turn);
    int64_t head = vectors - turns * per_turn;

    set_up_templates(k);
    kernel_int(k, "HEAD", head);
    kernel_int(k, "TURNS", turns);
    kernel_int(k, "PER_TURN", per_turn);
    /* q0 and q1 take weights. Of the other six, one is needed if any inputs are left over. */
    kernel_int(k, "KEPT", pixels * vectors <= 6 ? pixels * head : min64(pixels * head, 5));
    return kernel_helper(k, "multiply_patches", "isa/helium/multiply.c.in");
}

static void call_panels(void *panels, Text *out, const char *const *arguments, int count)
{
    (void)count;
    render_panels(panels, out, arguments[0]);
}

void write_helium_conv(Kernel *k)
{
    IntegerLayer layer = open_integer_layer(k);
    Bands bands = describe_bands(k, &layer, TYPE_INT8);
    bool is_single = dim_is(bands.sweep.rows.outputs, 1) && dim_is(bands.sweep.columns.outputs, 1);
    /* Only the even registers accumulate. Six of them leave enough for the pointers. */
    int64_t pixels = is_single ? 1 : 3, filters = is_single ? 4 : 2;
    int64_t lanes = VECTOR_BYTES / type_bytes(bands.type, 1), taps = round_up(layer.taps, lanes);
    int64_t panel = min64(k->options->goal == GOAL_RAM ? SMALL_PANEL_FILTERS : PANEL_FILTERS,
                          round_up(layer.filters, block_size(k)));
    Panels panels = {k, layer.filters, panel};

    bands.is_threaded = false;
    read_in_place(&bands);
    choose_band_rows(k, &bands, pixels, pixels);
    describe_runs(k, &bands);
    kernel_constant(k, pack_tiles(k->arena, &layer, filters, lanes), "weights");
    declare_requantization(k, &layer, &bands);
    kernel_scratch(k, bands.type, pixels * taps, "patches");
    kernel_scratch(k, TYPE_INT32, pixels * panel, "sums");
    name_c_variables(k, "patches sums run");
    kernel_int(k, "TILE", pixels);
    kernel_int(k, "TILE_FILTERS", filters);
    kernel_int(k, "HAS_WHOLE_TILES", has_whole_tiles(&bands, pixels));
    kernel_int(k, "PADDED_TAPS", taps);
    kernel_int(k, "GROUP_FILTERS", round_up(layer.filters, filters));
    kernel_int(k, "DOT_LANES", lanes);
    kernel_int(k, "PANEL", panel);
    kernel_text(k, "FLIP", !bands.is_staged && staging_offset(&bands) ? "0x80" : "0");
    kernel_text(k, "multiply", multiplier_for(k, pixels, taps / lanes));
    kernel_callback(k, "panels", call_panels, &panels);

    int blocks = open_bands(k, &bands);
    kernel_render(k, "isa/helium/conv.c.in");
    close_bands(k, blocks);
}
