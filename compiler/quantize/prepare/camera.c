/* The float model takes (pixel - mean) / std, and the quantised one is to take the pixels. The
 * draft keeps its input, so that the samples suit it, and starts by undoing the normalisation. That
 * start is cut off when the model is written. */
#include <math.h>

#include "quantize/layer.h"
#include "quantize/prepare/prepare.h"

typedef struct {
    Job *job;
    OnnxValue *input;
    int axis; /* of the input's channels, from the end */
    int64_t channels;
    Affine normalization; /* from pixels to its `x`, which follows any Transpose of the input */
    int later_axis;       /* of the channels of that `x` */
    OnnxValue *raw;       /* the last value that holds pixels */
} Camera;

static OnnxValue *image_input(const Job *job)
{
    const OnnxValues *inputs = &job->draft->model->graph->inputs;
    OnnxValue *image = NULL;
    int count = 0;

    for (int i = 0; i < inputs->count; i++) {
        if (is_float32(inputs->items[i]) && !is_fed_back(job, i) &&
            shape_of(job, inputs->items[i]).rank > 1) {
            image = inputs->items[i];
            count++;
        }
    }
    if (count != 1)
        fail(job->context,
             "--pixel-mean and --pixel-std need one float32 image input, but there are %d\n"
             "help: leave them out, and normalise the pixels before the call",
             count);
    return image;
}

static int channel_axis(const Job *job, const OnnxValue *input, int count)
{
    enum { MOST_COLOURS = 4 };
    Shape shape = shape_of(job, input);
    int first = shape.rank >= 3 ? -3 : -1;

    if (count == 1)
        return size_at(shape, first) <= MOST_COLOURS ? first : -1;
    if ((size_at(shape, first) == count) == (first != -1 && size_at(shape, -1) == count))
        fail(job->context,
             "input %s is %s, so no one axis can be its %d channels\n"
             "help: give --pixel-mean and --pixel-std one number, or one for each channel",
             quoted(job->arena, input->name), shape_text(job->arena, shape), count);
    return size_at(shape, first) == count ? first : -1;
}

static double for_channel(const NumberOptions *numbers, int64_t channel, double otherwise)
{
    return numbers->count ? numbers->items[channel % numbers->count] : otherwise;
}

static int axis_after(const OnnxNode *transpose, int rank, int axis)
{
    int at = 0;

    while (number_attribute(transpose, "perm", at, rank - 1 - at) != rank + axis)
        at++;
    return at - rank;
}

/* Takes in any scaling and shifting that the model starts with. */
static void follow_input(Camera *c, const Uses *uses)
{
    Affine *all = &c->normalization, next;
    const OnnxNode *reader;

    c->later_axis = c->axis;
    for (c->raw = c->input; is_operator(reader = only_reader(uses, c->raw), "Transpose");
         c->raw = first_output(reader))
        c->later_axis = axis_after(reader, shape_of(c->job, c->input).rank, c->later_axis);
    for (all->x = c->raw; match_affine(c->job, reader = only_reader(uses, all->x), c->later_axis,
                                               c->channels, &next) &&
                          !uses[first_output(reader)->id].is_output;
         all->x = first_output(reader)) {
        for (int64_t k = 0; k < c->channels; k++) {
            all->factors[k] *= next.factors[k];
            all->shifts[k] = all->shifts[k] * next.factors[k] + next.shifts[k];
        }
    }
}

/* The pixel that the normalisation takes to 0, which is what padding stands for. */
static double neutral_pixel(const Camera *c, int64_t channel)
{
    const Affine *a = &c->normalization;

    return a->factors[channel] ? -a->shifts[channel] / a->factors[channel] : 0;
}

static OnnxValue *along(Draft *d, int axis, int64_t channels, const double *numbers)
{
    Shape shape = SHAPE(dim(channels));

    while (shape.rank < -axis)
        shape.dims[shape.rank++] = dim(1);

    Tensor *t = new_tensor(d->arena, TYPE_FLOAT32, shape);
    for (int64_t k = 0; k < channels; k++)
        set_number(t, k, numbers[k]);
    return draft_constant(d, "normalization", "", t);
}

static void undo_normalization(Camera *c)
{
    Job *job = c->job;
    Draft *d = job->draft;
    double *stds = NEW_ARRAY(d->arena, double, c->channels),
           *means = NEW_ARRAY(d->arena, double, c->channels);

    for (int64_t k = 0; k < c->channels; k++) {
        stds[k] = for_channel(&job->options->pixel_std, k, 1);
        means[k] = for_channel(&job->options->pixel_mean, k, 0) - job->pixel_zero;
    }

    OnnxValue *scaled = APPLY(d, "Mul", c->input, along(d, c->axis, c->channels, stds));
    job->pixels = APPLY(d, "Add", scaled, along(d, c->axis, c->channels, means));
    job->image = c->input;
    exclude_node(job, scaled->producer);
    exclude_node(job, job->pixels->producer);
}

/* NULL unless every reader is a layer that can take the normalisation in. */
static Layer *first_layers(const Camera *c, const Uses *uses)
{
    const OnnxNodes *readers = &uses[c->normalization.x->id].readers;
    Layer *layers = NEW_ARRAY(c->job->arena, Layer, readers->count + 1);

    for (int i = 0, count = 0; i < readers->count; i++) {
        Layer *layer = &layers[count];
        if (is_operator(readers->items[i], "Shape"))
            continue;
        if (!match_layer(c->job, readers->items[i], layer) || !layer->bias ||
            layer->channel_axis != c->later_axis || !can_scale_channels(uses, layer))
            return NULL;
        count++;
    }
    return layers;
}

/* Returns what the readers of the normalised value are to read. Padding is filled with the one zero
 * point, so where the channels' means are further from it than rounding, a node subtracts them. */
static OnnxValue *normalize(const Camera *c, const Uses *uses, OnnxValue *pixels)
{
    Draft *d = c->job->draft;
    const Affine *a = &c->normalization;
    const Layer *layers = first_layers(c, uses);
    double *offsets = NEW_ARRAY(d->arena, double, c->channels),
           *shifts = NEW_ARRAY(d->arena, double, c->channels);
    bool is_centred = true, is_padded = false;

    for (int64_t k = 0; k < c->channels; k++) {
        offsets[k] = c->job->pixel_zero - neutral_pixel(c, k);
        shifts[k] = a->shifts[k] + a->factors[k] * c->job->pixel_zero;
        is_centred &= fabs(offsets[k]) < 0.501;
    }
    if (!layers) {
        OnnxValue *scaled =
            APPLY(d, "Mul", pixels, along(d, c->later_axis, c->channels, a->factors));
        return APPLY(d, "Add", scaled, along(d, c->later_axis, c->channels, shifts));
    }
    for (const Layer *layer = layers; layer->node; layer++)
        is_padded |= pads_input(layer);
    for (const Layer *layer = layers; layer->node; layer++)
        transform_input(layer, a->factors, is_padded && !is_centred ? NULL : shifts);
    return is_padded && !is_centred
               ? APPLY(d, "Add", pixels, along(d, c->later_axis, c->channels, offsets))
               : pixels;
}

static void redirect(const Uses *uses, const OnnxValue *from, OnnxValue *to)
{
    const OnnxNodes *readers = &uses[from->id].readers;

    for (int i = 0; i < readers->count; i++) {
        OnnxNode *reader = readers->items[i];
        for (int k = 0; k < reader->inputs.count; k++)
            if (reader->inputs.items[k] == from)
                reader->inputs.items[k] = to;
    }
}

static void rebuild_start(Camera *c, const Uses *uses)
{
    Draft *d = c->job->draft;
    OnnxGraph before = *d->graph;
    int next = 0;

    d->graph->nodes.items = NULL;
    d->graph->nodes.count = d->graph->nodes.capacity = 0;
    d->origin.name = "pixels";
    undo_normalization(c);
    if (c->raw != c->input)
        redirect(uses, c->input, c->job->pixels);
    while (c->raw != c->input && (!next || before.nodes.items[next - 1] != c->raw->producer))
        keep_node(d, before.nodes.items[next++]);
    redirect(uses, c->normalization.x,
             normalize(c, uses, c->raw == c->input ? c->job->pixels : c->raw));
    while (next < before.nodes.count)
        keep_node(d, before.nodes.items[next++]);
}

void fold_camera(Job *job)
{
    const NumberOptions *means = &job->options->pixel_mean, *stds = &job->options->pixel_std;
    int count = (int)max64(means->count, stds->count);

    if (!count)
        return;
    if (means->count > 1 && stds->count > 1 && means->count != stds->count)
        fail(job->context,
             "--pixel-mean has %d numbers, but --pixel-std has %d\n"
             "help: give each one number, or one for each channel",
             means->count, stds->count);

    const Uses *uses = find_uses(job->arena, job->draft->model);
    Camera c = {job, .input = image_input(job)};
    c.axis = channel_axis(job, c.input, count);
    c.channels = size_at(shape_of(job, c.input), c.axis);
    c.normalization = (Affine){NULL, NEW_ARRAY(job->arena, double, c.channels),
                               NEW_ARRAY(job->arena, double, c.channels)};
    for (int64_t k = 0; k < c.channels; k++) {
        if (for_channel(stds, k, 1) <= 0)
            fail(job->context,
                 "--pixel-std must be above 0\nhelp: give what the pixels are divided by");
        c.normalization.factors[k] = 1 / for_channel(stds, k, 1);
        c.normalization.shifts[k] = -for_channel(means, k, 0) / for_channel(stds, k, 1);
    }
    follow_input(&c, uses);

    double neutral = 0;
    for (int64_t k = 0; k < c.channels; k++)
        neutral += neutral_pixel(&c, k) / (double)c.channels;
    job->pixel_zero = (int)fmin(fmax(rint(neutral), 0), UINT8_MAX);
    rebuild_start(&c, uses);
    survey_model(job);
}
