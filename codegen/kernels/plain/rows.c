#include "kernels/plain/rows.h"

#include "kernel/sums.h"

/* Each row is read for the last time just before the same element of it is written. */
bool plan_rows(KernelPlan *p)
{
    const Value *x = p->node->in[0];

    plan_input(p, x, "x");
    plan_result(p);
    if (type_bits(p->node->out[0]->type) <= type_bits(x->type))
        plan_overwrite(p, "x", 0);
    return true;
}

static bool plan_float_rows(KernelPlan *p)
{
    return is_float(p->node->in[0]->type) && plan_rows(p);
}

bool plan_resample(KernelPlan *p)
{
    plan_input(p, p->node->in[0], "x");
    plan_input(p, p->node->in[1], "indices");
    plan_input(p, p->node->in[2], "weights");
    plan_result(p);
    return true;
}

void set_row_variables(Kernel *k)
{
    const Node *n = k->node;
    const Value *x = n->in[0];

    kernel_axis_sizes(k, x->shape, n->prim == PRIM_RESAMPLE ? n->axis : x->shape.rank - 1);
    if (n->prim == PRIM_RESAMPLE) {
        kernel_size(k, "count", n->in[1]->shape.dims[0]);
        kernel_size(k, "taps", n->in[1]->shape.dims[1]);
        return;
    }
    kernel_int(k, "is_logarithmic", n->normalization.is_logarithmic);
    kernel_int(k, "subtracts_mean", n->normalization.subtracts_mean);
    kernel_text(k, "epsilon",
                literal(k->arena, x->type, scalar_of(x->type, n->normalization.epsilon)));
}

static void write_rows(Kernel *k)
{
    const Node *n = k->node;

    set_row_variables(k);
    kernel_total(k, S_ADD, n->in[0]->type, dim_high(dim_at(n->in[0]->shape, -1)));
    kernel_text(k, "f", n->in[0]->type == TYPE_FLOAT64 ? "" : "f");
    kernel_int(k, "keeps_powers", !n->normalization.is_logarithmic && !n->expr);
    kernel_render(k, format(k->arena, "kernels/plain/%s.c.in", k->plan->name));
}

const KernelRow row_kernels[] = {
    {"resample", PRIM_RESAMPLE, plan_resample, write_rows},
    {"softmax", PRIM_SOFTMAX, plan_float_rows, write_rows},
    {"normalize", PRIM_NORMALIZE, plan_float_rows, write_rows},
    {0},
};
