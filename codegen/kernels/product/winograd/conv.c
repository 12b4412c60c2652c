/* 3x3 integer convolutions by Winograd's F(2x2, 3x3): a square of four outputs takes 16 products a
 * channel instead of 36. The halves in the usual filter transform are left to the output transform,
 * where they divide even numbers, so the sums are exact.
 *
 * Transformed filters would take 32 bytes of flash for every 9. They are made at run time instead,
 * a few at a time, and each serves a block of squares. */
#include "kernel/integer_layer.h"
#include "kernel/rounding.h"
#include "kernels/product/winograd/winograd.h"

enum {
    TAPS = 9,
    POINTS = 16,       /* of a transformed square or filter */
    TILE_SQUARES = 4,  /* that are multiplied together */
    MOST_SQUARES = 16, /* in a block; more would save little */
    /* A product is at most 9 * 128 times 4 * 255, and the output transform adds up nine sums of
     * them. With this many channels that stays within int32. */
    MOST_DEPTH = 128,
    /* The bytes that a block may take: as many as the largest tensor, within these bounds. */
    SMALL_BLOCK = 2 << 10,
    LARGE_BLOCK = 16 << 10,
};

typedef struct {
    IntegerLayer layer;
    const WinogradTraits *core;
    int64_t depth;          /* with the channels that only pad a word */
    int64_t squares, block; /* of an image, in whole tiles, and of a block */
    bool reads_input;       /* as it lies, where a square misses the padding */
} Winograd;

static const WinogradTraits portable = {
    .lanes = 1, .filters = 2, .cycles = {3.4, 2.5, .input = 85, .filter = 54, .output = 95}};

static bool suits_axis(const SweepAxis *axis)
{
    return axis->size == 3 && axis->stride == 1 && axis->dilation == 1 && is_fixed(axis->before) &&
           is_fixed(axis->inputs) && is_fixed(axis->outputs) && axis->outputs.constant >= 2;
}

static bool suits_layer(const IntegerLayer *layer)
{
    return layer->groups == 1 && layer->rounding && !layer->weight_zeros && !layer->has_nibbles &&
           layer->depth <= MOST_DEPTH && is_byte(layer->sweep.input_type) &&
           suits_axis(&layer->sweep.rows) && suits_axis(&layer->sweep.columns);
}

static int64_t squares_along(const SweepAxis *axis)
{
    return ceil_div(axis->outputs.constant, 2);
}

/* A network with small tensors is meant for a chip with little RAM. */
static int64_t block_allowance(const Graph *g)
{
    int64_t bytes = SMALL_BLOCK;

    for (int i = 0; i < g->nodes.count && bytes < LARGE_BLOCK; i++)
        if (g->nodes.items[i]->prim == PRIM_CONV)
            bytes = max64(bytes, most_bytes(g->nodes.items[i]->out[0]));
    return min64(bytes, LARGE_BLOCK);
}

/* The smallest block that needs no more turns than the largest that is allowed, or 0. */
static int64_t choose_block(const Winograd *w, const Graph *g)
{
    int64_t fitting = block_allowance(g) / type_bytes(TYPE_INT16, POINTS * w->depth);
    int64_t most = min64(fitting, MOST_SQUARES) / TILE_SQUARES * TILE_SQUARES;

    return most ? round_up(ceil_div(w->squares, ceil_div(w->squares, most)), TILE_SQUARES) : 0;
}

static int64_t padded_filters(const Winograd *w)
{
    return round_up(w->layer.filters, w->core->filters);
}

/* Widening a word makes one pair of its even bytes and one of its odd bytes. So the channels of an
 * input pair up as (0, 2) and (1, 3), and a word of weights holds two taps. */
static int64_t weight_position(const Winograd *w, int64_t f, int64_t channel, int64_t tap)
{
    int64_t together = w->core->filters, lanes = w->core->lanes;
    int64_t group = lanes == 1 ? channel : channel / 4 * 2 + channel % 2;
    int64_t lane = channel / 2 % lanes;
    int64_t within = lanes == 1        ? tap
                     : tap == TAPS - 1 ? 2 * tap + lane
                                       : tap / 2 * 4 + lane * 2 + tap % 2;

    return (f / together * together * w->depth + (group * together + f % together) * lanes) * TAPS +
           within;
}

static const Tensor *pack_weights(const KernelPlan *p)
{
    const Winograd *w = p->choices;
    const IntegerLayer *layer = &w->layer;
    Tensor *packed =
        new_tensor(p->arena, TYPE_INT8, SHAPE(dim(padded_filters(w) * w->depth * TAPS)));
    int8_t *bytes = packed->data;

    for (int64_t f = 0; f < layer->filters; f++)
        for (int64_t i = 0; i < layer->taps; i++)
            bytes[weight_position(w, f, i % layer->depth, i / layer->depth)] =
                layer->weights[f * layer->taps + i];
    return packed;
}

static const Tensor *pack_scaling(const KernelPlan *p)
{
    const IntegerLayer *layer = &((const Winograd *)p->choices)->layer;
    Tensor *packed = new_tensor(p->arena, TYPE_INT32, SHAPE(dim(2 * layer->filters)));
    int32_t *words = packed->data;

    for (int64_t f = 0; f < layer->filters; f++) {
        words[2 * f] = layer->bias[f];
        words[2 * f + 1] = layer->multipliers[f];
    }
    return packed;
}

static bool has_patch(const Winograd *w)
{
    return !w->reads_input || is_padded(&w->layer.sweep);
}

static void plan_arrays(KernelPlan *p, const Winograd *w)
{
    ElemType points = w->core->lanes == 1 ? TYPE_INT16 : TYPE_UINT32;
    int64_t each = POINTS * w->depth / w->core->lanes, together = w->core->filters;

    plan_packed(
        p, TYPE_INT8, padded_filters(w) * w->depth * TAPS, pack_weights, "weights",
        format(p->arena, "For each %" PRId64 " filters: the taps of each channel", together));
    plan_packed(p, TYPE_INT32, 2 * w->layer.filters, pack_scaling, "scaling",
                "Each filter's bias and multiplier");
    plan_scratch(p, points, w->block * each, "squares");
    plan_scratch(p, points, together * each, "filters");
    plan_scratch(p, TYPE_INT32, together * POINTS * TILE_SQUARES, "sums");
    plan_scratch(p, TYPE_INT32, w->block, "places");
    if (has_patch(w))
        plan_scratch(p, w->layer.sweep.input_type, POINTS * w->depth, "patch");
}

/* Two rows of outputs must end before the first input that they read. Where the rows are odd in
 * number, the last two overlap the two before. */
static void overwrite_behind_squares(KernelPlan *p, const IntegerLayer *layer)
{
    const Sweep *s = &layer->sweep;
    int64_t rows = s->rows.outputs.constant, lead = 0;
    int64_t in_row = s->columns.inputs.constant * layer->depth;
    int64_t in_image = s->rows.inputs.constant * in_row;
    int64_t out_row = type_bytes(s->output_type, s->columns.outputs.constant * layer->filters);

    if (spread_of(p->node->in[IN_DATA]) != SPREAD_DENSE)
        return;
    for (int64_t top = 0; top <= rows - 2; top++) {
        int64_t first = min64(max64(top - s->rows.before.constant, 0), s->rows.inputs.constant);
        lead = max64(lead, (top + 2) * out_row - first * in_row);
    }
    plan_overwrite(p, "x", lead + (dim_high(s->batch) - 1) * max64(rows * out_row - in_image, 0));
}

static double estimate_cycles(const KernelPlan *p, const Winograd *w)
{
    enum { SQUARE_CYCLES = 250, COPY_CYCLES = 4 };
    const WinogradTraits *core = w->core;
    double depth = (double)w->depth, filters = (double)padded_filters(w);
    double reading = SQUARE_CYCLES + depth * core->cycles.input +
                     (w->reads_input ? 0 : depth * POINTS * COPY_CYCLES);
    double filtering =
        POINTS * (depth * core->cycles.product + core->cycles.sum) + core->cycles.output;
    double weighing = depth * (core->cycles.filter + flash_waits(p, TAPS));

    return (double)dim_high(w->layer.sweep.batch) *
           ((double)w->squares * (reading + filters * filtering) +
            (double)ceil_div(w->squares, w->block) * filters * weighing);
}

/* It takes more RAM and more code than a direct convolution, and vector registers beat it. */
static bool plan_winograd(KernelPlan *p)
{
    if (p->goal != GOAL_SPEED || p->isa->lanes > 1)
        return false;

    Winograd *w = PLAN_CHOICES(p, Winograd);
    const Sweep *s = &w->layer.sweep;
    /* Transformed weights would undo the saving of 4-bit ones. */
    if (!plan_integer_layer(p, &w->layer) || w->layer.has_nibbles || !suits_layer(&w->layer))
        return false;
    w->core = p->isa->winograd ? p->isa->winograd : &portable;
    w->depth = round_up(w->layer.depth, w->core->lanes == 1 ? 1 : 4);
    w->squares = round_up(squares_along(&s->rows) * squares_along(&s->columns), TILE_SQUARES);
    w->block = choose_block(w, p->node->graph);
    w->reads_input = w->depth == w->layer.depth && dim_is(s->channel_step, 1) &&
                     dim_is(s->columns.step, w->depth);
    if (!w->block)
        return false;
    plan_arrays(p, w);
    overwrite_behind_squares(p, &w->layer);
    p->cycles = estimate_cycles(p, w);
    p->code_bytes += 1800;
    return true;
}

static void set_helper(Kernel *k, const char *name)
{
    kernel_text(k, name,
                kernel_helper(k, name, format(k->arena, "kernels/product/winograd/%s.c.in", name)));
}

static void set_variables(Kernel *k, const Winograd *w)
{
    const IntegerLayer *layer = &w->layer;

    set_sweep_variables(k, &layer->sweep);
    set_up_rounding(k, layer->rounding);
    kernel_size(k, "BATCH", layer->sweep.batch);
    kernel_int(k, "CHANNELS", layer->depth);
    kernel_int(k, "DEPTH", w->depth);
    kernel_int(k, "LANES", w->core->lanes);
    kernel_int(k, "STEPS", w->depth / w->core->lanes);
    kernel_int(k, "ALL_FILTERS", layer->filters);
    kernel_int(k, "FILTERS", w->core->filters);
    kernel_int(k, "SQUARES", w->squares);
    kernel_int(k, "BLOCK", w->block);
    kernel_int(k, "DOWN", squares_along(&layer->sweep.rows));
    kernel_int(k, "ACROSS", squares_along(&layer->sweep.columns));
    kernel_int(k, "READS_INPUT", w->reads_input);
    kernel_int(k, "HAS_PATCH", has_patch(w));
    kernel_int(k, "IS_CHANNELS_LAST", dim_is(layer->sweep.channel_step, 1));
    kernel_int(k, "X_IS_SIGNED", is_signed(layer->sweep.input_type));
    kernel_int(k, "INPUT_ZERO", layer->input_zero);
    kernel_int(k, "HAS_ASSEMBLY", w->core->assembly != NULL);
    if (w->core->assembly) {
        kernel_text(k, "assembly_path", w->core->assembly);
        kernel_text(k, "condition", w->core->condition);
    }
    kernel_text(k, "value_type", w->core->lanes == 1 ? "int" : "uint32_t");
    name_c_variables(k, "top left row column d");
}

static void write_winograd(Kernel *k)
{
    set_variables(k, k->plan->choices);
    set_helper(k, "transform_input");
    set_helper(k, "transform_filters");
    set_helper(k, "multiply_points");
    set_helper(k, "transform_sums");
    kernel_render(k, "kernels/product/winograd/conv.c.in");
}

const KernelRow integer_winograd_kernels[] = {
    {"winograd", PRIM_CONV, plan_winograd, write_winograd},
    {0},
};
