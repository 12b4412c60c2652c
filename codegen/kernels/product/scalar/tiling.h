/* A convolution as a product of tiles: a few pixels by a few filters.
 *
 * The windows of a tile's pixels are gathered into a panel of int16, where each element of a window
 * has a slot. The panel holds `lanes` slots of one pixel, the same slots of the next, and so on. */
#ifndef TARGETS_INTEGER_TILING_H
#define TARGETS_INTEGER_TILING_H

#include "kernel/integer_layer.h"

/* Where weights have zero points, a further slot holds minus the sum of this many others. */
enum { SLOTS_PER_SUM = 128 };

/* Where a window is widened from. */
typedef enum {
    FROM_INPUT, /* or from a patch, if it reaches into the padding */
    FROM_PATCH, /* a copy of the window, since its elements are not adjacent */
    FROM_STRIP, /* a padded copy of all that a row of outputs reads, column after column */
} WindowSource;

typedef struct {
    const ScalarTraits *core;
    const IntegerLayer *layer;
    int64_t pixels, filters;

    WindowSource source;
    Sweep sweep;       /* the layer's; but a single axis is the columns, if it makes a strip */
    int64_t runs, run; /* there, a window is `runs` stretches of `run` adjacent elements */
    int64_t quads;     /* of each run are widened four at a time, and come first in the panel */
    bool reads_input;  /* as it lies, with no panel */

    int64_t lanes, sum_slots;
    int64_t slots;      /* head_slots + passes * pass_slots, with any padding */
    int64_t head_slots; /* come before the inner loop */
    int64_t passes, pass_slots;

    bool overlays_filters; /* see isa/armv7em/multiply.c.in */
    bool shares_multiplier;
} Tiling;

Tiling plan_tiling(const ScalarTraits *core, const IntegerLayer *layer, Goal goal);
int64_t strip_elements(const Sweep *sweep, int64_t depth);
/* Which element of a window the slot holds; `slot` must be below the layer's taps. */
int64_t tap_of_slot(const Tiling *t, int64_t slot);

/* For each group and tile of filters: biases, weights in reading order, and multipliers. */
const Tensor *pack_filters(const KernelPlan *p);
/* The words that one group of them takes. */
int64_t group_words(const Tiling *t);
/* Whether each pair of filters can be packed as one, of 16-bit weights. */
bool can_overlay_filters(const Tiling *t);

#endif
