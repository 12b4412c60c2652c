/* A float matmul whose 4-bit weights have a scale for each block, and which allows 8-bit inputs.
 * Each block of a row is rounded to int8 with a scale of its own, and sums in integers. Where
 * there are vectors of floats, those are faster. */
#include "kernel/weights/stored.h"
#include "kernel/writer.h"

enum { STEP = 16 }; /* the weights whose products fit in half a word */

typedef struct {
    StoredWeights weights;
    int64_t depth, filters, block, blocks;
    bool shares_zero;
} Blocks;

static double at(const Blocks *b, const Tensor *t, int64_t k, int64_t filter)
{
    return tensor_number(t, k * b->filters + filter);
}

/* Whether scales and zero points change only between blocks. */
static bool match_parameters(Blocks *b)
{
    const Tensor *zeros = b->weights.zeros, *scales = b->weights.scales;

    b->shares_zero = true;
    for (int64_t k = 0; k < b->depth; k++) {
        for (int64_t f = 0, first = k - k % b->block; f < b->filters; f++) {
            if (at(b, scales, k, f) != at(b, scales, first, f) ||
                at(b, zeros, k, f) != at(b, zeros, first, f))
                return false;
            b->shares_zero &= at(b, zeros, k, f) == at(b, zeros, 0, 0);
        }
    }
    return true;
}

/* A word has four even weights in its low half, and their odd neighbours in its high half. */
static const Tensor *pack_codes(const KernelPlan *p)
{
    const Blocks *b = p->choices;
    int64_t words = b->blocks * b->block / 8;
    Tensor *packed = new_tensor(p->arena, TYPE_UINT32, SHAPE(dim(b->filters * words)));

    for (int64_t k = 0; k < b->depth; k++)
        for (int64_t f = 0; f < b->filters; f++)
            ((uint32_t *)packed->data)[f * words + k / 8] |= (uint32_t)at(b, b->weights.codes, k, f)
                                                             << (k % 2 * 16 + k % 8 / 2 * 4);
    return packed;
}

static void plan_by_block(KernelPlan *p, const Tensor *given, ElemType type, const char *name)
{
    const Blocks *b = p->choices;
    Tensor *t = new_tensor(p->arena, type, SHAPE(dim(b->filters * b->blocks)));

    for (int64_t i = 0; i < b->blocks; i++)
        for (int64_t f = 0; f < b->filters; f++)
            set_number(t, f * b->blocks + i, at(b, given, i * b->block, f));
    plan_constant(p, t, name, "[filter][block]");
}

static double estimate_cycles(const KernelPlan *p, const Blocks *b)
{
    double per_float = 2 + p->isa->soft_float_cycles;
    double per_block = 2.5 * (double)b->block + 2 * per_float;

    return (double)(dim_high(p->node->out[0]->shape.dims[0]) * b->blocks) *
           ((double)b->filters * per_block + (double)b->block * (12 + per_float));
}

static bool plan_blocks(KernelPlan *p)
{
    const Node *n = p->node;
    Shape shape = n->in[IN_WEIGHTS]->shape;

    if (!n->input_block || n->input_block % STEP || shape.rank != 2 || p->isa->lanes > 1)
        return false;

    Blocks *b = PLAN_CHOICES(p, Blocks);
    StoredWeights w = stored_weights(n->in[IN_WEIGHTS]);
    *b = (Blocks){w, shape.dims[0].constant, shape.dims[1].constant, .block = n->input_block};
    if (!w.codes || w.codes->type != TYPE_UINT4 || !w.zeros || w.zeros->type != TYPE_UINT4 ||
        !w.scales || w.rounding || !match_parameters(b))
        return false;
    b->blocks = ceil_div(b->depth, b->block);
    plan_input(p, n->in[IN_DATA], "x");
    plan_input(p, n->in[IN_BIAS], "bias");
    plan_packed(p, TYPE_UINT32, b->filters * b->blocks * b->block / 8, pack_codes, "codes",
                "[filter][word of 8 weights]");
    plan_by_block(p, w.scales, TYPE_FLOAT32, "scales");
    if (!b->shares_zero)
        plan_by_block(p, w.zeros, TYPE_UINT8, "zeros");
    plan_result(p);
    plan_scratch(p, TYPE_UINT32, b->blocks * b->block / 2, "pairs");
    plan_scratch(p, TYPE_INT32, b->blocks, "x_sums");
    plan_scratch(p, TYPE_FLOAT32, b->blocks, "x_scales");
    p->cycles = estimate_cycles(p, b);
    p->code_bytes += 500;
    return true;
}

static void write_blocks(Kernel *k)
{
    const Blocks *b = k->plan->choices;

    kernel_size(k, "ROWS", k->node->out[0]->shape.dims[0]);
    kernel_int(k, "DEPTH", b->depth);
    kernel_int(k, "FILTERS", b->filters);
    kernel_int(k, "BLOCK", b->block);
    kernel_int(k, "BLOCKS", b->blocks);
    kernel_int(k, "HAS_BIAS", k->node->in[IN_BIAS] != NULL);
    kernel_int(k, "SHARES_ZERO", b->shares_zero);
    kernel_int(k, "ZERO", (int64_t)at(b, b->weights.zeros, 0, 0));
    name_c_variables(k, "f block");
    kernel_render(k, "kernels/product/nibbles/blocks.c.in");
}

const KernelRow nibble_block_kernels[] = {
    {"matmul_int8", PRIM_MATMUL, plan_blocks, write_blocks},
    {0},
};
