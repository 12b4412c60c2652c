#include "kernel/integer_layer.h"

#include <stdlib.h>
#include <string.h>

#include "plan/lead.h"

static Dim last_start(const LayerAxis *axis)
{
    return dim_times(dim_plus(axis->outputs, -1), axis->stride);
}

Dim axis_span(const LayerAxis *axis)
{
    return dim_plus(last_start(axis), (axis->size - 1) * axis->dilation + 1);
}

static LayerAxis describe_axis(const WindowAxis *window, Dim inputs, Dim step)
{
    LayerAxis axis = {.size = window->size,
                      .stride = window->stride,
                      .dilation = window->dilation,
                      .before = window->before,
                      .inputs = inputs,
                      .outputs = window->outputs,
                      .step = step};

    axis.is_padded = !dim_is(axis.before, 0) || !always_at_most(axis_span(&axis), inputs);
    return axis;
}

Sweep open_sweep(Kernel *k, const Window *window)
{
    const WindowAxis single = {.size = 1, .stride = 1, .dilation = 1, .outputs = dim(1)};
    const Value *input = k->node->in[0];
    const Dim *sizes = input->shape.dims;
    Access x = kernel_strided(k, input, "x").access;

    return (Sweep){.input_type = input->type,
                   .output_type = kernel_output(k, 0, "y").type,
                   .batch = sizes[0],
                   .batch_step = x.strides[0],
                   .channel_step = x.strides[window->rank + 1],
                   .rows = describe_axis(&window->axes[0], sizes[1], x.strides[1]),
                   .columns = window->rank == 2
                                  ? describe_axis(&window->axes[1], sizes[2], x.strides[2])
                                  : describe_axis(&single, dim(1), dim(0))};
}

Dim output_pixels(const Sweep *sweep)
{
    return dim_mul(sweep->batch, dim_mul(sweep->rows.outputs, sweep->columns.outputs));
}

static void set_axis_variables(Kernel *k, const char *stem, const LayerAxis *axis)
{
    const struct {
        const char *name;
        Dim value;
    } variables[] = {{"SIZE", dim(axis->size)},
                     {"STRIDE", dim(axis->stride)},
                     {"DILATION", dim(axis->dilation)},
                     {"BEFORE", axis->before},
                     {"INPUTS", axis->inputs},
                     {"OUTPUTS", axis->outputs},
                     {"STEP", axis->step},
                     {"IS_PADDED", dim(axis->is_padded)}};

    for (int i = 0; i < COUNT_OF(variables); i++)
        kernel_size(k, format(k->arena, "%s_%s", stem, variables[i].name), variables[i].value);
}

void set_sweep_variables(Kernel *k, const Sweep *sweep)
{
    set_axis_variables(k, "ROW", &sweep->rows);
    set_axis_variables(k, "COLUMN", &sweep->columns);
    kernel_size(k, "BATCH_STEP", sweep->batch_step);
    kernel_size(k, "CHANNEL_STEP", sweep->channel_step);
}

void name_c_variables(Kernel *k, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        const char *name = copy_string(k->arena, names, length);
        kernel_text(k, name, name);
        names += length + (names[length] == ' ');
    }
}

const char *plus_number(const Kernel *k, int64_t number)
{
    return number ? format(k->arena, " %c %lld", number < 0 ? '-' : '+', llabs(number)) : "";
}

static bool is_fixed_and_forward(Dim step)
{
    return is_fixed(step) && step.constant >= 0;
}

static bool has_fixed_layout(const LayerAxis *axis)
{
    return is_fixed(axis->before) && is_fixed_and_forward(axis->step);
}

static WalkAxis walk_along(const Sweep *s, const LayerAxis *axis, int64_t outputs_a_step)
{
    return (WalkAxis){ceil_div(dim_high(axis->outputs), outputs_a_step),
                      axis->stride * outputs_a_step, axis->before.constant,
                      bytes_apart(s->input_type, axis->step)};
}

/* A step is `rows` by `columns` output pixels. */
static void overwrite_behind_steps(Kernel *k, const Sweep *s, int64_t rows, int64_t columns,
                                   int64_t tile, bool reads_first)
{
    /* Only the outermost size may be left to run time, so that its bound is the worst case. */
    if (!has_fixed_layout(&s->rows) || !has_fixed_layout(&s->columns) ||
        !is_fixed_and_forward(s->batch_step) || !is_fixed_and_forward(s->channel_step) ||
        !is_fixed(s->columns.outputs) || !(is_fixed(s->rows.outputs) || dim_is(s->batch, 1)))
        return;

    int64_t pixel_bytes = type_bytes(s->output_type, dim_at(k->node->out[0]->shape, -1).constant);
    Walk walk = {.rank = 3,
                 .axes = {{dim_high(s->batch), 1, 0, bytes_apart(s->input_type, s->batch_step)},
                          walk_along(s, &s->rows, rows),
                          walk_along(s, &s->columns, columns)},
                 .step_bytes = rows * columns * pixel_bytes,
                 .output_bytes = dim_high(output_pixels(s)) * pixel_bytes,
                 .tile = tile,
                 .ahead = reads_first ? 0 : tile};
    kernel_may_overwrite(k, "x", least_lead(&walk));
}

void overwrite_behind_windows(Kernel *k, const Sweep *s, int64_t tile, bool reads_first)
{
    overwrite_behind_steps(k, s, 1, 1, tile, reads_first);
}

void overwrite_behind_bands(Kernel *k, const Sweep *s, int64_t rows, bool reads_first)
{
    overwrite_behind_steps(k, s, rows, max64(dim_high(s->columns.outputs), 1), 1, reads_first);
}

static IntegerLayer describe_filters(const Node *n)
{
    const Tensor *weights = known_tensor(n->in[IN_WEIGHTS]);
    int64_t channels = weights->shape.dims[0].constant;

    return (IntegerLayer){.sweep.input_type = n->in[IN_DATA]->type,
                          .groups = n->conv.groups,
                          .depth = dim_at(weights->shape, -1).constant,
                          .filters = channels / n->conv.groups,
                          .taps = tensor_count(weights) / channels,
                          .weights = weights->data,
                          .bias = known_tensor(n->in[IN_BIAS])->data,
                          .requantization = n->conv.requantization};
}

bool is_integer_layer(const Node *n)
{
    const Requantization *r = n->conv.requantization;
    int rank = n->conv.window->rank;

    if (!r || n->expr || rank < 1 || rank > 2 || r->rounding.shift > 32 ||
        n->in[IN_BIAS]->type != TYPE_INT32 || n->in[IN_DATA]->type == TYPE_UINT16 ||
        !most_elements(n->in[IN_WEIGHTS]->shape) || !most_elements(n->in[IN_DATA]->shape))
        return false;

    IntegerLayer layer = describe_filters(n);
    for (int64_t f = 0; r->rounding.shift < 32 && f < layer.groups * layer.filters; f++)
        if (sum_reach(&layer, f) >= (int64_t)1 << (r->rounding.shift - 1))
            return false;
    return true;
}

bool is_depthwise(const Node *n)
{
    return n->conv.groups > 1 && dim_is(dim_at(n->in[IN_WEIGHTS]->shape, -1), 1);
}

IntegerLayer open_integer_layer(Kernel *k)
{
    IntegerLayer layer = describe_filters(k->node);

    layer.sweep = open_sweep(k, k->node->conv.window);
    return layer;
}

int32_t layer_weight(const IntegerLayer *layer, int64_t f, int64_t tap)
{
    const int32_t *zeros = layer->requantization->weight_zeros;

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
