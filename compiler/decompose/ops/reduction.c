/* Reductions, and running sums and products. */
#include "decompose/support/formulas.h"

typedef enum { SUM, PRODUCT, LEAST, GREATEST, MEAN, L1, L2, SQUARES, LOG_SUM, LOG_SUM_EXP } Formula;

/* The greatest element is taken out first, so that no power overflows. */
static Value *log_sum_exp(Value *x, unsigned axes)
{
    Value *shift = reduce(S_MAX, x, axes);
    Value *is_finite = with_number(S_LESS, unary(S_ABS, shift), INFINITY);

    shift = where(is_finite, shift, number_like(x, 0));
    return add(unary(S_LOG, reduce(S_ADD, unary(S_EXP, subtract(x, shift)), axes)), shift);
}

static Value *apply_formula(Formula formula, Value *x, unsigned axes)
{
    static const ScalarOp plain[] = {
        [SUM] = S_ADD, [PRODUCT] = S_MUL, [LEAST] = S_MIN, [GREATEST] = S_MAX};

    switch (formula) {
    case MEAN: /* the sum may not fit where the mean does */
        return mean(is_float(x->type) || type_bits(x->type) == 64 ? x : cast(x, TYPE_INT64), axes);
    case L1:
        return lp_norm(x, axes, 1);
    case L2:
        return lp_norm(is_float(x->type) ? x : cast(x, TYPE_FLOAT64), axes, 2);
    case SQUARES:
        return reduce(S_ADD, multiply(x, x), axes);
    case LOG_SUM:
        return unary(S_LOG, reduce(S_ADD, x, axes));
    case LOG_SUM_EXP:
        return log_sum_exp(is_float(x->type) ? x : cast(x, TYPE_FLOAT64), axes);
    default:
        return reduce(plain[formula], x, axes);
    }
}

static void set_reduced_output(Op *op, Value *y, unsigned axes)
{
    set_output(op, 0, attr_int(op, "keepdims") ? y : drop_axes(y, axes));
}

static void decompose_reduce(Op *op)
{
    Value *x = input(op, 0);
    const Tensor *listed = attr_or_input(op, "axes", 1);
    unsigned axes = listed ? axis_set(op, listed, x->shape.rank) : 0;

    if (!attr_int_or(op, "noop_with_empty_axes", 0) && !axes)
        axes = (1u << x->shape.rank) - 1;
    set_reduced_output(op, apply_formula((Formula)op->variant, x, axes), axes);
}

static void decompose_arg_reduce(Op *op)
{
    Value *x = input(op, 0);
    int axis = attr_axis(op, "axis", x->shape.rank);
    Keep keep = attr_int_or(op, "select_last_index", 0) ? KEEP_LAST_INDEX : KEEP_FIRST_INDEX;

    set_reduced_output(op, arg_reduce((ScalarOp)op->variant, x, axis, keep), 1u << axis);
}

static void decompose_cumulate(Op *op)
{
    Value *x = input(op, 0);
    int axis = valid_axis(op, int_input(op, 1), x->shape.rank);
    bool goes_back = attr_int(op, "reverse");

    x = goes_back ? reverse(x, axis) : x;
    x = cumulate((ScalarOp)op->variant, x, axis, attr_int(op, "exclusive"));
    set_output(op, 0, goes_back ? reverse(x, axis) : x);
}

const OpRow reduction_ops[] = {
    {"ReduceSum", decompose_reduce, .variant = SUM},
    {"ReduceProd", decompose_reduce, .variant = PRODUCT},
    {"ReduceMin", decompose_reduce, .variant = LEAST},
    {"ReduceMax", decompose_reduce, .variant = GREATEST},
    {"ReduceMean", decompose_reduce, .variant = MEAN},
    {"ReduceL1", decompose_reduce, .variant = L1},
    {"ReduceL2", decompose_reduce, .variant = L2},
    {"ReduceSumSquare", decompose_reduce, .variant = SQUARES},
    {"ReduceLogSum", decompose_reduce, .variant = LOG_SUM},
    {"ReduceLogSumExp", decompose_reduce, .variant = LOG_SUM_EXP},
    {"ArgMin", decompose_arg_reduce, .variant = S_MIN},
    {"ArgMax", decompose_arg_reduce, .variant = S_MAX},
    {"CumSum", decompose_cumulate, .variant = S_ADD},
    {"CumProd", decompose_cumulate, .variant = S_MUL},
    {0},
};
