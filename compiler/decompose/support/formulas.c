#include "decompose/support/formulas.h"

/* log(1 + e^x), in a form that can't overflow. */
Value *softplus(Value *x)
{
    Value *tail = unary(S_LOG1P, unary(S_EXP, unary(S_NEG, unary(S_ABS, x))));

    return add(with_number(S_MAX, x, 0), tail);
}

Value *gelu(Value *x, bool uses_tanh)
{
    Value *gate;

    if (uses_tanh) {
        Value *cubic = add(x, with_number(S_MUL, multiply(multiply(x, x), x), 0.044715));
        gate = unary(S_TANH, with_number(S_MUL, cubic, sqrt(2 / M_PI)));
    } else {
        gate = unary(S_ERF, with_number(S_MUL, x, M_SQRT1_2));
    }
    gate = with_number(S_ADD, gate, 1);
    return multiply(with_number(S_MUL, x, 0.5), gate);
}

Value *power(Value *x, double exponent)
{
    if (exponent == 1 || exponent == 2)
        return exponent == 1 ? x : multiply(x, x);
    if (exponent != 0.5 && exponent != 0.75)
        return with_number(S_POW, x, exponent);

    Value *root = unary(S_SQRT, x);
    return exponent == 0.5 ? root : multiply(root, unary(S_SQRT, root));
}

Value *lp_norm(Value *x, unsigned axes, double p)
{
    return power(reduce(S_ADD, power(p == 2 ? x : unary(S_ABS, x), p), axes), 1 / p);
}

Value *positions_along(Module *m, Shape shape, int axis)
{
    return along_axis(iota(m, dim_at(shape, axis)), axis, shape.rank);
}

Value *drop_axes(Value *x, unsigned axes)
{
    return reshape(x, only_axes(x->shape, ~axes));
}

Value *scale(Value *x, double factor)
{
    if (factor == 1)
        return x;
    if (is_float(x->type) || (factor >= 0 && factor == floor(factor)))
        return with_number(S_MUL, x, factor);
    return with_number(S_MUL, cast(x, TYPE_FLOAT64), factor);
}

Value *gemm(Op *op, Value *a, Value *b, Value *c)
{
    double beta = attr_float_or(op, "beta", 1);

    require_rank(op, a, 2, 2);
    require_rank(op, b, 2, 2);
    if (attr_int(op, "transA"))
        a = swap_axes(a, 0, 1);
    if (attr_int(op, "transB"))
        b = swap_axes(b, 0, 1);

    Value *y = scale(matmul(a, b), attr_float(op, "alpha"));
    if (!c || beta == 0)
        return y;
    c = broadcast_to(scale(c, beta), y->shape);
    if (c->type != y->type) {
        c = cast(c, TYPE_FLOAT64);
        y = cast(y, TYPE_FLOAT64);
    }
    return add(y, c);
}

Value *inverse_deviation(Op *op, Value *deviations, unsigned axes)
{
    Value *variance = mean(multiply(deviations, deviations), axes);
    Value *spread = unary(S_SQRT, with_number(S_ADD, variance, attr_float(op, "epsilon")));

    return divide(number_like(spread, 1), spread);
}
