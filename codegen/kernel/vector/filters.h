/* A layer's constants, laid out for vectors. */
#ifndef TARGETS_SIMD_INTEGER_FILTERS_H
#define TARGETS_SIMD_INTEGER_FILTERS_H

#include "kernel/vector/bands.h"

/* A window as stretches of inputs that lie side by side. */
typedef struct {
    int64_t count, length;
} Runs;

/* Also sets ${RUNS}, ${RUN}, and ${RUN_START}, where the one that C's `run` numbers starts. */
Runs describe_runs(Kernel *k, const Bands *b);

/* Declares `bias`, `multipliers`, and `weight_shifts`, the weights' zero points negated. Each of
 * the bands' groups has ${PADDED_FILTERS} entries, which repeat after its ${FILTERS} to fill a
 * block. Also sets ${IS_REQUANTIZED}, ${HAS_WEIGHT_ZEROS}, and the variables of the store.
 *
 * A byte_conv has an epilogue, not multipliers, and a bias for each unit of its zero point. */
void declare_requantization(Kernel *k, const IntegerLayer *layer, const Bands *b);

typedef struct {
    Kernel *kernel;
    int64_t filters, width;
} Panels;

/* Renders a template for a group's whole panels, and again for a narrower last one. It takes the
 * filters from ${FIRST} to ${END}, ${WIDTH} at a time. */
void render_panels(const Panels *panels, Text *out, const char *path);

#endif
