/* A convolution as a product of tiles: a few pixels by a few filters.
 *
 * The windows of a tile's pixels are gathered into a panel of int16, where each element of a window
 * has a slot. The panel holds `lanes` slots of one pixel, the same slots of the next, and so on. */
#ifndef KERNELS_PRODUCT_SCALAR_TILING_H
#define KERNELS_PRODUCT_SCALAR_TILING_H

#include "kernel/integer_layer.h"

/* Where weights have zero points, a further slot holds minus the sum of this many others. */
enum { SLOTS_PER_SUM = 128 };

enum { CHAIN_FILTERS = 4, CHAIN_SUMS = 3 };
/* Filters that share a 32-bit sum must each have one below this. */
enum { SHARED_SUM_LIMIT = 1 << 23 };

/* Where a window is widened from. */
typedef enum {
    FROM_INPUT,      /* or from a patch, if it reaches into the padding */
    FROM_PATCH,      /* a copy of the window, since its elements are not adjacent */
    FROM_STRIP,      /* a padded copy of all that a row of outputs reads, column after column */
    FROM_WIDE_STRIP, /* nowhere: see wide_strip.h */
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

    bool overlays_filters;             /* see isa/armv7em/multiply.c.in */
    bool chains_filters, stores_links; /* see chains.c */
    bool shares_multiplier;
    bool stages_filters; /* in RAM, which has no wait states */
} Tiling;

/* The one that suits most layers. */
Tiling plan_tiling(const ScalarTraits *core, const IntegerLayer *layer, Goal goal);
/* The best for the plan's goal and wait states (choices.c). */
Tiling fastest_tiling(const KernelPlan *p, const IntegerLayer *layer);
/* Shares the slots between the head and passes of this length. */
void divide_in_pairs(Tiling *t, int64_t pass_slots, Goal goal);
/* With a single axis, that becomes the columns. */
Sweep sweep_along_columns(Sweep sweep);
int64_t strip_elements(const Sweep *sweep, int64_t depth);
/* Which element of a window the slot holds; `slot` must be below the layer's taps. */
int64_t tap_of_slot(const Tiling *t, int64_t slot);

/* Roughly the cycles that a window takes before it is widened. */
double window_cost(const Tiling *t);
/* Of the whole layer (costs.c). */
double tiling_cycles(const KernelPlan *p, const Tiling *t);

/* The filter's number in the layer, or -1 if it only pads the last tile. */
int64_t filter_at(const Tiling *t, int64_t group, int64_t index);
int slot_weight(const Tiling *t, int64_t filter, int64_t slot);
/* For each group and tile of filters: biases, weights in reading order, and multipliers. */
const Tensor *pack_filters(const KernelPlan *p);
/* The words that one group of them takes. */
int64_t group_words(const Tiling *t);
/* Whether each pair of filters can be packed as one, of 16-bit weights. */
bool can_overlay_filters(const Tiling *t);
bool can_chain_filters(const Tiling *t);
/* The tile that starts with a group's filter `first`. Returns the end. */
uint32_t *pack_chains(const Tiling *t, int64_t group, int64_t first, uint32_t *to);

/* Widening four elements at a time puts the even ones first. That swap is its own inverse. */
static inline int64_t widened_place(int64_t element)
{
    return element / 4 * 4 + element % 2 * 2 + element / 2 % 2;
}

/* The filters of a last chain that is too short to need all its sums, or 0. */
static inline int64_t short_chain(const Tiling *t)
{
    int64_t rest = t->layer->filters % CHAIN_FILTERS;

    return t->stores_links && rest < CHAIN_SUMS ? rest : 0;
}

/* The words that two slots of a tile's chains take. */
static inline int64_t pair_words(const Tiling *t)
{
    return t->filters / CHAIN_FILTERS * (t->stores_links ? CHAIN_SUMS : 2);
}

#endif
