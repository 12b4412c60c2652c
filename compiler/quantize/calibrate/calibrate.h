/* What is learnt from running the float model on the samples. */
#ifndef QUANTIZE_CALIBRATE_CALIBRATE_H
#define QUANTIZE_CALIBRATE_CALIBRATE_H

#include "quantize/calibrate/tour.h"
#include "quantize/plan.h"

/* Rescales the channels between two layers, so that they suit one grid. */
void equalize_channels(Job *job, const Plan *plan);
/* Sets each grid's ranges, and rounds each layer's weights. */
void calibrate(Job *job, Plan *plan);

/* Watches one grid over two passes through the samples. */
typedef struct RangeFinder RangeFinder;

/* Adds the values that it needs to see to `wanted`. */
RangeFinder *new_range_finder(Arena *arena, Grid *grid, OnnxValues *wanted);
void see_extremes(RangeFinder *finder, const Probe *probe, const Datum *outputs);
void see_distribution(RangeFinder *finder, const Probe *probe, const Datum *outputs);
void choose_range(const RangeFinder *finder);
/* Once every range is chosen. */
void cut_masks(const Plan *plan);

/* The means and covariances of what a layer's taps see. Far-apart taps count as unrelated. */
enum { TAPS_IN_BLOCK = 256 };

struct Moments {
    int64_t rows;     /* how many windows were seen */
    double owed;      /* the part of one that earlier samples left unseen */
    uint32_t place;   /* of the next, as a fraction of the tensor */
    double *sums;     /* [groups, taps] */
    double *products; /* [groups, taps, block_width], with the taps of its block up to itself */
    double *patch;    /* [taps] */
};

static inline int64_t block_width(const Layer *layer)
{
    return min64(layer->taps, TAPS_IN_BLOCK);
}

/* NULL for a layer that can't use them. */
Moments *new_moments(Arena *arena, const Weights *weights);
/* Takes its share of windows from one sample's input. */
void see_windows(Weights *weights, const Tensor *x, int64_t sample_count);
Rounded round_weights(Arena *arena, const Weights *weights, Width width);

#endif
