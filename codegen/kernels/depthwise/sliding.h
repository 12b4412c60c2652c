/* Depthwise convolutions and pools: a window slides over each channel, a vector of them at a time.
 * A strip of neighbouring outputs is computed together. */
#ifndef KERNELS_DEPTHWISE_SLIDING_H
#define KERNELS_DEPTHWISE_SLIDING_H

#include "kernel/weights/weights.h"
#include "kernel/windows.h"

typedef struct {
    Kernel *kernel;
    SweepAxis down, across;
    Dim images, channels; /* of the input */
    int64_t multiplier;
    const Weights *weights; /* NULL for a pool */
    const char *line;       /* C for the output row, among those of all images */
} Sliding;

typedef struct {
    int64_t outputs;
    int vectors; /* of channels */
    /* An unrolled strip reads only these columns, counted from its first window's start. */
    bool is_unrolled;
    int64_t first_inside, end_inside;
} Strip;

/* C for where the window of output `position` starts. */
const char *window_start(const Kernel *k, const SweepAxis *axis, const char *position);
/* The strip at output column `ox`, whose windows start at row `top`, for all channels. */
void write_strip(const Sliding *s, Strip strip, const char *ox);

#endif
