/* Operators that make, measure or rearrange a tensor without looking at its elements. */
#include "decompose/core/open_rank.h"
#include "decompose/support/sizes.h"

static void decompose_identity(Op *op)
{
    set_output_binding(op, 0, input_binding(op, 0));
}

static void decompose_constant(Op *op)
{
    set_output(op, 0, model_constant(op, attr_tensor(op, op->node->attributes.items[0].name)));
}

static void decompose_constant_of_shape(Op *op)
{
    const Tensor *given = attr_tensor(op, "value");
    Value *fill = given ? constant(op->m, given) : scalar(op->m, TYPE_FLOAT32, 0);
    Value *sizes = list_operand(op, "input", 0);
    Shape shape;

    if (falls_back_on_declared(op, sizes, (int)most_elements(sizes->shape), &shape))
        require_sizes(sizes, shape.dims);
    else
        shape = shape_input(op, 0);
    set_output(op, 0, broadcast_to(reshape(fill, SCALAR_SHAPE), shape));
}

static int clamped_axis(int64_t axis, int rank)
{
    return (int)min64(max64(axis < 0 ? axis + rank : axis, 0), rank);
}

static void decompose_shape(Op *op)
{
    Shape shape = raw_input(op, 0)->shape;

    shape = sub_shape(shape, clamped_axis(attr_int_or(op, "start", 0), shape.rank),
                      clamped_axis(attr_int_or(op, "end", shape.rank), shape.rank));
    set_output(op, 0, size_vector(op->m, shape.dims, shape.rank));
}

static void decompose_size(Op *op)
{
    set_output(op, 0, dimension(op->m, TYPE_INT64, element_count(raw_input(op, 0)->shape)));
}

/* x's sizes as a vector of `count`, which is cut or filled with ones at the front or the back. */
static Value *aligned_sizes(const Value *x, int count, bool aligns_last)
{
    Dim sizes[MAX_RANK];

    for (int i = 0; i < count; i++) {
        int axis = aligns_last ? i + x->shape.rank - count : i;
        sizes[i] = axis >= 0 && axis < x->shape.rank ? x->shape.dims[axis] : dim(1);
    }
    return size_vector(module_of(x), sizes, count);
}

/* `sizes`, with the element of `others` in place of each `marker`. */
static Value *replace_marker(Value *sizes, int marker, Value *others)
{
    return where(with_number(S_EQUAL, sizes, marker), others, sizes);
}

/* To ONNX, a size that turns out 0 at run time copies the input's too. Following that would hide
 * every size that a -1 derives from it, so the 0 stands. Where ONNX's reading fits the input, which
 * is then empty, and gives another shape, the call fails. */
static void require_plain_zeros(Module *m, Shape before, Shape after, int open_axis)
{
    Dim copied = dim(0), smallest = dim(1);

    for (int axis = 0; axis < after.rank; axis++) {
        Dim size = after.dims[axis];
        if (axis == open_axis)
            continue;
        if (axis < before.rank && dim_low(size) == 0 && !dim_equal(size, before.dims[axis])) {
            Dim copy = dim_min(dim_sub(dim(1), dim_min(size, dim(1))), before.dims[axis]);
            copied = dim_max(copied, copy);
            size = dim_max(size, copy);
        }
        smallest = dim_min(smallest, size);
    }
    require_at_most(m, copied, open_axis < 0 ? smallest : dim_sub(dim(1), smallest),
                    STATUS_BAD_DIMENSION, "a size of 0 in a Reshape would copy another size");
}

/* A 0 copies the input's size, and a -1 takes what is left. */
static Shape resolved_shape(Op *op, const Value *x, Sizes sizes, bool copies_zeros)
{
    Shape shape = {0};
    int open_axis = -1;

    for (int axis = 0; axis < sizes.count; axis++) {
        Dim size = sizes.items[axis];
        if (dim_is(size, 0) && copies_zeros)
            size = x->shape.dims[valid_axis(op, axis, x->shape.rank)];
        if (dim_is(size, -1) && open_axis < 0) {
            open_axis = axis;
            size = dim(1);
        }
        shape = join_shapes(op->m->context, shape, SHAPE(valid_size(op->m, size)));
    }
    if (copies_zeros)
        require_plain_zeros(op->m, x->shape, shape, open_axis);
    if (open_axis >= 0)
        shape.dims[open_axis] = dim_div(element_count(x->shape), element_count(shape));
    return shape;
}

static void decompose_reshape(Op *op)
{
    Value *x = raw_input(op, 0), *sizes = list_operand(op, "shape", 1);
    bool copies_zeros = !attr_int_or(op, "allowzero", 0);
    Shape shape = SCALAR_SHAPE;

    if (sizes && falls_back_on_declared(op, sizes, (int)most_elements(sizes->shape), &shape)) {
        if (copies_zeros)
            sizes = replace_marker(sizes, 0, aligned_sizes(x, shape.rank, false));
        sizes = replace_marker(sizes, -1, size_vector(op->m, shape.dims, shape.rank));
        require_sizes(sizes, shape.dims);
    } else if (sizes) {
        shape = resolved_shape(op, x, sizes_of(op, sizes, "shape"), copies_zeros);
    }
    set_output(op, 0, reshape(x, shape));
}

static void decompose_flatten(Op *op)
{
    Value *x = raw_input(op, 0);
    int64_t axis = attr_int(op, "axis");
    int rank = x->shape.rank;

    set_output(op, 0, flatten(x, axis == rank ? rank : valid_axis(op, axis, rank)));
}

static void decompose_squeeze(Op *op)
{
    Value *x = raw_input(op, 0);
    const Tensor *axes = attr_or_input(op, "axes", 1);
    unsigned mask = axes ? axis_set(op, axes, x->shape.rank) : 0;
    unsigned open_axes = 0;
    Shape shape = {0};

    for (int axis = 0; axis < x->shape.rank; axis++) {
        Dim size = x->shape.dims[axis];
        if (mask >> axis & 1) {
            require_equal(op->m, size, dim(1), "size of a squeezed axis and 1");
        } else if (mask || !dim_is(size, 1)) {
            open_axes |= (unsigned)(!mask && !never_equal(size, dim(1))) << shape.rank;
            shape.dims[shape.rank++] = size;
        }
    }
    leave_rank_open(op, open_axes);
    set_output(op, 0, reshape(x, shape));
}

static void decompose_unsqueeze(Op *op)
{
    Value *x = raw_input(op, 0);
    const Tensor *axes = attr_or_input(op, "axes", 1);
    int rank = x->shape.rank + (int)min64(tensor_count(axes), MAX_RANK + 1);
    unsigned mask = axis_mask(op, axes, rank);
    Shape shape = x->shape;

    for (int axis = 0; axis < rank; axis++)
        if (mask >> axis & 1)
            shape = insert_dim(op->m->context, shape, axis, dim(1));
    set_output(op, 0, reshape(x, shape));
}

static void decompose_transpose(Op *op)
{
    Value *x = raw_input(op, 0);
    const Tensor *perm = attr_tensor(op, "perm");
    int rank = x->shape.rank, order[MAX_RANK];

    if (perm && axis_mask(op, perm, rank) != (1u << rank) - 1)
        fail_to_fit(op->m, "perm leaves out an axis of %s\nhelp: list each axis once",
                    shape_text(op->arena, x->shape));
    for (int axis = 0; axis < rank; axis++)
        order[axis] = perm ? valid_axis(op, tensor_int(perm, axis), rank) : rank - 1 - axis;
    set_output(op, 0, transpose(x, order));
}

static void decompose_expand(Op *op)
{
    Value *x = raw_input(op, 0), *sizes = list_operand(op, "shape", 1);
    int count = (int)most_elements(sizes->shape), rank = (int)max64(count, x->shape.rank);
    Shape shape;

    if (falls_back_on_declared(op, sizes, rank, &shape)) {
        shape = sub_shape(shape, rank - count, rank);
        require_sizes(replace_marker(sizes, 1, aligned_sizes(x, count, true)), shape.dims);
    } else {
        shape = shape_input(op, 1);
    }
    set_output(op, 0, broadcast_to(x, broadcast_shapes(op->m, x->shape, shape)));
}

static void decompose_concat(Op *op)
{
    Value **parts = NEW_ARRAY(op->arena, Value *, input_count(op));

    for (int i = 0; i < input_count(op); i++)
        parts[i] = raw_input(op, i);

    int axis = valid_axis(op, attr_int_or(op, "axis", 1), parts[0]->shape.rank);
    set_output(op, 0, concat(parts, input_count(op), axis));
}

/* ceil((limit - start) / delta), and at least 0. */
static Value *range_count(Op *op, Value *start, Value *limit, Value *delta)
{
    ElemType type = is_float(start->type) ? TYPE_FLOAT64 : TYPE_INT64;
    Value *first = cast(start, type), *span = subtract(cast(limit, type), first);
    Value *step = cast(delta, type), *count;

    if (is_number(delta, 0))
        refuse(op, "its delta is 0\nhelp: give a step that moves toward the limit");
    require_true(cast(delta, TYPE_BOOL), STATUS_BAD_VALUE, "delta must not be 0");
    if (is_float(type)) {
        count = cast(unary(S_CEIL, divide(span, step)), TYPE_INT64);
    } else {
        Value *is_falling = with_number(S_LESS, step, 0), *stride = unary(S_ABS, step);
        span = with_number(S_MAX, where(is_falling, unary(S_NEG, span), span), 0);
        count = divide(add(span, with_number(S_SUB, stride, 1)), stride);
    }
    return with_number(S_MAX, count, 0);
}

static void decompose_range(Op *op)
{
    ElemType type = computed_type(output_type(op, 0));
    Value *start = scalar_input(op, 0, type, 0), *limit = scalar_input(op, 1, type, 0);
    Value *delta = scalar_input(op, 2, type, 0), *count = range_count(op, start, limit, delta);
    Value *steps = iota(op->m, output_sizes(op, count, "length", 1, (int[]){0}).items[0]);

    ignore_attr(op, "stash_type");
    set_output(op, 0, add(multiply(cast(steps, type), delta), start));
}

const OpRow shape_ops[] = {
    {"Identity", .decompose = decompose_identity},
    {"Constant", .decompose = decompose_constant},
    {"ConstantOfShape", .decompose = decompose_constant_of_shape},
    {"Shape", .decompose = decompose_shape},
    {"Size", .decompose = decompose_size},
    {"Reshape", .decompose = decompose_reshape},
    {"Flatten", .decompose = decompose_flatten},
    {"Squeeze", .decompose = decompose_squeeze},
    {"Unsqueeze", .decompose = decompose_unsqueeze},
    {"Transpose", .decompose = decompose_transpose},
    {"Expand", .decompose = decompose_expand},
    {"Concat", .decompose = decompose_concat},
    {"Range", .decompose = decompose_range},
    {0},
};
