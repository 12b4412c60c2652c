/* Convolutions on application cores. A tile is a few pixels by a panel of a few vectors of filters.
 * Each step spreads four bytes of a pixel's window across a vector, and takes its dot product with
 * every filter's weights. */
#include "kernel/vector/filters.h"

enum {
    MOST_TILE_PIXELS = 8,   /* each needs a register for its address */
    MOST_PANEL_VECTORS = 8, /* enough to hide the multiplier's latency */
    LEAST_BAND_PIXELS = 64, /* that share a pass over the weights */
};

typedef struct {
    int64_t lanes, pixels, vectors;
    int64_t group; /* inputs in one step */
    Runs runs;
} Tiling;

static void choose_tile(const SimdTraits *traits, int64_t pixels, int64_t filters, Tiling *t)
{
    int64_t wide = min64(traits->accumulators / pixels / 2 * 2, MOST_PANEL_VECTORS);
    int64_t least_cost = INT64_MAX;

    t->vectors = min64(max64(traits->panel_vectors, wide), ceil_div(filters, t->lanes));
    for (int64_t n = min64(traits->accumulators / t->vectors, MOST_TILE_PIXELS); n > 0; n--) {
        /* Loading the weights costs about as much as one more pixel. */
        int64_t cost = ceil_div(pixels, n) * (n + 1);
        if (cost < least_cost) {
            least_cost = cost;
            t->pixels = n;
        }
    }
}

static int64_t padded_taps(const Tiling *t)
{
    return t->runs.count * round_up(t->runs.length, t->group);
}

/* [group][panel][step][filter][input of the step]. A group's last panel may be narrower. */
static Tensor *pack_panels(Arena *arena, const IntegerLayer *layer, const Tiling *t)
{
    int64_t padded = round_up(layer->filters, t->lanes), panel = t->vectors * t->lanes;
    int64_t run = t->runs.length, padded_run = round_up(run, t->group);
    Tensor *packed =
        new_tensor(arena, TYPE_INT8, SHAPE(dim(layer->groups * padded * padded_taps(t))));

    for (int64_t f = 0; f < layer->groups * layer->filters; f++) {
        int64_t place = f % layer->filters, first = place - place % panel;
        int64_t width = min64(panel, padded - first);
        int8_t *to = (int8_t *)packed->data + (place - first) * t->group +
                     (f / layer->filters * padded + first) * padded_taps(t);
        for (int64_t tap = 0; tap < layer->taps; tap++) {
            int64_t at = tap / run * padded_run + tap % run;
            to[(at - at % t->group) * width + at % t->group] =
                layer->weights[f * layer->taps + tap];
        }
    }
    return packed;
}

void write_simd_conv(Kernel *k)
{
    const SimdTraits *traits = k->traits;
    IntegerLayer layer = open_integer_layer(k);
    Bands bands = describe_bands(k, &layer, traits->dot_type);
    Tiling t = {vector_traits(k->target)->lanes, .group = 32 / type_bits(bands.type),
                .runs = describe_runs(k, &bands)};
    int64_t columns = max64(dim_high(bands.sweep.columns.outputs), 1);

    choose_tile(traits, max64(dim_high(bands.sweep.rows.outputs), 1) * columns, layer.filters, &t);
    choose_band_rows(k, &bands, LEAST_BAND_PIXELS, t.pixels);
    kernel_constant(k, pack_panels(k->arena, &layer, &t), "weights");
    declare_requantization(k, &layer, &bands);
    kernel_int(k, "TILE", t.pixels);
    kernel_int(k, "HAS_WHOLE_TILES", has_whole_tiles(&bands, t.pixels));
    kernel_int(k, "TILES_STAY_IN_LINE",
               is_one_line(&bands) ||
                   dim_is(dim_mod(bands.sweep.columns.outputs, dim(t.pixels)), 0));
    kernel_text(k, "DOT", bands.type == TYPE_INT16 ? "ox_vi_dot_words" : "ox_vi_dot_bytes");
    kernel_int(k, "STEP", t.group);
    kernel_int(k, "PADDED_TAPS", padded_taps(&t));
    kernel_int(k, "GROUP_FILTERS", round_up(layer.filters, t.lanes));

    int blocks = open_bands(k, &bands);
    if (layer.requantization->weight_zeros) {
        kernel_scratch(k, TYPE_INT32, bands.rows * columns, "totals");
        kernel_render(k, "kernels/product/simd/window_totals.c.in");
    }
    render_panels(&(Panels){k, layer.filters, t.vectors * t.lanes}, &k->body,
                  "kernels/product/simd/conv.c.in");
    close_bands(k, blocks);
}
