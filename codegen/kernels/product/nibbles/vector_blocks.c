/* Blocks of 4-bit weights in vector registers, with a filter in each lane.
 *
 * For a row or two, memory bounds the time. So a tile's vectors are not neighbours: each is a
 * stream that works through its own share of the filters. */
#include "kernel/vector/blocks.h"
#include "kernel/vector/vector.h"
#include "kernels/product/nibbles/blocks.h"

enum {

    TILE_ROWS = 2,
    STEP = 8,          /* the weights in a lane */
    LONGEST_PART = 32, /* the products that ox_vi_dot_nibbles can add up */
};

static int64_t stream_count(const KernelPlan *p)
{
    const Blocks *b = p->choices;
    int64_t vectors = ceil_div(b->filters, p->isa->lanes);

    return ceil_div(vectors, ceil_div(vectors, MEMORY_STREAMS));
}

static int64_t padded_filters(const KernelPlan *p)
{
    const Blocks *b = p->choices;

    return round_up(b->filters, stream_count(p) * p->isa->lanes);
}

/* In an array of [vector][row][lane], where each vector has `rows` of them. */
static int64_t lane_index(const KernelPlan *p, int64_t filter, int64_t row, int64_t rows)
{
    int64_t lanes = p->isa->lanes;

    return (filter / lanes * rows + row) * lanes + filter % lanes;
}

/* The low halves of a lane's bytes hold four weights, and the high halves the next four. */
static const Tensor *pack_codes(const KernelPlan *p)
{
    const Blocks *b = p->choices;
    int64_t steps = b->blocks * b->block / STEP;
    Tensor *packed = new_tensor(p->arena, TYPE_INT32, SHAPE(dim(padded_filters(p) * steps)));

    for (int64_t k = 0; k < b->depth; k++)
        for (int64_t f = 0; f < b->filters; f++)
            ((uint32_t *)packed->data)[lane_index(p, f, k / STEP, steps)] |=
                (uint32_t)block_entry(b, b->weights.codes, k, f) << (k % 4 * 8 + k % STEP / 4 * 4);
    return packed;
}

static void plan_by_block(KernelPlan *p, const Tensor *given, ElemType type, const char *name)
{
    const Blocks *b = p->choices;
    Tensor *t = new_tensor(p->arena, type, SHAPE(dim(padded_filters(p) * b->blocks)));

    for (int64_t i = 0; i < b->blocks; i++)
        for (int64_t f = 0; f < b->filters; f++)
            set_number(t, lane_index(p, f, i, b->blocks), block_entry(b, given, i * b->block, f));
    plan_constant(p, t, name, "[vector of filters][block][filter]");
}

static bool plan_vector_blocks(KernelPlan *p)
{
    const Blocks *b = has_simd(p->isa) && is_application_core(p->isa) ? plan_blocks(p) : NULL;

    if (!b)
        return false;

    int64_t blocks = dim_high(b->rows) * b->blocks, vectors = padded_filters(p) / p->isa->lanes;
    plan_packed(p, TYPE_INT32, padded_filters(p) * b->blocks * b->block / STEP, pack_codes, "codes",
                "[vector of filters][step][filter], 8 weights to a word");
    plan_by_block(p, b->weights.scales, TYPE_FLOAT32, "scales");
    if (!b->shares_zero)
        plan_by_block(p, b->weights.zeros, TYPE_UINT8, "zeros");
    plan_scratch(p, TYPE_INT8, blocks * b->block, "rounded");
    plan_scratch(p, TYPE_INT32, blocks, "x_sums");
    plan_scratch(p, TYPE_FLOAT32, blocks, "x_scales");
    p->cycles = (double)blocks * ((double)(vectors + 2) * (0.22 * (double)b->block + 2) + 10);
    p->code_bytes += 2000;
    return true;
}

static void write_vector_blocks(Kernel *k)
{
    const Blocks *b = k->plan->choices;
    int64_t tile = min64(max64(dim_high(b->rows), 1), TILE_ROWS);

    set_blocks_variables(k);
    name_c_variables(k, "first");
    kernel_int(k, "STREAMS", stream_count(k->plan));
    kernel_int(k, "SHARE", padded_filters(k->plan) / stream_count(k->plan));
    kernel_int(k, "PART", min64(b->block, LONGEST_PART));
    kernel_int(k, "TILE", tile);
    kernel_size(k, "TILED_ROWS", dim_times(dim_div(b->rows, dim(tile)), tile));
    kernel_int(k, "HAS_MORE_ROWS", !dim_is(dim_mod(b->rows, dim(tile)), 0));
    kernel_render(k, "kernels/product/nibbles/vector_blocks.c.in");
}

const KernelRow vector_block_kernels[] = {
    {"matmul_int8", PRIM_MATMUL, plan_vector_blocks, write_vector_blocks},
    {0},
};
