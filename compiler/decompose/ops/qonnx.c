/* QONNX's quantisers, which Brevitas writes. Each rounds to a few levels and gives floats again.
 * Here the levels become integer codes and a dequantize, so the integer passes take them as QDQ. */
#include "decompose/core/op.h"
#include "frontend/schema.h"

/* In the order of `rounding_names`. */
typedef enum { ROUND, HALF_EVEN, CEIL, FLOOR, UP, DOWN, HALF_UP, HALF_DOWN } RoundingMode;

static const char rounding_names[] = "ROUND HALF_EVEN CEIL FLOOR UP DOWN HALF_UP HALF_DOWN "
                                     "round half_even ceil floor up down half_up half_down";

typedef struct {
    double low, high;
} Levels;

static Value *rounded(Value *x, RoundingMode mode)
{
    if (mode <= FLOOR)
        return unary(mode == CEIL ? S_CEIL : mode == FLOOR ? S_FLOOR : S_ROUND, x);

    Value *size = unary(S_ABS, x);
    if (mode >= HALF_UP)
        size = with_number(S_ADD, size, mode == HALF_UP ? 0.5 : -0.5);
    size = unary(mode == UP || mode == HALF_DOWN ? S_CEIL : S_FLOOR, size);
    return multiply(unary(S_SIGN, x), size);
}

static Value *signs(Value *x)
{
    Value *is_positive = binary(S_LESS_EQUAL, number_like(x, 0), x), *one = number_like(x, 1);

    return where(is_positive, one, number_like(x, -1));
}

/* Whether a value that depends on no input is one number throughout. */
static bool is_one_number(Op *op, Value *v, double *number)
{
    const Tensor *t = try_evaluate(op, v);

    return t && uniform_number(constant(op->m, t), number);
}

/* The narrowest of the types that integer kernels take, or none. Only weights are packed. */
static ElemType code_type(Levels levels, bool is_weight)
{
    static const ElemType types[] = {TYPE_INT4,  TYPE_UINT4, TYPE_INT8,
                                     TYPE_UINT8, TYPE_INT16, TYPE_UINT16};

    for (int i = 0; i < COUNT_OF(types); i++)
        if ((is_weight || !is_packed(types[i])) && levels.low >= (double)type_lowest(types[i]) &&
            levels.high <= (double)type_highest(types[i]))
            return types[i];
    return TYPE_NONE;
}

/* The type for x's codes, if they can be dequantised with one whole zero point. A constant vector
 * is a bias, which layers take as floats. */
static ElemType stored_type(Op *op, const Value *x, Levels levels, Value *zero, double *whole_zero)
{
    if ((!x->reads_input && x->shape.rank < 2) || !is_one_number(op, zero, whole_zero) ||
        *whole_zero != rint(*whole_zero))
        return TYPE_NONE;
    levels = (Levels){fmin(levels.low, *whole_zero), fmax(levels.high, *whole_zero)};
    return code_type(levels, !x->reads_input);
}

/* (codes - zero) * scale, for floats that hold whole codes. */
static Value *decoded(Op *op, Value *codes, Levels levels, Value *scale, Value *zero)
{
    double whole_zero;
    ElemType type = stored_type(op, codes, levels, zero, &whole_zero);

    if (!type)
        return multiply(subtract(codes, zero), scale);
    codes = cast(cast(codes, TYPE_INT32), type);
    return dequantize(codes, scale, scalar(op->m, type, whole_zero));
}

static Levels read_levels(Op *op)
{
    bool is_signed = attr_int(op, "signed"), is_narrow = attr_int(op, "narrow");
    double bits;

    if (!is_one_number(op, input(op, 3), &bits) || !(bits >= 1 && bits <= 64) || bits != rint(bits))
        refuse(op, "its bit width is not one whole constant from 1 to 64\n"
                   "help: export the model with a fixed bit width for each tensor");
    if (!is_signed)
        return (Levels){0, exp2(bits) - 1 - is_narrow};
    return (Levels){-exp2(bits - 1) + (is_narrow && bits > 1), exp2(bits - 1) - 1};
}

static void decompose_quant(Op *op)
{
    Value *x = input(op, 0), *scale = input(op, 1), *zero = input(op, 2);
    RoundingMode mode = attr_choice(op, "rounding_mode", rounding_names) % (HALF_DOWN + 1);
    Levels levels = read_levels(op);
    bool is_bipolar = levels.low == -1 && levels.high == 0;
    double whole_zero;
    ElemType type = stored_type(op, x, levels, zero, &whole_zero);

    /* QONNX adds the zero point before it rounds, so an odd one sends ties the other way. */
    if (type && x->reads_input && !is_bipolar && mode <= HALF_EVEN && !fmod(whole_zero, 2)) {
        Value *code_of_zero = scalar(op->m, type, whole_zero);
        Value *codes = clamp(quantize(x, scale, code_of_zero), levels.low, levels.high);
        set_output(op, 0, dequantize(codes, scale, code_of_zero));
        return;
    }

    Value *steps = add(divide(x, scale), zero);
    Value *codes = is_bipolar ? signs(steps) : rounded(clamp(steps, levels.low, levels.high), mode);
    set_output(op, 0, decoded(op, codes, is_bipolar ? (Levels){-1, 1} : levels, scale, zero));
}

static void decompose_bipolar_quant(Op *op)
{
    Value *codes = signs(input(op, 0)), *scale = input(op, 1);

    set_output(op, 0, decoded(op, codes, (Levels){-1, 1}, scale, number_like(scale, 0)));
}

const OpRow qonnx_ops[] = {
    {"Quant", decompose_quant, .domain = QONNX_DOMAIN},
    {"IntQuant", decompose_quant, .domain = QONNX_DOMAIN},
    {"BipolarQuant", decompose_bipolar_quant, .domain = QONNX_DOMAIN},
    {0},
};
