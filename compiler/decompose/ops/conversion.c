/* Casts, and conversions to and from quantised types. */
#include "decompose/support/quantized_operands.h"
#include "decompose/support/sizes.h"

static CastMode cast_mode(Op *op, ElemType type)
{
    enum { INFINITY_SATURATES_SINCE = 24 };
    bool lacks_infinity = type == TYPE_FLOAT8E4M3FNUZ || type == TYPE_FLOAT8E5M2FNUZ;
    CastMode mode = {attr_int_or(op, "saturate", 1) ? SATURATE_ALWAYS : SATURATE_NEVER,
                     (PowerRounding)attr_choice(op, "round_mode", "up down nearest")};

    if (mode.saturation && lacks_infinity && op->node->origin.opset < INFINITY_SATURATES_SINCE)
        mode.saturation = SATURATE_FINITE;
    return mode;
}

/* Numbers to strings or back, by a kernel that says which elements it could convert. */
static Value *convert_text(const char *kernel, Value *x, ElemType type, Status status,
                           const char *requirement)
{
    Call call = new_call(module_of(x), kernel);

    call_input(&call, "x", x);
    call_output(&call, "y", type, x->shape);
    call_output(&call, "succeeded", TYPE_BOOL, x->shape);
    call_size(&call, "count", element_count(x->shape));
    call_int(&call, "is_float", is_float(x->type) || is_float(type));
    call_int(&call, "is_signed", is_signed(x->type));

    Value **outputs = finish_call(&call);
    require_true(outputs[1], status, requirement);
    return outputs[0];
}

/* Exporters round sizes such as sqrt(196). As constants, they fold on with run-time dimensions. */
static Value *folded_if_size(Op *op, Value *y)
{
    bool may_be_size = y->type == TYPE_INT64 && most_elements(y->shape) <= MAX_MODEL_RANK;
    const Tensor *t = may_be_size && !known_dims(y) ? try_evaluate(op, y) : NULL;

    return t ? constant(op->m, t) : y;
}

static void decompose_cast(Op *op)
{
    ElemType type = output_type(op, 0);
    Value *x = raw_input(op, 0);

    if (is_string(x->type) && !is_string(type))
        x = convert_text("parse_numbers", x, is_integer(type) ? TYPE_UINT64 : TYPE_FLOAT64,
                         STATUS_BAD_VALUE, "each string is a number");
    else if (is_string(type) && !is_string(x->type))
        x = convert_text("format_numbers", widen(x), type, STATUS_NO_CAPACITY,
                         "each number's text fits a string");
    set_output(op, 0, folded_if_size(op, cast_with(x, type, cast_mode(op, type))));
}

static void decompose_bit_cast(Op *op)
{
    Value *x = raw_input(op, 0);

    if (type_bits(x->type) != type_bits(output_type(op, 0)))
        refuse(op, "%s and %s differ in width\nhelp: use Cast to convert values",
               type_name(x->type), type_name(output_type(op, 0)));
    set_output(op, 0, bitcast(x, output_type(op, 0)));
}

/* The operands of QuantizeLinear or DequantizeLinear, lined up so that they broadcast. */
typedef struct {
    Value *x, *scale, *zero;
    int block_axis; /* the axis that is split into blocks and their elements, or -1 */
} Scaling;

static Value *split_into_blocks(Value *x, int axis, Dim blocks, Dim size)
{
    Module *m = module_of(x);
    Padding padding = {0};

    padding.after[axis] = dim_sub(dim_mul(blocks, size), x->shape.dims[axis]);
    if (!dim_is(padding.after[axis], 0))
        x = pad(x, &padding, scalar(m, x->type, 0));
    return reshape(x, insert_dim(m->context, with_dim(x->shape, axis, size), axis, blocks));
}

static Value *join_blocks(Value *y, int axis, Dim length)
{
    Dim whole = dim_mul(y->shape.dims[axis], y->shape.dims[axis + 1]);

    y = reshape(y, with_dim(remove_dim(y->shape, axis), axis, whole));
    return slice(y, axis, dim(0), length, 1);
}

static Value *per_block(Op *op, Value *parameter, Shape blocked, int axis)
{
    require_shape(op, parameter, blocked,
                  "the counts of blocks and of their scales or zero points");
    return unsqueeze(reshape(parameter, blocked), axis + 1);
}

static Value *per_position(Op *op, Value *parameter, Shape shape)
{
    require_rank(op, parameter, 1, 1);

    int axis = valid_axis(op, attr_int_or(op, "axis", 1), shape.rank);
    return broadcast_to(along_axis(parameter, axis, shape.rank), shape);
}

static bool is_single(const Value *v)
{
    return dim_is(element_count(v->shape), 1);
}

static Scaling read_scaling(Op *op, ElemType stored)
{
    Scaling s = {raw_input(op, 0), raw_input(op, 1), .block_axis = -1};
    Value **parameters[] = {&s.scale, &s.zero};
    int64_t block_size = attr_int_or(op, "block_size", 0);
    Shape shape = s.x->shape;

    require_within(op, "block_size", block_size, 0);
    s.zero = has_input(op, 2) ? raw_input(op, 2) : scalar(op->m, stored, 0);
    ignore_attr(op, "axis");
    if (block_size && !(is_single(s.scale) && is_single(s.zero))) {
        int axis = s.block_axis = attr_axis(op, "axis", shape.rank);
        Dim size = dim(min64(block_size, max64(dim_high(shape.dims[axis]), 1)));
        shape.dims[axis] = dim_ceil_div(shape.dims[axis], size);
        s.x = split_into_blocks(s.x, axis, shape.dims[axis], size);
    }
    for (int i = 0; i < COUNT_OF(parameters); i++) {
        Value *given = *parameters[i];
        *parameters[i] = is_single(given)   ? reshape(given, SCALAR_SHAPE)
                         : s.block_axis < 0 ? per_position(op, given, shape)
                                            : per_block(op, given, shape, s.block_axis);
    }
    return s;
}

static void set_scaled_output(Op *op, const Scaling *s, Value *y)
{
    int axis = s->block_axis;

    set_output(op, 0, axis < 0 ? y : join_blocks(y, axis, raw_input(op, 0)->shape.dims[axis]));
}

/* The float type that QuantizeLinear divides in. Before opset 23, ONNX leaves that open. */
static ElemType division_type(Op *op, ElemType scale)
{
    enum { PRECISION_SINCE = 23 };
    int64_t precision = attr_int_or(op, "precision", 0);

    if (!precision)
        return op->version >= PRECISION_SINCE && (scale == TYPE_FLOAT16 || scale == TYPE_BFLOAT16)
                   ? scale
                   : TYPE_FLOAT32;
    if (precision < 0 || precision >= TYPE_COUNT || !is_float((ElemType)precision) ||
        type_bits((ElemType)precision) < 16)
        refuse(op,
               "its precision is type %" PRId64 "\nhelp: use float16, bfloat16, float32 or float64",
               precision);
    return (ElemType)precision;
}

static void decompose_quantize(Op *op)
{
    ElemType type = output_type(op, 0);
    CastMode mode = cast_mode(op, type);
    Scaling s = read_scaling(op, type);
    ElemType precision = division_type(op, s.scale->type);
    Value *x = cast(s.x, precision), *scale = cast(s.scale, precision);

    if (is_integer(type) && precision == TYPE_FLOAT32) {
        set_scaled_output(op, &s, quantize(x, scale, s.zero));
        return;
    }
    x = widen(divide(x, scale));
    if (is_integer(type)) {
        x = cast(x->type == TYPE_FLOAT64 ? unary(S_ROUND, x) : x, TYPE_FLOAT32);
        set_scaled_output(op, &s, quantize(x, number_like(x, 1), s.zero));
        return;
    }
    x = is_number(s.zero, 0) ? x : add(x, cast(s.zero, x->type));
    set_scaled_output(op, &s, cast_with(x, type, mode));
}

static void decompose_dequantize(Op *op)
{
    Scaling s = read_scaling(op, raw_input(op, 0)->type);
    QuantizedOperand x = {.q = s.x, .scale = cast(s.scale, TYPE_FLOAT32), .zero = s.zero};

    set_scaled_output(op, &s, real_values(x));
}

const OpRow conversion_ops[] = {
    {"Cast", .decompose = decompose_cast},
    {"CastLike", .decompose = decompose_cast},
    {"BitCast", .decompose = decompose_bit_cast},
    {"QuantizeLinear", .decompose = decompose_quantize},
    {"DequantizeLinear", .decompose = decompose_dequantize},
    {"QuantizeLinear", .domain = "com.microsoft", .decompose = decompose_quantize},
    {"DequantizeLinear", .domain = "com.microsoft", .decompose = decompose_dequantize},
    {0},
};
