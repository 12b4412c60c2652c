/* The choices and the callbacks of tile.c.in. */
#include "kernels/product/float/tile.h"

#include <math.h>

enum {
    MOST_UNROLLED_WHOLE = 5,
    MOST_ROWS_IN_PARTS = 2,
    LEAST_PART = 8,
    LONGEST_PART = 2048,
    CACHE_LINE = 64
};

/* While it goes through the depth. */
static int sums_per_row(const Tile *t)
{
    return t->tiling->fold > 1 ? t->tiling->vectors : t->sums.panels->vectors;
}

static Dim weight_step(const Tile *t)
{
    return panel_stride(t->sums.kernel->isa, &t->product->weights, sums_per_row(t));
}

/* Also points w at the tap's run of weights. */
static void call_open_taps(void *tile, Text *out, const char *const *arguments)
{
    Tile *t = tile;
    const Kernel *k = t->sums.kernel;
    const Product *p = t->product;
    const Weights *w = &p->weights;
    Dim run =
        dim_mul(dim_ceil_div(dim_at(p->depth.shape, -1), dim(t->tiling->fold)), weight_step(t));
    const char *matrix = w->is_packed ? times(k, t->matrix, dim(w->matrix_size))
                                      : index_code(k, &t->batch, &p->weight_batch);
    const char *panel = times(k, quotient_of(k, t->sums.column, dim(vectors_per_load(w))),
                              dim(w->is_packed ? w->matrices.depth : 1));

    (void)arguments;
    open_taps(t);
    text_line(out, "const %s *w = &%s[%s];", c_type(w->decoder->type), w->name,
              sum_of(k, sum_of(k, matrix, panel), times(k, flat_index(k, &t->taps), run)));
}

static void call_close_taps(void *tile, Text *out, const char *const *arguments)
{
    (void)out, (void)arguments;
    close_loops(((Tile *)tile)->sums.kernel, &((Tile *)tile)->taps);
}

/* Whether each block's products are summed apart and then scaled, which few rows make cheaper than
 * scaling each weight. */
static bool scales_parts(const Tile *t)
{
    const Weights *w = &t->product->weights;

    return w->scales.is_blocked && !w->source.rounding && w->block >= LEAST_PART &&
           t->sums.height <= MOST_ROWS_IN_PARTS;
}

static bool scales_weights(const Tile *t)
{
    const Weights *w = &t->product->weights;

    return w->scales.name && !w->scales_sums && !scales_parts(t);
}

/* %call load_zero(name, j, block) and load_scale(name, j, block) */
static void load_factor(const Tile *t, const Factors *f, Text *out, const char *const *arguments)
{
    const Kernel *k = t->sums.kernel;
    const Weights *w = &t->product->weights;
    Dim blocks = dim(w->block ? ceil_div(w->matrices.run, w->block) : 1);
    WeightPlace at = {t->matrix, sum_of(k, times(k, flat_index(k, &t->taps), blocks), arguments[2]),
                      vector_column(&t->sums, arguments[1])};

    text_line(out, "ox_vf %s = %s;", arguments[0], factor_code(k, w, f, at));
}

static void call_load_zero(void *tile, Text *out, const char *const *arguments)
{
    load_factor(tile, &((const Tile *)tile)->product->weights.zeros, out, arguments);
}

static void call_load_scale(void *tile, Text *out, const char *const *arguments)
{
    load_factor(tile, &((const Tile *)tile)->product->weights.scales, out, arguments);
}

/* %call load_weights(name, j, step) */
static void call_load_weights(void *tile, Text *out, const char *const *arguments)
{
    const Tile *t = tile;
    const Kernel *k = t->sums.kernel;
    const Weights *w = &t->product->weights;
    const char *j = arguments[1];
    WeightVector vector = {"w",
                           times(k, arguments[2], weight_step(t)),
                           times(k, j, dim(k->isa->lanes)),
                           vector_lanes(&t->sums, j),
                           w->zeros.name ? format(k->arena, "zero%s", j) : NULL,
                           scales_weights(t) ? format(k->arena, "scale%s", j) : NULL};

    text_line(out, "%s %s = %s;", vector_type(input_type(t->product)), arguments[0],
              weight_code(k, w, vector));
}

/* %call add_row(sums, weights, x) */
static void call_add_row(void *tile, Text *out, const char *const *arguments)
{
    const Tile *t = tile;
    Kernel *k = t->sums.kernel;
    Strings items = {0};

    for (int j = 0; j < sums_per_row(t); j++)
        list_add(k->arena, &items, format(k->arena, "&%s0_%d", arguments[0], j));
    list_add(k->arena, &items, arguments[1]);
    list_add(k->arena, &items, arguments[2]);
    write_list(out, format(k->arena, "%s(", kernel_helper(k, "add_row", k->isa->floats.row_adder)),
               &items, ");");
}

/* C for a group's first column, among those of all groups. */
static const char *group_start(const Tile *t)
{
    return t->product->is_grouped ? times(t->sums.kernel, t->matrix, t->product->columns) : "0";
}

static void call_store_sum(void *tile, Text *out, const char *const *arguments)
{
    const Tile *t = tile;
    Kernel *k = t->sums.kernel;
    const Product *p = t->product;
    const char *channel = sum_of(k, group_start(t), vector_column(&t->sums, arguments[2]));
    const char *lanes = vector_lanes(&t->sums, arguments[2]);
    Dim width = p->is_grouped ? dim_mul(p->columns, p->batch.shape.dims[0]) : p->columns;
    Dim size = p->sums ? dim(p->sums_stride) : dim_mul(element_count(p->rows.shape), width);
    const char *row = times(k, sum_of(k, t->row, arguments[1]), width);
    const char *index =
        sum_of(k, p->is_grouped ? "0" : times(k, t->matrix, size), sum_of(k, row, channel));

    if (p->sums)
        store_vector(k, out, &(Operand){.name = p->sums, .type = TYPE_FLOAT32}, index, arguments[0],
                     lanes);
    else
        store_vector_result(k, out, index, arguments[0], channel, lanes);
}

/* The tiles of a panel take turns to fetch a cache line of each row of the next. */
static const char *prefetch_distance(const Tile *t)
{
    const Kernel *k = t->sums.kernel;
    const Weights *w = &t->product->weights;
    int64_t row_bytes = type_bytes(w->decoder->type, weight_step(t).constant);
    const char *turn = remainder_of(k, quotient_of(k, t->row, dim(t->sums.height)),
                                    dim(ceil_div(row_bytes, CACHE_LINE)));

    return plus(k, times(k, turn, dim(CACHE_LINE)), dim(w->matrices.depth * row_bytes));
}

/* A divisor of the count, which is 0 if it varies. */
static int64_t unrolling(const Tile *t, int64_t count)
{
    int64_t unroll = count ? t->tiling->unroll : 1;

    if (unroll > 1 && count <= MOST_UNROLLED_WHOLE)
        return count;
    while (count % unroll)
        unroll--;
    return unroll;
}

static void set_depth_variables(const Tile *t)
{
    Kernel *k = t->sums.kernel;
    const Product *p = t->product;
    int64_t block = p->weights.block, fold = t->tiling->fold;
    int64_t terms = most_elements(p->depth.shape) / fold;
    Dim run = dim_at(p->depth.shape, -1), steps = dim_div(run, dim(fold));
    bool has_parts = terms > LONGEST_PLAIN_SUM && !scales_parts(t);
    bool varies = has_parts || !is_fixed(steps) || (block && steps.constant % block);

    kernel_int(k, "FOLD", fold);
    kernel_size(k, "STEPS", steps);
    kernel_size(k, "REST", dim_mod(run, dim(fold)));
    kernel_int(k, "BLOCK", block);
    kernel_int(k, "PART", has_parts ? max64(LONGEST_PART, (int64_t)sqrt((double)terms)) : 0);
    kernel_int(k, "UNROLL", unrolling(t, varies ? 0 : block ? block : steps.constant));
    kernel_int(k, "STREAMS", t->tiling->streams);
    name_c_variables(k, "share start stop");
    kernel_size(k, "DEPTH_STEP", depth_stride(p));
    kernel_size(k, "WEIGHT_STEP", weight_step(t));
}

static const char *multiply_add(const Tile *t)
{
    if (is_paired(&t->product->weights))
        return t->product->add_pairs;
    if (t->tiling->fold > 1)
        return "OX_ADD_PRODUCT";
    return sums_per_row(t) > 1 ? "OX_ADD_MULTIPLE" : "OX_ADD_SOLE_MULTIPLE";
}

void write_tile(Tile *t)
{
    Kernel *k = t->sums.kernel;
    const Product *p = t->product;

    t->sums.first_bias = !p->sums && k->node->in[IN_BIAS] ? group_start(t) : NULL;
    t->sums.add_one = multiply_add(t);
    t->sums.add_two = "OX_ADD_TWO_MULTIPLES";
    set_up_tile_sums(&t->sums, !p->sums);
    set_depth_variables(t);
    kernel_text(k, "sum", "sum");
    kernel_int(k, "SUMS", sums_per_row(t));
    kernel_int(k, "IS_EVEN", has_even_rows(p, t->tiling));
    kernel_size(k, "ROW_STEP", p->rows.x.strides[p->rows.shape.rank - 1]);
    kernel_int(k, "PADS_WITH_NULL", pads_with_null(p));
    kernel_int(k, "PREFETCHES", t->tiling->prefetches);
    kernel_text(k, "AHEAD", t->tiling->prefetches ? prefetch_distance(t) : "0");
    kernel_int(k, "HAS_ZEROS", p->weights.zeros.name != NULL);
    kernel_int(k, "SCALES_WEIGHTS", scales_weights(t));
    kernel_int(k, "SCALES_PARTS", scales_parts(t));
    kernel_int(k, "SCALES_SUMS", p->weights.scales_sums);
    /* A multiply-add of pairs would flush a subnormal bias. */
    kernel_int(k, "ADDS_BIAS_LAST",
               p->weights.scales_sums || t->tiling->fold > 1 || is_paired(&p->weights));
    kernel_text(k, "INPUT", c_type(input_type(p)));
    kernel_int(k, "ADDS_WHOLE_ROWS", adds_whole_rows(k->plan, p, t->sums.height, sums_per_row(t)));
    kernel_callback(k, "add_row", call_add_row, t);
    kernel_callback(k, "open_taps", call_open_taps, t);
    kernel_callback(k, "close_taps", call_close_taps, t);
    kernel_callback(k, "load_zero", call_load_zero, t);
    kernel_callback(k, "load_scale", call_load_scale, t);
    kernel_callback(k, "load_weights", call_load_weights, t);
    kernel_callback(k, "store_sum", call_store_sum, t);
    kernel_render(k, "kernels/product/float/tile.c.in");
}
