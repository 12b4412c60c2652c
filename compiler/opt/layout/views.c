#include "opt/layout/views.h"

#include <string.h>

bool is_reshape(const Value *v)
{
    const Node *n = produced_by(v, PRIM_VIEW);

    return n && is_contiguous(v->shape, n->access) && dim_is(n->access->offset, 0) &&
           dim_equal(element_count(v->shape), element_count(n->in[0]->shape));
}

Value *source_of(Value *v)
{
    return produced_by(v, PRIM_VIEW) ? v->node->in[0] : v;
}

bool is_nested(const Value *v)
{
    return produced_by(v, PRIM_VIEW) && produced_by(v->node->in[0], PRIM_VIEW);
}

bool fills_shape(const Value *v)
{
    return stored_elements(v) == most_elements(v->shape);
}

Value *dense_copy(Value *v)
{
    return is_constant(v) ? constant(module_of(v), known_tensor(v)) : copy_of(v);
}

/* Where the elements of a view stop lying evenly, as counts of its elements, the largest first. */
static Shape find_seams(const Value *v)
{
    const Dim *strides = v->node->access->strides;
    Access dense = dense_access(v->shape);
    Shape seams = {0};

    for (int axis = 0, outer = -1; axis < v->shape.rank; axis++) {
        if (dim_is(v->shape.dims[axis], 1))
            continue;
        if (outer >= 0 && !dim_equal(strides[outer], dim_mul(strides[axis], v->shape.dims[axis])))
            seams.dims[seams.rank++] = dense.strides[outer];
        outer = axis;
    }
    return seams;
}

static bool add_part(Split *split, int parent, Dim size)
{
    if (split->shape.rank == MAX_RANK)
        return false;
    split->parent[split->shape.rank] = parent;
    split->shape.dims[split->shape.rank++] = size;
    return true;
}

static bool split_axis(Split *split, const Value *v, int axis, Shape seams)
{
    Dim size = v->shape.dims[axis], stride = v->node->access->strides[axis], inner, outer;

    for (int i = 0; i < seams.rank && dim_low(stride) > 0; i++) {
        if (!dim_divides(seams.dims[i], stride, &inner) || dim_high(inner) < 2 ||
            !dim_divides(size, inner, &outer) || dim_is(outer, 1))
            continue;
        if (!add_part(split, axis, outer))
            return false;
        size = inner;
    }
    return add_part(split, axis, size);
}

bool find_split(Value *v, Split *split)
{
    if (!is_nested(v) || is_constant(v) || !most_elements(v->shape))
        return false;

    Shape seams = find_seams(source_of(v));
    *split = (Split){0};
    for (int axis = 0; axis < v->shape.rank; axis++)
        if (!split_axis(split, v, axis, seams))
            return false;
    return split->shape.rank > v->shape.rank && !is_nested(reshape(v, split->shape));
}

Value *in_one_copy(Value *v)
{
    Split split;

    return find_split(v, &split) ? reshape(reshape(v, split.shape), v->shape) : v;
}

void measure_strides(Value *x, int64_t *strides)
{
    Split split;
    bool is_split = find_split(x, &split);
    Value *parts = is_split ? reshape(x, split.shape) : x;
    Access access;

    view_source(parts, &access);
    memset(strides, 0, (size_t)x->shape.rank * sizeof *strides);
    for (int part = 0; part < parts->shape.rank; part++) {
        int64_t *stride = &strides[is_split ? split.parent[part] : part];
        *stride =
            max64(*stride, max64(dim_high(access.strides[part]), -dim_low(access.strides[part])));
    }
}
