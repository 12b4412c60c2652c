/* Products of two quantised activations, as in attention: a row at a time, by a few columns. */
#include "kernel/writer.h"

enum { WIDEST_TILE = 4 };

static bool plan_matmul(KernelPlan *p)
{
    const Node *n = p->node;
    const Value *a = n->in[IN_DATA];

    if (!is_quantized_product(n))
        return false;
    plan_strided(p, a, "a");
    plan_strided(p, n->in[IN_WEIGHTS], "b");
    plan_input(p, n->in[IN_ZERO], "a_zero");
    plan_input(p, n->in[IN_WEIGHT_ZEROS], "b_zero");
    plan_scratch(p, type_bits(a->type) == 8 ? TYPE_INT16 : TYPE_INT32,
                 dim_high(dim_at(a->shape, -1)), "row");
    plan_result(p);
    p->is_tuned = true;
    return plan_gain(p, 2.5, 200);
}

/* How many columns are summed together. */
static int choose_tile(Dim columns)
{
    int tile = WIDEST_TILE;

    while (tile > 1 && !dim_is(dim_mod(columns, dim(tile)), 0))
        tile--;
    return tile;
}

static void write_matmul(Kernel *k)
{
    Shape shape = k->node->out[0]->shape;
    Operand a = kernel_operand(k, "a"), b = kernel_operand(k, "b"), y = kernel_operand(k, "y");
    Loops batch = open_loops(k, sub_shape(shape, 0, -2), "n");
    int last = shape.rank - 1;

    kernel_text(k, "a", index_code(k, &batch, &a.access));
    kernel_text(k, "b", index_code(k, &batch, &b.access));
    kernel_text(k, "y", index_code(k, &batch, &y.access));
    kernel_size(k, "ROWS", dim_at(shape, -2));
    kernel_size(k, "COLUMNS", dim_at(shape, -1));
    kernel_size(k, "DEPTH", dim_at(k->node->in[IN_DATA]->shape, -1));
    kernel_size(k, "A_ROW_STEP", a.access.strides[last - 1]);
    kernel_size(k, "A_DEPTH_STEP", a.access.strides[last]);
    kernel_size(k, "B_DEPTH_STEP", b.access.strides[last - 1]);
    kernel_size(k, "B_COLUMN_STEP", b.access.strides[last]);
    kernel_int(k, "TILE", choose_tile(dim_at(shape, -1)));
    /* Where a multiply can take several slots, compilers do better with the plain loop. */
    kernel_int(k, "UNROLLS",
               k->isa->scalars && k->isa->scalars->grouping == SLOTS_SINGLY &&
                   result_type(k->node) == TYPE_INT32);
    name_c_variables(k, "k");
    kernel_render(k, "kernels/product/scalar/matmul.c.in");
    close_loops(k, &batch);
}

const KernelRow scalar_matmul_kernels[] = {
    {"matmul", PRIM_MATMUL, plan_matmul, write_matmul},
    {0},
};
