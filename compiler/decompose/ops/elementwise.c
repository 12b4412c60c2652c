/* Arithmetic, comparisons and logic. */
#include "decompose/core/op.h"

static void decompose_unary(Op *op)
{
    set_output(op, 0, unary((ScalarOp)op->variant, input(op, 0)));
}

/* Before opset 7, the second input lines up with the first at `axis`. */
static Value *second_operand(Op *op)
{
    Value *b = input(op, 1);
    int rank = raw_input(op, 0)->shape.rank;

    if (!attr_int_or(op, "broadcast", 0) || !has_attr(op, "axis") || !b->shape.rank) {
        ignore_attr(op, "axis");
        return b;
    }
    for (int end = attr_axis(op, "axis", rank) + b->shape.rank; end < rank; end++)
        b = unsqueeze(b, -1);
    return b;
}

static void decompose_binary(Op *op)
{
    Value *a = input(op, 0), *b = second_operand(op);

    set_output(op, 0, binary((ScalarOp)op->variant, a, b));
}

/* a > b is b < a. */
static void decompose_mirrored(Op *op)
{
    Value *a = input(op, 0), *b = second_operand(op);

    set_output(op, 0, binary((ScalarOp)op->variant, b, a));
}

static Value *fold_inputs(Op *op, ScalarOp combine)
{
    Value *y = input(op, 0);

    for (int i = 1; i < input_count(op); i++)
        y = binary(combine, y, input(op, i));
    return y;
}

static void decompose_variadic(Op *op)
{
    set_output(op, 0, fold_inputs(op, (ScalarOp)op->variant));
}

static void decompose_mean(Op *op)
{
    set_output(op, 0, with_number(S_DIV, fold_inputs(op, S_ADD), input_count(op)));
}

static void decompose_reciprocal(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0, divide(number_like(x, 1), x));
}

static void decompose_mod(Op *op)
{
    Value *a = input(op, 0), *b = input(op, 1);

    set_output(op, 0, binary(attr_int(op, "fmod") ? S_REM : S_MOD, a, b));
}

/* Mixed integers and floats meet in double, as they do in NumPy and ONNX Runtime. */
static void decompose_pow(Op *op)
{
    Value *x = input(op, 0), *power = second_operand(op);
    ElemType type = x->type == power->type                           ? x->type
                    : is_integer(x->type) && is_integer(power->type) ? TYPE_INT64
                                                                     : TYPE_FLOAT64;

    if (is_number(power, 2) || is_number(power, 3)) {
        x = broadcast_to(x, broadcast_shapes(op->m, x->shape, power->shape));
        Value *square = multiply(x, x);
        set_output(op, 0, is_number(power, 2) ? square : multiply(square, x));
        return;
    }
    x = cast(x, type);
    set_output(op, 0, binary(S_POW, x, cast(power, type)));
}

static void decompose_bit_shift(Op *op)
{
    Value *x = input(op, 0), *count = input(op, 1);
    bool goes_right = attr_choice(op, "direction", "LEFT RIGHT");

    set_output(op, 0, binary(goes_right ? S_SHIFT_RIGHT : S_SHIFT_LEFT, x, count));
}

static void decompose_is_nan(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0, unary(S_NOT, binary(S_EQUAL, x, x)));
}

static void decompose_is_inf(Op *op)
{
    Value *x = input(op, 0), *y = zeros(op->m, TYPE_BOOL, x->shape);

    if (attr_int(op, "detect_negative"))
        y = with_number(S_EQUAL, x, -INFINITY);
    if (attr_int(op, "detect_positive"))
        y = binary(S_OR, y, with_number(S_EQUAL, x, INFINITY));
    set_output(op, 0, y);
}

static void decompose_where(Op *op)
{
    set_output(op, 0, where(raw_input(op, 0), raw_input(op, 1), raw_input(op, 2)));
}

static Value *clip_bound(Op *op, const char *name, int index, const Value *x)
{
    if (has_input(op, index))
        return scalar_input(op, index, x->type, 0);

    /* Opset 6 defaults to float's limits, which must not clip a double. */
    bool applies = has_attr(op, name) || (x->type == TYPE_FLOAT32 && attr_tensor(op, name));
    return applies ? number_like(x, attr_float(op, name)) : NULL;
}

static void decompose_clip(Op *op)
{
    Value *y = input(op, 0);
    Value *low = clip_bound(op, "min", 1, y), *high = clip_bound(op, "max", 2, y);

    y = low ? binary(S_MAX, y, low) : y;
    set_output(op, 0, high ? binary(S_MIN, y, high) : y);
}

const OpRow elementwise_ops[] = {
    {"Abs", decompose_unary, .variant = S_ABS},
    {"Acos", decompose_unary, .variant = S_ACOS},
    {"Acosh", decompose_unary, .variant = S_ACOSH},
    {"Asin", decompose_unary, .variant = S_ASIN},
    {"Asinh", decompose_unary, .variant = S_ASINH},
    {"Atan", decompose_unary, .variant = S_ATAN},
    {"Atanh", decompose_unary, .variant = S_ATANH},
    {"BitwiseNot", decompose_unary, .variant = S_NOT},
    {"Ceil", decompose_unary, .variant = S_CEIL},
    {"Cos", decompose_unary, .variant = S_COS},
    {"Cosh", decompose_unary, .variant = S_COSH},
    {"Erf", decompose_unary, .variant = S_ERF},
    {"Exp", decompose_unary, .variant = S_EXP},
    {"Floor", decompose_unary, .variant = S_FLOOR},
    {"Log", decompose_unary, .variant = S_LOG},
    {"Neg", decompose_unary, .variant = S_NEG},
    {"Not", decompose_unary, .variant = S_NOT},
    {"Round", decompose_unary, .variant = S_ROUND},
    {"Sigmoid", decompose_unary, .variant = S_SIGMOID},
    {"Sign", decompose_unary, .variant = S_SIGN},
    {"Sin", decompose_unary, .variant = S_SIN},
    {"Sinh", decompose_unary, .variant = S_SINH},
    {"Sqrt", decompose_unary, .variant = S_SQRT},
    {"Tan", decompose_unary, .variant = S_TAN},
    {"Tanh", decompose_unary, .variant = S_TANH},
    {"Add", decompose_binary, .variant = S_ADD},
    {"And", decompose_binary, .variant = S_AND},
    {"BitwiseAnd", decompose_binary, .variant = S_AND},
    {"BitwiseOr", decompose_binary, .variant = S_OR},
    {"BitwiseXor", decompose_binary, .variant = S_XOR},
    {"Div", decompose_binary, .variant = S_DIV},
    {"Equal", decompose_binary, .variant = S_EQUAL},
    {"Less", decompose_binary, .variant = S_LESS},
    {"LessOrEqual", decompose_binary, .variant = S_LESS_EQUAL},
    {"Mul", decompose_binary, .variant = S_MUL},
    {"Or", decompose_binary, .variant = S_OR},
    {"Sub", decompose_binary, .variant = S_SUB},
    {"Xor", decompose_binary, .variant = S_XOR},
    {"Greater", decompose_mirrored, .variant = S_LESS},
    {"GreaterOrEqual", decompose_mirrored, .variant = S_LESS_EQUAL},
    {"Max", decompose_variadic, .variant = S_MAX},
    {"Min", decompose_variadic, .variant = S_MIN},
    {"Sum", decompose_variadic, .variant = S_ADD},
    {"Mean", .decompose = decompose_mean},
    {"Reciprocal", .decompose = decompose_reciprocal},
    {"Mod", .decompose = decompose_mod},
    {"Pow", .decompose = decompose_pow},
    {"BitShift", .decompose = decompose_bit_shift},
    {"IsNaN", .decompose = decompose_is_nan},
    {"IsInf", .decompose = decompose_is_inf},
    {"Where", .decompose = decompose_where},
    {"Clip", .decompose = decompose_clip},
    {0},
};
