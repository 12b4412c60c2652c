/* quantize(softmax(dequantize(q))) -> a softmax of integers. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

/* Each exponential is off by up to 2^-30 of the largest, and a row must not add that up to a step.
 */
enum { POWER_BITS = 29 };

Value *rule_integer_softmax(Node *n)
{
    Quantizer y;
    Quantized x;

    if (!match_quantizer(n, &y))
        return NULL;

    const Node *layer = sole_producer(y.x, PRIM_SOFTMAX);
    if (!layer || layer->normalization.is_logarithmic || !match_quantized(layer->in[0], &x) ||
        y.scale >= 0.5 || y.scale < ldexp(1, -type_bits(y.type) - 3))
        return NULL;

    if (dim_high(dim_at(y.x->shape, -1)) > (int64_t)1
                                               << (POWER_BITS - max64(type_bits(y.type), 10)))
        return NULL;

    RowScales scales = {x.scale, y.scale, y.zero, y.low, y.high, x.zero};
    Node *fused = rebuild(layer, 0, x.q);
    fused->normalization.scales = arena_copy(module_of(x.q)->arena, &scales, 1, sizeof scales);
    fused->out[0]->type = y.type;
    return fused->out[0];
}
