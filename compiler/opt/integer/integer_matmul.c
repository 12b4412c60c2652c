/* quantize(matmul(dequantize(a), dequantize(b))) -> requantize(matmul(a, b)), in integers.
 *
 * For what can't become a convolution: chiefly two activations, as in attention. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

static Value *integer_matmul(const Node *layer, const Quantizer *y)
{
    Quantized a, b;

    if (layer->prim != PRIM_MATMUL || layer->in[IN_BIAS] ||
        !match_quantized(layer->in[IN_DATA], &a) || !match_quantized(layer->in[IN_WEIGHTS], &b))
        return NULL;

    /* The multiplier must be precise to a quarter of a step, and its products must fit. */
    Dim inner = dim_at(a.q->shape, -1);
    double reach = ldexp((double)dim_high(inner), type_bits(a.q->type) + type_bits(b.q->type));
    double factor = a.scale * b.scale / y->scale;
    int shift = largest_shift(factor, fmin(INT32_MAX, 0x1p62 / reach), 62);
    if (!dim_high(inner) || !shift || ldexp(factor, shift) < ldexp(1, type_bits(y->type) + 2))
        return NULL;

    int64_t multiplier = (int64_t)rint(ldexp(factor, shift));
    Module *m = layer->graph->module;
    Rounding *r = NEW(m->arena, Rounding);
    *r = rounding_for(y, shift);
    allow_for_ties_of(r, a.scale * b.scale, y->scale, multiplier);

    Value *a_zero = integer(m, a.q->type, a.zero), *b_zero = integer(m, b.q->type, b.zero);
    Value *product = clone_node(m, layer, (Value *[]){a.q, b.q, NULL}, 3)->out[0];
    Value *sums =
        with_zero_points(product, a_zero, b_zero, 2 * reach < INT32_MAX ? TYPE_INT32 : TYPE_INT64);
    return requantize(sums, integer(m, TYPE_INT32, multiplier), r, y->type);
}

Value *rule_integer_matmul(Node *n)
{
    return quantize_layers(n, integer_matmul);
}
