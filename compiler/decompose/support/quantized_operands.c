#include "decompose/support/quantized_operands.h"

static Value *parameter(Op *op, int index, ElemType type, double otherwise)
{
    if (index == NO_INPUT || !has_input(op, index))
        return scalar(op->m, type, otherwise);

    Value *v = cast(raw_input(op, index), type);
    return dim_is(element_count(v->shape), 1) ? reshape(v, SCALAR_SHAPE) : v;
}

static Value *lined_up(Op *op, Value *parameter, const Value *x, int64_t axis)
{
    int rank = x->shape.rank;

    if (parameter->shape.rank == 1)
        parameter = along_axis(parameter, valid_axis(op, axis, rank), rank);
    return broadcast_to(parameter, x->shape);
}

QuantizedOperand quantized_operand(Op *op, int data, int scale, int zero, int64_t axis)
{
    QuantizedOperand x = {.q = raw_input(op, data)};

    x.scale = lined_up(op, parameter(op, scale, TYPE_FLOAT32, 1), x.q, axis);
    x.zero = lined_up(op, parameter(op, zero, x.q->type, 0), x.q, axis);
    return x;
}

Value *real_values(QuantizedOperand x)
{
    if (is_integer(x.q->type))
        return dequantize(x.q, x.scale, x.zero);

    Value *real = widen(x.q);
    return multiply(is_number(x.zero, 0) ? real : subtract(real, widen(x.zero)), x.scale);
}

Value *dequantized_input(Op *op, int data, int64_t axis)
{
    return real_values(quantized_operand(op, data, data + 1, data + 2, axis));
}

Value *dequantized_bias(Op *op, int bias, int first_scale, int second_scale)
{
    if (!has_input(op, bias))
        return NULL;

    Value *unit = parameter(op, first_scale, TYPE_FLOAT32, 1);
    unit = multiply(unit, parameter(op, second_scale, TYPE_FLOAT32, 1));
    return multiply(cast(raw_input(op, bias), TYPE_FLOAT32), unit);
}

void set_quantized_output(Op *op, Value *y, int scale)
{
    ElemType type = output_type(op, 0);
    Value *step = lined_up(op, parameter(op, scale, TYPE_FLOAT32, 1), y, -2);
    Value *zero = lined_up(op, parameter(op, scale + 1, type, 0), y, -2);

    if (is_integer(type)) {
        y = quantize(y, step, zero);
    } else {
        y = divide(y, step);
        y = add(y, widen(zero));
    }
    set_output(op, 0, y);
}

static Value *extreme_or_zero(ScalarOp op, Value *x)
{
    return with_number(op, reshape(reduce(op, x, (1u << x->shape.rank) - 1), SCALAR_SHAPE), 0);
}

QuantizedOperand quantize_dynamically(Value *x)
{
    Value *least = extreme_or_zero(S_MIN, x);
    Value *range = subtract(extreme_or_zero(S_MAX, x), least);
    Value *is_flat = with_number(S_EQUAL, range, 0), *one = number_like(x, 1);
    Value *scale = where(is_flat, one, with_number(S_DIV, range, UINT8_MAX));
    Value *origin = integer(module_of(x), TYPE_UINT8, 0);
    Value *zero = quantize(unary(S_NEG, least), scale, origin);

    return (QuantizedOperand){quantize(x, scale, zero), scale, zero};
}

Value *plus_input(Op *op, Value *x, int index)
{
    return has_input(op, index) ? add(x, broadcast_to(input(op, index), x->shape)) : x;
}
