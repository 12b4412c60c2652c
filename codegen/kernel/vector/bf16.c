#include "kernel/vector/bf16.h"

#include <math.h>

/* A bf16 has 8 digits, so one of at least 2^-56 is a multiple of 2^-63. Products of two such, and
 * all their sums, are multiples of 2^-126, so none is subnormal. */
enum { LEAST_SAFE_EXPONENT = -56 };

enum { CYCLES_TO_PAIR = 3, CYCLES_TO_TEST = 5 }; /* of a vector */

static bool gives_bf16(const Expr *expr, const Step *step)
{
    if (step->op == S_SELECT) /* which replaces NaNs by zero */
        return expr->items[step->args[1]].op == S_CONSTANT &&
               expr->items[step->args[1]].constant.f == 0 &&
               gives_bf16(expr, &expr->items[step->args[2]]);
    return step->op == S_CAST && expr->items[step->args[0]].type == TYPE_BFLOAT16;
}

Holding holding_of_expr(const Expr *expr)
{
    if (expr && last_step(expr)->op == S_DEQUANTIZE)
        return HOLDS_QUANTIZED;
    return expr && gives_bf16(expr, last_step(expr)) ? HOLDS_BF16 : HOLDS_FLOATS;
}

Holding holding_of(const Value *v)
{
    return produced_by(v, PRIM_VIEW) ? holding_of(v->node->in[0]) : holding_of_expr(v->node->expr);
}

static bool is_safe_bf16(double number)
{
    uint16_t code;

    store_scalar(TYPE_BFLOAT16, &code, 0, (Scalar){.f = number});
    return number == 0 || (load_scalar(TYPE_BFLOAT16, &code, 0).f == number &&
                           fabs(number) >= ldexp(1, LEAST_SAFE_EXPONENT));
}

Holding holding_of_weights(const StoredWeights *w)
{
    if (w->zeros || w->scales || !is_float(w->codes->type) || type_bits(w->codes->type) < 16 ||
        w->rounding == TYPE_FLOAT16)
        return HOLDS_QUANTIZED;
    for (int64_t i = 0, count = tensor_count(w->codes); i < count; i++)
        if (!is_safe_bf16(tensor_number(w->codes, i)))
            return HOLDS_FLOATS;
    return HOLDS_BF16;
}

/* The pairs are a copy, which takes RAM. */
bool offers_bf16(const KernelPlan *plan)
{
    return plan->isa->floats.multiplies_bf16 && plan->goal == GOAL_SPEED;
}

/* Quantised layers keep their promise of one step, and narrow weights their size. */
Bf16Use bf16_use(const KernelPlan *plan, Holding a, Holding b)
{
    if (!offers_bf16(plan) || a == HOLDS_QUANTIZED || b == HOLDS_QUANTIZED)
        return BF16_UNUSED;
    if (plan->node->graph->module->context->options->compute)
        return BF16_ROUNDED;
    return a == HOLDS_BF16 && b == HOLDS_BF16 ? BF16_EXACT : BF16_UNUSED;
}

int64_t room_for_pairs(const Isa *isa, int64_t count)
{
    return round_up(count, isa->lanes) + isa->lanes;
}

const char *tiny_test(const Kernel *k, const char *pairs, Dim count)
{
    return format(k->arena, "ox_has_tiny_pairs(%s, %s, 0x1p%df)", pairs, size_code(k, count),
                  LEAST_SAFE_EXPONENT);
}

double pairing_cycles(Bf16Use use, int64_t vectors)
{
    return (double)vectors * (CYCLES_TO_PAIR + (use == BF16_EXACT ? CYCLES_TO_TEST : 0));
}
