/* The type checker's parts. */
#ifndef FRONTEND_CHECK_H
#define FRONTEND_CHECK_H

#include "frontend/schema.h"

/* Types the graph's values, given its inputs' types. */
void check_graph(Context *context, OnnxGraph *graph);
/* Sets the output types that the schema leaves open, from attributes and subgraphs. */
void infer_open_types(Context *context, OnnxNode *node);
/* Stands in for the schema's rules where a node is bound to a function of the user's. */
void check_custom_node(Context *context, OnnxNode *node);
/* Such a function takes and gives only tensors of numbers. */
void require_custom_operands(Context *context, const OnnxNode *node);
/* As in: "x" is float32, from node 2 "relu" (Relu, opset 14) */
const char *describe_value(Arena *arena, const OnnxValue *value);

#endif
