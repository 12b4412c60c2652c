/* quantize(dequantize(a) + dequantize(b)) -> rescale(a, b), and likewise for a difference, a
 * product, and one operand alone. The result is rounded once, and within one step of ONNX's. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

typedef struct {
    int count;
    Quantized operands[2];
    double factors[2];
    bool is_product;
} Terms;

static bool match_terms(const Quantizer *y, Terms *t)
{
    const Node *n = y->x->node;
    bool subtracts = produced_by_op(y->x, S_SUB), multiplies = produced_by_op(y->x, S_MUL);
    bool is_binary = subtracts || multiplies || produced_by_op(y->x, S_ADD);

    *t = (Terms){.count = 1 + is_binary, .is_product = multiplies};
    for (int i = 0; i < t->count; i++) {
        if (!match_quantized(is_binary ? n->in[i] : y->x, &t->operands[i]))
            return false;
        t->factors[i] = t->operands[i].scale / y->scale * (subtracts && i ? -1 : 1);
    }
    if (multiplies) {
        t->factors[0] *= t->operands[1].scale;
        t->factors[1] = 0;
    }
    return !is_constant(t->operands[0].q) || !is_constant(t->operands[t->count - 1].q);
}

/* 0 if rounding the multipliers could cost more than a quarter of a step. */
static int choose_shift(const Terms *t, ElemType result)
{
    double factor = fabs(t->factors[0]) + fabs(t->factors[1]), reach = t->is_product;
    bool is_narrow = type_bits(result) == 8;

    for (int i = 0; i < t->count; i++) {
        double span = ldexp(1, type_bits(t->operands[i].q->type));
        reach = t->is_product ? reach * span : reach + span;
        is_narrow &= span == 256;
    }

    /* Raw operands, their zero points and the output's each reach 256 steps. */
    int shift = is_narrow && !t->is_product ? largest_shift(512 * factor + 256, INT32_MAX, 30)
                                            : largest_shift(factor, 0x1p30, is_narrow ? 32 : 48);
    return shift && reach <= ldexp(1, shift - 1) ? shift : 0;
}

static void find_ties(const Terms *t, const Quantizer *y, Rescaling *r)
{
    double error = 0;

    if (t->is_product) {
        allow_for_ties_of(&r->rounding, t->operands[0].scale * t->operands[1].scale, y->scale,
                          r->multipliers[0]);
        return;
    }
    for (int i = 0; i < t->count; i++)
        error += ldexp(fabs(ldexp(t->factors[i], r->rounding.shift) - r->multipliers[i]),
                       type_bits(t->operands[i].q->type));
    for (int i = 0; i < t->count; i++)
        allow_for_ties(&r->rounding, t->operands[i].scale, y->scale, error, t->count > 1);
}

Value *rule_integer_arithmetic(Node *n)
{
    Module *m = n->graph->module;
    Quantizer y;
    Terms t;

    if (!match_quantizer(n, &y) || !match_terms(&y, &t) || (t.count == 2 && y.x->uses > 1))
        return NULL;

    Rescaling r = {.is_product = t.is_product,
                   .rounding = rounding_for(&y, choose_shift(&t, y.type))};
    Value *in[2] = {0};
    if (!r.rounding.shift)
        return NULL;
    for (int i = 0; i < t.count; i++) {
        in[i] = t.operands[i].q;
        r.zeros[i] = t.operands[i].zero;
        r.multipliers[i] = (int32_t)rint(ldexp(t.factors[i], r.rounding.shift));
    }
    find_ties(&t, &y, &r);

    Node *fused = add_node(m, PRIM_RESCALE, in, t.count);
    fused->rescaling = arena_copy(m->arena, &r, 1, sizeof r);
    inherit_origins(fused, y.x->node);
    inherit_clamp_origins(fused, n, &y);
    return add_output(fused, y.type, n->out[0]->shape);
}
