/* Chooses a kernel for each node, and tells the memory plan what each one touches. */
#ifndef SELECT_SELECT_H
#define SELECT_SELECT_H

#include "kernel/plan.h"
#include "plan/rows/fuse_rows.h"

/* For the memory plan's graph, and its bodies. Unless it is NULL, `step_goals` replaces the goal
 * for each step. */
GraphPlan *select_kernels(MemoryPlan *memory, const Isa *isa, Goal goal, const Goal *step_goals);
/* A MeasureKernel, for an Isa. */
Footprint measure_kernel(const void *isa, const Node *n);

/* plain_costs.c */
double plain_cycles(const Isa *isa, const Node *n);
/* Of a map, or of an epilogue, for all its outputs. */
double expr_cycles(const Isa *isa, const Node *n);
/* The best plan for the goal, among those of every row (candidates.c). */
KernelPlan *best_plan(MemoryPlan *memory, const Isa *isa, Goal goal, const Node *n,
                      GraphPlan *const *bodies);

#endif
