/* Convolutions on application cores. A tile is a few pixels by a panel of a few vectors of filters.
 * Each step spreads four bytes of a pixel's window across a vector, and takes its dot product with
 * every filter's weights. */
#include "kernel/vector/filters.h"
#include "kernels/product/nibbles/nibbles.h"

enum {
    MOST_TILE_PIXELS = 8,   /* each needs a register for its address */
    MOST_PANEL_VECTORS = 8, /* enough to hide the multiplier's latency */
    LEAST_BAND_PIXELS = 64, /* that share a pass over the weights */
};

typedef struct {
    Bands bands;
    int64_t lanes, pixels, vectors;
    int64_t group; /* inputs in one step */
    Runs runs;
} DotTiling;

static void choose_tile(const SimdTraits *traits, int64_t pixels, int64_t filters, DotTiling *t)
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

static int64_t padded_taps(const DotTiling *t)
{
    return t->runs.count * round_up(t->runs.length, t->group);
}

/* A group's last panel may be narrower. */
static const Tensor *pack_panels(const KernelPlan *p)
{
    const DotTiling *t = p->choices;
    const IntegerLayer *layer = &t->bands.layer;
    int64_t padded = round_up(layer->filters, t->lanes), panel = t->vectors * t->lanes;
    int64_t run = t->runs.length, padded_run = round_up(run, t->group);
    Tensor *packed =
        new_tensor(p->arena, TYPE_INT8, SHAPE(dim(layer->groups * padded * padded_taps(t))));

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
    return as_planned(p, packed);
}

static bool plan_conv(KernelPlan *p)
{
    const SimdTraits *traits = &p->isa->simd;
    DotTiling *t = PLAN_CHOICES(p, DotTiling);
    Bands *b = &t->bands;

    if (!traits->accumulators || is_depthwise(p->node) || !describe_bands(p, b, traits->dot_type))
        return false;

    int64_t columns = max64(dim_high(b->sweep.columns.outputs), 1);
    t->lanes = p->isa->lanes;
    t->group = 32 / type_bits(b->type);
    t->runs = describe_runs(b);
    choose_tile(traits, max64(dim_high(b->sweep.rows.outputs), 1) * columns, b->layer.filters, t);
    plan_integer_weights(
        p, &b->layer, b->groups * round_up(b->layer.filters, t->lanes) * padded_taps(t),
        t->vectors * t->lanes * padded_taps(t), pack_panels,
        format(p->arena, "[group][panel of %" PRId64 " filters][step][filter][%" PRId64 " taps]",
               t->vectors * t->lanes, t->group));
    plan_filter_constants(p, b);
    plan_bands(p, b, LEAST_BAND_PIXELS, t->pixels);
    if (b->layer.weight_zeros)
        plan_scratch(p, TYPE_INT32, b->rows * columns, "totals");
    return plan_gain(p, 8.0 * (double)t->lanes, 1000);
}

static void write_conv(Kernel *k)
{
    const DotTiling *t = k->plan->choices;
    const Bands *b = &t->bands;

    set_run_variables(k, b);
    set_filter_variables(k, b);
    set_nibble_variables(k);
    kernel_int(k, "TILE", t->pixels);
    kernel_int(k, "PANEL", t->vectors * t->lanes);
    kernel_int(k, "HAS_WHOLE_TILES", has_whole_tiles(b, t->pixels));
    kernel_int(k, "TILES_STAY_IN_LINE",
               is_one_line(b) || dim_is(dim_mod(b->sweep.columns.outputs, dim(t->pixels)), 0));
    kernel_text(k, "DOT", b->type == TYPE_INT16 ? "ox_vi_dot_words" : "ox_vi_dot_bytes");
    kernel_int(k, "STEP", t->group);
    kernel_int(k, "PADDED_TAPS", padded_taps(t));
    kernel_int(k, "GROUP_FILTERS", round_up(b->layer.filters, t->lanes));
    write_bands(k, b, "kernels/product/simd/conv.c.in");
}

const KernelRow simd_conv_kernels[] = {
    {"conv", PRIM_CONV, plan_conv, write_conv},
    {0},
};
