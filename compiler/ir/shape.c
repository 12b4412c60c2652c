#include "ir/shape.h"

int axis_from_start(Shape shape, int axis)
{
    return axis < 0 ? axis + shape.rank : axis;
}

Dim dim_at(Shape shape, int axis)
{
    return shape.dims[axis_from_start(shape, axis)];
}

Shape with_dim(Shape shape, int axis, Dim d)
{
    shape.dims[axis_from_start(shape, axis)] = d;
    return shape;
}

Shape sub_shape(Shape shape, int first, int end)
{
    Shape part = {0};

    for (int axis = axis_from_start(shape, first); axis < axis_from_start(shape, end); axis++)
        part.dims[part.rank++] = shape.dims[axis];
    return part;
}

Shape remove_dim(Shape shape, int axis)
{
    Shape rest = {0};

    for (int i = 0; i < shape.rank; i++)
        if (i != axis_from_start(shape, axis))
            rest.dims[rest.rank++] = shape.dims[i];
    return rest;
}

Shape join_shapes(Context *context, Shape a, Shape b)
{
    if (a.rank + b.rank > MAX_RANK)
        fail(context,
             "it needs a tensor of rank %d, over the limit of %d\n"
             "help: merge axes with Reshape before this node",
             a.rank + b.rank, MAX_RANK);
    for (int axis = 0; axis < b.rank; axis++)
        a.dims[a.rank++] = b.dims[axis];
    return a;
}

Shape insert_dim(Context *context, Shape shape, int position, Dim d)
{
    Shape front = join_shapes(context, sub_shape(shape, 0, position), SHAPE(d));

    return join_shapes(context, front, sub_shape(shape, position, shape.rank));
}

Shape replace_dim(Context *context, Shape shape, int axis, Shape parts)
{
    Shape front = join_shapes(context, sub_shape(shape, 0, axis), parts);

    return join_shapes(context, front, sub_shape(shape, axis + 1, shape.rank));
}

Shape only_axes(Shape shape, unsigned axes)
{
    Shape kept = {0};

    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            kept.dims[kept.rank++] = shape.dims[axis];
    return kept;
}

Dim element_count(Shape shape)
{
    Dim count = dim(1);

    for (int axis = 0; axis < shape.rank; axis++)
        count = dim_mul(count, shape.dims[axis]);
    return count;
}

int64_t most_elements(Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = dim(max64(dim_high(shape.dims[axis]), 0));
    return element_count(shape).constant;
}

bool shape_equal(Shape a, Shape b)
{
    for (int axis = 0; axis < a.rank && a.rank == b.rank; axis++)
        if (!dim_equal(a.dims[axis], b.dims[axis]))
            return false;
    return a.rank == b.rank;
}

bool shape_is_fixed(Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (!is_fixed(shape.dims[axis]))
            return false;
    return true;
}

const char *shape_text(Arena *arena, Shape shape)
{
    Text text = new_text(arena);

    for (int axis = 0; axis < shape.rank; axis++)
        text_join(&text, ", ", dim_text(arena, shape.dims[axis]));
    return format(arena, "[%s]", text_string(&text));
}

Access dense_access(Shape shape)
{
    Access access = {0};
    Dim stride = dim(1);

    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        access.strides[axis] = dim_is(shape.dims[axis], 1) ? dim(0) : stride;
        stride = dim_mul(stride, shape.dims[axis]);
    }
    return access;
}

int64_t element_position(Shape shape, const Access *access, int64_t index)
{
    int64_t position = access->offset.constant;

    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        position += index % shape.dims[axis].constant * access->strides[axis].constant;
        index /= shape.dims[axis].constant;
    }
    return position;
}

bool is_contiguous(Shape shape, const Access *access)
{
    Access dense = dense_access(shape);

    for (int axis = 0; axis < shape.rank; axis++)
        if (!dim_is(shape.dims[axis], 1) && !dim_equal(access->strides[axis], dense.strides[axis]))
            return false;
    return true;
}

/* Neighbouring axes of the inner access that step evenly, and so act as one. */
typedef struct {
    Dim size;
    Dim unit;        /* one step, in the middle tensor's elements */
    Dim stride;      /* one step, in the innermost tensor's elements */
    Dim first, last; /* the steps that the outer access reaches */
} Run;

/* Fills `runs` from the last axis to the first. */
static int find_runs(Shape shape, const Access *access, Run *runs)
{
    int count = 0;
    Dim unit = dim(1);

    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        Dim size = shape.dims[axis], stride = access->strides[axis];
        if (dim_is(size, 1))
            continue;
        if (count && dim_equal(stride, dim_mul(runs[count - 1].stride, runs[count - 1].size)))
            runs[count - 1].size = dim_mul(runs[count - 1].size, size);
        else
            runs[count++] = (Run){.size = size, .unit = unit, .stride = stride};
        unit = dim_mul(unit, size);
    }
    return count;
}

/* Gives an outer axis to the coarsest run that it moves along in whole steps. */
static bool follow_axis(Run *runs, int count, Dim size, Dim stride, Dim *direct_stride)
{
    for (int i = count - 1; i >= 0; i--) {
        Dim steps;
        if (!dim_divides(stride, runs[i].unit, &steps))
            continue;
        if (dim_low(steps) < 0 && dim_high(steps) > 0)
            return false;

        Dim *end = dim_low(steps) < 0 ? &runs[i].first : &runs[i].last;
        *end = dim_add(*end, dim_mul(steps, dim_plus(size, -1)));
        *direct_stride = dim_mul(steps, runs[i].stride);
        return true;
    }
    return false;
}

bool compose_access(Shape outer_shape, const Access *outer, Shape inner_shape, const Access *inner,
                    Access *direct)
{
    Run runs[MAX_RANK];
    int count = find_runs(inner_shape, inner, runs);
    Dim offset = outer->offset;

    *direct = (Access){.offset = inner->offset};
    if (!most_elements(outer_shape) || !most_elements(inner_shape) || !count)
        return true;
    if (count == 1) { /* no index can carry from one run into another */
        direct->offset = dim_add(inner->offset, dim_mul(offset, runs[0].stride));
        for (int axis = 0; axis < outer_shape.rank; axis++)
            direct->strides[axis] = dim_mul(outer->strides[axis], runs[0].stride);
        return true;
    }

    for (int i = count - 1; i >= 0; i--) {
        runs[i].first = runs[i].last = dim_div(offset, runs[i].unit);
        direct->offset = dim_add(direct->offset, dim_mul(runs[i].first, runs[i].stride));
        offset = dim_mod(offset, runs[i].unit);
    }
    for (int axis = 0; axis < outer_shape.rank; axis++)
        if (!dim_is(outer->strides[axis], 0) &&
            !follow_axis(runs, count, outer_shape.dims[axis], outer->strides[axis],
                         &direct->strides[axis]))
            return false;
    for (int i = 0; i < count; i++)
        if (!always_at_most(dim(0), runs[i].first) ||
            !always_at_most(dim_plus(runs[i].last, 1), runs[i].size))
            return false;
    return true;
}
