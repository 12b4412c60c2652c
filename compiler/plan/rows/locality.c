#include "plan/rows/locality.h"

#include "ir/build.h"
#include "ir/known.h"
#include "ir/window.h"

int row_axis(const Value *v)
{
    int axis = 0;

    while (axis < v->shape.rank - 1 && dim_is(v->shape.dims[axis], 1))
        axis++;
    return axis;
}

int64_t row_count(const Value *v)
{
    return v->shape.rank ? v->shape.dims[row_axis(v)].constant : 1;
}

int64_t row_elements(const Value *v)
{
    return v->shape.rank ? most_elements(remove_dim(v->shape, row_axis(v))) : 1;
}

bool keeps_rows(const Value *v)
{
    const Value *storage = storage_of(v);

    if (v == storage)
        return true;

    const Access *access = v->node->access;
    int64_t first = access->offset.constant, last = first;
    for (int axis = row_axis(v) + 1; axis < v->shape.rank; axis++) {
        int64_t span = access->strides[axis].constant * (v->shape.dims[axis].constant - 1);
        *(span < 0 ? &first : &last) += span;
    }
    return v->node->in[0] == storage && row_count(v) == row_count(storage) &&
           dim_is(access->strides[row_axis(v)], row_elements(storage)) && first >= 0 &&
           last < row_elements(storage);
}

bool is_read_by_rows(const Node *n, int operand)
{
    return operand == 0 || operand >= n->expr_start || n->prim == PRIM_RESCALE ||
           n->prim == PRIM_CONCAT;
}

/* The rows of a transform are its signals, or the frames of its only signal. */
Reach reach_of(const Node *n, int operand)
{
    if (!operand && is_routine(n, "fourier") && row_axis(n->out[0]) == 1)
        return (Reach){.stride = find_argument(n->routine, "step")->size.constant,
                       .extent = find_argument(n->routine, "length")->size.constant};
    if (operand || !window_of(n))
        return (Reach){.stride = 1, .extent = 1};

    const WindowAxis *rows = window_of(n)->axes;
    return (Reach){rows->stride, window_extent(rows), rows->before.constant,
                   reads_padding(rows, n->in[0]->shape.dims[1])};
}

static bool is_plain_tensor(const Value *v)
{
    return shape_is_fixed(v->shape) && most_elements(v->shape) && !is_packed(v->type) &&
           !is_string(v->type) && !(produced_by(v, PRIM_VIEW) && depends_on_run_time(v->node));
}

static bool is_local_to_rows(const Node *n, int axis)
{
    switch (n->prim) {
    case PRIM_MAP:
    case PRIM_LOOKUP:
    case PRIM_RESCALE:
        return true;
    case PRIM_CONV:
        return axis == 1 && (!is_quantized_product(n) || is_constant(n->in[IN_ZERO]));
    case PRIM_POOL: /* an average must know which rows are padding */
        return axis == 1 && (n->pool.kind == POOL_MAX || !reach_of(n, 0).is_padded);
    case PRIM_MATMUL:
        return n->in[IN_WEIGHTS]->shape.rank == 2;
    case PRIM_PAD:
        return dim_equal(n->in[0]->shape.dims[axis], n->out[0]->shape.dims[axis]);
    case PRIM_REDUCE:
        return true; /* it would not have left rows along an axis that it reduces */
    case PRIM_CONCAT:
        return n->axis > axis;
    default:
        return is_routine(n, "fourier") && axis < 2 && !depends_on_run_time(n);
    }
}

bool works_by_rows(const Node *n)
{
    if (n->out_count != 1 || !n->in_count || !is_plain_tensor(n->out[0]))
        return false;

    int axis = row_axis(n->out[0]);
    if (axis >= n->out[0]->shape.rank - 1 || !is_local_to_rows(n, axis))
        return false;
    for (int k = 0; k < n->in_count; k++)
        if (n->in[k] &&
            !(is_read_by_rows(n, k) ? is_plain_tensor(n->in[k]) && row_axis(n->in[k]) == axis
                                    : is_decoded_constant(n->in[k])))
            return false;
    return !window_of(n) || is_fixed(window_of(n)->axes[0].before);
}

static bool is_global_pool(const Node *n)
{
    for (int i = 0; i < n->pool.window->rank; i++) {
        const WindowAxis *axis = &n->pool.window->axes[i];
        Dim size = n->in[0]->shape.dims[i + 1];
        if (!dim_is(size, axis->size) || !dim_is(axis->outputs, 1) || reads_padding(axis, size))
            return false;
    }
    return dim_is(n->in[0]->shape.dims[0], 1);
}

static bool reduces_leading_axes(const Node *n)
{
    for (int axis = row_axis(n->out[0]) + 1; axis < n->out[0]->shape.rank; axis++)
        if (!dim_equal(n->in[0]->shape.dims[axis], n->out[0]->shape.dims[axis]))
            return false;
    return n->combine.keep == KEEP_VALUE && n->in[0]->type != TYPE_BOOL;
}

bool takes_totals(const Node *n)
{
    if ((n->prim != PRIM_POOL && n->prim != PRIM_REDUCE) || !is_plain_tensor(n->in[0]) ||
        works_by_rows(n))
        return false;
    return n->prim == PRIM_POOL ? is_global_pool(n) : reduces_leading_axes(n);
}

Totals totals_of(const Node *n)
{
    ElemType type = n->in[0]->type;

    if (n->prim == PRIM_REDUCE)
        return (Totals){n->combine.op, .type = type};
    if (n->pool.kind == POOL_AVERAGE)
        return (Totals){S_ADD, is_float(type) ? type : TYPE_INT32, &n->pool};
    return (Totals){n->pool.kind == POOL_MAX ? S_MAX : S_ADD, .type = type};
}
