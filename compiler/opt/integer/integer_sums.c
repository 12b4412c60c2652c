/* conv(dequantize(x), dequantize(W)) -> float(conv(x, W) in integers) * scales, and a matmul
 * likewise
 *
 * This takes the layers that integer_conv leaves, whose scale is found at run time or whose result
 * stays float. The sum is exact, so it is at least as near to the truth as a sum of floats. */
#include "opt/integer/integer_conv.h"
#include "opt/passes.h"

enum { MOST_TAPS = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

typedef struct {
    const Node *layer;
    Value *x, *scale, *zero;
    Filters filters;
} ByteLayer;

/* Depthwise layers gain nothing from dot products. */
static bool has_dot_products(const Node *n)
{
    if (n->prim == PRIM_MATMUL)
        return n->out[0]->shape.rank == 2;
    return n->prim == PRIM_CONV && n->conv.window->rank >= 1 && n->conv.window->rank <= 2 &&
           (n->conv.groups == 1 || !dim_is(dim_at(n->in[IN_WEIGHTS]->shape, -1), 1));
}

/* NULL unless the parameter is one number for the whole tensor. */
static Value *per_tensor(Value *parameter)
{
    Value *compact = without_broadcast(parameter);

    return dim_is(element_count(compact->shape), 1) ? reshape(compact, (Shape){0}) : NULL;
}

static bool match_layer(const Node *n, ByteLayer *match)
{
    Value *x[3];

    if ((n->prim != PRIM_CONV && n->prim != PRIM_MATMUL) ||
        !dequantize_operands(n->in[IN_DATA], x) ||
        (x[0]->type != TYPE_INT8 && x[0]->type != TYPE_UINT8) || !most_elements(x[0]->shape))
        return false;
    match->layer = n;
    match->x = x[0];
    match->scale = per_tensor(x[1]);
    match->zero = per_tensor(x[2]);
    return match->scale && match->zero &&
           match_filters(move_axis(n->in[IN_WEIGHTS], weight_channel_axis(n), 0),
                         &match->filters) &&
           match->filters.taps <= MOST_TAPS;
}

static Value *integer_sums(const ByteLayer *b)
{
    return reshape(integer_convolution(b->layer, b->x, b->zero, &b->filters, NULL),
                   b->layer->out[0]->shape);
}

static const Node *cast_source(const Value *v, ElemType type)
{
    return v->type == type && produced_by_op(v, S_CAST) ? v->node->in[0]->node : NULL;
}

static bool match_unscaled(const Node *n, ByteLayer *b)
{
    if (!match_layer(n, b))
        return false;
    for (int64_t c = 0; c < b->filters.channels; c++)
        if (b->filters.scales[c] != 1)
            return false;
    return is_number(b->scale, 1) && !b->layer->in[IN_BIAS];
}

/* Sums that went through floats only to be cast back. */
static Value *keep_sums(Node *n)
{
    const Node *layer = cast_source(n->out[0], TYPE_INT32);
    ByteLayer b;

    return layer && has_dot_products(layer) && match_unscaled(layer, &b) ? integer_sums(&b) : NULL;
}

/* Sums that are left to floats need not pass through int32 to become floats again. */
static Value *skip_round_trip(Node *n)
{
    const Node *whole = cast_source(n->out[0], TYPE_FLOAT32);
    const Node *layer = whole ? cast_source(whole->out[0], TYPE_INT32) : NULL;
    ByteLayer b;

    return layer && match_unscaled(layer, &b) ? layer->out[0] : NULL;
}

static Value *scale_sums(Node *n)
{
    Module *m = n->graph->module;
    ByteLayer b;

    if (!has_dot_products(n) || !match_layer(n, &b))
        return NULL;

    Tensor *scales = new_tensor(m->arena, TYPE_FLOAT32, SHAPE(dim(b.filters.channels)));
    for (int64_t c = 0; c < b.filters.channels; c++)
        set_number(scales, c, b.filters.scales[c]);

    Value *sums = cast(integer_sums(&b), TYPE_FLOAT32);
    Value *y = multiply(sums, multiply(constant(m, scales), b.scale));
    return n->in[IN_BIAS] ? add(y, n->in[IN_BIAS]) : y;
}

bool pass_integer_sums(Graph *g)
{
    bool changed = apply_rule(g, keep_sums);

    changed |= apply_rule(g, skip_round_trip);
    return apply_rule(g, scale_sums) || changed;
}
