/* What the classifiers and regressors of ai.onnx.ml share. Scores are [rows, classes]. */
#ifndef DECOMPOSE_SUPPORT_SCORES_H
#define DECOMPOSE_SUPPORT_SCORES_H

#include "decompose/support/tables.h"

/* The numbers are TreeEnsemble's. */
typedef enum {
    TRANSFORM_NONE,
    TRANSFORM_SOFTMAX,
    TRANSFORM_LOGISTIC,
    TRANSFORM_SOFTMAX_ZERO,
    TRANSFORM_PROBIT,
} Transform;

enum { EACH_ROW = 1 << 1 }; /* the axes to reduce for one result a row */

/* Input `index` as [rows, features]. A vector is one row. */
Value *feature_rows(Op *op, int index, ElemType type);
/* A list attribute as a float32 constant of this shape. */
Value *float_attribute(Op *op, const char *name, Shape shape);

Transform post_transform(Op *op);
Value *transform_scores(Value *scores, Transform transform);
/* Both classes' scores, from the second's alone. */
Value *with_first_class(Value *second, bool is_probability);

/* A vector of strings or of int64. */
const Tensor *class_labels(Op *op);
/* The position of the greatest in each row. */
Value *best_class(Value *scores);
/* Sets the label of each row's winner, and the transformed scores. */
void set_classification(Op *op, Value *winners, Value *scores);

#endif
