/* Replaces divisions and reductions by cheaper forms, where the change in rounding stays small. */
#include <math.h>

#include "opt/layout/views.h"
#include "opt/passes.h"

/* x / c -> x * (1 / c), or NULL. */
static Value *times_reciprocal(const Value *v, bool must_be_exact)
{
    const Node *n = v->type == TYPE_FLOAT32 ? produced_by_op(v, S_DIV) : NULL;
    double divisor;
    int exponent;

    if (!n || !uniform_number(n->in[1], &divisor) || !(fabs(divisor) > 1e-30) ||
        fabs(divisor) > 1e30 || (must_be_exact && fabs(frexp(divisor, &exponent)) != 0.5))
        return NULL;

    Value *product = with_number(S_MUL, n->in[0], 1 / divisor);
    inherit_origins(source_of(product)->node, n);
    return product;
}

/* Rounding matters before a Floor or a comparison, but not before the curve of a GELU. */
static Value *cheapen_map(const Node *n)
{
    Value *v = n->out[0];

    if (!produced_by_op(v, S_ERF) && !produced_by_op(v, S_TANH))
        return times_reciprocal(v, true);

    Value *product = n->in[0]->uses == 1 ? times_reciprocal(n->in[0], false) : NULL;
    return product ? rebuild(n, 0, product)->out[0] : NULL;
}

/* Over pixels and a few channels, as in a group norm: the pixels go first, in whole rows. */
static Value *reduce_in_two_steps(const Node *n)
{
    enum { LONGEST_RUN = 32 };
    Value *x = n->in[0];
    Combination combine = n->combine;
    unsigned last = 1u << (x->shape.rank - 1), before_last = last >> 1;
    unsigned others = combine.axes & ~last;
    bool has_short_runs = (combine.axes & last) && !(combine.axes & before_last) &&
                          dim_high(dim_at(x->shape, -1)) <= LONGEST_RUN;

    if (combine.keep != KEEP_VALUE || !is_float(x->type) || !has_short_runs || !others)
        return NULL;
    return reduce(combine.op, reduce(combine.op, x, others), last);
}

Value *rule_cheapen(Node *n)
{
    return n->prim == PRIM_REDUCE ? reduce_in_two_steps(n) : cheapen_map(n);
}
