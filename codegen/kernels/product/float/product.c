/* The loops that take a product tile by tile. */
#include "kernels/product/float/product.h"

#include <math.h>

#include "kernels/product/float/tile.h"

typedef enum { SHARE_BATCH, SHARE_ROWS, SHARE_PANELS } Sharing;

typedef struct {
    Tile tile;
    Panels panels[2];
    int panel_count;
    Sharing sharing; /* which loop is split between threads */
} Nest;

Axes merged_axes(Axes axes)
{
    Operand x = {.access = axes.x};

    merge_axes(&axes.shape, &x, 1);
    return axes.shape.rank ? (Axes){axes.shape, x.access} : (Axes){.shape = SHAPE(dim(1))};
}

static const char *open_level(const Nest *nest, Sharing level, const char *variable, Span span)
{
    return (nest->sharing == level ? open_shared_span : open_span)(nest->tile.sums.kernel, variable,
                                                                   span);
}

/* Calls `write_rows` within each panel. */
static void write_panels(Nest *nest, void (*write_rows)(Nest *, const Span *), const Span *band)
{
    for (int i = 0; i < nest->panel_count; i++) {
        nest->tile.sums.panels = &nest->panels[i];
        nest->tile.sums.column = open_level(nest, SHARE_PANELS, "n", nest->panels[i].span);
        write_rows(nest, band);
        close_span(nest->tile.sums.kernel, nest->panels[i].span);
    }
}

static void write_one_tile(Nest *nest, const Span *band)
{
    Kernel *k = nest->tile.sums.kernel;

    nest->tile.sums.height = (int)band->step;
    write_poll(k, &k->body, band->step * nest->tile.tiling->vectors * k->isa->lanes);
    write_tile(&nest->tile);
}

static void write_block_rows(Nest *nest, const Span *band)
{
    Kernel *k = nest->tile.sums.kernel;

    text_open(&k->body, "for (int m = top; m < bottom; m += %" PRId64 ")", band->step);
    nest->tile.row = "m";
    write_one_tile(nest, band);
    text_close(&k->body);
}

static void write_all_rows(Nest *nest, const Span *bands)
{
    Kernel *k = nest->tile.sums.kernel;

    for (int i = 0; i < nest->tile.tiling->band_count; i++) {
        nest->tile.row = open_level(nest, SHARE_ROWS, "m", bands[i]);
        write_one_tile(nest, &bands[i]);
        close_span(k, bands[i]);
    }
}

static void write_band_in_blocks(Nest *nest, const Span *band)
{
    Kernel *k = nest->tile.sums.kernel;
    const Tiling *tiling = nest->tile.tiling;
    Span blocks = *band;

    blocks.step *= tiling->block_rows / tiling->height;
    if (blocks.step == band->step) {
        nest->tile.row = open_level(nest, SHARE_ROWS, "m", blocks);
        write_panels(nest, write_one_tile, band);
    } else {
        const char *top = open_level(nest, SHARE_ROWS, "top", blocks);
        if (!streq(top, "top"))
            text_line(&k->body, "int top = %s;", top);
        text_line(&k->body, "int bottom = ox_min_i32(top + %" PRId64 ", %s);", blocks.step,
                  size_code(k, band->end));
        write_panels(nest, write_block_rows, band);
    }
    close_span(k, blocks);
}

/* How many turns the threads take over a loop, against as few as there could be. */
static double unevenness(const Kernel *k, int64_t count)
{
    return (double)round_up(count, k->plan->threads) / (double)max64(count, 1);
}

/* Each band of rows, and each width of panel, is a loop of its own. */
static Sharing choose_sharing(const Kernel *k, const Product *p, const Tiling *tiling)
{
    if (dim_high(p->batch.shape.dims[0]) >= max64(k->plan->threads, 2))
        return SHARE_BATCH;

    int64_t rows = most_elements(p->rows.shape), threads = k->plan->threads, turns = 0;
    int64_t panels =
        ceil_div(dim_high(p->columns) * tiling->fold, (int64_t)tiling->vectors * k->isa->lanes);
    for (const Span *band = tiling->bands; band < tiling->bands + tiling->band_count; band++) {
        int64_t count = dim_high(dim_sub(band->end, band->first));
        int64_t block = band->step * max64(tiling->block_rows / tiling->height, 1);
        turns += min64(ceil_div(ceil_div(count, block), threads) * block, count);
    }
    /* The outer loop is favoured, since sharing it joins the threads less often. */
    double allowance = tiling->block_rows ? 1.1 : 0.85;
    return (double)(turns * threads) <= allowance * unevenness(k, panels) * (double)rows
               ? SHARE_ROWS
               : SHARE_PANELS;
}

bool plan_float_layer(KernelPlan *plan)
{
    const Node *n = plan->node;

    if (n->in[IN_DATA]->type != TYPE_FLOAT32 || !most_elements(n->in[IN_DATA]->shape) ||
        !most_elements(n->in[IN_WEIGHTS]->shape) ||
        (n->prim == PRIM_CONV && window_size(n->conv.window) > LONGEST_PLAIN_SUM))
        return false;
    plan_strided(plan, n->in[IN_DATA], "x");
    plan_input(plan, n->in[IN_BIAS], "bias");
    plan_result(plan);
    return true;
}

static const Tensor *pack_product(const KernelPlan *plan)
{
    return pack_codes(plan, &((const ProductPlan *)plan->choices)->product.weights);
}

void plan_product(KernelPlan *plan, ProductPlan *c, Packer pack)
{
    Product *p = &c->product;
    const Tiling *t = &c->tiling;

    c->tiling = choose_tiling(plan, p);
    if (t->fold > 1)
        fold_weights(&p->weights, t->fold);
    plan_weights(plan, &p->weights, t->vectors, pack ? pack : pack_product);
    plan->code_bytes +=
        (int64_t)24 * t->band_count * t->height * t->vectors * (plan->goal == GOAL_FLASH ? 1 : 2);
    plan->cycles = fmin(t->cycles * (double)most_elements(p->batch.shape) +
                            (double)node_macs(plan->node) * soft_product_cycles(plan->isa),
                        0.99 * plan->cycles);
}

void write_tiles(Kernel *k, const Product *p, const Tiling *tiling)
{
    Nest nest = {{.sums.kernel = k, .product = p, .tiling = tiling},
                 .sharing = choose_sharing(k, p, tiling)};

    nest.panel_count = split_channels(k->isa, p->columns,
                                      (int)ceil_div(tiling->vectors, tiling->fold), nest.panels);
    if (nest.sharing == SHARE_BATCH)
        write_parallel(k, &k->body, "1");
    nest.tile.batch = open_loops(k, p->batch.shape, "g");
    nest.tile.matrix = flat_index(k, &nest.tile.batch);
    for (int i = 0; tiling->block_rows && i < tiling->band_count; i++)
        write_band_in_blocks(&nest, &tiling->bands[i]);
    if (!tiling->block_rows)
        write_panels(&nest, write_all_rows, tiling->bands);
    close_loops(k, &nest.tile.batch);
}

void write_product(Kernel *k)
{
    const ProductPlan *c = k->plan->choices;

    write_tiles(k, &c->product, &c->tiling);
}
