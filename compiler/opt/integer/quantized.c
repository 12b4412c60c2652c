#include "opt/integer/quantized.h"

#include <math.h>

bool dequantize_operands(Value *v, Value **operands)
{
    const Node *view_node = produced_by(v, PRIM_VIEW), *dq = produced_by_op(v, S_DEQUANTIZE);

    if (!dq && !(view_node && dequantize_operands(view_node->in[0], operands)))
        return false;
    for (int k = 0; k < 3; k++)
        operands[k] = dq ? dq->in[k] : reapply_view(view_node, operands[k]);
    return true;
}

static bool match_parameters(Value *const *operands, ElemType type, double *scale, int32_t *zero)
{
    double number;

    if ((type_bits(type) != 8 && type_bits(type) != 16) || !uniform_number(operands[1], scale) ||
        !uniform_number(operands[2], &number))
        return false;
    *zero = (int32_t)number;
    return isnormal(*scale) && *scale > 0;
}

bool match_quantized(Value *v, Quantized *match)
{
    Value *operands[3];

    if (!dequantize_operands(v, operands))
        return false;
    match->q = operands[0];
    return match_parameters(operands, match->q->type, &match->scale, &match->zero);
}

static int32_t clamp_to_range(const Quantizer *q, double bound)
{
    double step = (double)rintf((float)bound / (float)q->scale) + q->zero;

    return (int32_t)fmin(fmax(step, q->low), q->high);
}

/* Quantising never reverses an order, so a clamp before it is a clamp after it. */
bool match_quantizer(const Node *n, Quantizer *match)
{
    if (!produced_by_op(n->out[0], S_QUANTIZE))
        return false;

    ElemType type = n->out[0]->type;
    *match = (Quantizer){n->in[0], type, .low = (int32_t)type_lowest(type),
                         .high = (int32_t)type_highest(type)};
    if (!match_parameters(n->in, type, &match->scale, &match->zero))
        return false;
    while (match->x->uses == 1) {
        const Node *floor = produced_by_op(match->x, S_MAX);
        const Node *limit = floor ? floor : produced_by_op(match->x, S_MIN);
        double bound;
        if (!limit || !uniform_number(limit->in[1], &bound) || isnan(bound))
            break;
        *(floor ? &match->low : &match->high) = clamp_to_range(match, bound);
        match->x = limit->in[0];
    }
    return true;
}

static Value *quantize_sources(const Value *v, const Node *quantizer, const Quantizer *y,
                               IntegerForm form)
{
    const Node *n = v->node;
    Module *m = module_of(v);

    if (v->uses > 1)
        return NULL;
    if (n->prim != PRIM_VIEW && n->prim != PRIM_CONCAT) {
        Value *fused = form(n, y);
        if (!fused)
            return NULL;
        inherit_origins(fused->node, n);
        inherit_clamp_origins(fused->node, quantizer, y);
        return reshape(fused, v->shape);
    }

    Value **in = NEW_ARRAY(m->arena, Value *, n->in_count);
    for (int k = 0; k < n->in_count; k++)
        if (!(in[k] = quantize_sources(n->in[k], quantizer, y, form)))
            return NULL;
    return n->prim == PRIM_VIEW ? reapply_view(n, in[0]) : concat(in, n->in_count, n->axis);
}

Value *quantize_layers(const Node *n, IntegerForm form)
{
    Quantizer y;

    return match_quantizer(n, &y) ? quantize_sources(y.x, n, &y, form) : NULL;
}

Rounding rounding_for(const Quantizer *y, int shift)
{
    return (Rounding){.shift = shift, .zero = y->zero, .low = y->low, .high = y->high};
}

/* Counting from `low` means that the total is not negative by the time it is shifted. */
double rounding_offset(const Quantizer *y, int shift)
{
    return ldexp(y->zero - y->low + 0.5, shift);
}

/* A tie has just been raised to a whole step. Taking one unit off undoes that, and changes no other
 * result, so it is done wherever the step is odd. */
Value *round_fixed_point(Value *total, const Quantizer *y, int shift)
{
    Value *bounded = clamp(total, 1, ldexp(y->high - y->low, shift) + 1);
    Value *bits = cast(bounded, total->type == TYPE_INT32 ? TYPE_UINT32 : TYPE_UINT64);
    Value *raised = with_number(S_SHIFT_RIGHT, bits, shift);
    Value *is_odd = with_number(S_AND, with_number(S_ADD, raised, (y->low - y->zero) & 1), 1);
    Value *steps = cast(with_number(S_SHIFT_RIGHT, subtract(bits, is_odd), shift), TYPE_INT32);

    return cast(with_number(S_ADD, steps, y->low), y->type);
}

int largest_shift(double factor, double limit, int most)
{
    int shift = most;

    while (shift > 0 && !(ldexp(factor, shift) < limit))
        shift--;
    return shift;
}

void inherit_clamp_origins(Node *fused, const Node *quantizer, const Quantizer *match)
{
    for (const Value *v = quantizer->in[0]; v != match->x; v = v->node->in[0])
        inherit_origins(fused, v->node);
}
