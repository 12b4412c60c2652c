#include "ir/window.h"

const Window *window_of(const Node *n)
{
    return n->prim == PRIM_CONV ? n->conv.window : n->prim == PRIM_POOL ? n->pool.window : NULL;
}

Dim window_span(const WindowAxis *axis)
{
    return dim_plus(dim_times(dim_plus(axis->outputs, -1), axis->stride), window_extent(axis));
}

bool reads_padding(const WindowAxis *axis, Dim size)
{
    return !dim_is(axis->before, 0) || !always_at_most(window_span(axis), size);
}

bool node_reads_padding(const Node *n)
{
    for (int axis = 0; axis < window_of(n)->rank; axis++)
        if (reads_padding(&window_of(n)->axes[axis], n->in[0]->shape.dims[axis + 1]))
            return true;
    return false;
}
