#include "kernels/product/nibbles/blocks.h"

#include <string.h>

enum { LEAST_BLOCK = 16 };

double block_entry(const Blocks *b, const Tensor *t, int64_t k, int64_t filter)
{
    return tensor_number(t, k * b->filters + filter);
}

static bool changes_only_between_blocks(const Blocks *b, const Tensor *t)
{
    int64_t row_bits = b->filters * type_bits(t->type);

    for (int64_t k = 1; k < b->depth; k++) {
        const char *row = (const char *)t->data + k * row_bits / 8;
        if (k % b->block == 0 ||
            (row_bits % 8 == 0 && !memcmp(row, row - row_bits / 8, (size_t)row_bits / 8)))
            continue;
        for (int64_t f = 0; f < b->filters; f++)
            if (block_entry(b, t, k, f) != block_entry(b, t, k - 1, f))
                return false;
    }
    return true;
}

static bool shares_zero(const Blocks *b)
{
    for (int64_t k = 0; k < b->depth; k += b->block)
        for (int64_t f = 0; f < b->filters; f++)
            if (block_entry(b, b->weights.zeros, k, f) != block_entry(b, b->weights.zeros, 0, 0))
                return false;
    return true;
}

const Blocks *plan_blocks(KernelPlan *p)
{
    const Node *n = p->node;
    Shape shape = n->in[IN_WEIGHTS]->shape;

    if (!n->input_block || n->input_block % LEAST_BLOCK || shape.rank != 2)
        return NULL;

    Blocks *b = PLAN_CHOICES(p, Blocks);
    StoredWeights w = stored_weights(n->in[IN_WEIGHTS]);
    *b = (Blocks){w, n->out[0]->shape.dims[0], shape.dims[0].constant, shape.dims[1].constant,
                  .block = n->input_block};
    if (!w.codes || w.codes->type != TYPE_UINT4 || !w.zeros || w.zeros->type != TYPE_UINT4 ||
        !w.scales || w.rounding || !changes_only_between_blocks(b, w.scales) ||
        !changes_only_between_blocks(b, w.zeros))
        return NULL;
    b->shares_zero = shares_zero(b);
    b->blocks = ceil_div(b->depth, b->block);
    plan_input(p, n->in[IN_DATA], "x");
    plan_input(p, n->in[IN_BIAS], "bias");
    plan_result(p);
    return b;
}

void set_blocks_variables(Kernel *k)
{
    const Blocks *b = k->plan->choices;

    kernel_size(k, "ROWS", b->rows);
    kernel_int(k, "DEPTH", b->depth);
    kernel_int(k, "FILTERS", b->filters);
    kernel_int(k, "BLOCK", b->block);
    kernel_int(k, "BLOCKS", b->blocks);
    kernel_int(k, "HAS_BIAS", k->node->in[IN_BIAS] != NULL);
    kernel_int(k, "SHARES_ZERO", b->shares_zero);
    kernel_int(k, "ZERO", (int64_t)block_entry(b, b->weights.zeros, 0, 0));
    name_c_variables(k, "f block");
}
