/* Removes channels of integer convolutions that can't affect any result. Training leaves many.
 *
 * First each filter is made as sparse as exactness allows: an input channel that never varies moves
 * into the bias, and a filter whose output never varies loses its weights. A channel that its only
 * reader then multiplies by zero is not computed. */
#include <string.h>

#include "ir/rounding.h"
#include "ir/window.h"
#include "opt/layout/views.h"
#include "opt/passes.h"
#include "opt/rewrite.h"

/* An integer convolution's constants, with weights as [filters, taps, depth]. */
typedef struct {
    const Node *node, *conv; /* its requantize, and the conv that only that reads */
    const Rounding *rounding;
    const int32_t *multipliers;
    int64_t zero;
    const Tensor *weights, *bias;
    int64_t filters, taps, depth;
} Layer;

typedef struct {
    int64_t low, high;
} Range;

static bool match_layer(const Node *n, Layer *layer)
{
    const Node *conv = n->out_count && produced_by_op(n->out[0], S_REQUANTIZE)
                           ? sole_producer(n->in[0], PRIM_CONV)
                           : NULL;

    if (!conv || conv->in[IN_WEIGHT_ZEROS] || !channel_multipliers(n))
        return false;

    const Tensor *weights = known_tensor(conv->in[IN_WEIGHTS]);
    int64_t filters = weights->shape.dims[0].constant, depth = dim_at(weights->shape, -1).constant;
    *layer = (Layer){n,
                     conv,
                     last_step(n->expr)->rounding,
                     channel_multipliers(n),
                     .zero = tensor_int(known_tensor(conv->in[IN_ZERO]), 0),
                     .weights = weights,
                     .bias = known_tensor(conv->in[IN_BIAS]),
                     .filters = filters,
                     .taps = tensor_count(weights) / (filters * depth),
                     .depth = depth};
    return true;
}

static int8_t *filter_of(const Layer *layer, const Tensor *weights, int64_t filter)
{
    return (int8_t *)weights->data + filter * layer->taps * layer->depth;
}

static int64_t output_for(const Layer *layer, int64_t filter, int64_t sum)
{
    return round_total(layer->rounding, sum * layer->multipliers[filter]);
}

static bool are_zero(const int8_t *weights, int64_t count, int64_t stride)
{
    for (int64_t i = 0; i < count; i++)
        if (weights[i * stride])
            return false;
    return true;
}

/* Whether each output channel depends on the same input channel alone. */
static bool is_channelwise(const Node *n)
{
    Layer layer;

    if (n->prim == PRIM_VIEW)
        return is_reshape(n->out[0]) && n->in[0]->shape.rank && n->out[0]->shape.rank &&
               dim_equal(dim_at(n->in[0]->shape, -1), dim_at(n->out[0]->shape, -1));
    return n->prim == PRIM_POOL || n->prim == PRIM_LOOKUP ||
           (match_layer(n, &layer) && layer.depth == 1 && layer.conv->conv.groups == layer.filters);
}

static bool keeps_ranges(const Node *n)
{
    if (n->prim == PRIM_POOL)
        return !node_reads_padding(n) && !n->pool.rescaling && n->pool.kind != POOL_SUM;
    return n->prim == PRIM_VIEW && is_channelwise(n);
}

/* What the layer can read in each input channel, padding included. */
static Range *input_ranges(const Layer *layer)
{
    const Value *x = layer->conv->in[IN_DATA];
    int64_t channels = dim_at(x->shape, -1).constant, zero = layer->zero;
    Range *ranges = NEW_ARRAY(module_of(x)->arena, Range, channels);
    Layer source;

    while (keeps_ranges(x->node))
        x = x->node->in[0];

    bool is_known = match_layer(x->node, &source);
    for (int64_t c = 0; c < channels; c++) {
        Range *range = &ranges[c];
        *range = is_known ? (Range){source.rounding->low, source.rounding->high}
                          : (Range){type_lowest(x->type), type_highest(x->type)};
        if (is_known &&
            are_zero(filter_of(&source, source.weights, c), source.taps * source.depth, 1))
            range->low = range->high = output_for(&source, c, tensor_int(source.bias, c));
        if (node_reads_padding(layer->conv))
            *range = (Range){min64(range->low, zero), max64(range->high, zero)};
    }
    return ranges;
}

/* Returns the new bias. `inputs` are the ranges of the filter's group. */
static int64_t thin_filter(const Layer *layer, int64_t filter, const Range *inputs, int8_t *weights)
{
    int64_t count = layer->taps * layer->depth, bias = tensor_int(layer->bias, filter);
    Range sum = {bias, bias};

    for (int64_t i = 0; i < count; i++) {
        Range x = {inputs[i % layer->depth].low - layer->zero,
                   inputs[i % layer->depth].high - layer->zero};
        sum.low += weights[i] * (weights[i] < 0 ? x.high : x.low);
        sum.high += weights[i] * (weights[i] < 0 ? x.low : x.high);
        if (x.low == x.high) {
            bias += weights[i] * x.low;
            weights[i] = 0;
        }
    }
    if (output_for(layer, filter, sum.low) != output_for(layer, filter, sum.high))
        return bias;
    memset(weights, 0, (size_t)count);
    return sum.low;
}

static Value *rebuild_layer(const Layer *layer, Value *x, const Tensor *weights, const Tensor *bias,
                            const Tensor *multipliers)
{
    Module *m = module_of(x);
    Value *in[QUANTIZED_OPERANDS] = {x, constant(m, weights), [IN_ZERO] = layer->conv->in[IN_ZERO]};
    Dim filters = weights->shape.dims[0];

    in[IN_BIAS] = constant(m, bias);

    Node *conv = clone_node(m, layer->conv, in, COUNT_OF(in));
    conv->out[0]->shape = with_dim(conv->out[0]->shape, -1, filters);
    conv->conv.groups = dim_at(x->shape, -1).constant / dim_at(weights->shape, -1).constant;
    if (!multipliers)
        return requantize_like(layer->node, conv->out[0]);

    Value *y = requantize(conv->out[0], constant(m, multipliers), layer->rounding,
                          layer->node->out[0]->type);
    inherit_origins(y->node, layer->node);
    return y;
}

static Value *thin_filters(Node *n)
{
    Arena *arena = n->graph->module->arena;
    Layer layer;

    if (!match_layer(n, &layer))
        return NULL;

    const Range *inputs = input_ranges(&layer);
    size_t bytes = (size_t)tensor_bytes(layer.weights);
    Tensor *weights = new_tensor(arena, TYPE_INT8, layer.weights->shape);
    Tensor *bias = new_tensor(arena, layer.bias->type, layer.bias->shape);
    memcpy(weights->data, layer.weights->data, bytes);
    for (int64_t f = 0; f < layer.filters; f++) {
        const Range *group = inputs + f / (layer.filters / layer.conv->conv.groups) * layer.depth;
        set_int(bias, f, thin_filter(&layer, f, group, filter_of(&layer, weights, f)));
    }
    if (memcmp(weights->data, layer.weights->data, bytes) != 0)
        return rebuild_layer(&layer, layer.conv->in[IN_DATA], weights, bias, NULL);
    arena_release(arena, weights->data, bytes);
    return NULL;
}

typedef LIST(int64_t) Channels;

static Tensor *select_along(Arena *arena, const Tensor *t, int axis, const Channels *kept)
{
    Tensor *result = new_tensor(arena, t->type, with_dim(t->shape, axis, dim(kept->count)));
    int64_t length = t->shape.dims[axis].constant;
    int64_t inner = most_elements(sub_shape(t->shape, axis + 1, t->shape.rank));

    for (int64_t i = 0; i < tensor_count(result); i++) {
        int64_t outer = i / inner / kept->count, channel = kept->items[i / inner % kept->count];
        copy_element(result, i, t, (outer * length + channel) * inner + i % inner);
    }
    return result;
}

static Value *select_filters(const Layer *layer, Value *x, const Channels *kept)
{
    Arena *arena = module_of(x)->arena;
    const Tensor *multipliers = tensor_of(arena, TYPE_INT32, layer->filters, layer->multipliers);

    return rebuild_layer(layer, x, select_along(arena, layer->weights, 0, kept),
                         select_along(arena, layer->bias, 0, kept),
                         select_along(arena, multipliers, 0, kept));
}

static bool is_dense_layer(const Node *n, Layer *layer)
{
    return match_layer(n, layer) && layer->conv->conv.groups == 1;
}

/* `v` computed for some of its channels only; NULL if anything else needs the rest. */
static Value *select_channels(const Value *v, const Channels *kept, int depth)
{
    enum { LONGEST_CHAIN = 8 };
    const Node *n = v->node;
    Layer layer;

    if (v->uses > 1 || depth > LONGEST_CHAIN || !n->in_count)
        return NULL;

    bool is_layer = match_layer(n, &layer);
    Value *source = is_layer ? layer.conv->in[IN_DATA] : n->in[0];
    Value *x = is_dense_layer(n, &layer) ? source
               : is_channelwise(n)       ? select_channels(source, kept, depth + 1)
                                         : NULL;
    if (!x)
        return NULL;

    Shape shape = with_dim(v->shape, -1, dim(kept->count));
    if (n->prim == PRIM_VIEW)
        return reshape(x, shape);

    if (is_layer)
        return select_filters(&layer, x, kept);

    Node *selected = rebuild(n, 0, x);
    selected->out[0]->shape = shape;
    return selected->out[0];
}

static Value *drop_unread_channels(Node *n)
{
    Arena *arena = n->graph->module->arena;
    Channels kept = {0};
    Layer layer;

    if (!is_dense_layer(n, &layer))
        return NULL;
    for (int64_t c = 0; c < layer.depth; c++)
        if (!are_zero((const int8_t *)layer.weights->data + c, layer.filters * layer.taps,
                      layer.depth))
            list_add(arena, &kept, c);

    Value *x = kept.count && kept.count < layer.depth
                   ? select_channels(layer.conv->in[IN_DATA], &kept, 0)
                   : NULL;
    if (!x)
        return NULL;

    const Tensor *weights =
        select_along(arena, layer.weights, layer.weights->shape.rank - 1, &kept);
    return rebuild_layer(&layer, x, weights, layer.bias, NULL);
}

bool pass_dead_channels(Graph *g)
{
    if (g->module->context->options->keeps_dead_channels)
        return false;

    bool thinned = apply_rule(g, thin_filters);
    return apply_rule(g, drop_unread_channels) || thinned;
}
