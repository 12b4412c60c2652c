#include "decompose/support/scores.h"

Value *feature_rows(Op *op, int index, ElemType type)
{
    Value *x = cast(raw_input(op, index), type);

    require_rank(op, x, 1, MAX_RANK);
    return flatten(x, x->shape.rank > 1);
}

Value *float_attribute(Op *op, const char *name, Shape shape)
{
    const Tensor *t = required_list(op, name, most_elements(shape));

    return t ? reshape(constant(op->m, t), shape) : zeros(op->m, TYPE_FLOAT32, shape);
}

Transform post_transform(Op *op)
{
    return (Transform)attr_choice(op, "post_transform",
                                  "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT");
}

/* A softmax in which zeros stay zero. */
static Value *softmax_zero(Value *x)
{
    Value *is_zero = with_number(S_LESS_EQUAL, unary(S_ABS, x), 1e-7);
    Value *powers = unary(S_EXP, subtract(x, reduce(S_MAX, x, EACH_ROW)));

    powers = where(is_zero, number_like(x, 0), powers);
    return divide(powers, reduce(S_ADD, powers, EACH_ROW));
}

/* sqrt(2) erfinv(2p - 1), by Winitzki's formula as in ONNX's reference and ONNX Runtime. */
static Value *probit(Value *p)
{
    const double a = 0.147;
    Value *x = with_number(S_SUB, with_number(S_MUL, p, 2), 1);
    Value *logarithm = unary(S_LOG1P, unary(S_NEG, multiply(x, x)));
    Value *middle = with_number(S_ADD, with_number(S_MUL, logarithm, 0.5), 2 / (M_PI * a));
    Value *square = multiply(middle, middle);
    Value *root = unary(S_SQRT, subtract(square, with_number(S_DIV, logarithm, a)));
    Value *magnitude = unary(S_SQRT, with_number(S_MUL, subtract(root, middle), 2));

    return multiply(unary(S_SIGN, x), magnitude);
}

Value *transform_scores(Value *scores, Transform transform)
{
    switch (transform) {
    case TRANSFORM_SOFTMAX:
        return softmax(scores, 1, false);
    case TRANSFORM_LOGISTIC:
        return unary(S_SIGMOID, scores);
    case TRANSFORM_SOFTMAX_ZERO:
        return softmax_zero(scores);
    case TRANSFORM_PROBIT:
        return probit(scores);
    default:
        return scores;
    }
}

Value *with_first_class(Value *second, bool is_probability)
{
    Value *first = subtract(number_like(second, is_probability), second);

    return concat((Value *[]){first, second}, 2, 1);
}

const Tensor *class_labels(Op *op)
{
    return required_list(op, "classlabels_strings classlabels_int64s classlabels_ints", ANY_COUNT);
}

Value *best_class(Value *scores)
{
    return pick(arg_reduce(S_MAX, scores, 1, KEEP_FIRST_INDEX), 1, dim(0));
}

void set_classification(Op *op, Value *winners, Value *scores)
{
    set_output(op, 0, gather(model_constant(op, class_labels(op)), 0, winners));
    set_output(op, 1, transform_scores(scores, post_transform(op)));
}
