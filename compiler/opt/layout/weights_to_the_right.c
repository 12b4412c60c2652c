/* matmul(w, x) -> transpose(matmul(transpose(x), transpose(w)))
 *
 * Kernels decode narrow weights as they go only on the right. On the left, the whole of them would
 * be expanded into RAM. */
#include "opt/passes.h"
#include "opt/rewrite.h"

static Value *transposed(Value *v)
{
    return swap_axes(v, -2, -1);
}

/* Without the batch axes that it is merely repeated along. */
static Value *distinct_matrices(Value *v)
{
    Value *one = without_broadcast(v);
    Shape shape = with_dim(one->shape, -2, dim_at(v->shape, -2));

    return broadcast_to(one, with_dim(shape, -1, dim_at(v->shape, -1)));
}

static bool is_or_will_be_narrow(const Value *v)
{
    return is_constant(v) ? module_of(v)->context->options->store_weights != NULL
                          : is_decoded_constant(v);
}

Value *rule_weights_to_the_right(Node *n)
{
    if (n->prim != PRIM_MATMUL || !is_float(n->out[0]->type) || n->in[IN_BIAS])
        return NULL;

    Value *w = n->in[IN_DATA], *x = n->in[IN_WEIGHTS];
    if (!is_or_will_be_narrow(w) || is_decoded_constant(x))
        return NULL;
    if (most_elements(w->shape) <= most_elements(x->shape) + most_elements(n->out[0]->shape))
        return NULL; /* transposing the data could take more RAM */
    x = transposed(x);
    return transposed(matmul(x, transposed(distinct_matrices(w))));
}
