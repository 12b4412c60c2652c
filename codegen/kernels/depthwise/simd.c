#include "kernels/depthwise/simd.h"

enum { MOST_UNROLLED_COLUMNS = 7, ROWS_PER_SHARED_ROW = 4 };

/* How many neighbouring pixels can pass for one, to fill a block. */
static int64_t pixels_per_block(const Kernel *k, const Bands *b)
{
    const SweepAxis *columns = &b->sweep.columns;
    int64_t count = block_size(k->isa) / b->channels;

    return count * b->channels == block_size(k->isa) && columns->stride == 1 &&
                   dim_is(dim_mod(columns->outputs, dim(count)), 0)
               ? count
               : 1;
}

static ElemType weight_type(const Isa *isa, const Bands *b)
{
    return b->layer.weight_zeros ? TYPE_INT16 : isa->simd.depthwise_type;
}

/* The channels repeat to fill the last block. */
static const Tensor *pack_blocks(const KernelPlan *p)
{
    const Bands *b = p->choices;
    const IntegerLayer *layer = &b->layer;
    int64_t block = block_size(p->isa), channels = b->channels;
    int64_t padded = round_up(channels, block);
    Tensor *packed = new_tensor(p->arena, weight_type(p->isa, b), SHAPE(dim(padded * layer->taps)));

    for (int64_t c = 0; c < padded; c++)
        for (int64_t tap = 0; tap < layer->taps; tap++)
            set_int(packed, (c - c % block) * layer->taps + tap * block + c % block,
                    layer_weight(layer, c % channels, tap));
    return packed;
}

/* The pixels in the tile that ends a line: 1, as often as needed, where that is not known. */
static int64_t last_tile(const Bands *b, bool runs_down, int64_t joined, int64_t tile)
{
    Dim length = runs_down ? b->sweep.rows.outputs : b->sweep.columns.outputs;

    if (!is_fixed(length) || (runs_down && b->rows < length.constant && b->rows % tile))
        return tile > 1;
    return length.constant / joined % tile;
}

static int64_t tile_pixels(const KernelPlan *p)
{
    return p->goal == GOAL_FLASH ? 1 : p->isa->simd.depthwise_pixels;
}

bool describe_depthwise(KernelPlan *p, Bands *b, ElemType type)
{
    return is_depthwise(p->node) && describe_bands(p, b, type) && b->layer.rounding;
}

/* The rows that two bands share are staged twice. */
static int64_t least_rows(const KernelPlan *p, const Bands *b)
{
    const SweepAxis *rows = &b->sweep.rows;
    int64_t shared = (rows->size - 1) * rows->dilation + 1 - rows->stride;

    return is_application_core(p->isa) ? ROWS_PER_SHARED_ROW * shared : 0;
}

void plan_depthwise_lines(KernelPlan *p, Bands *b)
{
    plan_filter_constants(p, b);
    plan_bands(p, b, least_rows(p, b) * dim_high(b->sweep.columns.outputs),
               dim_is(b->sweep.columns.outputs, 1) ? tile_pixels(p) : 1);
    plan_gain(p, 4.0 * p->isa->lanes, 500);
}

void write_depthwise_lines(Kernel *k, const char *path)
{
    const Bands *b = k->plan->choices;
    int64_t tile = tile_pixels(k->plan), joined = pixels_per_block(k, b);
    bool runs_down = dim_is(b->sweep.columns.outputs, 1);

    set_filter_variables(k, b);
    name_c_variables(k, "line tap result");
    kernel_int(k, "RUNS_DOWN", runs_down);
    kernel_int(k, "JOINED", joined);
    kernel_int(k, "WHOLE_TILE", tile);
    kernel_int(k, "LAST_TILE", last_tile(b, runs_down, joined, tile));
    kernel_text(k, "block", path);
    write_bands(k, b, "kernels/depthwise/simd.c.in");
}

static bool plan_depthwise(KernelPlan *p)
{
    Bands *b = PLAN_CHOICES(p, Bands);

    if (!describe_depthwise(p, b, p->isa->simd.depthwise_type))
        return false;
    plan_packed(p, weight_type(p->isa, b), b->channels * b->layer.taps, pack_blocks, "weights",
                format(p->arena, "[block][tap][%" PRId64 " channels], less their zero points",
                       block_size(p->isa)));
    plan_depthwise_lines(p, b);
    return true;
}

static void write_depthwise(Kernel *k)
{
    const Bands *b = k->plan->choices;

    kernel_int(k, "HAS_WIDE_INPUTS", b->type == TYPE_INT16);
    kernel_int(k, "HAS_WIDE_WEIGHTS", weight_type(k->isa, b) == TYPE_INT16);
    kernel_int(k, "UNROLLED",
               b->sweep.columns.size <= MOST_UNROLLED_COLUMNS ? b->sweep.columns.size : 1);
    write_depthwise_lines(k, "kernels/depthwise/simd_block.c.in");
}

const KernelRow simd_depthwise_kernels[] = {
    {"depthwise", PRIM_CONV, plan_depthwise, write_depthwise},
    {0},
};
