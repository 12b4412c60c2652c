/* What the passes that move and merge views share. */
#ifndef OPT_LAYOUT_VIEWS_H
#define OPT_LAYOUT_VIEWS_H

#include "opt/rewrite.h"

/* Whether v is a view of all of its operand, in the same order. */
bool is_reshape(const Value *v);
/* The value that v is a view of, or v itself. */
Value *source_of(Value *v);
/* Whether v is a view of a view, which must be copied before v can be read. */
bool is_nested(const Value *v);
/* Whether v has no axis that it is merely broadcast along. */
bool fills_shape(const Value *v);
/* v's elements in memory of their own. */
Value *dense_copy(Value *v);

/* A shape with some axes split into several. */
typedef struct {
    Shape shape;
    int parent[MAX_RANK]; /* the axis that each is a part of */
} Split;

/* Strides can't follow an axis that joins two of another view's, as after a channel shuffle, but
 * they can follow its parts. Whether v is such a view, and the split that lets the two merge. */
bool find_split(Value *v, Split *split);
/* v as a reshape of one view where there were two, or else v. */
Value *in_one_copy(Value *v);
/* For each axis, how far apart in memory its neighbouring elements lie, at most. */
void measure_strides(Value *x, int64_t *strides);

#endif
