/* A tile's loops over the depth: the taps, then each one's run, in blocks that share scales. */
#include "kernels/product/float/tile.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_UNROLLED_WHOLE = 5,
    MOST_ROWS_IN_PARTS = 2,
    LEAST_PART = 8,
    LONGEST_PART = 2048,
    CACHE_LINE = 64
};

/* The innermost loop. */
typedef struct {
    const Tile *tile;
    const char *first, *end;
    int64_t count; /* 0 if it varies */
    int64_t taken; /* of a folded step's inputs */
} Steps;

static Dim row_stride(const Tile *t)
{
    return panel_stride(t->kernel->isa, &t->product->weights, sums_per_row(t));
}

static void declare_weight_pointer(const Tile *t, const Loops *taps)
{
    Kernel *k = t->kernel;
    const Product *p = t->product;
    const Weights *w = &p->weights;
    Dim run =
        dim_mul(dim_ceil_div(dim_at(p->depth.shape, -1), dim(t->tiling->fold)), row_stride(t));
    const char *matrix = w->is_packed ? times(k, t->matrix, dim(w->matrix_size))
                                      : index_code(k, t->batch, &p->weight_batch);
    const char *first = vectors_per_load(w) > 1
                            ? format(k->arena, "%s / %d", t->column, vectors_per_load(w))
                            : t->column;
    const char *panel = times(k, first, dim(w->is_packed ? w->matrices.depth : 1));

    text_line(&k->body, "const %s *w = &%s[%s];", c_type(w->decoder->type), w->name,
              sum_of(k, sum_of(k, matrix, panel), times(k, flat_index(k, taps), run)));
}

/* Whether each block's products are summed apart and then scaled, which few rows make cheaper than
 * scaling each weight. */
static bool sums_in_parts(const Tile *t)
{
    const Weights *w = &t->product->weights;

    return w->scales.is_blocked && !w->source.rounding && w->block >= LEAST_PART &&
           t->height <= MOST_ROWS_IN_PARTS;
}

static bool scales_each_weight(const Tile *t)
{
    const Weights *w = &t->product->weights;

    return w->scales.name && !w->scales_sums && !sums_in_parts(t);
}

static void declare_factors(const Tile *t, const char *block)
{
    Kernel *k = t->kernel;
    const Weights *w = &t->product->weights;

    for (int j = 0; j < t->panels->vectors; j++) {
        WeightPlace at = {t->matrix, block, column_code(t, j)};
        if (w->zeros.name)
            text_line(&k->body, "ox_vf zero%d = %s;", j, factor_code(k, w, &w->zeros, at));
        if (scales_each_weight(t))
            text_line(&k->body, "ox_vf scale%d = %s;", j, factor_code(k, w, &w->scales, at));
    }
}

/* %call load_weights(j) declares b<j>. */
static void call_load_weights(void *data, Text *out, const char *const *arguments)
{
    const Tile *t = ((const Steps *)data)->tile;
    Kernel *k = t->kernel;
    const Weights *w = &t->product->weights;
    int j = (int)strtol(arguments[0], NULL, 10);
    WeightVector vector = {"w", times(k, "k", row_stride(t)),
                           size_code(k, dim((int64_t)j * k->isa->lanes)),
                           .lanes = lanes_in_use(k, t->panels, t->column, j)};

    if (w->zeros.name)
        vector.zero = format(k->arena, "zero%d", j);
    if (scales_each_weight(t))
        vector.scale = format(k->arena, "scale%d", j);
    text_line(out, "ox_vf b%d = %s;", j, weight_code(k, w, vector));
}

/* %call load_input(i) declares x<i>: a float, or a vector where the depth is folded. */
static void call_load_input(void *data, Text *out, const char *const *arguments)
{
    const Steps *steps = data;
    const Tile *t = steps->tile;
    int i = (int)strtol(arguments[0], NULL, 10), fold = t->tiling->fold;
    const char *input = input_code(t, i, times(t->kernel, "k", dim(fold)));

    if (fold == 1)
        text_line(out, "float x%d = %s;", i, input);
    else
        text_line(out, "ox_vf x%d = ox_vf_load_cycle(&%s, %d, %" PRId64 ");", i, input, fold,
                  steps->taken);
}

/* The tiles of a panel take turns to fetch a cache line of each row of the next. */
static const char *prefetch_distance(const Tile *t)
{
    const Kernel *k = t->kernel;
    const Weights *w = &t->product->weights;
    int64_t row_bytes = type_bytes(w->decoder->type, row_stride(t).constant);
    const char *turn = row_bytes > CACHE_LINE ? format(k->arena, "%s / %d %% %" PRId64, t->row,
                                                       t->height, ceil_div(row_bytes, CACHE_LINE))
                                              : "0";

    return plus(k, times(k, turn, dim(CACHE_LINE)), dim(w->matrices.depth * row_bytes));
}

/* A divisor of the count, so that no steps are left over. */
static int64_t unrolling(const Kernel *k, const Steps *steps)
{
    int64_t unroll = k->plan->goal == GOAL_FLASH ? 1 : k->isa->floats.unroll;

    if (unroll > 1 && steps->count <= MOST_UNROLLED_WHOLE && steps->count)
        return steps->count;
    while (unroll > 1 && (!steps->count || steps->count % unroll))
        unroll--;
    return unroll;
}

static const char *accumulator(const Tile *t)
{
    if (t->tiling->fold > 1)
        return "OX_ADD_PRODUCT";
    return sums_per_row(t) > 1 ? "OX_ADD_MULTIPLE" : "OX_ADD_SOLE_MULTIPLE";
}

static void write_steps(Steps steps)
{
    const Tile *t = steps.tile;
    Kernel *k = t->kernel;
    int64_t unroll = unrolling(k, &steps);
    bool is_nested = unroll > 1 && unroll < steps.count;

    kernel_text(k, "add_product", accumulator(t));
    kernel_int(k, "prefetches", t->tiling->prefetches);
    kernel_size(k, "row_stride", row_stride(t));
    kernel_callback(k, "load_weights", call_load_weights, &steps);
    kernel_callback(k, "load_input", call_load_input, &steps);
    if (is_nested) {
        text_open(&k->body, "for (int k0 = %s; k0 < %s; k0 += %" PRId64 ")", steps.first, steps.end,
                  unroll);
        steps.first = "k0";
        steps.end = plus(k, "k0", dim(unroll));
    }
    kernel_int(k, "unroll", unroll);
    kernel_text(k, "first", steps.first);
    kernel_text(k, "end", steps.end);
    kernel_render(k, "kernels/product/float/tile_steps.c.in");
    if (is_nested)
        text_close(&k->body);
}

/* Sums the steps apart from the rest. With a `block`, its scales multiply that part. */
static void write_part(Steps steps, const char *block)
{
    const Tile *t = steps.tile;
    Kernel *k = t->kernel;
    const Weights *w = &t->product->weights;

    kernel_text(k, "sum", "part");
    kernel_int(k, "starts_at_bias", false);
    kernel_render(k, "kernels/product/float/tile_sums.c.in");
    write_steps(steps);
    kernel_text(k, "sum", "sum");
    for (int j = 0; j < sums_per_row(t); j++) {
        const char *scale = block ? factor_code(k, w, &w->scales,
                                                (WeightPlace){t->matrix, block, column_code(t, j)})
                                  : NULL;
        for (int i = 0; i < t->height; i++)
            text_line(&k->body, "sum%d_%d = ox_vf_%s(part%d_%d, %s%ssum%d_%d);", i, j,
                      scale ? "fma" : "add", i, j, scale ? scale : "", scale ? ", " : "", i, j);
    }
}

/* A long sum goes in parts, so that it does not drift. */
static void write_any_steps(Steps steps)
{
    const Tile *t = steps.tile;
    Kernel *k = t->kernel;
    int64_t terms = most_elements(t->product->depth.shape) / t->tiling->fold;
    int64_t part = max64(LONGEST_PART, (int64_t)sqrt((double)terms));

    if (terms <= LONGEST_PLAIN_SUM) {
        write_steps(steps);
        return;
    }
    text_open(&k->body, "for (int first = %s; first < %s; first += %" PRId64 ")", steps.first,
              steps.end, part);
    steps.first = "first";
    steps.end = format(k->arena, "ox_min_i32(first + %" PRId64 ", %s)", part, steps.end);
    steps.count = 0;
    write_part(steps, NULL);
    text_close(&k->body);
}

static void write_blocked_run(const Tile *t, const Loops *taps)
{
    Kernel *k = t->kernel;
    const Weights *w = &t->product->weights;
    int64_t run = w->matrices.run;
    const Span blocks = {dim(0), dim(ceil_div(run, w->block)), .step = 1};
    const char *block = open_span(k, "block", blocks);
    const char *place = sum_of(k, times(k, flat_index(k, taps), blocks.end), block);
    Steps steps = {t, times(k, block, dim(w->block)), .count = run % w->block ? 0 : w->block};

    steps.end = plus(k, steps.first, dim(w->block));
    if (!steps.count)
        steps.end = format(k->arena, "ox_min_i32(%s, %" PRId64 ")", steps.end, run);
    declare_factors(t, place);
    if (sums_in_parts(t))
        write_part(steps, place);
    else
        write_any_steps(steps);
    close_span(k, blocks);
}

static void write_run(const Tile *t)
{
    Kernel *k = t->kernel;
    Dim run = dim_at(t->product->depth.shape, -1), fold = dim(t->tiling->fold);
    Dim whole = dim_div(run, fold), rest = dim_mod(run, fold);
    const char *end = size_code(k, whole);

    declare_factors(t, NULL);
    write_any_steps((Steps){t, "0", end, is_fixed(whole) ? whole.constant : 0, fold.constant});
    if (!dim_is(rest, 0))
        write_steps((Steps){t, end, plus(k, end, dim(1)), 1, rest.constant});
}

void write_tile(const Tile *t)
{
    Kernel *k = t->kernel;

    kernel_text(k, "sum", "sum");
    kernel_int(k, "height", t->height);
    kernel_int(k, "vectors", sums_per_row(t));
    declare_row_starts(t);
    declare_sums(t);
    if (t->tiling->prefetches)
        text_line(&k->body, "int ahead = %s;", prefetch_distance(t));

    Loops taps = open_loops(k, sub_shape(t->product->depth.shape, 0, -1), "tap");
    declare_row_pointers(t, &taps);
    declare_weight_pointer(t, &taps);
    if (t->product->weights.block)
        write_blocked_run(t, &taps);
    else
        write_run(t);
    close_loops(k, &taps);
    store_sums(t);
}
