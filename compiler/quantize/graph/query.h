/* Questions about an ONNX model's nodes and values. */
#ifndef QUANTIZE_GRAPH_QUERY_H
#define QUANTIZE_GRAPH_QUERY_H

#include "frontend/model.h"

typedef LIST(OnnxNode *) OnnxNodes;

/* Who reads a value, in any graph. */
typedef struct {
    OnnxNodes readers; /* each once */
    bool is_output;
} Uses;

/* By the values' ids. */
Uses *find_uses(Arena *arena, const Model *model);
/* NULL unless one node reads it, and no graph gives it. */
OnnxNode *only_reader(const Uses *uses, const OnnxValue *value);

/* Whether it is a standard operator in a list that spaces separate. `node` may be NULL. */
bool is_operator(const OnnxNode *node, const char *op_types);
/* NULL if every output is absent. */
OnnxValue *first_output(const OnnxNode *node);
bool has_subgraph(const OnnxNode *node);
OnnxGraph *scan_body(const OnnxNode *scan);
int scan_state_count(const OnnxNode *scan);
/* Element `index` of a numeric attribute. */
double number_attribute(const OnnxNode *node, const char *name, int index, double otherwise);
const char *string_attribute(const OnnxNode *node, const char *name, const char *otherwise);

bool is_float32(const OnnxValue *value);
/* The tensor of a float32 constant, or NULL. `value` may be NULL. */
const Tensor *float_constant(const OnnxValue *value);
/* Whether it is a constant with one element, and that element. */
bool is_scalar_constant(const OnnxValue *value, double *number);
/* The size of an axis, which counts from the end if it is negative. */
int64_t size_at(Shape shape, int axis);

#endif
