/* 3x3 integer convolutions by Winograd's F(2x2, 3x3) and F(4x4, 3x3), which take 4 and 2.25
 * products for each 9.
 *
 * The filter transforms are scaled to whole numbers, so all is exact modulo 2^32, and each sum
 * comes out 4 or 576 times too large. The 9 in that has an inverse. The rest is a shift, which the
 * true sum must leave room for. */
#include <stdlib.h>

#include "isa/x86/kernels.h"
#include "kernel/threads.h"
#include "kernels/product/simd/tiles.h"

enum {
    TAPS = 3,
    MOST_SPAN = 6,
    PANEL_VECTORS = 4,
    LEAST_BAND_SQUARES = 48, /* that share a pass over the weights */
};

typedef struct {
    int side, shift;
    int filter_transform[MOST_SPAN][TAPS];
    int most_growth;             /* of a weight under that */
    int input_work, output_work; /* instructions to transform a vector of a square */
} Method;

static const Method methods[] = {
    {2, 2, {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}, 9, 80, 70},
    {4, 6, {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}}, 144, 330, 300},
};

typedef struct {
    Bands bands;        /* whose pixels are squares of outputs */
    IntegerLayer layer; /* as it was given */
    Dim height, width;  /* of the output */
    const Method *method;
    int64_t depth, vectors, tile;
} Winograd;

static int point_count(const Method *m)
{
    return (m->side + TAPS - 1) * (m->side + TAPS - 1);
}

static bool suits_axis(const SweepAxis *axis)
{
    return axis->size == TAPS && axis->stride == 1 && axis->dilation == 1;
}

static bool stays_exact(const Method *m, const IntegerLayer *layer)
{
    for (int64_t f = 0; f < layer->filters; f++) {
        int64_t bias = layer->bias[f] - (int64_t)layer->input_zero * layer->corrections[f];
        if (sum_reach(layer, f) + llabs(bias) >= (int64_t)1 << (31 - m->shift))
            return false;
        for (int64_t tap = 0; layer->weight_zeros && tap < layer->taps; tap++)
            if (abs(layer_weight(layer, f, tap)) * m->most_growth > INT16_MAX)
                return false;
    }
    return true;
}

/* The last square may hang over the edge, where it reads padding. */
static SweepAxis by_squares(SweepAxis axis, int side)
{
    axis.is_padded |= !dim_is(dim_mod(axis.outputs, dim(side)), 0);
    axis.size = side + TAPS - 1;
    axis.stride = side;
    axis.outputs = dim_ceil_div(axis.outputs, dim(side));
    return axis;
}

static int32_t transformed_weight(const Winograd *w, int64_t f, int64_t channel, int point)
{
    int span = w->method->side + TAPS - 1;
    const int *down = w->method->filter_transform[point / span];
    const int *across = w->method->filter_transform[point % span];
    int32_t sum = 0;

    for (int tap = 0; tap < TAPS * TAPS; tap++)
        sum += down[tap / TAPS] * across[tap % TAPS] *
               layer_weight(&w->layer, f, tap * w->layer.depth + channel);
    return sum;
}

static int64_t weight_count(const KernelPlan *p)
{
    const Winograd *w = p->choices;

    return round_up(w->layer.filters, p->isa->lanes) * point_count(w->method) * w->depth;
}

/* The last panel may be narrower. */
static const Tensor *pack_points(const KernelPlan *p)
{
    const Winograd *w = p->choices;
    int64_t panel = w->vectors * p->isa->lanes, padded = round_up(w->layer.filters, p->isa->lanes);
    int points = point_count(w->method);
    Tensor *packed = new_tensor(p->arena, TYPE_INT16, SHAPE(dim(weight_count(p))));

    for (int64_t f = 0; f < w->layer.filters; f++) {
        int64_t first = f - f % panel, width = min64(panel, padded - first);
        int16_t *to = (int16_t *)packed->data + first * points * w->depth + f % panel * 2;
        for (int point = 0; point < points; point++)
            for (int64_t c = 0; c < w->layer.depth; c++)
                to[(point * w->depth + c - c % 2) * width + c % 2] =
                    (int16_t)transformed_weight(w, f, c, point);
    }
    return packed;
}

static int64_t band_squares(const Bands *b)
{
    return b->rows * max64(dim_high(b->sweep.columns.outputs), 1);
}

static int64_t point_step(const KernelPlan *p)
{
    const Winograd *w = p->choices;
    int64_t block = block_size(p->isa);

    /* An odd number of blocks keeps the points out of each other's cache sets. */
    return (band_squares(&w->bands) * ceil_div(w->depth, block) | 1) * block;
}

/* If threads share a band's panels, each panel needs room for its own sums. */
static bool shares_panels(const KernelPlan *p)
{
    return p->threads > 1 && !p->has_shares;
}

/* Cores with VNNI may start other instructions no faster than multiplies. */
static double estimate_cycles(const KernelPlan *p, const Winograd *w)
{
    const Method *m = w->method;
    int64_t vectors = ceil_div(w->layer.filters, p->isa->lanes),
            blocks = ceil_div(w->depth, block_size(p->isa));
    double per_point = (double)w->depth / 2 * (2.25 + 1.0 / (double)w->vectors) + 3;
    int64_t transforms = (vectors * m->output_work + blocks * m->input_work) *
                         (p->isa->simd.dot_type == TYPE_INT16 ? 1 : 2);
    double per_square = (double)vectors * (point_count(m) * per_point +
                                           m->side * m->side * FINISHING_INSTRUCTIONS) +
                        (double)transforms;

    return (double)dim_high(output_pixels(&w->bands.sweep)) * per_square / INSTRUCTIONS_PER_CYCLE +
           fetching_cycles(p);
}

static bool plan_winograd(KernelPlan *p, const Method *method)
{
    Winograd *w = PLAN_CHOICES(p, Winograd);
    Bands *b = &w->bands;

    if (p->goal != GOAL_SPEED || p->node->conv.groups != 1 ||
        window_size(p->node->conv.window) != (int64_t)TAPS * TAPS ||
        !describe_bands(p, b, TYPE_INT16) || !suits_axis(&b->sweep.rows) ||
        !suits_axis(&b->sweep.columns) || !b->layer.rounding || !is_byte(b->sweep.input_type) ||
        b->layer.has_nibbles || !stays_exact(method, &b->layer))
        return false;
    w->layer = b->layer;
    w->height = b->sweep.rows.outputs;
    w->width = b->sweep.columns.outputs;
    w->method = method;
    w->depth = round_up(w->layer.depth, 2);
    w->vectors = min64(ceil_div(w->layer.filters, p->isa->lanes), PANEL_VECTORS);
    w->tile = min64(p->isa->simd.accumulators / w->vectors, MOST_TILE_PIXELS);

    b->layer.weight_zeros = NULL; /* the transformed weights have them taken off */
    set_band_axes(b, by_squares(b->sweep.rows, method->side),
                  by_squares(b->sweep.columns, method->side));
    double_multipliers(b);
    plan_packed(p, TYPE_INT16, weight_count(p), pack_points, "weights",
                format(p->arena,
                       "Transformed: [panel of %" PRId64
                       " filters][point][pair of channels][filter][2]",
                       w->vectors * p->isa->lanes));
    plan_filter_constants(p, b);
    plan_staging(p, b, LEAST_BAND_SQUARES, 1);
    plan_own_scratch(p, TYPE_INT16, point_count(method) * point_step(p), "points");
    plan_own_scratch(
        p, TYPE_INT32,
        band_squares(b) * point_count(method) *
            round_up(shares_panels(p) ? w->layer.filters : 1, w->vectors * p->isa->lanes),
        "sums");
    p->cycles = estimate_cycles(p, w);
    p->code_bytes += 4000;
    return true;
}

bool plan_small_winograd(KernelPlan *p)
{
    return plan_winograd(p, &methods[0]);
}

bool plan_large_winograd(KernelPlan *p)
{
    return plan_winograd(p, &methods[1]);
}

void write_vector_winograd(Kernel *k)
{
    const Winograd *w = k->plan->choices;

    set_filter_variables(k, &w->bands);
    name_c_variables(k, "from to m s a result");
    kernel_int(k, "SIDE", w->method->side);
    kernel_int(k, "SPAN", w->method->side + TAPS - 1);
    kernel_size(k, "IMAGE_HEIGHT", w->height);
    kernel_size(k, "IMAGE_WIDTH", w->width);
    kernel_int(k, "DEPTH", w->depth);
    kernel_int(k, "WIDE_DEPTH", round_up(w->depth, block_size(k->isa)));
    kernel_int(k, "POINT_STEP", point_step(k->plan));
    kernel_int(k, "PANEL", w->vectors * k->isa->lanes);
    kernel_int(k, "TILE", w->tile);
    kernel_int(k, "HAS_WHOLE_TILES", has_whole_tiles(&w->bands, w->tile));
    kernel_int(k, "BAND_SQUARES", band_squares(&w->bands));
    kernel_int(k, "SHARES_PANELS", shares_panels(k->plan));
    kernel_int(k, "PREFETCHES", k->plan->weight_bytes > k->isa->l2_bytes / 2);
    write_bands(k, &w->bands, "isa/x86/winograd.c.in");
}
