#include "quantize/layer.h"

#include <math.h>

static bool is_finite(const Tensor *t)
{
    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        if (!isfinite(((const float *)t->data)[i]))
            return false;
    return true;
}

static bool is_plain_gemm(const OnnxNode *node)
{
    return number_attribute(node, "alpha", 0, 1) == 1 &&
           number_attribute(node, "beta", 0, 1) == 1 && !number_attribute(node, "transA", 0, 0);
}

bool match_layer(const Job *job, OnnxNode *node, Layer *layer)
{
    if (!is_operator(node, "Conv ConvTranspose Gemm MatMul") || is_excluded(job, node))
        return false;

    const Tensor *w = float_constant(node_input(node, LAYER_WEIGHTS));
    const Tensor *b = float_constant(node_input(node, LAYER_BIAS));
    bool is_dense = is_operator(node, "Gemm MatMul");
    if (!w || !tensor_count(w) || !is_finite(w) || (is_dense && w->shape.rank != 2) ||
        !is_plain_gemm(node) || (node_input(node, LAYER_BIAS) && (!b || !is_finite(b))))
        return false;

    int axis = !is_operator(node, "Conv") && !number_attribute(node, "transB", 0, 0);
    int64_t groups = (int64_t)number_attribute(node, "group", 0, 1);
    int64_t filters = size_at(w->shape, axis);
    *layer = (Layer){node,
                     w->data,
                     b ? b->data : NULL,
                     filters,
                     tensor_count(w) / filters,
                     most_elements(sub_shape(w->shape, axis + 1, w->shape.rank)),
                     most_elements(sub_shape(w->shape, 2, w->shape.rank)),
                     .groups = axis ? 1 : groups,
                     .channels = axis ? filters * groups : filters,
                     .filter_axis = axis,
                     .channel_axis = 1 - w->shape.rank};
    return !b || shape_equal(b->shape, SHAPE(dim(layer->channels)));
}

static Tensor *copy_tensor(Arena *arena, const Tensor *t)
{
    Tensor *copy = arena_copy(arena, t, 1, sizeof *t);

    copy->data = arena_copy(arena, t->data, (size_t)tensor_bytes(t), 1);
    return copy;
}

void own_parameters(Draft *d, const Uses *uses, Layer *layer)
{
    OnnxValue *weights = node_input(layer->node, LAYER_WEIGHTS);
    const OnnxValue *given = node_input(layer->node, LAYER_BIAS);
    Tensor *bias = given ? copy_tensor(d->arena, onnx_constant(given))
                         : new_tensor(d->arena, TYPE_FLOAT32, SHAPE(dim(layer->channels)));

    set_input(d, layer->node, LAYER_BIAS,
              draft_constant(d, first_output(layer->node)->name, "_bias", bias));
    layer->bias = bias->data;
    if (weights->producer)
        become_initializer(d, weights, onnx_constant(weights));
    if (only_reader(uses, weights))
        weights->initializer = copy_tensor(d->arena, weights->initializer);
    layer->weights = weights->initializer->data;
}

bool can_scale_channels(const Uses *uses, const Layer *layer)
{
    return layer->channels == layer->filters &&
           only_reader(uses, node_input(layer->node, LAYER_WEIGHTS));
}

void transform_output(const Layer *layer, int64_t channel, double factor, double shift)
{
    for (int64_t tap = 0; factor != 1 && tap < layer->taps; tap++)
        layer->weights[weight_index(layer, channel, tap)] *= (float)factor;
    layer->bias[channel] = (float)(layer->bias[channel] * factor + shift);
}

void transform_input(const Layer *layer, const double *factors, const double *shifts)
{
    for (int64_t filter = 0; filter < layer->filters; filter++) {
        double sum = layer->bias[filter];
        for (int64_t tap = 0; tap < layer->taps; tap++) {
            float *weight = &layer->weights[weight_index(layer, filter, tap)];
            int64_t channel = input_channel(layer, filter, tap);
            sum += shifts ? *weight * shifts[channel] : 0;
            *weight = (float)(*weight * factors[channel]);
        }
        layer->bias[filter] = (float)sum;
    }
}

bool pads_input(const Layer *layer)
{
    for (int i = 0; i < 2 * MAX_MODEL_RANK; i++)
        if (number_attribute(layer->node, "pads", i, 0))
            return true;
    return is_operator(layer->node, "ConvTranspose") ||
           (layer->window > 1 &&
            starts_with(string_attribute(layer->node, "auto_pad", ""), "SAME"));
}
