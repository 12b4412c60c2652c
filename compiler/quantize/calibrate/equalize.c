/* B(f(A(x))) = (B / s)(f((A * s)(x))), for positive s by channel and f such as Relu or a pool.
 *
 * A has a scale for each filter, so it loses nothing, and weak channels get more of the grid. A
 * depthwise B loses nothing either. Any other B pays in the spread of its weights, so the two
 * spreads are balanced. */
#include <math.h>

#include "quantize/calibrate/calibrate.h"

enum { FEWEST_SAMPLES = 16, MOST_SAMPLES = 256, LARGEST_GAIN = 16 };

typedef struct {
    const Layer *first;
    LIST(const Layer *) followers;
    double *peaks; /* by channel */
} Bridge;

static bool commutes_with_scaling(const OnnxNode *node, const Layer *first)
{
    return is_operator(node, "Relu LeakyRelu PRelu Identity Dropout") ||
           (first->channel_axis < -1 &&
            is_operator(node, "MaxPool AveragePool GlobalAveragePool GlobalMaxPool"));
}

static bool pads_only_space(const Job *job, const OnnxNode *node, const Layer *first)
{
    return is_operator(node, "Pad") && first->channel_axis < -1 &&
           size_at(shape_of(job, first_output(node)), first->channel_axis) == first->channels;
}

static bool find_followers(const Job *job, const Plan *plan, const Uses *uses,
                           const OnnxValue *value, Bridge *bridge)
{
    const OnnxNodes *readers = &uses[value->id].readers;

    for (int i = 0; i < readers->count; i++) {
        const OnnxNode *node = readers->items[i];
        const Unit *unit = unit_of(plan, node);
        if (is_operator(node, "Shape"))
            continue;
        if (!unit || !unit->is_integer || node_input(node, 0) != value)
            return false;
        if (unit->weights && unit->weights->layer.node == node) {
            const Layer *layer = &unit->weights->layer;
            if (layer->channel_axis != bridge->first->channel_axis ||
                !can_scale_channels(uses, layer))
                return false;
            list_add(job->arena, &bridge->followers, layer);
        } else if (!(commutes_with_scaling(node, bridge->first) ||
                     pads_only_space(job, node, bridge->first)) ||
                   !find_followers(job, plan, uses, first_output(node), bridge)) {
            return false;
        }
    }
    return !uses[value->id].is_output;
}

static OnnxValue *quantized_output(const Plan *plan, const Bridge *bridge)
{
    return unit_of(plan, bridge->first->node)->outputs.items[0]->value;
}

static void see_peaks(const Bridge *bridge, const Tensor *t)
{
    const Layer *l = bridge->first;
    const float *x = t->data;
    int64_t area =
        most_elements(sub_shape(t->shape, t->shape.rank + l->channel_axis + 1, t->shape.rank));

    for (int64_t row = 0, rows = area ? tensor_count(t) / area : 0; row < rows; row++) {
        float peak = (float)bridge->peaks[row % l->channels];
        for (int64_t i = row * area; i < (row + 1) * area; i++)
            peak = fabsf(x[i]) > peak ? fabsf(x[i]) : peak;
        bridge->peaks[row % l->channels] = peak;
    }
}

/* Raises each input channel's entry to its largest weight, as a share of that weight's filter's. */
static void note_weight_peaks(const Layer *l, double *peaks)
{
    for (int64_t filter = 0; filter < l->filters; filter++) {
        double largest = 1e-30;
        for (int64_t tap = 0; tap < l->taps; tap++)
            largest = fmax(largest, fabsf(l->weights[weight_index(l, filter, tap)]));
        for (int64_t tap = 0; tap < l->taps; tap++) {
            double *peak = &peaks[input_channel(l, filter, tap)];
            *peak = fmax(*peak, fabsf(l->weights[weight_index(l, filter, tap)]) / largest);
        }
    }
}

static void equalize(Arena *arena, const Bridge *bridge)
{
    int64_t channels = bridge->first->channels;
    double *weight_peaks = NEW_ARRAY(arena, double, channels),
           *shrinks = NEW_ARRAY(arena, double, channels);
    double largest = 0, power = 0.75; /* short of 1, since a channel's own peak is a rough guide */

    for (int i = 0; i < bridge->followers.count; i++) {
        const Layer *follower = bridge->followers.items[i];
        note_weight_peaks(follower, weight_peaks);
        power = follower->taps == follower->window ? power : 0.5;
    }
    for (int64_t c = 0; c < channels; c++)
        largest = fmax(largest, bridge->peaks[c]);
    for (int64_t c = 0; c < channels && isnormal(largest); c++) {
        double share = bridge->peaks[c] / largest / fmax(weight_peaks[c], 1.0 / LARGEST_GAIN);
        shrinks[c] = bridge->peaks[c] ? fmin(fmax(pow(share, power), 1.0 / LARGEST_GAIN), 1) : 1;
        transform_output(bridge->first, c, 1 / shrinks[c], 0);
    }
    for (int i = 0; i < bridge->followers.count && isnormal(largest); i++)
        transform_input(bridge->followers.items[i], shrinks, NULL);
}

void equalize_channels(Job *job, const Plan *plan)
{
    const Uses *uses = find_uses(job->arena, job->draft->model);
    LIST(Bridge) bridges = {0};
    OnnxValues wanted = {0};

    for (int i = 0; i < plan->weights.count; i++) {
        const Layer *first = &plan->weights.items[i]->layer;
        Bridge bridge = {first, .peaks = NEW_ARRAY(job->arena, double, first->channels)};
        if (can_scale_channels(uses, first) &&
            find_followers(job, plan, uses, first_output(first->node), &bridge)) {
            list_add(job->arena, &bridges, bridge);
            list_add(job->arena, &wanted, quantized_output(plan, &bridge));
        }
    }

    int64_t count = min64(samples_for(job, FOR_CALIBRATING), MOST_SAMPLES);
    if (!bridges.count || count < FEWEST_SAMPLES)
        return;

    Probe probe = start_probe(job, wanted, (double)count);
    for (Tour t = start_tour(job, FOR_CALIBRATING, count, "equalising channels");
         next_sample(&t);) {
        const Datum *outputs = travel(&t, &probe.traveller, NULL);
        for (int i = 0; t.counts && i < bridges.count; i++)
            see_peaks(&bridges.items[i], probed(&probe, outputs, wanted.items[i]));
    }
    end_probe(&probe);
    for (int i = 0; i < bridges.count; i++)
        equalize(job->arena, &bridges.items[i]);
}
