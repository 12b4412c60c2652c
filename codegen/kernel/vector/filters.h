/* A layer's constants, laid out for vectors. */
#ifndef KERNEL_VECTOR_FILTERS_H
#define KERNEL_VECTOR_FILTERS_H

#include "kernel/vector/bands.h"

/* A window as stretches of inputs that lie side by side. */
typedef struct {
    int64_t count, length;
    int64_t columns; /* runs to a row of the window */
} Runs;

Runs describe_runs(const Bands *b);
/* Where a run starts in its window. */
Dim run_start(const Bands *b, int64_t run);
/* Sets ${RUNS}, ${RUN}, and ${RUN_START}, where the one that C's `run` numbers starts. */
void set_run_variables(Kernel *k, const Bands *b);

/* Has the kernel requantise with ox_vs_scale, if the layer allows that. */
void double_multipliers(Bands *b);
/* Declares what the layer needs of `bias`, `multipliers`, and `weight_shifts`, which are the
 * weights' zero points negated. Each of the bands' groups has ${PADDED_FILTERS} entries, which
 * repeat after its ${FILTERS} to fill a block. For a general epilogue, `bias` has the corrections.
 */
void plan_filter_constants(KernelPlan *p, const Bands *b);
/* Sets those, ${IS_REQUANTIZED}, ${HAS_WEIGHT_ZEROS}, ${DOUBLES_MULTIPLIERS}, and the block's
 * variables. */
void set_filter_variables(Kernel *k, const Bands *b);

#endif
