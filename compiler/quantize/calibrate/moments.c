/* Gathers the windows that a layer multiplies by its weights: a few thousand, from all the samples.
 */
#include <math.h>

#include "quantize/calibrate/calibrate.h"

enum { WANTED_ROWS = 4096 };

typedef struct {
    int64_t size, taps, stride, dilation, before, outputs;
} Axis;

Moments *new_moments(Arena *arena, const Weights *weights)
{
    const Layer *l = &weights->layer;

    if (weights->is_shared || is_operator(l->node, "ConvTranspose"))
        return NULL;

    Moments *m = NEW(arena, Moments);
    m->sums = NEW_ARRAY(arena, double, l->groups * l->taps);
    m->products = NEW_ARRAY(arena, double, l->groups * l->taps * block_width(l));
    m->patch = NEW_ARRAY(arena, double, l->taps);
    return m;
}

static Axis window_axis(const Layer *l, Shape x, int index, int rank)
{
    const OnnxNode *node = l->node;
    const char *padding = string_attribute(node, "auto_pad", "");
    Axis a = {size_at(x, index - rank),
              size_at(onnx_constant(node_input(node, LAYER_WEIGHTS))->shape, 2 + index),
              (int64_t)number_attribute(node, "strides", index, 1),
              (int64_t)number_attribute(node, "dilations", index, 1),
              .before = (int64_t)number_attribute(node, "pads", index, 0)};
    int64_t span = (a.taps - 1) * a.dilation + 1;
    int64_t pads = a.before + (int64_t)number_attribute(node, "pads", rank + index, 0);

    if (starts_with(padding, "SAME")) {
        pads = max64((ceil_div(a.size, a.stride) - 1) * a.stride + span - a.size, 0);
        a.before = streq(padding, "SAME_UPPER") ? pads / 2 : pads - pads / 2;
    }
    a.outputs = max64((a.size + pads - span) / a.stride + 1, 0);
    return a;
}

/* Within one channel; negative in the padding. */
static int64_t tap_offset(const Axis *axes, int rank, int64_t position, int64_t tap)
{
    int64_t offset = 0, stride = 1;

    for (const Axis *a = axes + rank; a-- > axes;) {
        int64_t at = position % a->outputs * a->stride + tap % a->taps * a->dilation - a->before;
        if (at < 0 || at >= a->size)
            return -1;
        offset += at * stride;
        stride *= a->size;
        position /= a->outputs;
        tap /= a->taps;
    }
    return offset;
}

static void add_patch(const Layer *l, Moments *m, int64_t group)
{
    int64_t width = block_width(l);

    for (int64_t tap = 0; tap < l->taps; tap++) {
        const double x = m->patch[tap], *block = m->patch + (tap - tap % width);
        double *products = m->products + (group * l->taps + tap) * width;
        m->sums[group * l->taps + tap] += x;
        for (int64_t k = 0, count = x == 0 ? 0 : tap % width + 1; k < count; k++)
            products[k] += x * block[k];
    }
}

/* `item` has the channels of one item of the batch, each of `area` elements. */
static void add_window(const Layer *l, Moments *m, const float *item, int64_t area,
                       const Axis *axes, int64_t position)
{
    int64_t channels = l->taps / l->window;

    for (int64_t group = 0; group < l->groups; group++) {
        for (int64_t tap = 0; tap < l->window; tap++) {
            int64_t offset = tap_offset(axes, -1 - l->channel_axis, position, tap);
            for (int64_t c = 0; c < channels; c++) {
                float x = offset < 0 ? 0 : item[(group * channels + c) * area + offset];
                m->patch[c * l->window + tap] = isfinite(x) ? x : 0;
            }
        }
        add_patch(l, m, group);
    }
    m->rows++;
}

void see_windows(Weights *weights, const Tensor *x, int64_t sample_count)
{
    const Layer *l = &weights->layer;
    Moments *m = weights->moments;
    Axis axes[MAX_RANK];
    int rank = -1 - l->channel_axis;
    int64_t area = 1, positions = 1;

    for (int i = 0; i < rank; i++) {
        axes[i] = window_axis(l, x->shape, i, rank);
        area *= axes[i].size;
        positions *= axes[i].outputs;
    }

    int64_t item_size = area * input_channels(l);
    int64_t total = item_size ? tensor_count(x) / item_size * positions : 0;
    m->owed += (double)WANTED_ROWS / (double)sample_count;

    int64_t count = min64((int64_t)m->owed, total);
    m->owed -= floor(m->owed);
    for (int64_t i = 0; i < count; i++) {
        m->place += 0x9e3779b9u; /* the golden ratio, which spreads them evenly */

        int64_t row = count == total ? i : (int64_t)ldexp((double)m->place * (double)total, -32);
        add_window(l, m, (const float *)x->data + row / positions * item_size, area, axes,
                   row % positions);
    }
}
