/* Primitives whose outputs each depend on many elements. */
#include <inttypes.h>

#include "ir/build.h"
#include "ir/known.h"
#include "ir/window.h"

static Value *fold_reduction(ScalarOp op, const Value *x, Shape shape)
{
    const Dim *known = known_dims(x);
    int64_t count = most_elements(x->shape);

    if (!known || !count || most_elements(shape) != 1)
        return NULL;

    Dim total = known[0];
    for (int64_t i = 1; i < count; i++)
        if (!fold_scalar(op, x->type, (Dim[]){total, known[i], dim(0)}, &total))
            return NULL;
    return dimension_tensor(module_of(x), x->type, shape, &total);
}

static Value *reduction(Value *x, Combination combine)
{
    Shape shape = reduced_shape(x->shape, combine.axes);

    /* One loop may run over all the reduced axes. */
    require_storable(module_of(x), x->type, reduced_shape(x->shape, ~combine.axes));
    if (combine.keep == KEEP_VALUE) {
        Value *folded = shape_equal(shape, x->shape) ? x : fold_reduction(combine.op, x, shape);
        if (folded)
            return folded;
    }

    Node *n = add_node(module_of(x), PRIM_REDUCE, &x, 1);
    n->combine = combine;
    return add_output(n, combine.keep == KEEP_VALUE ? x->type : TYPE_INT64, shape);
}

Value *reduce(ScalarOp op, Value *x, unsigned axes)
{
    return reduction(x, (Combination){.op = op, .axes = axes});
}

Value *mean(Value *x, unsigned axes)
{
    Value *sum = reduce(S_ADD, x, axes);
    Dim count = element_count(only_axes(x->shape, axes));

    return divide(sum, dimension(module_of(x), x->type, count));
}

Value *arg_reduce(ScalarOp op, Value *x, int axis, Keep keep)
{
    axis = axis_from_start(x->shape, axis);
    return reduction(x, (Combination){.op = op, .axes = 1u << axis, .keep = keep});
}

Value *cumulate(ScalarOp op, Value *x, int axis, bool is_exclusive)
{
    Node *n = add_node(module_of(x), PRIM_CUMULATE, &x, 1);

    axis = axis_from_start(x->shape, axis);
    n->combine = (Combination){.op = op, .axis = axis, .is_exclusive = is_exclusive};
    return add_ruled_output(n, x->type);
}

/* The primitive: [batch..., M, K] x [batch..., K, N], with equal batch axes or none. */
static Value *matrix_product(Value *a, Value *b)
{
    Node *n = add_node(module_of(a), PRIM_MATMUL, (Value *[]){a, b, NULL}, 3);

    return add_ruled_output(n, a->type);
}

Value *matmul(Value *a, Value *b)
{
    Module *m = module_of(a);

    if (!a->shape.rank || !b->shape.rank)
        fail_to_fit(m, "a matrix product can't take a scalar\nhelp: use Mul");
    if (b->shape.rank == 1)
        return pick(matmul(a, unsqueeze(b, 1)), -1, dim(0));
    if (a->shape.rank == 1)
        return pick(matmul(unsqueeze(a, 0), b), -2, dim(0));

    Dim rows = dim_at(a->shape, -2), columns = dim_at(b->shape, -1);
    Dim inner = require_equal(m, dim_at(a->shape, -1), dim_at(b->shape, -2), "inner dimensions");
    Shape b_batch = sub_shape(b->shape, 0, -2);
    Shape batch = broadcast_shapes(m, sub_shape(a->shape, 0, -2), b_batch);
    Shape result = join_shapes(m->context, batch, SHAPE(rows, columns));

    a = reshape(a, with_dim(a->shape, -1, inner));
    b = reshape(b, with_dim(b->shape, -2, inner));
    if (dim_is(element_count(b_batch), 1)) { /* one matrix serves all, so batches are more rows */
        a = flatten(a, -1);
        return reshape(matrix_product(a, reshape(b, SHAPE(inner, columns))), result);
    }
    a = broadcast_to(a, with_dim(result, -1, inner));
    return matrix_product(a, broadcast_to(b, with_dim(result, -2, inner)));
}

void fit_window(Module *m, WindowAxis *axis, Dim size, bool rounds_up)
{
    Dim extent = dim_plus(dim_times(dim(axis->size - 1), axis->dilation), 1);
    Dim padded = dim_add(size, dim_add(axis->before, axis->after)), stride = dim(axis->stride);

    /* Rounding up lets the last window hang over by less than a stride. */
    Dim reach = dim_plus(padded, rounds_up ? axis->stride - 1 : 0);
    require_at_most(m, extent, reach, STATUS_BAD_DIMENSION, "the window must fit the padded input");
    axis->outputs = dim_plus(dim_div(dim_sub(reach, extent), stride), 1);
    if (rounds_up) /* but no window may start in the padding at the end */
        axis->outputs = dim_min(axis->outputs, dim_ceil_div(dim_add(size, axis->before), stride));
    axis->outputs = dim_max(axis->outputs, dim(0));
}

/* Kernels see at least two spatial axes. A single one becomes the rows. */
static Value *with_two_axes(Value *x)
{
    return x->shape.rank == 3 ? unsqueeze(x, 2) : x;
}

static const Window *window_with_two_axes(Module *m, const Window *window)
{
    Window *copy = arena_copy(m->arena, window, 1, sizeof *window);

    if (copy->rank == 1)
        copy->axes[copy->rank++] = (WindowAxis){1, 1, 1, .outputs = dim(1)};
    return copy;
}

static Value *windowed_output(Node *n, int given_rank)
{
    Value *y = add_ruled_output(n, n->in[0]->type);

    return given_rank == window_of(n)->rank ? y : reshape(y, remove_dim(y->shape, 2));
}

Value *conv(Value *x, Value *weights, Value *bias, const Window *window, int64_t groups)
{
    Module *m = module_of(x);
    Dim filters = weights->shape.dims[0], channels = dim_times(dim_at(weights->shape, -1), groups);

    ASSERT(m->context, x->shape.rank == window->rank + 2 && weights->shape.rank == x->shape.rank);
    require_equal(m, dim_at(x->shape, -1), channels, "channels of the input and of the weights");
    if (!is_fixed(filters) || !is_fixed(channels))
        fail(m->context,
             "its weights are %s, but their filters and channels must be known when compiling\n"
             "help: fix the dimensions that they depend on, as in --dim NAME=16",
             shape_text(m->arena, weights->shape));
    if (filters.constant % groups)
        fail(m->context,
             "%s filters don't split evenly into %" PRId64 " groups\n"
             "help: check the weights' shape and the group attribute",
             dim_text(m->arena, filters), groups);
    if (bias) {
        require_equal(m, element_count(bias->shape), filters, "counts of biases and of filters");
        bias = reshape(bias, SHAPE(filters));
    }
    x = with_two_axes(reshape(x, with_dim(x->shape, -1, channels)));

    Node *n = add_node(m, PRIM_CONV, (Value *[]){x, with_two_axes(weights), bias}, 3);
    n->conv = (Convolution){.window = window_with_two_axes(m, window), .groups = groups};
    return windowed_output(n, window->rank);
}

Value *with_zero_points(Value *product, Value *zero, Value *weight_zeros, ElemType type)
{
    const Node *plain = storage_of(product)->node;
    Value *in[] = {plain->in[IN_DATA], plain->in[IN_WEIGHTS], plain->in[IN_BIAS], zero,
                   weight_zeros};
    Value *sums = clone_node(module_of(zero), plain, in, COUNT_OF(in))->out[0];

    sums->type = type;
    return reshape(sums, product->shape);
}

Value *pool(Value *x, Pooling pooling)
{
    Module *m = module_of(x);

    ASSERT(m->context, x->shape.rank == pooling.window->rank + 2);
    x = with_two_axes(x);

    Node *n = add_node(m, PRIM_POOL, &x, 1);
    n->pool = pooling;
    n->pool.window = window_with_two_axes(m, pooling.window);
    return windowed_output(n, pooling.window->rank);
}

Value *resample(Value *x, int axis, Value *indices, Value *weights)
{
    Node *n = add_node(module_of(x), PRIM_RESAMPLE, (Value *[]){x, indices, weights}, 3);

    n->axis = axis_from_start(x->shape, axis);
    return add_ruled_output(n, x->type);
}

/* Both primitives work along the last axis. */
static Value *over_last_axis(Prim prim, Value *x, Normalization normalization)
{
    Node *n = add_node(module_of(x), prim, &x, 1);

    n->normalization = normalization;
    return add_ruled_output(n, x->type);
}

Value *softmax(Value *x, int axis, bool is_logarithmic)
{
    Normalization normalization = {.is_logarithmic = is_logarithmic};

    return move_axis(over_last_axis(PRIM_SOFTMAX, move_axis(x, axis, -1), normalization), -1, axis);
}

Value *normalize(Value *x, int first_axis, bool subtracts_mean, double epsilon)
{
    Normalization normalization = {.subtracts_mean = subtracts_mean, .epsilon = epsilon};

    return reshape(over_last_axis(PRIM_NORMALIZE, flatten(x, first_axis), normalization), x->shape);
}
