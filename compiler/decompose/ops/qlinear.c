/* Operators from quantised values to quantised values. Each is dequantize, a float operator and
 * quantize, which the optimiser turns into integer kernels just as it does a QDQ model. */
#include <string.h>

#include "decompose/core/delegate.h"
#include "decompose/support/formulas.h"
#include "decompose/support/quantized_operands.h"
#include "decompose/support/windows.h"

/* The standard operator that follows "QLinear" in the node's name. */
static Value *float_operator(Op *op, int opset, Value *const *inputs, int count)
{
    const char *name = op->node->origin.op_type + strlen("QLinear");

    return *delegate(op, (StandardOperator){name, opset, inputs, .input_count = count});
}

/* ONNX Runtime's optimiser writes forms that take and give channels last. */
static Value *image_input(Op *op)
{
    Value *x = dequantized_input(op, 0, 1);

    if (!attr_int_or(op, "channels_last", 0))
        return x;
    require_rank(op, x, 3, MAX_RANK);
    return channels_first(x);
}

static void set_image_output(Op *op, Value *y, int scale)
{
    set_quantized_output(op, attr_int_or(op, "channels_last", 0) ? channels_last(y) : y, scale);
}

static void decompose_conv(Op *op)
{
    Value *x = image_input(op), *weights = dequantized_input(op, 3, 0);

    set_image_output(op, convolve(op, x, weights, dequantized_bias(op, 8, 1, 4)), 6);
}

static void decompose_matmul(Op *op)
{
    Value *a = dequantized_input(op, 0, -2), *b = dequantized_input(op, 3, -1);

    set_quantized_output(op, matmul(a, b), 6);
}

/* alpha scales the bias too. Without a scale for it, the output stays float. */
static void decompose_gemm(Op *op)
{
    Value *a = dequantized_input(op, 0, attr_int(op, "transA") ? 1 : 0);
    Value *b = dequantized_input(op, 3, attr_int(op, "transB") ? 0 : 1);
    Value *c = dequantized_bias(op, 6, 1, 4);
    Value *y = gemm(op, a, b, c ? scale(c, attr_float(op, "alpha")) : NULL);

    if (has_input(op, 7) != has_input(op, 8))
        refuse(op, "it has only one of y_scale and y_zero_point\nhelp: give both, or neither");
    if (has_input(op, 7))
        set_quantized_output(op, y, 7);
    else
        set_output(op, 0, y);
}

/* The variant is the opset whose attributes the operator has. */
static void decompose_unary(Op *op)
{
    Value *x = image_input(op);

    set_image_output(op, float_operator(op, op->variant, &x, 1), 3);
}

static void decompose_binary(Op *op)
{
    Value *a = dequantized_input(op, 0, -1), *b = dequantized_input(op, 3, -1);

    set_quantized_output(op, binary((ScalarOp)op->variant, a, b), 6);
}

static void decompose_softmax(Op *op)
{
    Value *x = dequantized_input(op, 0, -1);
    int axis = attr_axis(op, "axis", x->shape.rank);
    Value *y = attr_int(op, "opset") < 13 ? reshape(softmax(flatten(x, axis), 1, false), x->shape)
                                          : softmax(x, axis, false);

    set_quantized_output(op, y, 3);
}

static void decompose_where(Op *op)
{
    Value *a = dequantized_input(op, 1, -1), *b = dequantized_input(op, 4, -1);

    set_quantized_output(op, where(raw_input(op, 0), a, b), 7);
}

static void decompose_concat(Op *op)
{
    Values parts = {0};

    if (input_count(op) % 3 != 2)
        refuse(op, "its inputs are not in threes\nhelp: give each tensor a scale and a zero point");
    for (int i = 2; i < input_count(op); i += 3)
        list_add(op->arena, &parts, dequantized_input(op, i, -1));
    set_quantized_output(op, float_operator(op, 13, parts.items, parts.count), 0);
}

const OpRow qlinear_ops[] = {
    {"QLinearConv", .decompose = decompose_conv},
    {"QLinearMatMul", .decompose = decompose_matmul},
    {"QLinearConv", decompose_conv, .domain = "com.microsoft"},
    {"QGemm", decompose_gemm, .domain = "com.microsoft"},
    {"QLinearAdd", decompose_binary, .domain = "com.microsoft", .variant = S_ADD},
    {"QLinearMul", decompose_binary, .domain = "com.microsoft", .variant = S_MUL},
    {"QLinearLeakyRelu", decompose_unary, .domain = "com.microsoft", .variant = 16},
    {"QLinearSigmoid", decompose_unary, .domain = "com.microsoft", .variant = 13},
    {"QLinearAveragePool", decompose_unary, .domain = "com.microsoft", .variant = 11},
    {"QLinearGlobalAveragePool", decompose_unary, .domain = "com.microsoft", .variant = 1},
    {"QLinearReduceMean", decompose_unary, .domain = "com.microsoft", .variant = 13},
    {"QLinearSoftmax", decompose_softmax, .domain = "com.microsoft"},
    {"QLinearWhere", decompose_where, .domain = "com.microsoft"},
    {"QLinearConcat", decompose_concat, .domain = "com.microsoft"},
    {0},
};
