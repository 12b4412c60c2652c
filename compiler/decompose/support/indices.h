/* Turning positions along several axes into the one index that gather and scatter take. */
#ifndef DECOMPOSE_SUPPORT_INDICES_H
#define DECOMPOSE_SUPPORT_INDICES_H

#include "decompose/core/op.h"

/* 0, 1, 2 ... in row-major order, as int32. */
Value *numbered(Module *m, Shape shape);
/* Checks that every index is in [low, end). */
void require_indices(Value *indices, Dim low, Dim end);
/* Indices into an axis of `size` as int32, checked, with negative ones counted from the end. */
Value *checked_indices(Value *indices, Dim size);
/* A vector of rows of a tensor of `shape` whose first `count` axes are flattened, given the
 * positions along each of those. The positions broadcast to `result`. */
Value *flat_indices(Module *m, Shape shape, Value *const *positions, int count, Shape result);
/* The same for `indices` that hold the position along `axis`, and stand at that along the rest. */
Value *element_indices(Op *op, const Value *x, Value *indices, int axis);
/* ONNX's GatherElements. */
Value *gather_elements(Op *op, Value *x, int axis, Value *indices);

#endif
