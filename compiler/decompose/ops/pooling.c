/* Pools. */
#include "decompose/support/formulas.h"
#include "decompose/support/indices.h"
#include "decompose/support/windows.h"

static Shape space_of(const Value *x)
{
    return sub_shape(x->shape, 2, x->shape.rank);
}

/* Turns row-major positions within `space` into column-major ones. */
static Value *column_major(Value *at, Shape space)
{
    Value *result = number_like(at, 0);

    for (int axis = space.rank - 1; axis >= 0; axis--) {
        Value *size = dimension(module_of(at), at->type, space.dims[axis]);
        result = multiply(result, size);
        result = add(result, binary(S_REM, at, size));
        at = divide(at, size);
    }
    return result;
}

/* Where in the flattened x each of the maxima `y` first stands. */
static Value *maximum_positions(Op *op, Value *x, Value *y, const Window *window)
{
    Shape space = space_of(x);
    Value *area = dimension(op->m, TYPE_INT32, element_count(space));
    Value *taps = padded_windows(x, window, number_like(x, 0));
    Value *at = padded_windows(numbered(op->m, space), window, area);
    unsigned tap_axes = (1u << taps->shape.rank) - (1u << y->shape.rank);

    while (y->shape.rank < taps->shape.rank)
        y = unsqueeze(y, -1);

    Value *is_nan = unary(S_NOT, binary(S_EQUAL, taps, taps));
    at = where(binary(S_OR, binary(S_EQUAL, taps, y), is_nan), at, area);
    at = drop_axes(reduce(S_MIN, at, tap_axes), tap_axes);
    if (attr_int(op, "storage_order"))
        at = column_major(at, space);

    Value *planes = numbered(op->m, sub_shape(x->shape, 0, 2));
    while (planes->shape.rank < at->shape.rank)
        planes = unsqueeze(planes, -1);
    return add(multiply(planes, area), at);
}

static Pooling read_pooling(Op *op, Value *x)
{
    require_rank(op, x, 3, MAX_RANK);
    return (Pooling){.window = window_from_attributes(op, channels_last(x), NULL),
                     .kind = (PoolKind)op->variant,
                     .counts_padding = attr_int_or(op, "count_include_pad", 0)};
}

static void decompose_pool(Op *op)
{
    Value *x = input(op, 0);
    Pooling pooling = read_pooling(op, x);
    Value *y = channels_first(pool(channels_last(x), pooling));

    ignore_attr(op, "storage_order"); /* it applies to the positions alone */
    set_output(op, 0, y);
    if (has_output(op, 1))
        set_output(op, 1, maximum_positions(op, x, y, pooling.window));
}

static double norm_order(Op *op)
{
    double p = attr_float(op, "p");

    if (!(p > 0))
        refuse(op, "p is %g\nhelp: it must be positive", p);
    return p;
}

static void decompose_lp_pool(Op *op)
{
    Value *x = input(op, 0);
    Pooling pooling = read_pooling(op, x);
    double p = norm_order(op);

    x = power(unary(S_ABS, channels_last(x)), p);
    set_output(op, 0, channels_first(power(pool(x, pooling), 1 / p)));
}

/* Windows have fixed sizes, so an image of run-time size is reduced instead. */
static void decompose_global_pool(Op *op)
{
    Value *x = input(op, 0);

    require_rank(op, x, 2, MAX_RANK);

    Shape space = space_of(x);
    unsigned axes = ((1u << x->shape.rank) - 1) & ~3u;
    if (op->variant == POOL_SUM) {
        set_output(op, 0, lp_norm(x, axes, norm_order(op)));
    } else if (!space.rank || !shape_is_fixed(space) || !most_elements(space) ||
               (op->variant == POOL_AVERAGE && most_elements(space) > LONGEST_PLAIN_SUM)) {
        set_output(op, 0, op->variant == POOL_MAX ? reduce(S_MAX, x, axes) : mean(x, axes));
    } else {
        x = channels_last(x);
        x = pool(x, (Pooling){.window = whole_window(op, x), .kind = (PoolKind)op->variant});
        set_output(op, 0, channels_first(x));
    }
}

const OpRow pooling_ops[] = {
    {"MaxPool", decompose_pool, .variant = POOL_MAX},
    {"AveragePool", decompose_pool, .variant = POOL_AVERAGE},
    {"LpPool", decompose_lp_pool, .variant = POOL_SUM},
    {"GlobalMaxPool", decompose_global_pool, .variant = POOL_MAX},
    {"GlobalAveragePool", decompose_global_pool, .variant = POOL_AVERAGE},
    {"GlobalLpPool", decompose_global_pool, .variant = POOL_SUM},
    {0},
};
