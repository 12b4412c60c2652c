/* The functions of a graph's kernels, and the statements that call them. Those use the variables
 * `memory`, `sizes` and `status`, as far as the graph's plan says. */
#ifndef KERNEL_CALLS_H
#define KERNEL_CALLS_H

#include "kernel/writer.h"

typedef struct {
    Unit *unit;
    const GraphPlan *plan;
    const char *const *inputs, *const *outputs; /* C for the graph's ports outside the arena */
} Caller;

void call_kernel(const Caller *caller, int step, Text *out);
const char *graph_statements(const Caller *caller);
/* C for byte `start` of a buffer, where the pointer to each bank is named after `stem`. */
const char *arena_address(const MemoryPlan *plan, const char *stem, const Buffer *buffer,
                          int64_t start);
/* Whether any kernel of the graph takes this input or output. */
bool is_passed(const GraphPlan *plan, const Value *port);

/* Adds a function, unless one with the same definition exists. */
CFunction *add_function(Unit *u, const char *stem, const char *definition, const char *result);

#endif
