/* How far an output must start before the input that it overwrites. */
#ifndef PLAN_LEAD_H
#define PLAN_LEAD_H

#include "ir/graph.h"

/* The step at `position` reads nothing before max(position * stride - before, 0) * bytes. */
typedef struct {
    int64_t count, stride, before, bytes;
} WalkAxis;

/* A kernel that writes its output in order, with a step for each place on some axes. */
typedef struct {
    int rank;
    WalkAxis axes[MAX_RANK];
    int64_t step_bytes, output_bytes; /* the last step may write less than the others */
    /* Steps come in tiles. A step may read when `ahead` steps, from its tile on, are written. */
    int64_t tile, ahead;
} Walk;

/* The bytes between elements that are `stride` apart, rounded down. */
int64_t bytes_apart(ElemType type, Dim stride);
/* The least lead at which no step finds its input overwritten. */
int64_t least_lead(const Walk *walk);

#endif
