/* Finding positions: by sorting, by a mask, or among constant keys. All give int32. */
#ifndef DECOMPOSE_SUPPORT_SELECTION_H
#define DECOMPOSE_SUPPORT_SELECTION_H

#include "decompose/support/tables.h"

/* Numbers compare with NaN last and strings by their bytes, here and in library/helpers/compare.
 * This declares `keys`, of no narrow type, for a kernel that uses that helper. */
void call_keys(Call *call, Value *keys);

/* For keys[rows, length, width], the positions of each row's `count` least or greatest items in
 * order, as [rows, count]. Items compare element by element, and equal ones keep their order. */
Value *sorted_positions(Value *keys, Dim count, bool is_descending);
/* The positions in the flattened bool tensor that hold true. Their count is a new size. */
Value *true_positions(Op *op, Value *mask);
/* Each element's position in `keys`, or their count if it is not there. Of equal keys, the last. */
Value *key_positions(Op *op, Value *x, const Tensor *keys);
/* The distinct keys in ascending order. `positions`, unless NULL, gets where each last stands. */
const Tensor *distinct_keys(Arena *arena, const Tensor *keys, Integers *positions);

#endif
