/* A layer: a Conv, ConvTranspose, Gemm or MatMul whose weights are a constant. */
#ifndef QUANTIZE_LAYER_H
#define QUANTIZE_LAYER_H

#include "quantize/job.h"

enum { LAYER_INPUT, LAYER_WEIGHTS, LAYER_BIAS };

/* Its weights are [outer, filters, inner], and a filter's taps are [outer, inner]. */
typedef struct {
    OnnxNode *node;
    float *weights, *bias;
    int64_t filters, taps, inner;
    int64_t window;   /* the taps on each input channel */
    int64_t groups;   /* of filters, that read different input channels */
    int64_t channels; /* of the output. In a grouped ConvTranspose, several share a "filter". */
    int filter_axis;  /* of the weights */
    int channel_axis; /* of the input and the output, from the end */
} Layer;

/* False if the node is no layer, or is excluded. */
bool match_layer(const Job *job, OnnxNode *node, Layer *layer);
/* Gives it a bias, and weights that can be changed unless it shares them. */
void own_parameters(Draft *d, const Uses *uses, Layer *layer);
/* Whether one channel's weights can change alone, and no other node would notice. */
bool can_scale_channels(const Uses *uses, const Layer *layer);

static inline int64_t weight_index(const Layer *l, int64_t filter, int64_t tap)
{
    return (tap / l->inner * l->filters + filter) * l->inner + tap % l->inner;
}

static inline int64_t group_of(const Layer *l, int64_t filter)
{
    return filter / (l->filters / l->groups);
}

static inline int64_t input_channels(const Layer *l)
{
    return l->groups * l->taps / l->window;
}

static inline int64_t input_channel(const Layer *l, int64_t filter, int64_t tap)
{
    return (group_of(l, filter) * l->taps + tap) / l->window;
}

/* Makes an output channel y * factor + shift. */
void transform_output(const Layer *layer, int64_t channel, double factor, double shift);
/* Makes it give for x what it gave for x * factors + shifts, by input channel. `shifts` may be
 * NULL, and must be where the layer pads its input. */
void transform_input(const Layer *layer, const double *factors, const double *shifts);
bool pads_input(const Layer *layer);

#endif
