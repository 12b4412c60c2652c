#include "ir/scalar.h"

#include <inttypes.h>
#include <string.h>

#define WRAPPING(symbol) "($T)(($U)$0 " symbol " ($U)$1)"
#define LIBM(name)                                      \
    {                                                   \
        name, 1, name "$f($0)", NULL, .is_costly = true \
    }

/* Casts and quantisation involve two types, so codegen/kernel/expression.c spells them. */
static const ScalarInfo scalars[S_COUNT] = {
    [S_INPUT] = {.name = "input"},
    [S_CONSTANT] = {.name = "constant"},
    [S_RESULT] = {.name = "result"},
    [S_CAST] = {.name = "cast", .arity = 1},
    [S_BITCAST] = {.name = "bitcast", .arity = 1},
    [S_QUANTIZE] = {.name = "quantize", .arity = 3, .is_costly = true},
    [S_DEQUANTIZE] = {.name = "dequantize", .arity = 3},
    [S_REQUANTIZE] = {.name = "requantize", .arity = 2},
    [S_SELECT] = {"select", 3, "$0 ? $1 : $2", .for_integers = "$0 ? $1 : $2"},
    [S_ADD] = {"add", 2, "$0 + $1", .for_integers = WRAPPING("+")},
    [S_SUB] = {"sub", 2, "$0 - $1", .for_integers = WRAPPING("-")},
    [S_MUL] = {"mul", 2, "$0 * $1", .for_integers = WRAPPING("*")},
    [S_DIV] = {"div", 2, "$0 / $1", "($T)ox_div_$t($0, $1)", .is_costly = true},
    [S_REM] = {"rem", 2, "fmod$f($0, $1)", "($T)ox_rem_$t($0, $1)", .is_costly = true},
    [S_MOD] = {"mod", 2, "ox_mod_$t($0, $1)", "($T)ox_mod_$t($0, $1)", .is_costly = true},
    [S_POW] = {"pow", 2, "pow$f($0, $1)", "($T)ox_pow_int($0, $1)", .is_costly = true},
    [S_MIN] = {"min", 2, "ox_min_$t($0, $1)", .for_integers = "($T)ox_min_$t($0, $1)"},
    [S_MAX] = {"max", 2, "ox_max_$t($0, $1)", .for_integers = "($T)ox_max_$t($0, $1)"},
    /* Integers compare through helpers, since compilers warn of any test that they can decide. */
    [S_EQUAL] = {"equal", 2, "$0 == $1", "ox_equal_$t($0, $1)", .is_test = true},
    [S_LESS] = {"less", 2, "$0 < $1", "ox_less_$t($0, $1)", .is_test = true},
    [S_LESS_EQUAL] = {"less_equal", 2, "$0 <= $1", "!ox_less_$t($1, $0)", .is_test = true},
    [S_AND] = {"and", 2, .for_integers = WRAPPING("&")},
    [S_OR] = {"or", 2, .for_integers = WRAPPING("|")},
    [S_XOR] = {"xor", 2, .for_integers = WRAPPING("^")},
    [S_NOT] = {"not", 1, .for_integers = "($T)~($U)$0"},
    [S_SHIFT_LEFT] = {"shift_left", 2, .for_integers = "($T)ox_shift_left_$t($0, $1)"},
    [S_SHIFT_RIGHT] = {"shift_right", 2, .for_integers = "($T)ox_shift_right_$t($0, $1)"},
    [S_NEG] = {"neg", 1, "-$0", .for_integers = "($T)(0 - ($U)$0)"},
    [S_ABS] = {"abs", 1, "fabs$f($0)", .for_integers = "($T)ox_abs_$t($0)"},
    [S_SIGN] = {"sign", 1, "ox_sign_$t($0)",
                .for_integers = "($T)(ox_less_$t(0, $0) - ox_less_$t($0, 0))"},
    [S_FLOOR] = {"floor", 1, "floor$f($0)", .for_integers = "$0"},
    [S_CEIL] = {"ceil", 1, "ceil$f($0)", .for_integers = "$0"},
    [S_ROUND] = {"round", 1, "rint$f($0)", .for_integers = "$0"},
    [S_SIGMOID] = {"sigmoid", 1, "ox_sigmoid_$t($0)", NULL, .is_costly = true},
    [S_SQRT] = LIBM("sqrt"),
    [S_EXP] = LIBM("exp"),
    [S_EXPM1] = LIBM("expm1"),
    [S_LOG] = LIBM("log"),
    [S_LOG1P] = LIBM("log1p"),
    [S_ERF] = LIBM("erf"),
    [S_SIN] = LIBM("sin"),
    [S_COS] = LIBM("cos"),
    [S_TAN] = LIBM("tan"),
    [S_ASIN] = LIBM("asin"),
    [S_ACOS] = LIBM("acos"),
    [S_ATAN] = LIBM("atan"),
    [S_SINH] = LIBM("sinh"),
    [S_COSH] = LIBM("cosh"),
    [S_TANH] = LIBM("tanh"),
    [S_ASINH] = LIBM("asinh"),
    [S_ACOSH] = LIBM("acosh"),
    [S_ATANH] = LIBM("atanh"),
};

const ScalarInfo *scalar_info(ScalarOp op)
{
    return &scalars[op];
}

static bool steps_equal(const Step *a, const Step *b)
{
    return a->op == b->op && a->type == b->type && !memcmp(a->args, b->args, sizeof a->args) &&
           a->constant.i == b->constant.i && a->mode.saturation == b->mode.saturation &&
           a->mode.rounding == b->mode.rounding && a->rounding == b->rounding;
}

int add_step(Arena *arena, Expr *expr, Step step)
{
    for (int i = 0; i < expr->count; i++)
        if (steps_equal(&expr->items[i], &step))
            return i;
    list_add(arena, expr, step);
    return expr->count - 1;
}

Expr *trim_expr(Arena *arena, const Expr *expr, int result)
{
    Expr *trimmed = NEW(arena, Expr);
    bool *is_needed = NEW_ARRAY(arena, bool, expr->count);
    int *moved_to = NEW_ARRAY(arena, int, expr->count);

    is_needed[result] = true;
    for (int i = result; i >= 0; i--)
        for (int k = 0; is_needed[i] && k < scalars[expr->items[i].op].arity; k++)
            is_needed[expr->items[i].args[k]] = true;
    for (int i = 0; i <= result; i++) {
        Step step = expr->items[i];
        if (!is_needed[i])
            continue;
        for (int k = 0; k < scalars[step.op].arity; k++)
            step.args[k] = moved_to[step.args[k]];
        moved_to[i] = trimmed->count;
        list_add(arena, trimmed, step);
    }
    return trimmed;
}

static void print_operand(Text *text, const Expr *expr, int index)
{
    const Step *step = &expr->items[index];

    if (step->op == S_INPUT)
        text_printf(text, "x%d", step->args[0]);
    else if (step->op == S_RESULT)
        text_add(text, "result");
    else if (step->op == S_CONSTANT && is_float(step->type))
        text_printf(text, "%.*g", step->type == TYPE_FLOAT64 ? 17 : 9, step->constant.f);
    else if (step->op == S_CONSTANT)
        text_printf(text, "%" PRId64, step->constant.i);
    else
        text_printf(text, "t%d", index);
}

const char *rounding_text(Arena *arena, const Rounding *r)
{
    return format(arena, "shift %d zero %d clamp %d..%d%s", r->shift, r->zero, r->low, r->high,
                  r->has_ties ? format(arena, " ties within %d", r->margin) : "");
}

const char *expr_text(Arena *arena, const Expr *expr)
{
    Text text = new_text(arena);

    for (int i = 0; i < expr->count; i++) {
        const Step *step = &expr->items[i];
        const ScalarInfo *info = &scalars[step->op];
        if (!info->arity)
            continue;
        text_printf(&text, "t%d = %s.%s", i, info->name, type_name(step->type));
        if (step->mode.saturation || step->mode.rounding)
            text_printf(&text, ".mode%d%d", step->mode.saturation, step->mode.rounding);
        if (step->rounding)
            text_printf(&text, "[%s]", rounding_text(arena, step->rounding));
        for (int k = 0; k < info->arity; k++) {
            text_add(&text, k ? ", " : "(");
            print_operand(&text, expr, step->args[k]);
        }
        text_add(&text, "); ");
    }
    print_operand(&text, expr, expr->count - 1);
    return text.data;
}
