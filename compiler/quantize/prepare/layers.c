/* (x * W + b) * s + t -> x * (W * s) + (b * s + t), so that a layer rounds once. */
#include <math.h>

#include "quantize/layer.h"
#include "quantize/prepare/prepare.h"

/* Whether a constant has one finite value for each channel of a tensor of this rank. */
static bool is_by_channel(const Tensor *t, int rank, int axis, int64_t channels)
{
    if (!t || t->shape.rank > rank)
        return false;
    for (int64_t i = 0, count = min64(tensor_count(t), channels); i < count; i++)
        if (!isfinite(tensor_number(t, i)))
            return false;
    return tensor_count(t) == 1 || (tensor_count(t) == channels && t->shape.rank >= -axis &&
                                    size_at(t->shape, axis) == channels);
}

bool match_affine(const Job *job, const OnnxNode *node, int axis, int64_t channels, Affine *affine)
{
    if (!is_operator(node, "Add Sub Mul Div") || is_excluded(job, node))
        return false;

    bool is_swapped = onnx_constant(node_input(node, 0)) != NULL;
    const Tensor *t = float_constant(node_input(node, !is_swapped));
    OnnxValue *x = node_input(node, is_swapped);
    if (!is_by_channel(t, shape_of(job, x).rank, axis, channels) ||
        (is_swapped && is_operator(node, "Div")))
        return false;
    *affine = (Affine){x, NEW_ARRAY(job->arena, double, channels),
                       NEW_ARRAY(job->arena, double, channels)};
    for (int64_t c = 0; c < channels; c++) {
        double number = tensor_number(t, c % tensor_count(t));
        double sign = is_operator(node, "Sub") ? -1 : 1;
        if (is_operator(node, "Mul Div")) {
            affine->factors[c] = is_operator(node, "Mul") ? number : 1 / number;
        } else {
            affine->factors[c] = is_swapped ? sign : 1;
            affine->shifts[c] = is_swapped ? number : sign * number;
        }
        if (!isfinite(affine->factors[c]))
            return false;
    }
    return true;
}

static bool expand_batch_normalization(Draft *d, const Job *job, const OnnxNode *node)
{
    enum { GAIN = 1, BIAS, MEAN, VARIANCE };
    OnnxValue *x = node_input(node, 0), *y = first_output(node);
    const float *given[VARIANCE + 1];

    for (int k = GAIN; k <= VARIANCE; k++) {
        if (!float_constant(node_input(node, k)))
            return false;
        given[k] = onnx_constant(node_input(node, k))->data;
    }

    Shape shape = onnx_constant(node_input(node, GAIN))->shape;
    if (!is_float32(x) || number_attribute(node, "training_mode", 0, 0) ||
        shape_of(job, x).rank < 2)
        return false;
    while (shape.rank < shape_of(job, x).rank - 1)
        shape.dims[shape.rank++] = dim(1);

    Tensor *factors = new_tensor(d->arena, TYPE_FLOAT32, shape);
    Tensor *shifts = new_tensor(d->arena, TYPE_FLOAT32, shape);
    for (int64_t c = 0; c < tensor_count(factors); c++) {
        double factor =
            given[GAIN][c] / sqrt(given[VARIANCE][c] + number_attribute(node, "epsilon", 0, 1e-5));
        set_number(factors, c, factor);
        set_number(shifts, c, given[BIAS][c] - factor * given[MEAN][c]);
    }

    OnnxValue *scaled = APPLY(d, "Mul", x, draft_constant(d, y->name, "_factors", factors));
    APPLY_INTO(d, "Add", y, scaled, draft_constant(d, y->name, "_shifts", shifts));
    return true;
}

static OnnxValue *times(Draft *d, OnnxValue *x, double factor)
{
    return factor == 1 ? x : APPLY(d, "Mul", x, draft_scalar(d, TYPE_FLOAT32, factor));
}

/* What is more than a layer becomes nodes of its own. */
static bool expand_gemm(Draft *d, OnnxNode *node)
{
    OnnxValue *a = node_input(node, 0), *b = node_input(node, 1), *c = node_input(node, 2);
    bool keeps_b = onnx_constant(b) != NULL,
         transposes_b = number_attribute(node, "transB", 0, 0) != 0;

    if (number_attribute(node, "transA", 0, 0))
        a = APPLY(d, "Transpose", a);
    if (transposes_b && !keeps_b)
        b = APPLY(d, "Transpose", b);

    OnnxValue *y = APPLY(d, keeps_b ? "Gemm" : "MatMul", a, b);
    if (transposes_b && keeps_b)
        put_int(d, y->producer, "transB", 1);
    y = times(d, y, number_attribute(node, "alpha", 0, 1));
    if (c && number_attribute(node, "beta", 0, 1))
        y = APPLY(d, "Add", y, times(d, c, number_attribute(node, "beta", 0, 1)));
    hand_over(y, first_output(node));
    return true;
}

static bool expand_node(Draft *d, OnnxNode *node, void *data)
{
    const Job *job = data;
    Layer layer;

    if (is_excluded(job, node))
        return false;
    if (is_operator(node, "BatchNormalization"))
        return expand_batch_normalization(d, job, node);
    return is_operator(node, "Gemm") && is_float32(first_output(node)) &&
           !match_layer(job, node, &layer) && expand_gemm(d, node);
}

static bool only_shifts(const Affine *affine, int64_t channels)
{
    for (int64_t c = 0; c < channels; c++)
        if (affine->factors[c] != 1)
            return false;
    return true;
}

static void fold_into_layer(const Job *job, const Uses *uses, const Layer *layer)
{
    OnnxValue *y = first_output(layer->node);
    Affine affine;

    for (const OnnxNode *next;
         match_affine(job, next = only_reader(uses, y), layer->channel_axis, layer->channels,
                           &affine) &&
         in_same_graph(job, y, first_output(next)) &&
         (can_scale_channels(uses, layer) || only_shifts(&affine, layer->channels));
         y = first_output(next)) {
        for (int64_t c = 0; c < layer->channels; c++)
            transform_output(layer, c, affine.factors[c], affine.shifts[c]);
        hand_over(y, first_output(next));
    }
}

static void fold_graph(const Job *job, const Uses *uses, const OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        Layer layer;
        if (is_operator(node, "Scan") && graph == job->draft->model->graph)
            fold_graph(job, uses, scan_body(node));
        if (!match_layer(job, node, &layer))
            continue;
        own_parameters(job->draft, uses, &layer);
        fold_into_layer(job, uses, &layer);
    }
}

void tidy_layers(Job *job)
{
    Draft *d = job->draft;

    rewrite_nodes(d, d->model->graph, expand_node, job);
    fold_constants(job);
    fold_graph(job, find_uses(job->arena, d->model), d->model->graph);
    survey_model(job);
}
