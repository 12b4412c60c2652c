/* quantize(resample(resample(dequantize(q)))) -> the same with fixed-point weights, rounded once.
 *
 * This is a linear or cubic Resize of 8-bit values, along one or two axes. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

enum { WEIGHT_BITS = 11, MOST_AXES = 2 };

/* Integers that stand for `unit` each. */
typedef struct {
    Value *v;
    double unit;
    double reach, error; /* in units, at most */
    int axes;
} FixedPoint;

/* The weights are also multiplied by `factor`, which the unit then makes up for. */
static bool resample_integers(const Node *n, double factor, FixedPoint *x)
{
    Module *m = n->graph->module;
    const Tensor *given = known_tensor(n->in[2]);

    if (!given || ++x->axes > MOST_AXES)
        return false;

    Tensor *weights = new_tensor(m->arena, TYPE_INT32, given->shape);
    int64_t taps = dim_at(given->shape, -1).constant;
    double gain = 0, slack = 0;
    for (int64_t first = 0; first < tensor_count(given); first += taps) {
        double magnitude = 0, lost = 0;
        for (int64_t i = first; i < first + taps; i++) {
            double exact = tensor_number(given, i) * factor;
            if (!(fabs(exact) < INT16_MAX))
                return false;
            set_number(weights, i, rint(exact));
            magnitude += fabs(rint(exact));
            lost += fabs(rint(exact) - exact);
        }
        gain = fmax(gain, magnitude);
        slack = fmax(slack, lost);
    }
    x->error = x->error * gain + (x->reach + x->error) * slack;
    x->reach *= gain;
    x->unit /= factor;
    x->v = resample(x->v, n->axis, n->in[1], constant(m, weights));
    inherit_origins(x->v->node, n);
    return true;
}

static bool match_fixed_point(Value *v, FixedPoint *x)
{
    const Node *n = v->node;
    Quantized source;

    if (match_quantized(v, &source)) {
        Value *centred = with_number(S_SUB, cast(source.q, TYPE_INT32), source.zero);
        *x = (FixedPoint){centred, source.scale, .reach = UINT8_MAX};
        return type_bits(source.q->type) == 8;
    }
    if (v->uses > 1 || (n->prim != PRIM_VIEW && n->prim != PRIM_RESAMPLE) ||
        !match_fixed_point(n->in[0], x))
        return false;
    if (n->prim == PRIM_RESAMPLE)
        return resample_integers(n, 1 << WEIGHT_BITS, x);
    x->v = reapply_view(n, x->v);
    return true;
}

static Value *integer_resample(const Node *layer, const Quantizer *y)
{
    enum { SHIFT = MOST_AXES * WEIGHT_BITS - 1 };
    FixedPoint x;

    if (layer->prim != PRIM_RESAMPLE || type_bits(y->type) != 8 ||
        !match_fixed_point(layer->in[0], &x))
        return NULL;

    int shift = x.axes ? SHIFT : WEIGHT_BITS;
    double one = ldexp(1, shift);
    if (!resample_integers(layer, x.unit / y->scale * one, &x) || x.error > 0.45 * one ||
        x.reach + 256 * one > INT32_MAX)
        return NULL;
    return round_fixed_point(with_number(S_ADD, x.v, rounding_offset(y, shift)), y, shift);
}

Value *rule_integer_resample(Node *n)
{
    return quantize_layers(n, integer_resample);
}
