#include "ir/scalar.h"

#include <inttypes.h>
#include <string.h>

#define WRAPPING(symbol) "($T)(($U)$0 " symbol " ($U)$1)"
#define LIBM(name) name, 1, name "$f($0)", NULL, .is_costly = true
#define OP(constant, ...) [constant] = {__VA_ARGS__},

static const ScalarInfo scalars[S_COUNT] = {
#include "ir/scalar_ops.inc"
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
