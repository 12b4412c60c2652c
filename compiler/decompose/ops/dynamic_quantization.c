/* What dynamic quantisation writes: scales found at run time, and products of 8-bit integers. */
#include "decompose/core/delegate.h"
#include "decompose/support/quantized_operands.h"
#include "decompose/support/windows.h"

static void decompose_dynamic_quantize(Op *op)
{
    QuantizedOperand y = quantize_dynamically(input(op, 0));

    set_output(op, 0, y.q);
    set_output(op, 1, y.scale);
    set_output(op, 2, y.zero);
}

/* Sums of products, over an axis of each operand. */
typedef struct {
    QuantizedOperand x, weights;
    int x_axis, weight_axis;
    int64_t terms; /* in a sum, for each position along the axis */
    bool can_split;
    Value *(*apply)(Op *op, Value *x, Value *weights);
} IntegerProduct;

static Value *centred(QuantizedOperand x)
{
    Value *wide = cast(x.q, TYPE_INT32);

    return subtract(wide, cast(x.zero, TYPE_INT32));
}

static Value *real_slice(QuantizedOperand x, int axis, int64_t start, int64_t count)
{
    x.q = slice(x.q, axis, dim(start), dim(count), 1);
    x.scale = slice(x.scale, axis, dim(start), dim(count), 1);
    x.zero = slice(x.zero, axis, dim(start), dim(count), 1);
    return real_values(x);
}

/* Floats sum whole numbers exactly up to 2^24, and their kernels are fast and read 8-bit weights as
 * they are. So a sum is cut into runs that can't pass that, and the runs add up as int32. */
static Value *integer_product(Op *op, const IntegerProduct *p)
{
    bool is_symmetric = p->weights.q->type == TYPE_INT8 && is_number(p->weights.zero, 0);
    int64_t largest_term = (int64_t)UINT8_MAX * (is_symmetric ? -INT8_MIN : UINT8_MAX);
    int64_t longest = (1 << 24) / largest_term / max64(p->terms, 1);
    Dim depth = dim_at(p->weights.q->shape, p->weight_axis);

    if (dim_high(depth) <= longest) {
        Value *x = real_values(p->x);
        return cast(p->apply(op, x, real_values(p->weights)), TYPE_INT32);
    }
    if (!longest || !p->can_split || !is_fixed(depth) ||
        !dim_equal(depth, dim_at(p->x.q->shape, p->x_axis))) {
        Value *x = centred(p->x);
        return p->apply(op, x, centred(p->weights));
    }

    Value *total = NULL;
    int64_t run = ceil_div(depth.constant, ceil_div(depth.constant, longest));
    for (int64_t start = 0; start < depth.constant; start += run) {
        int64_t count = min64(run, depth.constant - start);
        Value *x = real_slice(p->x, p->x_axis, start, count);
        Value *weights = real_slice(p->weights, p->weight_axis, start, count);
        Value *part = cast(p->apply(op, x, weights), TYPE_INT32);
        total = total ? add(total, part) : part;
    }
    return total;
}

static Value *apply_matmul(Op *op, Value *x, Value *weights)
{
    (void)op;
    return matmul(x, weights);
}

static Value *apply_conv(Op *op, Value *x, Value *weights)
{
    return convolve(op, x, weights, NULL);
}

static void decompose_matmul_integer(Op *op)
{
    IntegerProduct p = {.x_axis = -1, .terms = 1, .can_split = true, .apply = apply_matmul};

    p.x = quantized_operand(op, 0, NO_INPUT, 2, -2);
    p.weights = quantized_operand(op, 1, NO_INPUT, 3, -1);
    require_rank(op, p.x.q, 1, MAX_RANK);
    require_rank(op, p.weights.q, 1, MAX_RANK);
    p.weight_axis = p.weights.q->shape.rank > 1 ? -2 : -1;
    set_output(op, 0, integer_product(op, &p));
}

static void decompose_conv_integer(Op *op)
{
    IntegerProduct p = {.x_axis = 1, .weight_axis = 1, .apply = apply_conv};

    p.x = quantized_operand(op, 0, NO_INPUT, 2, 1);
    p.weights = quantized_operand(op, 1, NO_INPUT, 3, 0);
    require_rank(op, p.x.q, 3, MAX_RANK);
    require_rank(op, p.weights.q, 3, MAX_RANK);
    p.terms = most_elements(sub_shape(p.weights.q->shape, 2, p.weights.q->shape.rank));
    p.can_split = attr_int(op, "group") == 1;
    set_output(op, 0, integer_product(op, &p));
}

static void set_product_output(Op *op, QuantizedOperand a, QuantizedOperand b, int bias)
{
    Value *left = real_values(a);
    Value *y = matmul(left, real_values(b));

    set_output(op, 0, plus_input(op, y, bias));
}

static void decompose_matmul_integer_to_float(Op *op)
{
    QuantizedOperand a = quantized_operand(op, 0, 2, 4, -2);

    set_product_output(op, a, quantized_operand(op, 1, 3, 5, -1), 6);
}

static void decompose_dynamic_quantize_matmul(Op *op)
{
    QuantizedOperand a = quantize_dynamically(input(op, 0));

    set_product_output(op, a, quantized_operand(op, 1, 2, 3, -1), 4);
}

/* From [directions, inputs, 4 * hidden], with a scale for each direction or each of its columns. */
static Value *lstm_weights(Op *op, int data, int scale)
{
    Value *q = raw_input(op, data), *parameters[2];

    require_rank(op, q, 3, 3);
    for (int i = 0; i < 2; i++) {
        Value *v = raw_input(op, scale + i);
        require_rank(op, v, 1, 2);
        parameters[i] = broadcast_to(unsqueeze(flatten(v, 1), 1), q->shape);
    }
    return swap_axes(dequantize(q, parameters[0], parameters[1]), 1, 2);
}

static void decompose_dynamic_quantize_lstm(Op *op)
{
    enum { LSTM_INPUTS = 8 };
    Value *inputs[LSTM_INPUTS];

    for (int i = 0; i < LSTM_INPUTS; i++)
        inputs[i] = optional_input(op, i);
    inputs[0] = real_values(quantize_dynamically(inputs[0]));
    inputs[1] = lstm_weights(op, 1, LSTM_INPUTS);
    inputs[2] = lstm_weights(op, 2, LSTM_INPUTS + 2);

    Value **y = delegate(
        op, (StandardOperator){"LSTM", 7, inputs, LSTM_INPUTS, .row = &quantized_lstm_row});
    for (int i = 0; i < output_count(op); i++)
        set_output(op, i, y[i]);
}

const OpRow dynamic_quantization_ops[] = {
    {"DynamicQuantizeLinear", .decompose = decompose_dynamic_quantize},
    {"MatMulInteger", .decompose = decompose_matmul_integer},
    {"ConvInteger", .decompose = decompose_conv_integer},
    {"MatMulIntegerToFloat", decompose_matmul_integer_to_float, .domain = "com.microsoft"},
    {"DynamicQuantizeMatMul", decompose_dynamic_quantize_matmul, .domain = "com.microsoft"},
    {"DynamicQuantizeLSTM", decompose_dynamic_quantize_lstm, .domain = "com.microsoft"},
    {0},
};
