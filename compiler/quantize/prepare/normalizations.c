/* A normalisation's squares and variance span too much for integers, so it must be one node, with
 * integers only around it. Without a gain, all its channels have the same range. */
#include "quantize/layer.h"
#include "quantize/prepare/prepare.h"

typedef struct {
    Job *job;
    bool needs_rms_opset;
} Joining;

/* The first input of the node that gives `v`, if that is one of these operators. */
static OnnxValue *operand_of(const OnnxValue *v, const char *op_types)
{
    return v && is_operator(v->producer, op_types) ? node_input(v->producer, 0) : NULL;
}

static OnnxValue *base_of_power(const OnnxValue *v, double wanted)
{
    double power;

    return operand_of(v, "Pow") && is_scalar_constant(node_input(v->producer, 1), &power) &&
                   power == wanted
               ? operand_of(v, "Pow")
               : NULL;
}

/* The x of v = mean(x), along the last axis. */
static OnnxValue *averaged(const Job *job, const OnnxValue *v)
{
    OnnxValue *x = operand_of(v, "ReduceMean");
    double axis;

    return x && number_attribute(v->producer, "keepdims", 0, 1) &&
                   is_scalar_constant(node_input(v->producer, 1), &axis) &&
                   (axis == -1 || axis == shape_of(job, x).rank - 1)
               ? x
               : NULL;
}

static OnnxValue *squared(const OnnxValue *v)
{
    OnnxValue *x = operand_of(v, "Mul");

    return x && x == node_input(v->producer, 1) ? x : base_of_power(v, 2);
}

/* The x of v = x - mean(x). */
static OnnxValue *centred(const Job *job, const OnnxValue *v)
{
    OnnxValue *x = operand_of(v, "Sub");

    return x && averaged(job, node_input(v->producer, 1)) == x ? x : NULL;
}

/* The x of v = 1 / sqrt(x). */
static OnnxValue *under_inverse_root(const OnnxValue *v)
{
    double numerator;

    if (is_scalar_constant(operand_of(v, "Div"), &numerator) && numerator == 1)
        return operand_of(node_input(v->producer, 1), "Sqrt");
    if (operand_of(v, "Reciprocal"))
        return operand_of(operand_of(v, "Reciprocal"), "Sqrt");
    return base_of_power(v, -0.5);
}

/* The x of v = mean(x * x) + epsilon. */
static OnnxValue *with_variance(const Job *job, const OnnxValue *v, double *epsilon)
{
    for (int k = 0; k < 2 && operand_of(v, "Add"); k++)
        if (is_scalar_constant(node_input(v->producer, k), epsilon))
            return squared(averaged(job, node_input(v->producer, !k)));
    return NULL;
}

static OnnxValue *filled(Draft *d, const OnnxValue *y, const char *suffix, int64_t count,
                         double number)
{
    Tensor *t = new_tensor(d->arena, TYPE_FLOAT32, SHAPE(dim(count)));

    for (int64_t i = 0; i < count; i++)
        set_number(t, i, number);
    return draft_constant(d, y->name, suffix, t);
}

static bool join_normalization(Draft *d, OnnxNode *node, void *data)
{
    Joining *joining = data;
    const Job *job = joining->job;
    OnnxValue *y = first_output(node);
    bool divides = is_operator(node, "Div");

    if (!is_operator(node, "Div Mul") || !is_float32(y) || is_excluded(job, node))
        return false;
    for (int k = 0; k < 2 - divides; k++) {
        OnnxValue *scaled = node_input(node, k), *factor = node_input(node, !k);
        double epsilon = 0;
        OnnxValue *spread = with_variance(
            job, divides ? operand_of(factor, "Sqrt") : under_inverse_root(factor), &epsilon);
        OnnxValue *x = centred(job, scaled);
        if (!spread || (spread != scaled && (!x || centred(job, spread) != x)))
            continue;
        APPLY_INTO(
            d, x ? "LayerNormalization" : "RMSNormalization", y, x ? x : scaled,
            filled(d, y, "_gain", job->has_fixed_sizes ? size_at(shape_of(job, y), -1) : 1, 1));
        put_float(d, y->producer, "epsilon", epsilon);
        joining->needs_rms_opset |= !x;
        return true;
    }
    return false;
}

static bool read_by_channel(const OnnxValue *value, int64_t channels, double *numbers)
{
    const Tensor *t = float_constant(value);

    if (!t || t->shape.rank > 1)
        return !value;
    for (int64_t c = 0; c < channels; c++)
        numbers[c] = tensor_number(t, c % tensor_count(t));
    return true;
}

static OnnxValue *by_channel(Draft *d, const OnnxValue *y, const char *suffix, int64_t channels,
                             const double *numbers)
{
    OnnxValue *value = filled(d, y, suffix, channels, 0);

    for (int64_t c = 0; c < channels; c++)
        ((float *)value->initializer->data)[c] = (float)numbers[c];
    return value;
}

/* Does nothing unless only dense layers read `y`. */
static bool move_into_readers(const Job *job, const Uses *uses, const OnnxValue *y,
                              const Affine *affine)
{
    const OnnxNodes *readers = &uses[y->id].readers;
    Layer *layers = NEW_ARRAY(job->arena, Layer, readers->count);

    for (int i = 0; i < readers->count; i++)
        if (!is_operator(readers->items[i], "Shape") &&
            (!match_layer(job, readers->items[i], &layers[i]) || layers[i].channel_axis != -1 ||
             !layers[i].bias || !can_scale_channels(uses, &layers[i])))
            return false;
    for (int i = 0; i < readers->count && !uses[y->id].is_output; i++)
        if (layers[i].node)
            transform_input(&layers[i], affine->factors, affine->shifts);
    return !uses[y->id].is_output;
}

static void move_gain(const Job *job, const Uses *uses, OnnxNode *node)
{
    OnnxValue *y = first_output(node);
    Shape shape = shape_of(job, y);
    int64_t channels = size_at(shape, -1);
    double axis = number_attribute(node, "axis", 0, -1);
    bool takes_bias = is_operator(node, "LayerNormalization");
    Affine all = {NULL, NEW_ARRAY(job->arena, double, channels),
                  NEW_ARRAY(job->arena, double, channels)},
           next;

    if ((axis != -1 && axis != shape.rank - 1) ||
        !read_by_channel(node_input(node, 1), channels, all.factors) ||
        !read_by_channel(node_input(node, 2), channels, all.shifts))
        return;
    for (const OnnxNode *reader;
         match_affine(job, reader = only_reader(uses, y), -1, channels, &next) &&
         in_same_graph(job, y, first_output(reader)) &&
         (takes_bias || is_operator(reader, "Mul Div"));
         y = first_output(reader)) {
        for (int64_t c = 0; c < channels; c++) {
            all.factors[c] *= next.factors[c];
            all.shifts[c] = all.shifts[c] * next.factors[c] + next.shifts[c];
        }
        hand_over(y, first_output(reader));
    }
    node->inputs.count = 2;
    if (move_into_readers(job, uses, y, &all)) {
        set_input(job->draft, node, 1, filled(job->draft, y, "_gain", channels, 1));
        return;
    }
    set_input(job->draft, node, 1, by_channel(job->draft, y, "_gain", channels, all.factors));
    if (takes_bias)
        set_input(job->draft, node, 2, by_channel(job->draft, y, "_bias", channels, all.shifts));
}

void tidy_normalizations(Job *job)
{
    Draft *d = job->draft;
    const OnnxGraph *graph = d->model->graph;
    Joining joining = {job, false};

    rewrite_nodes(d, d->model->graph, join_normalization, &joining);
    if (joining.needs_rms_opset)
        raise_opset(d, RMS_NORMALIZATION_OPSET);
    remove_unused(d);

    const Uses *uses = find_uses(job->arena, d->model);
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        if (is_operator(node, "LayerNormalization RMSNormalization") && node->outputs.count == 1 &&
            is_float32(first_output(node)) && !is_excluded(job, node))
            move_gain(job, uses, node);
    }
    survey_model(job);
}
