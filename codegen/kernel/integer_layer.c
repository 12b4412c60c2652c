#include "kernel/integer_layer.h"

#include "ir/rounding.h"

static void fold_zero_point(Arena *arena, const Tensor *given, IntegerLayer *layer)
{
    int64_t count = layer->groups * layer->filters;
    int32_t *bias = NEW_ARRAY(arena, int32_t, count),
            *corrections = NEW_ARRAY(arena, int32_t, count);

    for (int64_t f = 0; f < count; f++) {
        for (int64_t tap = 0; tap < layer->taps; tap++)
            corrections[f] -= layer_weight(layer, f, tap);
        bias[f] = (int32_t)((given ? tensor_int(given, f) : 0) +
                            (int64_t)layer->input_zero * corrections[f]);
    }
    layer->bias = bias;
    layer->corrections = corrections;
}

static bool has_nibbles(const IntegerLayer *layer)
{
    int64_t count = layer->groups * layer->filters;
    bool has_weights = false;

    for (int64_t i = 0; i < count * layer->taps; i++) {
        if (layer->weights[i] % 16 || layer_weight(layer, i / layer->taps, i % layer->taps) % 16)
            return false;
        has_weights |= layer->weights[i] != 0;
    }
    return has_weights;
}

static bool has_room_to_shift(const IntegerLayer *layer)
{
    int shift = layer->rounding ? layer->rounding->shift : 32;

    for (int64_t f = 0; shift < 32 && f < layer->groups * layer->filters; f++)
        if (sum_reach(layer, f) >= (int64_t)1 << (shift - 1))
            return false;
    return shift <= 32;
}

/* Sums that stay as they are, or go to a general epilogue, come from 8-bit inputs and have no bias.
 */
static bool match_epilogue(const Node *n, IntegerLayer *layer)
{
    double zero;

    layer->multipliers = channel_multipliers(n);
    if (!layer->multipliers || !uniform_number(n->in[IN_ZERO], &zero))
        return !n->in[IN_BIAS] && is_byte(n->in[IN_DATA]->type);
    layer->rounding = last_step(n->expr)->rounding;
    layer->input_zero = (int32_t)zero;
    return true;
}

bool plan_integer_layer(KernelPlan *p, IntegerLayer *layer)
{
    const Node *n = p->node;
    const Value *x = n->in[IN_DATA];

    if (!is_quantized_product(n) || result_type(n) != TYPE_INT32 || n->conv.window->rank < 1 ||
        n->conv.window->rank > 2 || x->type == TYPE_UINT16 ||
        !most_elements(n->in[IN_WEIGHTS]->shape) || !most_elements(x->shape))
        return false;

    const Tensor *weights = known_tensor(n->in[IN_WEIGHTS]);
    int64_t channels = weights->shape.dims[0].constant;
    *layer = (IntegerLayer){
        describe_sweep(n),
        n->conv.groups,
        .depth = dim_at(weights->shape, -1).constant,
        .filters = channels / n->conv.groups,
        .taps = tensor_count(weights) / channels,
        .weights = weights->data,
        .weight_zeros = n->in[IN_WEIGHT_ZEROS] ? known_tensor(n->in[IN_WEIGHT_ZEROS])->data : NULL};
    if (!match_epilogue(n, layer))
        return false;
    layer->has_nibbles = has_nibbles(layer);
    fold_zero_point(p->arena, n->in[IN_BIAS] ? known_tensor(n->in[IN_BIAS]) : NULL, layer);
    plan_strided(p, x, "x");
    if (layer->rounding) {
        plan_output(p, 0, "y");
    } else {
        plan_input(p, n->in[IN_ZERO], "zero");
        plan_result(p);
    }
    if (layer->groups == 1 && window_size(n->conv.window) == 1 &&
        dim_is(layer->sweep.columns.outputs, 1))
        p->name = "dense";
    return has_room_to_shift(layer);
}

bool is_depthwise(const Node *n)
{
    return n->conv.groups > 1 && dim_is(dim_at(n->in[IN_WEIGHTS]->shape, -1), 1);
}

int32_t layer_weight(const IntegerLayer *layer, int64_t f, int64_t tap)
{
    const int32_t *zeros = layer->weight_zeros;

    return layer->weights[f * layer->taps + tap] - (zeros ? zeros[f] : 0);
}

int64_t sum_reach(const IntegerLayer *layer, int64_t f)
{
    int64_t least = type_lowest(layer->sweep.input_type);
    int64_t most = type_highest(layer->sweep.input_type);
    int64_t low = layer->bias[f], high = low;

    for (int64_t tap = 0; tap < layer->taps; tap++) {
        int64_t weight = layer_weight(layer, f, tap);
        low += weight * (weight < 0 ? most : least);
        high += weight * (weight < 0 ? least : most);
    }
    return max64(-low, high);
}

const char *input_zero_code(const Kernel *k, const IntegerLayer *layer)
{
    return layer->rounding ? size_code(k, dim(layer->input_zero)) : "*zero";
}
