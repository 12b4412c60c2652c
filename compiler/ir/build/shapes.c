/* The shape of each primitive's output, from its operands and attributes. */
#include "ir/attention.h"
#include "ir/build.h"
#include "ir/window.h"

Shape padded_shape(Shape shape, const Padding *padding)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] =
            dim_add(shape.dims[axis], dim_add(padding->before[axis], padding->after[axis]));
    return shape;
}

Shape reduced_shape(Shape shape, unsigned axes)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.dims[axis] = dim(1);
    return shape;
}

Shape ruled_shape(const Node *n)
{
    Context *context = n->graph->module->context;
    Shape x = n->in[0]->shape;

    for (int axis = 0; window_of(n) && axis < window_of(n)->rank; axis++)
        x.dims[1 + axis] = window_of(n)->axes[axis].outputs;
    for (int k = 1; n->prim == PRIM_CONCAT && k < n->in_count; k++)
        x.dims[n->axis] = dim_add(x.dims[n->axis], n->in[k]->shape.dims[n->axis]);
    switch (n->prim) {
    case PRIM_PAD:
        return padded_shape(x, n->padding);
    case PRIM_GATHER:
        return replace_dim(context, x, n->axis, n->in[1]->shape);
    case PRIM_REDUCE:
        return reduced_shape(x, n->combine.axes);
    case PRIM_MATMUL:
        return with_dim(x, -1, dim_at(n->in[IN_WEIGHTS]->shape, -1));
    case PRIM_CONV:
        return with_dim(x, -1, n->in[IN_WEIGHTS]->shape.dims[0]);
    case PRIM_RESAMPLE:
        return with_dim(x, n->axis, n->in[1]->shape.dims[0]);
    case PRIM_ATTENTION:
        x = with_dim(x, -1, dim_at(n->in[IN_VALUES]->shape, -1));
        return insert_dim(context, remove_dim(x, -2), n->attention->queries_axis, dim_at(x, -2));
    default:
        return x;
    }
}

Value *add_ruled_output(Node *n, ElemType type)
{
    return add_output(n, type, ruled_shape(n));
}
