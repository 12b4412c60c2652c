/* How a tile's sums start, and how they become outputs. */
#include "kernels/product/float/tile.h"

/* The column among those of all groups. */
static const char *channel_code(const Tile *t, const char *column)
{
    const Product *p = t->product;

    return p->is_grouped ? sum_of(t->kernel, times(t->kernel, t->matrix, p->columns), column)
                         : column;
}

static void declare_biases(const Tile *t)
{
    Kernel *k = t->kernel;

    for (int j = 0; j < t->panels->vectors; j++)
        text_line(&k->body, "ox_vf bias%d = %s;", j,
                  load_floats_at(k, "bias", channel_code(t, column_code(t, j)),
                                 lanes_in_use(k, t->panels, t->column, j)));
}

static bool has_bias(const Tile *t)
{
    return !t->product->sums && t->kernel->node->in[IN_BIAS];
}

int sums_per_row(const Tile *t)
{
    return t->tiling->fold > 1 ? t->tiling->vectors : t->panels->vectors;
}

static bool starts_at_bias(const Tile *t)
{
    return has_bias(t) && !t->product->weights.scales_sums && t->tiling->fold == 1;
}

void declare_sums(const Tile *t)
{
    Kernel *k = t->kernel;

    if (starts_at_bias(t))
        declare_biases(t);
    kernel_int(k, "starts_at_bias", starts_at_bias(t));
    kernel_render(k, "kernels/product/float/tile_sums.c.in");
}

static void scale_sums(const Tile *t)
{
    Kernel *k = t->kernel;
    const Weights *w = &t->product->weights;

    for (int j = 0; j < t->panels->vectors; j++) {
        WeightPlace at = {t->matrix, .column = column_code(t, j)};
        text_line(&k->body, "ox_vf scale%d = %s;", j, factor_code(k, w, &w->scales, at));
        for (int i = 0; i < t->height; i++)
            text_line(&k->body, "sum%d_%d = ox_vf_mul(sum%d_%d, scale%d);", i, j, i, j, j);
    }
}

/* Adds up the lanes that share a column. */
static void unfold_sums(const Tile *t)
{
    int count = sums_per_row(t);

    for (int fold = t->tiling->fold; fold > 1; fold /= 2, count = (count + 1) / 2)
        for (int i = 0; i < t->height; i++)
            for (int j = 0; j < count; j += 2)
                text_line(&t->kernel->body, "sum%d_%d = ox_vf_add_pairs(sum%d_%d, sum%d_%d);", i,
                          j / 2, i, j, i, j + (j + 1 < count));
}

static void add_biases(const Tile *t)
{
    declare_biases(t);
    for (int i = 0; i < t->height; i++)
        for (int j = 0; j < t->panels->vectors; j++)
            text_line(&t->kernel->body, "sum%d_%d = ox_vf_add(sum%d_%d, bias%d);", i, j, i, j, j);
}

static void store_sum(const Tile *t, const char *sum, const char *row, const char *column,
                      const char *lanes)
{
    Kernel *k = t->kernel;
    const Product *p = t->product;
    const char *channel = channel_code(t, column);
    Dim width = p->is_grouped ? dim_mul(p->columns, p->batch.shape.dims[0]) : p->columns;
    Dim size = p->sums ? dim(p->sums_stride) : dim_mul(element_count(p->rows.shape), width);
    const char *matrix = p->is_grouped ? "0" : times(k, t->matrix, size);
    const char *index = sum_of(k, matrix, sum_of(k, times(k, row, width), channel));

    if (p->sums)
        store_vector(k, &k->body, &(Operand){.name = p->sums, .type = TYPE_FLOAT32}, index, sum,
                     lanes);
    else
        store_vector_result(k, &k->body, index, sum, channel, lanes);
}

static void store_in_a_loop(const Tile *t)
{
    Kernel *k = t->kernel;
    const Panels *panels = t->panels;
    const char *lanes = lanes_in_use(k, panels, t->column, panels->vectors - 1);
    const Span vectors = {dim(0), dim(panels->vectors), .step = 1};

    if (lanes && panels->vectors > 1)
        lanes = format(k->arena, "(j < %d ? OX_VF_LANES : %s)", panels->vectors - 1, lanes);
    kernel_int(k, "vectors", panels->vectors);
    kernel_render(k, "kernels/product/float/tile_array.c.in");
    text_open(&k->body, "for (int i = 0; i < %d; i++)", t->height);

    const char *j = open_span(k, "j", vectors);
    store_sum(t, format(k->arena, "tile[i][%s]", j), sum_of(k, t->row, "i"),
              sum_of(k, t->column, times(k, j, dim(k->isa->lanes))), lanes);
    close_span(k, vectors);
    text_close(&k->body);
}

void store_sums(const Tile *t)
{
    Kernel *k = t->kernel;

    unfold_sums(t);
    if (t->product->weights.scales_sums)
        scale_sums(t);
    if (has_bias(t) && !starts_at_bias(t))
        add_biases(t);

    if (!t->product->sums && has_long_epilogue(k) && t->height * t->panels->vectors > 1) {
        store_in_a_loop(t);
        return;
    }
    for (int i = 0; i < t->height; i++)
        for (int j = 0; j < t->panels->vectors; j++)
            store_sum(t, format(k->arena, "sum%d_%d", i, j), row_code(t, i), column_code(t, j),
                      lanes_in_use(k, t->panels, t->column, j));
}
