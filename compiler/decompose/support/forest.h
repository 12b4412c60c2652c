/* Decision trees, in one form for all the operators that hold them. */
#ifndef DECOMPOSE_SUPPORT_FOREST_H
#define DECOMPOSE_SUPPORT_FOREST_H

#include "decompose/support/tables.h"

/* The numbers of both enums are TreeEnsemble's. */
typedef enum {
    TEST_AT_MOST,
    TEST_LESS,
    TEST_AT_LEAST,
    TEST_MORE,
    TEST_EQUAL,
    TEST_UNEQUAL,
    TEST_MEMBER,
    TEST_NONE, /* a leaf */
} TreeTest;

typedef enum { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } Aggregate;

typedef struct {
    int64_t target;
    double weight;
} Vote;

typedef struct {
    TreeTest test;
    int64_t feature;
    Numbers operands; /* what the feature is compared with: one number, or a set's members */
    bool passes_nan;
    int64_t if_true, if_false; /* positions in Forest.nodes */
    LIST(Vote) votes;          /* a leaf's */
} TreeNode;

typedef struct {
    TreeNode *nodes;
    int64_t node_count, targets;
    Integers roots;
    Aggregate aggregate;
} Forest;

/* [rows, targets], from x[rows, features] in float32 or float64. It checks the forest first. */
Value *evaluate_forest(Op *op, const Forest *forest, Value *x);

#endif
