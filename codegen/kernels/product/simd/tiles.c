#include "kernels/product/simd/tiles.h"

#include "kernel/threads.h"
#include "kernels/product/nibbles/nibbles.h"

enum {

    MOST_PANEL_VECTORS = 8, /* enough to hide the multiplier's latency */
    LEAST_BAND_PIXELS = 64, /* that share a pass over the weights */
    BYTES_PER_CYCLE = 6,
};

static int64_t line_pixels(const Bands *b)
{
    return max64(dim_high(b->sweep.columns.outputs), 1);
}

static int64_t image_pixels(const Bands *b)
{
    return max64(dim_high(b->sweep.rows.outputs), 1) * line_pixels(b);
}

static void choose_tile(const Isa *isa, DotTiling *t, int64_t vectors)
{
    int64_t sums = isa->simd.accumulators, pixels = image_pixels(&t->bands);
    int64_t wide = min64(sums / pixels / 2 * 2, MOST_PANEL_VECTORS), least_cost = INT64_MAX;

    t->vectors = min64(max64(vectors, wide), ceil_div(t->bands.layer.filters, isa->lanes));
    for (int64_t n = min64(sums / t->vectors, MOST_TILE_PIXELS); n > 0; n--) {
        /* Loading the weights costs about as much as one more pixel. */
        int64_t cost = ceil_div(pixels, n) * (n + 1);
        if (cost < least_cost) {
            least_cost = cost;
            t->pixels = n;
        }
    }
}

bool describe_dot_tiles(KernelPlan *p, DotTiling *t, ElemType type, int64_t vectors)
{
    if (!p->isa->simd.accumulators || is_depthwise(p->node) || !describe_bands(p, &t->bands, type))
        return false;
    t->runs = describe_runs(&t->bands);
    choose_tile(p->isa, t, vectors);
    return true;
}

double fetching_cycles(const KernelPlan *p)
{
    return (double)p->weight_bytes / BYTES_PER_CYCLE;
}

void plan_dot_tiles(KernelPlan *p, DotTiling *t, double instructions)
{
    Bands *b = &t->bands;
    int64_t tiles = dim_high(b->sweep.batch) * b->groups * ceil_div(image_pixels(b), t->pixels);
    double panels = (double)ceil_div(b->layer.filters, p->isa->lanes) / (double)t->vectors;

    if (p->isa->simd.scales_doubled)
        double_multipliers(b);
    plan_filter_constants(p, b);
    b->spare_pixels = t->pixels - 1;
    plan_bands(p, b, LEAST_BAND_PIXELS, t->pixels);
    if (b->layer.weight_zeros)
        plan_own_scratch(p, TYPE_INT32, b->rows * line_pixels(b), "totals");
    instructions += (double)(t->pixels * t->vectors * FINISHING_INSTRUCTIONS);
    p->cycles = (double)tiles * panels * instructions / INSTRUCTIONS_PER_CYCLE + fetching_cycles(p);
    p->code_bytes += 1000;
}

void write_dot_tiles(Kernel *k, const DotTiling *t, const char *path)
{
    const Bands *b = &t->bands;

    set_run_variables(k, b);
    set_filter_variables(k, b);
    set_nibble_variables(k);
    kernel_int(k, "TILE", t->pixels);
    kernel_int(k, "PANEL", t->vectors * k->isa->lanes);
    kernel_int(k, "HAS_WHOLE_TILES", has_whole_tiles(b, t->pixels));
    kernel_int(k, "LINES_HAVE_WHOLE_TILES",
               dim_is(dim_mod(b->sweep.columns.outputs, dim(t->pixels)), 0));
    name_c_variables(k, "result");
    kernel_text(k, "products", path);
    write_bands(k, b, "kernels/product/simd/tiles.c.in");
}
