/* Blocks of 4-bit weights in general registers, where one multiply makes two products. Vectors of
 * floats are faster. */
#include "kernels/product/nibbles/blocks.h"

/* A word has four even weights in its low half, and their odd neighbours in its high half. */
static const Tensor *pack_codes(const KernelPlan *p)
{
    const Blocks *b = p->choices;
    int64_t words = b->blocks * b->block / 8;
    Tensor *packed = new_tensor(p->arena, TYPE_UINT32, SHAPE(dim(b->filters * words)));

    for (int64_t k = 0; k < b->depth; k++)
        for (int64_t f = 0; f < b->filters; f++)
            ((uint32_t *)packed->data)[f * words + k / 8] |=
                (uint32_t)block_entry(b, b->weights.codes, k, f) << (k % 2 * 16 + k % 8 / 2 * 4);
    return packed;
}

static void plan_by_block(KernelPlan *p, const Tensor *given, ElemType type, const char *name)
{
    const Blocks *b = p->choices;
    Tensor *t = new_tensor(p->arena, type, SHAPE(dim(b->filters * b->blocks)));

    for (int64_t i = 0; i < b->blocks; i++)
        for (int64_t f = 0; f < b->filters; f++)
            set_number(t, f * b->blocks + i, block_entry(b, given, i * b->block, f));
    plan_constant(p, t, name, "[filter][block]");
}

static double estimate_cycles(const KernelPlan *p, const Blocks *b)
{
    double per_float = 2 + p->isa->soft_float_cycles;
    double per_block = 2.5 * (double)b->block + 2 * per_float;

    return (double)(dim_high(b->rows) * b->blocks) *
           ((double)b->filters * per_block + (double)b->block * (12 + per_float));
}

static bool plan_scalar_blocks(KernelPlan *p)
{
    const Blocks *b = p->isa->lanes == 1 ? plan_blocks(p) : NULL;

    if (!b)
        return false;
    plan_packed(p, TYPE_UINT32, b->filters * b->blocks * b->block / 8, pack_codes, "codes",
                "[filter][word of 8 weights]");
    plan_by_block(p, b->weights.scales, TYPE_FLOAT32, "scales");
    if (!b->shares_zero)
        plan_by_block(p, b->weights.zeros, TYPE_UINT8, "zeros");
    plan_scratch(p, TYPE_UINT32, b->blocks * b->block / 2, "pairs");
    plan_scratch(p, TYPE_INT32, b->blocks, "x_sums");
    plan_scratch(p, TYPE_FLOAT32, b->blocks, "x_scales");
    p->cycles = estimate_cycles(p, b);
    p->code_bytes += 500;
    return true;
}

static void write_scalar_blocks(Kernel *k)
{
    set_blocks_variables(k);
    kernel_render(k, "kernels/product/nibbles/scalar_blocks.c.in");
}

const KernelRow scalar_block_kernels[] = {
    {"matmul_int8", PRIM_MATMUL, plan_scalar_blocks, write_scalar_blocks},
    {0},
};
