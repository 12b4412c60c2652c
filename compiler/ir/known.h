/* What is known about a value without running anything. */
#ifndef IR_KNOWN_H
#define IR_KNOWN_H

#include "ir/graph.h"

enum { MOST_KNOWN_DIMS = 64 };

/* The elements of a small integer or bool tensor, or NULL if they depend on data. */
const Dim *known_dims(const Value *v);
/* The elements of a constant or of a view of one, or NULL. A view's are copied each time. */
const Tensor *known_tensor(const Value *v);
/* Whether known_tensor would succeed. */
bool is_constant(const Value *v);
/* Whether a few maps and views make it from constants alone, as with weights that stay narrow. */
bool is_decoded_constant(const Value *v);
/* The same with no run-time size or offset on the way, so that it can be folded. */
bool is_made_of_constants(const Value *v);
/* Whether it is a numeric constant with one value throughout, and that value. */
bool uniform_scalar(const Value *v, Scalar *value);
bool uniform_number(const Value *v, double *number);
bool is_number(const Value *v, double number);
/* v's node if it is a map that applies just `op` to its operands in order, else NULL. */
Node *produced_by_op(const Value *v, ScalarOp op);

/* One element of a scalar operation on sizes. False if it has no exact form. */
bool fold_scalar(ScalarOp op, ElemType type, const Dim *args, Dim *result);

#endif
