#include "kernels/pool/integers.h"

bool plan_integer_pool(KernelPlan *p)
{
    const Node *n = p->node;
    const Value *x = n->in[0];
    int rank = n->pool.window->rank;

    if (!is_integer(x->type) || (type_bits(x->type) != 8 && type_bits(x->type) != 16) || n->expr ||
        n->pool.kind == POOL_SUM || rank < 1 || rank > 2 || !is_fixed(dim_at(x->shape, -1)) ||
        !most_elements(x->shape))
        return false;

    Sweep s = describe_sweep(n);
    plan_strided(p, x, "x");
    plan_output(p, 0, "y");
    overwrite_behind_windows(p, &s, 1, false);
    return true;
}

static const char *area_code(const Kernel *k, const Sweep *s, bool has_padding)
{
    const char *rows = tap_count_code(k, &s->rows, "top", has_padding),
               *columns = tap_count_code(k, &s->columns, "left", has_padding);
    int64_t number;

    return read_integer(columns, &number) ? times(k, rows, dim(number))
                                          : format(k->arena, "%s * %s", rows, columns);
}

void set_pool_variables(Kernel *k, const Sweep *s)
{
    const Pooling *p = &k->node->pool;

    kernel_size(k, "CHANNELS", dim_at(k->node->out[0]->shape, -1));
    kernel_int(k, "AVERAGES", p->kind == POOL_AVERAGE);
    kernel_int(k, "LOWEST", type_lowest(s->input_type));
    kernel_int(k, "ZERO", p->zero);
    kernel_int(k, "RESCALES", p->rescaling != NULL);
    kernel_int(k, "MULTIPLIER", p->rescaling ? p->rescaling->multipliers[0] : 0);
    kernel_text(k, "INPUTS", area_code(k, s, false));
    kernel_text(k, "COUNT", area_code(k, s, p->counts_padding));
}
