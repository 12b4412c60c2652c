/* Sequences of tensors.
 *
 * While its length is known now, a sequence is a list of values and costs nothing. Otherwise it is
 * pooled: its tensors lie back to back in one vector, beside a table of their shapes. */
#ifndef DECOMPOSE_CONTROL_SEQUENCE_H
#define DECOMPOSE_CONTROL_SEQUENCE_H

#include "decompose/core/op.h"

/* The shapes that some tensors can have. Where `low` equals `high`, they all have that size. */
typedef struct {
    bool has_tensors, has_mixed_ranks;
    Shape low, high;
} ShapeRange;

struct Sequence {
    ElemType type;
    ShapeRange range;
    Values listed;
    Value *elements; /* NULL unless it is pooled */
    Value *shapes;   /* int32[length, rank], with -1 for the axes that a tensor lacks */
};

ShapeRange range_of_shape(Shape shape);
ShapeRange join_ranges(ShapeRange a, ShapeRange b);
/* Puts bounds in place of sizes that use symbols from index `first` on, which won't last. */
ShapeRange without_symbols(ShapeRange range, int first);

const Sequence *listed_sequence(Module *m, ElemType type, Value *const *tensors, int count);
const Sequence *pooled_sequence(Value *elements, Value *shapes, ShapeRange range);
/* The same tensors, pooled, with a table of `rank` columns. */
const Sequence *as_pooled(Module *m, const Sequence *s, int rank);
Dim sequence_length(const Sequence *s);

/* Positions must already be known to be within the sequence. */
Value *sequence_at(Module *m, const Sequence *s, Dim position);
/* Removes `removed` tensors at the position, and puts `inserted` there unless it is NULL. */
const Sequence *splice_sequence(Module *m, const Sequence *s, Dim position, int removed,
                                Value *inserted);
/* A pooled sequence's tensors along a new first axis. Their shapes must be equal. */
Value *stack_sequence(Module *m, const Sequence *s);
/* Returns a status unless the table is within the range, and agrees with the elements. */
void check_pooled(const Sequence *s);

#endif
