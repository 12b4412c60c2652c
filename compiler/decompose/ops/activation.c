/* Activation functions. */
#include "decompose/support/formulas.h"

static void decompose_relu(Op *op)
{
    set_output(op, 0, with_number(S_MAX, input(op, 0), 0));
}

static Value *leaky_relu(Value *x, Value *slope)
{
    Value *is_negative = with_number(S_LESS, x, 0);

    return where(is_negative, multiply(x, slope), x);
}

static void decompose_leaky_relu(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0, leaky_relu(x, number_like(x, attr_float(op, "alpha"))));
}

/* Before opset 7, a vector of slopes goes with the channels. */
static void decompose_prelu(Op *op)
{
    Value *x = input(op, 0), *slope = input(op, 1);

    if (op->version < 7 && slope->shape.rank == 1 && x->shape.rank > 2)
        slope = along_axis(slope, 1, x->shape.rank);
    set_output(op, 0, leaky_relu(x, broadcast_to(slope, x->shape)));
}

static void decompose_thresholded_relu(Op *op)
{
    Value *x = input(op, 0), *is_above = binary(S_LESS, number_like(x, attr_float(op, "alpha")), x);

    set_output(op, 0, where(is_above, x, number_like(x, 0)));
}

static Value *elu(Value *x, double alpha)
{
    Value *is_negative = with_number(S_LESS, x, 0);

    return where(is_negative, with_number(S_MUL, unary(S_EXPM1, x), alpha), x);
}

static void decompose_elu(Op *op)
{
    set_output(op, 0, elu(input(op, 0), attr_float(op, "alpha")));
}

static void decompose_selu(Op *op)
{
    Value *y = elu(input(op, 0), attr_float(op, "alpha"));

    set_output(op, 0, with_number(S_MUL, y, attr_float(op, "gamma")));
}

static void decompose_celu(Op *op)
{
    double alpha = attr_float(op, "alpha");
    Value *x = input(op, 0);
    Value *below = with_number(S_MUL, unary(S_EXPM1, with_number(S_DIV, x, alpha)), alpha);

    below = with_number(S_MIN, below, 0);
    set_output(op, 0, add(with_number(S_MAX, x, 0), below));
}

static Value *hard_sigmoid(Value *x, double alpha, double beta)
{
    return clamp(with_number(S_ADD, with_number(S_MUL, x, alpha), beta), 0, 1);
}

static void decompose_hard_sigmoid(Op *op)
{
    set_output(op, 0, hard_sigmoid(input(op, 0), attr_float(op, "alpha"), attr_float(op, "beta")));
}

static void decompose_hard_swish(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0, multiply(x, hard_sigmoid(x, 1.0 / 6, 0.5)));
}

static void decompose_swish(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0,
               multiply(x, unary(S_SIGMOID, with_number(S_MUL, x, attr_float(op, "alpha")))));
}

static void decompose_softplus(Op *op)
{
    set_output(op, 0, softplus(input(op, 0)));
}

static void decompose_softsign(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0, divide(x, with_number(S_ADD, unary(S_ABS, x), 1)));
}

static void decompose_mish(Op *op)
{
    Value *x = input(op, 0);

    set_output(op, 0, multiply(x, unary(S_TANH, softplus(x))));
}

static void decompose_gelu(Op *op)
{
    set_output(op, 0, gelu(input(op, 0), attr_choice(op, "approximate", "none tanh")));
}

/* Integers shrink in double, as the attributes need not be whole. */
static void decompose_shrink(Op *op)
{
    Value *x = input(op, 0);
    double bias = attr_float(op, "bias"), limit = attr_float(op, "lambd");

    x = is_float(x->type) ? x : cast(x, TYPE_FLOAT64);
    Value *is_low = with_number(S_LESS, x, -limit), *raised = with_number(S_ADD, x, bias);
    Value *is_high = binary(S_LESS, number_like(x, limit), x),
          *lowered = with_number(S_SUB, x, bias);
    set_output(op, 0, where(is_low, raised, where(is_high, lowered, number_like(x, 0))));
}

enum { PLAIN, LOGARITHMIC, HARD };

static Value *hardmax(Value *x, int axis)
{
    Value *positions = positions_along(module_of(x), x->shape, axis);

    return binary(S_EQUAL, positions, arg_reduce(S_MAX, x, axis, KEEP_FIRST_INDEX));
}

/* Before opset 13, all the axes from `axis` on count as one. */
static void decompose_softmax(Op *op)
{
    Value *x = input(op, 0);
    Shape shape = x->shape;
    bool is_past_last = op->version < 11 && attr_int(op, "axis") == shape.rank;
    int axis = is_past_last ? shape.rank : attr_axis(op, "axis", shape.rank);

    if (op->version < 13) {
        x = flatten(x, axis);
        axis = 1;
    }
    x = op->variant == HARD ? hardmax(x, axis) : softmax(x, axis, op->variant == LOGARITHMIC);
    set_output(op, 0, reshape(x, shape));
}

const OpRow activation_ops[] = {
    {"Relu", .decompose = decompose_relu},
    {"LeakyRelu", .decompose = decompose_leaky_relu},
    {"PRelu", .decompose = decompose_prelu},
    {"ThresholdedRelu", .decompose = decompose_thresholded_relu},
    {"Elu", .decompose = decompose_elu},
    {"Selu", .decompose = decompose_selu},
    {"Celu", .decompose = decompose_celu},
    {"HardSigmoid", .decompose = decompose_hard_sigmoid},
    {"HardSwish", .decompose = decompose_hard_swish},
    {"Swish", .decompose = decompose_swish},
    {"QuickGelu", decompose_swish, .domain = "com.microsoft"},
    {"Softplus", .decompose = decompose_softplus},
    {"Softsign", .decompose = decompose_softsign},
    {"Mish", .decompose = decompose_mish},
    {"Gelu", .decompose = decompose_gelu},
    {"Shrink", .decompose = decompose_shrink},
    {"Softmax", decompose_softmax, .variant = PLAIN},
    {"LogSoftmax", decompose_softmax, .variant = LOGARITHMIC},
    {"Hardmax", decompose_softmax, .variant = HARD},
    {0},
};
