/* quantize(normalize(dequantize(q)) * gain + bias) -> a normalize of integers, which gives fixed
 * point, and fixed-point arithmetic that becomes its epilogue. It is within one step of ONNX's. */
#include <math.h>

#include "opt/integer/integer_slopes.h"
#include "opt/passes.h"

/* The kernel's sums have room for rows of this length. */
enum { LONGEST_BYTE_ROW = 1 << 16, LONGEST_WIDE_ROW = 1 << 14 };

/* The bits of fraction in the normalised values and in the sum, and what rounding them can cost. */
typedef struct {
    ElemType type;
    int fraction, shift;
    double error; /* in steps of the output */
} Precision;

static bool is_normalized(Value *v)
{
    const Node *n = sole_producer(storage_of(v), PRIM_NORMALIZE);
    Quantized x;

    if (!n || !match_quantized(n->in[0], &x))
        return false;

    Dim length = dim_at(x.q->shape, -1);
    double epsilon = n->normalization.epsilon * pow((double)length.constant / x.scale, 2);
    return is_fixed(length) && length.constant > 0 && epsilon >= 0 && epsilon < 0x1p60 &&
           length.constant <= (type_bits(x.q->type) == 8 ? LONGEST_BYTE_ROW : LONGEST_WIDE_ROW);
}

/* Shares the sum's bits between the normalised values, none above `largest`, and the gains. */
static Precision best_precision(const Slopes *s, const Quantizer *y, double largest, ElemType type)
{
    double reach = 2 * largest * s->steepest + s->farthest + ldexp(2, type_bits(y->type));
    Precision best = {type, .error = INFINITY};

    best.shift = largest_shift(reach, type == TYPE_INT32 ? INT32_MAX : 0x1p60, 48);
    for (int bits = 1; bits < best.shift && ldexp(largest, bits) <= 1 << NORMALIZED_BITS; bits++) {
        double error = ldexp(s->steepest, -bits) + ldexp(largest, bits - best.shift - 1);
        if (error < best.error) {
            best.error = error;
            best.fraction = bits;
        }
    }
    return best;
}

static Value *in_fixed_point(const Value *v, int fraction)
{
    const Node *n = v->node;
    Quantized x;

    if (n->prim == PRIM_VIEW)
        return reapply_view(n, in_fixed_point(n->in[0], fraction));
    match_quantized(n->in[0], &x);

    RowScales scales = {x.scale, ldexp(1, -fraction), 0, INT32_MIN, INT32_MAX, x.zero};
    Node *fixed = rebuild(n, 0, x.q);
    fixed->normalization.scales = arena_copy(module_of(v)->arena, &scales, 1, sizeof scales);
    fixed->out[0]->type = TYPE_INT32;
    return fixed->out[0];
}

Value *rule_integer_normalize(Node *n)
{
    Quantizer y;
    Slopes s = {.is_source = is_normalized};

    if (!match_quantizer(n, &y) || !match_slopes(&y, &s))
        return NULL;

    double largest = sqrt((double)dim_at(storage_of(s.source)->shape, -1).constant);
    Precision p = best_precision(&s, &y, largest, TYPE_INT32);
    if (p.error > 1. / 16)
        p = best_precision(&s, &y, largest, TYPE_INT64);
    /* The root is good to 18 bits at worst, and a bias may cancel most of a product. */
    if (p.error + ldexp(s.farthest + (y.high - y.low), -18) > 0.5)
        return NULL;

    Value *counts = cast(in_fixed_point(s.source, p.fraction), p.type);
    return build_slopes(&s, &y, counts, ldexp(1, -p.fraction), p.shift);
}
