/* A Squeeze without axes removes an axis of run-time size only if that size is 1, so its rank is
 * open. onnxc keeps the axis, and accepts only readers that give the same result either way. */
#ifndef DECOMPOSE_CORE_OPEN_RANK_H
#define DECOMPOSE_CORE_OPEN_RANK_H

#include "decompose/core/op.h"

typedef struct {
    const OnnxNode *squeeze; /* NULL if the rank is not open */
    bool is_in_front;        /* only leading ones may be missing, which broadcasting puts back */
} OpenRank;

/* For a Squeeze that has kept the axes in the mask, counted in its output. */
void leave_rank_open(Op *op, unsigned axes);
/* Before a node is decomposed: passes an open rank on to its outputs, closes it, or refuses. */
void follow_open_ranks(Op *op);
/* Refuses an open rank among a graph's outputs. */
void require_closed_ranks(Decomposer *d, const OnnxValues *outputs);

#endif
