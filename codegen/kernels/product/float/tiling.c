/* Chooses a product's tile, by estimating the time of each that fits in the registers. */
#include <math.h>

#include "kernel/vector/tile_sums.h"
#include "kernels/product/float/product.h"

enum {
    MOST_VECTORS = 12,
    MOST_SUMS_FOR_FLASH = 14,
    MOST_ROWS_FOR_RAM = 3,
    LEAST_BLOCK_ROWS = 48,
    /* Of a typical application core: */
    FMA_LATENCY = 4,
    PAIRS_LATENCY = 6,
    ISSUE_WIDTH = 2,        /* multiply-adds, and also loads, that start each cycle */
    CACHE_WAY_BYTES = 4096, /* addresses this far apart compete for room in the first cache */
    SPARE_WAYS = 6,
    LEAST_STREAM_BYTES = 16 << 10,
};

bool has_even_rows(const Product *p, const Tiling *tiling)
{
    Dim line = dim_at(p->rows.shape, -1);

    if (p->window)
        return false;
    return p->rows.shape.rank == 1 ||
           (tiling->band_count == 1 && is_fixed(line) && line.constant % tiling->height == 0);
}

bool adds_whole_rows(const KernelPlan *plan, const Product *p, int height, int vectors)
{
    return plan->isa->floats.row_adder && pairs_products(plan) && height == 1 && vectors > 2 &&
           is_plain(&p->weights) && p->weights.is_packed && is_fixed(p->columns);
}

static int64_t matrix_bytes(const Product *p)
{
    return most_elements(p->depth.shape) * dim_high(p->columns) * p->weights.decoder->bits / 8;
}

/* The operands of the shorter side stay in registers while those of the longer go by. */
static int free_registers(const KernelPlan *plan, const Product *p, const Tiling *t)
{
    int registers = plan->isa->registers;
    int spare =
        (int)max64(plan->isa->floats.spare_registers, t->fold > 1) + (p->weights.decoder->cost > 0);

    if (pairs_products(plan))
        spare += 3; /* for two products, and the second load */
    if (plan->goal == GOAL_FLASH)
        registers = (int)min64(registers, MOST_SUMS_FOR_FLASH);
    return registers - t->height * t->vectors - (int)min64(t->height, t->vectors) - spare;
}

static bool rows_evict_each_other(const Product *p, int height)
{
    int64_t stride = 4 * dim_high(p->rows.x.strides[p->rows.shape.rank - 1]);

    return stride >= CACHE_WAY_BYTES / 4 && stride % (CACHE_WAY_BYTES / 4) == 0 &&
           height * min64(stride & -stride, CACHE_WAY_BYTES) >
               (int64_t)SPARE_WAYS * CACHE_WAY_BYTES;
}

/* The time of one step along the depth. */
static double step_cycles(const KernelPlan *plan, const Product *p, const Tiling *t, int height,
                          int vectors)
{
    const Weights *w = &p->weights;
    double pointers = has_even_rows(p, t) ? 1 : height, loads = height + vectors;
    double arithmetic = vectors * (height + w->decoder->cost + (w->block != 0));

    if (!is_application_core(plan->isa))
        return arithmetic + loads + (3 + pointers) / plan->isa->floats.unroll;

    /* Loads are not quite free even where they keep up, least of all those from further away. The
     * factors are fitted to timings. */
    double cycles =
        fmax(fmax(arithmetic, loads) / ISSUE_WIDTH, is_paired(w) ? PAIRS_LATENCY : FMA_LATENCY) +
        0.16 * loads;
    if (matrix_bytes(p) > plan->isa->l1_bytes)
        cycles += 0.02 * vectors * plan->isa->lanes * w->decoder->bits / 32;
    return cycles + 0.1 * fmax(pointers - 8, 0) + (rows_evict_each_other(p, height) ? height : 0);
}

/* On a core whose floats go one at a time, in hardware. A load takes two cycles, or one after
 * another. Code that overflows its cache is read from flash again for each tile, or each turn. */
static double fpu_tile_cycles(const KernelPlan *plan, const Product *p, const Tiling *t, int height,
                              int vectors)
{
    const Weights *w = &p->weights;
    int64_t run = dim_high(dim_at(p->depth.shape, -1)), unroll = min64(t->unroll, max64(run, 1));
    int sums = height * vectors, longer = (int)max64(height, vectors);
    bool pairs = pairs_products(plan);
    double runs = (double)most_elements(sub_shape(p->depth.shape, 0, -1));
    double pointers = has_even_rows(p, t) ? 1 : height;
    double others = height * (1 + 3 * pads_with_null(p)) +
                    vectors * (1 + 1.5 * w->decoder->cost + (w->block != 0));
    double stalls = adds_whole_rows(plan, p, height, vectors) ? 2
                    : pairs                                   ? sums % 2 + (longer + 1) / 2
                                                              : longer;
    double step = sums * product_cycles(plan) + stalls + others + (4 + pointers) / (double)unroll;
    double each_run = runs > 1 ? 4 + pointers * (p->window ? 12 : 1) : 0;
    double ends = 12 + vectors + sums * finishing_cycles(plan) +
                  (pointers > 1 ? pointers * 4 * p->rows.shape.rank : 0);
    double step_bytes = 4 * (sums * (1 + pairs) + others);
    double loop_bytes = (double)unroll * step_bytes + 3 * each_run, bytes = loop_bytes + 2.5 * ends;

    if (w->is_packed && matrix_bytes(p) > DATA_CACHE_BYTES)
        step += flash_waits(plan, vectors * w->decoder->bits / 8.0);
    if (loop_bytes > CODE_CACHE_BYTES)
        step += flash_waits(plan, step_bytes);
    if (bytes > CODE_CACHE_BYTES)
        ends += flash_waits(plan, bytes);
    return runs * ((double)run * step + each_run) + ends;
}

/* The steps, the upkeep of pointers and loops, and the sums' way to memory. */
static double tile_cycles(const KernelPlan *plan, const Product *p, const Tiling *t, int height,
                          int vectors)
{
    int64_t run = dim_high(dim_at(p->depth.shape, -1));
    double runs = (double)most_elements(sub_shape(p->depth.shape, 0, -1));
    double pointers = has_even_rows(p, t) ? 1 : height;
    double upkeep =
        10 + pointers * 4 * p->rows.shape.rank + runs * (4 + (p->window ? 8 * height : 0));
    double finishing = height * (vectors + (t->fold > 1 ? 1.5 * (vectors + log2(t->fold) - 1) : 0));

    if (plan->isa->floats.fuses_slowly)
        return fpu_tile_cycles(plan, p, t, height, vectors);
    if (run % t->fold)
        upkeep += runs * height;
    return runs * (double)ceil_div(run, t->fold) * step_cycles(plan, p, t, height, vectors) +
           (is_application_core(plan->isa) ? finishing + upkeep / 4 : 4 * finishing + upkeep);
}

/* Tiles differ in height by at most one, so that none is too short to be efficient. What is left of
 * a run-time size goes a row at a time. */
static void split_rows(const Product *p, Tiling *t)
{
    Dim rows = element_count(p->rows.shape), tiles;
    int64_t shorter = round_up(rows.constant, t->height) - rows.constant;
    Dim end = is_fixed(rows) ? dim_plus(rows, -shorter * (t->height - 1))
                             : dim_times(dim_div(rows, dim(t->height)), t->height);

    t->band_count = dim_divides(rows, dim(t->height), &tiles) ? 1 : 2;
    t->bands[0] = (Span){dim(0), t->band_count > 1 ? end : rows, t->height, t->band_count > 1};
    t->bands[1] = (Span){end, rows, is_fixed(rows) ? t->height - 1 : 1, true};
}

/* At the bound, but for the rows that a run-time size leaves over, which are an average. */
static double tile_count(const Tiling *t, const Span *band)
{
    double left_over = t->band_count > 1 ? (t->height - 1) / 2.0 : 0;

    if (is_fixed(t->bands[1].end))
        return (double)(band->end.constant - band->first.constant) / (double)band->step;
    return band == t->bands ? ((double)dim_high(t->bands[1].end) - left_over) / t->height
                            : left_over;
}

static double total_cycles(const KernelPlan *plan, const Product *p, const Tiling *t)
{
    Panels panels[2];
    int count = split_channels(plan->isa, dim(dim_high(p->columns) * t->fold), t->vectors, panels);
    double cycles = 0, per_variant = plan->goal == GOAL_FLASH ? 0.5 : 0.015;

    for (int i = 0; i < count * t->band_count; i++) {
        const Span *band = &t->bands[i / count], *columns = &panels[i % count].span;
        int64_t across = ceil_div(columns->end.constant - columns->first.constant, columns->step);
        cycles += tile_count(t, band) * (double)across *
                  tile_cycles(plan, p, t, (int)band->step, panels[i % count].vectors);
    }
    /* With no register to spare, compilers are apt to spill. */
    if (is_application_core(plan->isa) && !free_registers(plan, p, t))
        cycles *= 1.04;
    if (!is_fixed(p->columns))
        cycles *= 1 + 0.03 * t->vectors;
    return cycles * (1 + per_variant * (count * t->band_count - 1));
}

/* The first is taken even if it does not fit, so that there is always one. */
static void try_heights(const KernelPlan *plan, const Product *p, int vectors, int fold,
                        Tiling *best)
{
    int64_t rows = most_elements(p->rows.shape);
    /* A taller tile keeps its output further from the input that it overwrites. */
    int most_rows = plan->goal == GOAL_RAM && plan->isa->floats.fuses_slowly
                        ? MOST_ROWS_FOR_RAM
                        : plan->isa->floats.most_rows;

    for (int height = 1; height <= min64(rows, most_rows); height++) {
        Tiling t = {height, vectors, .fold = fold,
                    .unroll = plan->goal == GOAL_FLASH ? 1 : plan->isa->floats.unroll};
        if (best->band_count && free_registers(plan, p, &t) < 0)
            return;
        if (ceil_div(rows, ceil_div(rows, height)) != height &&
            is_fixed(element_count(p->rows.shape)))
            continue;
        split_rows(p, &t);
        /* Where there is a choice, less unrolling may fit the code cache. */
        do {
            t.cycles = total_cycles(plan, p, &t);
            if (t.cycles < best->cycles)
                *best = t;
        } while (plan->isa->floats.fuses_slowly && (t.unroll /= 2));
    }
}

static bool can_fold(const KernelPlan *plan, const Product *p, int fold)
{
    return is_plain(&p->weights) && dim_is(depth_stride(p), 1) && fold <= p->weights.matrices.run &&
           (fold == plan->isa->lanes || plan->isa->floats.loads_cycles);
}

/* A panel is read once for each block of rows, and a block once for each panel. */
static int64_t block_rows(const KernelPlan *plan, const Product *p, const Tiling *t)
{
    int64_t rows = most_elements(p->rows.shape), columns = dim_high(p->columns);
    int64_t row_bytes = 4 * (dim_high(dim_at(p->depth.shape, -1)) + columns);

    if (!is_application_core(plan->isa) || plan->goal == GOAL_RAM ||
        matrix_bytes(p) <= plan->isa->l1_bytes / 2)
        return t->height;

    int64_t blocks = ceil_div(rows, max64(plan->isa->l2_bytes / 2 / row_bytes, LEAST_BLOCK_ROWS));
    if (rows > columns)
        blocks = round_up(blocks, plan->threads);
    return blocks > 1 ? round_up(ceil_div(rows, blocks), t->height) : 0;
}

/* Weights from beyond the caches arrive late, unless they are fetched while others are in use. */
static bool gains_by_prefetching(const KernelPlan *plan, const Product *p, const Tiling *t)
{
    int64_t bytes = matrix_bytes(p) * most_elements(p->batch.shape);

    return p->weights.is_packed && t->block_rows != t->height &&
           most_elements(p->rows.shape) > t->height && bytes >= plan->isa->l2_bytes / 4;
}

/* Weights that one tile reads once come no faster than memory gives them. */
static bool gains_by_streams(const KernelPlan *plan, const Product *p, const Tiling *t)
{
    int64_t run_bytes = dim_high(dim_at(p->depth.shape, -1)) * t->vectors * plan->isa->lanes *
                        p->weights.decoder->bits / 8;

    return is_application_core(plan->isa) && p->weights.is_packed && !p->weights.block &&
           most_elements(p->rows.shape) <= t->height &&
           matrix_bytes(p) >= plan->isa->l2_bytes / 4 &&
           run_bytes >= (int64_t)MEMORY_STREAMS * LEAST_STREAM_BYTES;
}

Tiling choose_tiling(const KernelPlan *plan, const Product *p)
{
    int64_t columns = dim_high(p->columns), all = ceil_div(columns, plan->isa->lanes);
    Tiling best = {.height = 1, .cycles = INFINITY};

    for (int vectors = 1; vectors <= min64(all, MOST_VECTORS); vectors++)
        if (vectors % vectors_per_load(&p->weights) == 0 || vectors == all)
            try_heights(plan, p, vectors, 1, &best);
    for (int fold = 2; fold <= plan->isa->lanes; fold *= 2)
        if (can_fold(plan, p, fold) && columns * fold <= (int64_t)MOST_VECTORS * plan->isa->lanes)
            try_heights(plan, p, (int)ceil_div(columns * fold, plan->isa->lanes), fold, &best);
    best.block_rows = block_rows(plan, p, &best);
    best.prefetches = gains_by_prefetching(plan, p, &best);
    best.streams = gains_by_streams(plan, p, &best) ? MEMORY_STREAMS : 1;
    return best;
}
