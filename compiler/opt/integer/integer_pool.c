/* quantize(average(dequantize(q))) -> an average of integers, rounded once.
 *
 * A mean over neighbouring axes is such a pool too. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

/* Keeps a sum of 16-bit differences in int32, and multiplier / count precise. */
enum { MOST_AVERAGED = 1 << 15, MOST_AVERAGED_INTO_16_BITS = 1 << 12 };

/* divide(sum(x), count) as a pool over [outer, count, 1, inner], or NULL. */
static const Node *mean_as_pool(const Value *v)
{
    const Node *quotient = produced_by_op(v, S_DIV);
    const Node *sum = quotient ? sole_producer(quotient->in[0], PRIM_REDUCE) : NULL;
    Value *operands[3];

    if (!sum || sum->combine.op != S_ADD || !dequantize_operands(sum->in[0], operands))
        return NULL;

    Shape shape = sum->in[0]->shape;
    int first = 0, end = shape.rank;
    while (first < end && !(sum->combine.axes >> first & 1))
        first++;
    while (end > first && !(sum->combine.axes >> (end - 1) & 1))
        end--;

    Dim count = element_count(sub_shape(shape, first, end));
    if (!is_fixed(count) || !count.constant ||
        !is_number(quotient->in[1], (double)count.constant) ||
        !dim_is(element_count(sub_shape(v->shape, first, end)), 1))
        return NULL;

    Window whole = {2, {{count.constant, 1, 1, .outputs = dim(1)}, {1, 1, 1, .outputs = dim(1)}}};
    Value *x = reshape(sum->in[0], SHAPE(element_count(sub_shape(shape, 0, first)), count, dim(1),
                                         element_count(sub_shape(shape, end, shape.rank))));
    Node *pooled = pool(x, (Pooling){.window = &whole, .kind = POOL_AVERAGE})->node;
    inherit_origins(pooled, sum);
    return pooled;
}

static bool keeps_scale(const Quantized *x, const Quantizer *y)
{
    return x->scale == y->scale && x->zero == y->zero && x->q->type == y->type &&
           y->low == type_lowest(y->type) && y->high == type_highest(y->type);
}

/* Padding and ceil_mode let the count vary. If any count gives ties, so does the largest power of
 * two among them. Each total is off by under two units for each step of the sum. */
static void find_ties(const Window *window, const Quantized *x, const Quantizer *y, Rescaling *r)
{
    double size = (double)window_size(window), count = exp2(floor(log2(size)));
    double sum =
        size * fmin(ldexp(1, type_bits(x->q->type)), (y->high - y->low + 1) * y->scale / x->scale);

    allow_for_ties(&r->rounding, x->scale, y->scale * count, 2 * sum, false);
}

Value *rule_integer_pool(Node *n)
{
    Quantizer y;
    Quantized x;

    if (!match_quantizer(n, &y) || y.x->uses > 1)
        return NULL;

    const Node *average = produced_by(y.x, PRIM_POOL) ? y.x->node : mean_as_pool(y.x);
    if (!average || average->pool.kind != POOL_AVERAGE || !match_quantized(average->in[0], &x))
        return NULL;

    double factor = x.scale / y.scale;
    int shift = largest_shift(factor, INT32_MAX, 62);
    bool is_narrow = type_bits(x.q->type) == 8 && type_bits(y.type) == 8;
    if (shift < 24 || window_size(average->pool.window) >
                          (is_narrow ? MOST_AVERAGED : MOST_AVERAGED_INTO_16_BITS))
        return NULL;

    Rescaling rescaling = {.zeros = {x.zero},
                           .multipliers = {(int32_t)rint(ldexp(factor, shift))},
                           .rounding = rounding_for(&y, shift)};
    find_ties(average->pool.window, &x, &y, &rescaling);
    Node *fused = rebuild(average, 0, x.q);
    fused->out[0]->type = y.type;
    fused->pool.zero = x.zero;
    if (!keeps_scale(&x, &y))
        fused->pool.rescaling = arena_copy(module_of(x.q)->arena, &rescaling, 1, sizeof rescaling);
    inherit_clamp_origins(fused, n, &y);
    return reshape(fused->out[0], n->out[0]->shape);
}
