/* Scalar expressions as C, and the epilogues that are made of them. */
#include <math.h>
#include <string.h>

#include "kernel/rounding.h"

enum { LONGEST_INLINED = 48 };

/* The C type of a value in a variable. */
static const char *variable_type(ElemType type)
{
    return is_packed(type) && is_signed(type) ? "int8_t" : c_type(type);
}

static const char *helper_suffix(ElemType type)
{
    bool is_long = type_bits(type) == 64;

    if (is_string(type))
        return "string";
    if (is_float(type))
        return is_long ? "f64" : "f32";
    return is_signed(type) ? (is_long ? "i64" : "i32") : (is_long ? "u64" : "u32");
}

/* Whether the code can be an operand without brackets: a name, a number, an element, a call, or a
 * cast of one. */
static bool is_primary(const char *code)
{
    int depth = 0;

    for (const char *p = code; *p; p++) {
        depth += (*p == '(' || *p == '[') - (*p == ')' || *p == ']');
        if (!depth && *p == ' ')
            return false;
    }
    return *code != '-' && *code != '!';
}

/* Whether the placeholder at `at` is a whole argument of a call. */
static bool is_argument(const char *pattern, const char *at)
{
    bool opens =
        at - pattern >= 2 && (at[-2] == ',' || (at[-1] == '(' && at[-2] != ')' && at[-2] != '('));

    return opens && (at[2] == ',' || at[2] == ')');
}

static const char *fill(Arena *arena, const char *pattern, ElemType type, const char *const *args)
{
    Text text = new_text(arena);

    for (const char *p = pattern; *p; p++) {
        if (*p != '$') {
            text_write(&text, p, 1);
            continue;
        }
        if (p[1] >= '0' && p[1] <= '2') {
            const char *arg = args[p[1] - '0'];
            text_printf(&text, is_primary(arg) || is_argument(pattern, p) ? "%s" : "(%s)", arg);
        } else {
            text_add(&text, p[1] == 'T'   ? variable_type(type)
                            : p[1] == 'U' ? (type_bits(type) == 64 ? "uint64_t" : "uint32_t")
                            : p[1] == 't' ? helper_suffix(type)
                                          : (type == TYPE_FLOAT64 ? "" : "f"));
        }
        p++;
    }
    return text.data;
}

static const char *pattern_of(ScalarOp op, ElemType type)
{
    static const char *const logic[] = {"$0 && $1", "$0 || $1", "$0 ^ $1", "!$0"};

    if (type == TYPE_BOOL && op >= S_AND && op <= S_NOT)
        return logic[op - S_AND];
    if (!is_signed(type) && !is_float(type) && op == S_ABS)
        return "$0";
    if (!is_signed(type) && !is_float(type) && op == S_MOD)
        op = S_REM;
    return is_float(type) ? scalar_info(op)->for_floats : scalar_info(op)->for_integers;
}

const char *scalar_code(Kernel *k, ScalarOp op, ElemType type, const char *a, const char *b)
{
    return fill(k->arena, pattern_of(op, type), type, (const char *[]){a, b, ""});
}

static const char *encoder_pattern(Arena *arena, ElemType from, ElemType to, CastMode mode)
{
    static const char *const roundings[] = {"OX_ROUND_UP", "OX_ROUND_DOWN", "OX_ROUND_NEAREST"};
    const char *x = from == TYPE_FLOAT64 ? "ox_f64_to_f32_odd($0)" : "$0",
               *codec = type_info(to)->codec;

    if (to == TYPE_FLOAT8E8M0)
        return format(arena, "ox_f32_to_e8m0(%s, %d, %s)", x, mode.saturation,
                      roundings[mode.rounding]);
    if (type_bits(to) == 8)
        return format(arena, "ox_f32_to_%s(%s, %d)", codec, x, mode.saturation);
    return format(arena, "ox_f32_to_%s(%s)", codec, x);
}

/* Floats saturate to 32 or 64 bits, and then wrap like any integer. */
static const char *cast_pattern(Arena *arena, ElemType from, ElemType to, CastMode mode)
{
    if (is_narrow_float(from))
        return format(arena, "ox_%s_to_f32($0)", type_info(from)->codec);
    if (is_narrow_float(to))
        return encoder_pattern(arena, from, to, mode);
    if (is_packed(to))
        return format(arena, "($T)ox_wrap_%s($0, %d)", is_signed(to) ? "signed" : "unsigned",
                      type_bits(to));
    if (to == TYPE_BOOL)
        return format(arena, "!ox_equal_%s($0, 0)", helper_suffix(from));
    if (!is_float(from) || is_float(to))
        return "($T)$0";
    if (to == TYPE_UINT64)
        return "ox_f64_to_u64($0)";
    if (to == TYPE_INT64 || to == TYPE_UINT32)
        return "($T)ox_f64_to_i64($0)";
    return format(arena, "($T)ox_%s_to_i32($0)", helper_suffix(from));
}

static const char *bitcast_pattern(Arena *arena, ElemType from, ElemType to)
{
    if (from == TYPE_FLOAT32 || from == TYPE_FLOAT64)
        return format(arena, "($T)ox_bits_of_%s($0)", helper_suffix(from));
    if (to == TYPE_FLOAT32 || to == TYPE_FLOAT64)
        return "ox_$t_of_bits(($U)$0)";
    if (is_packed(to))
        return format(arena, "($T)ox_wrap_%s($0, %d)", is_signed(to) ? "signed" : "unsigned",
                      type_bits(to));
    return to == TYPE_BOOL ? "!ox_equal_u32($0, 0)" : "($T)$0";
}

static const char *quantize_pattern(const Kernel *k, const Step *scale, ElemType to)
{
    const char *range =
        format(k->arena, "%" PRId64 ", %" PRId64, type_lowest(to), type_highest(to));
    int exponent;

    if (type_bits(to) > 16)
        return "ox_quantize_wide($0 / $1, $2)";
    if (!k->isa->soft_float_cycles || scale->op != S_CONSTANT ||
        !(scale->constant.f > 0x1p-60 && scale->constant.f < 0x1p60))
        return format(k->arena, "($T)ox_quantize($0 / $1, $2, %s)", range);

    double inverse = ldexp(frexp(1 / scale->constant.f, &exponent), 31);
    return format(k->arena, "($T)ox_quantize_softly($0, $1, %d, %d, $2, %s)", (int32_t)inverse,
                  113 + 31 - exponent, range);
}

static const char *step_pattern(const Kernel *k, const Expr *expr, const Step *step)
{
    Arena *arena = k->arena;
    ElemType from = expr->items[step->args[0]].type, to = step->type;
    const Step *zero = &expr->items[step->args[2]];

    switch (step->op) {
    case S_CAST:
        return cast_pattern(arena, from, to, step->mode);
    case S_BITCAST:
        return bitcast_pattern(arena, from, to);
    case S_QUANTIZE:
        return quantize_pattern(k, &expr->items[step->args[1]], to);
    case S_REQUANTIZE:
        return format(arena, "($T)%s",
                      from == TYPE_INT32 ? requantize_int32_code(k, step->rounding, "$0", "$1")
                                         : requantize_code(arena, step->rounding, "$0", "$1"));
    case S_DEQUANTIZE:
        if (zero->op == S_CONSTANT && !zero->constant.i)
            return "(float)$0 * $1";
        return type_bits(from) > 16 ? "(float)((int64_t)$0 - $2) * $1"
                                    : "(float)((int32_t)$0 - $2) * $1";
    default:
        return pattern_of(step->op, scalar_info(step->op)->is_test ? from : to);
    }
}

int *count_step_uses(Arena *arena, const Expr *expr)
{
    int *uses = NEW_ARRAY(arena, int, expr->count);

    for (int i = 0; i < expr->count; i++)
        for (int a = 0; a < scalar_info(expr->items[i].op)->arity; a++)
            uses[expr->items[i].args[a]]++;
    return uses;
}

/* Compilers warn of a constant condition, and of a constant that a cast changes. */
static bool is_risky_constant(const Expr *expr, const Step *step)
{
    for (int a = 0; a < scalar_info(step->op)->arity; a++)
        if (expr->items[step->args[a]].op != S_CONSTANT)
            return false;
    return scalar_info(step->op)->arity > 0;
}

const char *expr_code(Kernel *k, Text *out, const Expr *expr, const char *const *operands,
                      const char *result)
{
    const char **code = NEW_ARRAY(k->arena, const char *, expr->count);
    const int *uses = count_step_uses(k->arena, expr);

    for (int i = 0; i < expr->count; i++) {
        const Step *step = &expr->items[i];
        if (step->op == S_CONSTANT) {
            code[i] = literal(k->arena, step->type, step->constant);
            continue;
        }
        if (step->op == S_INPUT || step->op == S_RESULT) {
            code[i] = step->op == S_INPUT ? operands[step->args[0]] : result;
        } else {
            const char *args[] = {code[step->args[0]], code[step->args[1]], code[step->args[2]]};
            ElemType type =
                scalar_info(step->op)->is_test ? expr->items[step->args[0]].type : step->type;
            /* Without the cast, cppcheck loses these brackets, and then asks for them. */
            if (step->op == S_SELECT && !is_primary(args[1]))
                args[1] = fill(k->arena, "($T)$1", type, args);
            code[i] = fill(k->arena, step_pattern(k, expr, step), type, args);
        }
        if (uses[i] > 1 ||
            (uses[i] && (strlen(code[i]) > LONGEST_INLINED || is_risky_constant(expr, step)))) {
            const char *name = format(k->arena, "t%d", k->temporaries++);
            text_line(out, "%s %s = %s;", variable_type(step->type), name, code[i]);
            code[i] = name;
        }
    }
    return code[expr->count - 1];
}

const char *identity_code(Kernel *k, ScalarOp op, ElemType type)
{
    double identity = op == S_MAX ? -INFINITY : op == S_MIN ? INFINITY : op == S_MUL ? 1.0 : 0.0;

    return literal(k->arena, type,
                   scalar_of(type, type == TYPE_BOOL && op == S_MAX ? 0 : identity));
}

const Operand *epilogue_operand(const Kernel *k, int operand)
{
    return &k->plan->parameters.items[k->plan->first_extra + operand].operand;
}

const char *epilogue_index(Kernel *k, int operand, const char *index, const char *channel)
{
    const Node *n = k->node;
    Spread spread = spread_of(n->in[n->expr_start + operand]);
    Dim offset = epilogue_operand(k, operand)->access.offset;

    if (spread == SPREAD_CHANNELS && !channel)
        channel = format(k->arena, "(%s) %% %s", index, size_code(k, dim_at(n->out[0]->shape, -1)));

    const char *at = spread == SPREAD_SCALAR ? "0" : spread == SPREAD_DENSE ? index : channel;
    return dim_is(offset, 0) ? at : format(k->arena, "%s + %s", size_code(k, offset), at);
}

void store_result(Kernel *k, Text *out, const char *index, const char *value, const char *channel)
{
    const Node *n = k->node;
    int count = n->in_count - n->expr_start;
    const char **operands = NEW_ARRAY(k->arena, const char *, count);

    for (int i = 0; i < count; i++)
        operands[i] = element(k, epilogue_operand(k, i), epilogue_index(k, i, index, channel));
    if (n->expr)
        value = expr_code(k, out, n->expr, operands, value);
    store_element(k, out, &(Operand){.name = "y", .type = n->out[0]->type}, index, value);
}
