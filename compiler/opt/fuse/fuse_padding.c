/* conv(pad(x)) -> conv(x) with more padding, when the pad fills with what the convolution would. */
#include "opt/passes.h"
#include "opt/rewrite.h"

/* The pad that feeds the convolution, also past the axis of size 1 that a 1-D one adds. */
static const Node *feeding_pad(const Node *n)
{
    const Value *x = n->in[IN_DATA];
    const Node *view_node = produced_by(x, PRIM_VIEW);

    if (view_node && x->shape.rank == 4 && spread_of(x) == SPREAD_DENSE &&
        dim_is(x->shape.dims[2], 1) &&
        shape_equal(view_node->in[0]->shape, remove_dim(x->shape, 2)))
        x = view_node->in[0];
    return produced_by(x, PRIM_PAD);
}

Value *rule_fuse_padding(Node *n)
{
    const Node *padder = n->prim == PRIM_CONV ? feeding_pad(n) : NULL;

    if (!padder)
        return NULL;

    double zero = 0;
    Value *x = padder->in[0];
    Shape padded = padder->out[0]->shape;
    if ((is_quantized_product(n) && !uniform_number(n->in[IN_ZERO], &zero)) ||
        !is_number(padder->in[1], zero) || !most_elements(x->shape) ||
        !dim_equal(dim_at(x->shape, 0), dim_at(padded, 0)) ||
        !dim_equal(dim_at(x->shape, -1), dim_at(padded, -1)))
        return NULL;

    Window *window = arena_copy(module_of(x)->arena, n->conv.window, 1, sizeof *window);
    for (int i = 0; i < padded.rank - 2; i++) {
        window->axes[i].before = dim_add(window->axes[i].before, padder->padding->before[1 + i]);
        window->axes[i].after = dim_add(window->axes[i].after, padder->padding->after[1 + i]);
    }

    Node *fused = rebuild(n, IN_DATA, padded.rank == 3 ? unsqueeze(x, 2) : x);
    fused->conv.window = window;
    inherit_origins(fused, padder);
    return fused->out[0];
}
