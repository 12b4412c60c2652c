/* matmul(one_hot(i), W) -> gather(W, i), or zeros where i selects no row.
 *
 * Each sum has one term that is not zero, provided that the weights are finite. The one-hot matrix
 * is a comparison with 0, 1, 2 ..., which is how OneHot decomposes and how JAX writes it. */
#include <math.h>

#include "ir/magnitudes.h"
#include "opt/layout/views.h"
#include "opt/passes.h"

/* Unlike is_number, this sees one element that is picked out of several. */
static bool repeats_number(Value *v, double number)
{
    const Tensor *t = known_tensor(without_broadcast(v));

    return t && is_uniform(t) && tensor_number(t, 0) == number;
}

/* The test, if v is 1 where that holds and 0 elsewhere. */
static Value *indicated_test(Value *v)
{
    Value **in = v->node->in;

    if (produced_by(v, PRIM_VIEW))
        return is_reshape(v) && in[0]->shape.rank &&
                       dim_equal(dim_at(v->shape, -1), dim_at(in[0]->shape, -1))
                   ? indicated_test(in[0])
                   : NULL;
    if (v->type == TYPE_BOOL)
        return v;
    if (produced_by_op(v, S_CAST))
        return indicated_test(in[0]);
    if (produced_by_op(v, S_SELECT) && repeats_number(in[1], 1) && repeats_number(in[2], 0))
        return indicated_test(in[0]);
    return NULL;
}

/* Whether v is 0, 1, 2 ... along its last axis. */
static bool counts_up(Value *v)
{
    Value *row = without_broadcast(v);
    Dim depth = dim_at(v->shape, -1);

    if (!dim_equal(element_count(row->shape), depth) || !dim_equal(dim_at(row->shape, -1), depth))
        return false;
    if (produced_by(source_of(row), PRIM_IOTA))
        return row == source_of(row) || is_reshape(row);

    const Tensor *t = known_tensor(row);
    for (int64_t i = 0; t && i < tensor_count(t); i++)
        if (tensor_int(t, i) != i)
            return false;
    return t != NULL;
}

/* The position of the 1 in each row of v, or NULL. */
static Value *hot_positions(Value *v)
{
    Value *test = indicated_test(v);
    const Node *equal = test ? produced_by_op(test, S_EQUAL) : NULL;
    if (!equal || !is_integer(equal->in[0]->type))
        return NULL;
    for (int k = 0; k < 2; k++)
        if (dim_is(dim_at(without_broadcast(equal->in[k])->shape, -1), 1) &&
            counts_up(equal->in[1 - k]))
            return pick(equal->in[k], -1, dim(0));
    return NULL;
}

Value *rule_one_hot_as_gather(Node *n)
{
    if (n->prim != PRIM_MATMUL || n->in[IN_BIAS] || !is_float(n->out[0]->type))
        return NULL;

    Value *w = n->in[IN_WEIGHTS];
    int64_t depth = dim_at(w->shape, -2).constant;
    if (w->shape.rank != 2 || !is_made_of_constants(w) || depth < 2)
        return NULL;

    Value *positions = hot_positions(n->in[IN_DATA]);
    if (!positions || !isfinite(magnitudes_of(w).greatest))
        return NULL;
    positions = reshape(positions, sub_shape(n->out[0]->shape, 0, -1));

    Value *nearest = clamp(positions, 0, (double)(depth - 1));
    Value *is_in_range = unsqueeze(binary(S_EQUAL, positions, nearest), -1);
    Value *rows = gather(w, 0, cast(nearest, TYPE_INT32));
    return where(is_in_range, rows, number_like(rows, 0));
}
