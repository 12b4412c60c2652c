/* Primitives that move elements and change none. */
#include <inttypes.h>

#include "ir/build.h"
#include "ir/known.h"

Value *view_source(Value *x, Access *access)
{
    const Node *n = produced_by(x, PRIM_VIEW);

    *access = n ? *n->access : dense_access(x->shape);
    return n ? n->in[0] : x;
}

static Value *plain_view(Value *source, Shape shape, Access access)
{
    Module *m = module_of(source);

    if (!most_elements(shape))
        access = dense_access(shape);
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (axis >= shape.rank || dim_is(shape.dims[axis], 1))
            access.strides[axis] = dim(0);
    if (shape_equal(shape, source->shape) && is_contiguous(shape, &access) &&
        dim_is(access.offset, 0))
        return source;

    Node *n = add_node(m, PRIM_VIEW, &source, 1);
    n->access = arena_copy(m->arena, &access, 1, sizeof access);
    return add_output(n, source->type, shape);
}

Value *view(Value *x, Shape shape, const Access *access)
{
    Access direct = *access, deeper;

    while (produced_by(x, PRIM_VIEW) &&
           compose_access(shape, &direct, x->shape, x->node->access, &deeper)) {
        direct = deeper;
        x = x->node->in[0];
    }
    return plain_view(x, shape, direct);
}

Value *reshape(Value *x, Shape shape)
{
    Module *m = module_of(x);
    Dim have = element_count(x->shape), want = element_count(shape);
    Access access = dense_access(shape);

    if (shape_equal(x->shape, shape))
        return x;
    if (never_equal(have, want))
        fail_to_fit(m,
                    "%s can't take the shape %s\nhelp: the element counts must agree; check "
                    "the inputs' shapes, and any given with --shape or --dim",
                    type_text(m->arena, x->type, x->shape), shape_text(m->arena, shape));
    require_equal(m, have, want, "element counts");
    return view(x, shape, &access);
}

Value *flatten(Value *x, int axis)
{
    return reshape(x, SHAPE(element_count(sub_shape(x->shape, 0, axis)),
                            element_count(sub_shape(x->shape, axis, x->shape.rank))));
}

Value *unsqueeze(Value *x, int position)
{
    position += position < 0 ? x->shape.rank + 1 : 0;
    return reshape(x, insert_dim(module_of(x)->context, x->shape, position, dim(1)));
}

Value *transpose(Value *x, const int *order)
{
    Access before, after;
    Value *source = view_source(x, &before);
    Shape shape = x->shape;

    after = before;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = x->shape.dims[order[axis]];
        after.strides[axis] = before.strides[order[axis]];
    }
    return view(source, shape, &after);
}

Value *swap_axes(Value *x, int a, int b)
{
    int order[MAX_RANK];

    a = axis_from_start(x->shape, a);
    b = axis_from_start(x->shape, b);
    for (int axis = 0; axis < MAX_RANK; axis++)
        order[axis] = axis == a ? b : axis == b ? a : axis;
    return transpose(x, order);
}

Value *move_axis(Value *x, int from, int to)
{
    int order[MAX_RANK];

    from = axis_from_start(x->shape, from);
    to = axis_from_start(x->shape, to);
    for (int axis = 0, next = 0; axis < MAX_RANK; axis++) {
        next += axis != to && next == from;
        order[axis] = axis == to ? from : next++;
    }
    return transpose(x, order);
}

Value *slice(Value *x, int axis, Dim start, Dim count, int64_t step)
{
    Access access;
    Value *source = view_source(x, &access);

    axis = axis_from_start(x->shape, axis);
    access.offset = dim_add(access.offset, dim_mul(start, access.strides[axis]));
    access.strides[axis] = dim_times(access.strides[axis], step);
    return view(source, with_dim(x->shape, axis, count), &access);
}

Value *pick(Value *x, int axis, Dim position)
{
    return reshape(slice(x, axis, position, dim(1), 1), remove_dim(x->shape, axis));
}

Value *reverse(Value *x, int axis)
{
    Dim size = dim_at(x->shape, axis);

    return slice(x, axis, dim_max(dim_plus(size, -1), dim(0)), size, -1);
}

static bool may_be_one(Dim d)
{
    return !never_equal(d, dim(1));
}

_Noreturn static void cannot_broadcast(Module *m, Shape a, Shape b)
{
    fail_to_fit(m,
                "the shapes %s and %s don't broadcast\nhelp: aligned at their last axes, "
                "sizes must be equal or 1",
                shape_text(m->arena, a), shape_text(m->arena, b));
}

Shape broadcast_shapes(Module *m, Shape a, Shape b)
{
    Shape result = a.rank >= b.rank ? a : b;

    for (int axis = -1; axis >= -min64(a.rank, b.rank); axis--) {
        Dim p = dim_at(a, axis), q = dim_at(b, axis), size = p;
        if (!may_be_one(p) && !may_be_one(q)) {
            if (never_equal(p, q))
                cannot_broadcast(m, a, b);
            size = is_fixed(q) ? q : p;
        } else if (dim_is(p, 1) || !may_be_one(q)) {
            size = q;
        } else if (may_be_one(p) && !dim_is(q, 1) && !dim_equal(p, q)) {
            size = dim_mul(dim_max(p, q), dim_min(dim_min(p, q), dim(1)));
        }
        result = with_dim(result, axis, size);
    }
    return result;
}

/* The stride of an axis of run-time size `have`, which must be 1 or `want`. */
static Dim stretched_stride(Module *m, Dim have, Dim want, Dim stride)
{
    Dim is_spread = dim(1);

    if (may_be_one(have))
        is_spread = dim_min(dim_max(dim_plus(have, -1), dim_sub(dim(1), have)), dim(1));
    require_equal(m, dim_mul(is_spread, have), dim_mul(is_spread, want), "broadcast sizes");
    return dim_mul(stride, is_spread);
}

Value *broadcast_to(Value *x, Shape shape)
{
    Module *m = module_of(x);
    Access before, after = {0};
    Value *source = view_source(x, &before);
    int added = shape.rank - x->shape.rank;

    if (shape_equal(x->shape, shape))
        return x;
    if (added < 0)
        cannot_broadcast(m, x->shape, shape);
    after.offset = before.offset;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        Dim have = x->shape.dims[axis], want = shape.dims[added + axis];
        if (dim_equal(have, want) || dim_is(have, 1))
            after.strides[added + axis] = before.strides[axis];
        else if (never_equal(have, want) && !may_be_one(have))
            cannot_broadcast(m, x->shape, shape);
        else
            after.strides[added + axis] = stretched_stride(m, have, want, before.strides[axis]);
    }
    return plain_view(source, shape, after);
}

Value *along_axis(Value *vector, int axis, int rank)
{
    Shape shape = {.rank = rank};

    for (int i = 0; i < rank; i++)
        shape.dims[i] = dim(1);
    return reshape(vector, with_dim(shape, axis, element_count(vector->shape)));
}

Value *without_broadcast(Value *x)
{
    Access access;
    Value *source = view_source(x, &access);
    Shape shape = x->shape;

    if (!most_elements(shape))
        return x;
    /* If the source may be empty, an empty axis may be all that keeps it from being read. */
    bool has_elements = dim_low(element_count(source->shape)) > 0;
    for (int axis = 0; axis < shape.rank; axis++)
        if (dim_is(access.strides[axis], 0) && (has_elements || dim_low(shape.dims[axis]) > 0))
            shape.dims[axis] = dim(1);
    return shape_equal(shape, x->shape) ? x : plain_view(source, shape, access);
}

Value *pad(Value *x, const Padding *padding, Value *fill)
{
    Module *m = module_of(x);
    Shape shape = padded_shape(x->shape, padding);

    if (shape_equal(shape, x->shape))
        return x;

    Node *n = add_node(m, PRIM_PAD, (Value *[]){x, reshape(fill, SCALAR_SHAPE)}, 2);
    n->padding = arena_copy(m->arena, padding, 1, sizeof *padding);
    return add_output(n, x->type, shape);
}

static Value *fold_concat(const Values *parts, int axis, Shape shape)
{
    Dim elements[MOST_KNOWN_DIMS];
    int64_t rows = most_elements(sub_shape(shape, 0, axis)), count = 0;

    if (!shape_is_fixed(shape) || most_elements(shape) > MOST_KNOWN_DIMS)
        return NULL;
    for (int64_t row = 0; row < rows; row++) {
        for (int p = 0; p < parts->count; p++) {
            const Dim *known = known_dims(parts->items[p]);
            int64_t width = most_elements(parts->items[p]->shape) / rows;
            if (!known)
                return NULL;
            for (int64_t i = 0; i < width; i++)
                elements[count++] = known[row * width + i];
        }
    }
    return dimension_tensor(module_of(parts->items[0]), parts->items[0]->type, shape, elements);
}

static Shape concat_shape(Module *m, Value *const *parts, int count, int axis)
{
    Shape shape = parts[0]->shape;

    for (int p = 1; p < count; p++) {
        Shape next = parts[p]->shape;
        if (next.rank != shape.rank)
            fail_to_fit(m, "the inputs' ranks differ: %s and %s\nhelp: Unsqueeze the lower one",
                        shape_text(m->arena, shape), shape_text(m->arena, next));
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = i == axis ? dim_add(shape.dims[i], next.dims[i])
                                      : require_equal(m, shape.dims[i], next.dims[i],
                                                      "inputs' sizes on another axis");
    }
    return shape;
}

Value *concat(Value *const *parts, int count, int axis)
{
    Module *m = module_of(parts[0]);
    Values kept = {0};

    axis = axis_from_start(parts[0]->shape, axis);
    Shape shape = concat_shape(m, parts, count, axis);
    for (int p = 0; p < count; p++) {
        Value *part = reshape(parts[p], with_dim(shape, axis, parts[p]->shape.dims[axis]));
        if (most_elements(part->shape))
            list_add(m->arena, &kept, part);
    }
    if (kept.count < 2)
        return kept.count ? kept.items[0] : zeros(m, parts[0]->type, shape);

    Value *folded = fold_concat(&kept, axis, shape);
    if (folded)
        return folded;

    Node *n = add_node(m, PRIM_CONCAT, kept.items, kept.count);
    n->axis = axis;
    return add_output(n, parts[0]->type, shape);
}

/* Constant indices that step evenly are a slice, and others into sizes are sizes. */
static Value *fold_gather(Value *x, int axis, const Dim *indices, int count)
{
    Module *m = module_of(x);
    Dim size = x->shape.dims[axis], at[MOST_KNOWN_DIMS] = {0};
    bool steps_evenly = true;

    for (int i = 0; i < count; i++) {
        if (dim_low(indices[i]) < 0 && dim_high(indices[i]) >= 0)
            return NULL;
        at[i] = dim_low(indices[i]) < 0 ? dim_add(indices[i], size) : indices[i];
        if (dim_high(at[i]) < 0 || always_at_most(size, at[i]))
            return NULL;
        steps_evenly &= i < 2 || dim_equal(dim_sub(at[i], at[i - 1]), dim_sub(at[1], at[0]));
    }

    Dim step = count > 1 ? dim_sub(at[1], at[0]) : dim(1);
    steps_evenly &= is_fixed(step);
    if (!steps_evenly && !known_dims(x))
        return NULL;

    Value *parts[MOST_KNOWN_DIMS];
    for (int i = 0; i < count; i++) {
        require_at_most(m, dim(0), at[i], STATUS_BAD_INDEX, "an index must be within its axis");
        require_at_most(m, dim_plus(at[i], 1), size, STATUS_BAD_INDEX,
                        "an index must be within its axis");
        if (!steps_evenly)
            parts[i] = slice(x, axis, at[i], dim(1), 1);
    }
    return steps_evenly ? slice(x, axis, at[0], dim(count), step.constant)
                        : concat(parts, count, axis);
}

static void refuse_bad_constant_indices(Module *m, const Value *indices, Dim size)
{
    const Tensor *t = m->building == m->main ? known_tensor(indices) : NULL;

    for (int64_t i = 0, count = t ? tensor_count(t) : 0; i < count; i++)
        if (tensor_int(t, i) >= dim_high(size) || tensor_int(t, i) < -dim_high(size))
            fail_to_fit(m,
                        "index %" PRId64 " is outside an axis of size %s\n"
                        "help: check the indices, and the shape of what they index",
                        tensor_int(t, i), dim_text(m->arena, size));
}

Value *gather(Value *x, int axis, Value *indices)
{
    Module *m = module_of(x);

    axis = axis_from_start(x->shape, axis);
    Shape shape = replace_dim(m->context, x->shape, axis, indices->shape);
    refuse_bad_constant_indices(m, indices, x->shape.dims[axis]);

    const Dim *known = known_dims(indices);
    int count = known ? (int)most_elements(indices->shape) : 0;
    Value *folded = count ? fold_gather(x, axis, known, count) : NULL;
    if (folded)
        return reshape(folded, shape);

    Node *n = add_node(m, PRIM_GATHER, (Value *[]){x, indices}, 2);
    n->axis = axis;
    return add_output(n, x->type, shape);
}

Value *scatter(Value *x, Value *indices, Value *updates, ScalarOp op)
{
    Module *m = module_of(x);

    ASSERT(m->context, x->shape.rank == 2 && indices->shape.rank == 1);
    updates = reshape(updates, SHAPE(indices->shape.dims[0], x->shape.dims[1]));
    refuse_bad_constant_indices(m, indices, x->shape.dims[0]);

    Node *n = add_node(m, PRIM_SCATTER, (Value *[]){x, indices, updates}, 3);
    n->combine.op = op;
    return add_output(n, x->type, x->shape);
}
