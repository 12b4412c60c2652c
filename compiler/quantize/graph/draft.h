/* Editing an ONNX model in memory. */
#ifndef QUANTIZE_GRAPH_DRAFT_H
#define QUANTIZE_GRAPH_DRAFT_H

#include "frontend/schema.h"

typedef struct {
    Context *context;
    Arena *arena;
    Model *model;
    OnnxValue **values; /* by id, for those that were copied */
    Table names;
    OnnxGraph *graph; /* where new nodes go */
    Origin origin;    /* that they inherit */
} Draft;

/* A copy to edit. Values keep their ids, so a table by id serves every copy. Tensors are shared. */
Draft *new_draft(Context *context, const Model *model);
/* Removes what no output needs. */
void remove_unused(Draft *d);
/* Makes it a valid, typed model. Until then, a MatMul may have a bias as its third input. */
Model *finish_draft(Draft *d);

/* Adds nodes before `node`. Returns whether they replace it, or it has been kept already. */
typedef bool (*NodeRule)(Draft *d, OnnxNode *node, void *data);
/* Applies the rule to each node of one graph, in order. */
void rewrite_nodes(Draft *d, OnnxGraph *graph, NodeRule rule, void *data);
/* The same for the main graph and every subgraph. */
void rewrite_all_nodes(Draft *d, NodeRule rule, void *data);
void keep_node(Draft *d, OnnxNode *node);

/* float32 until the draft is finished. The name gets a number if it is taken. */
OnnxValue *draft_value(Draft *d, const char *name, const char *suffix);
OnnxValue *draft_constant(Draft *d, const char *name, const char *suffix, const Tensor *t);
OnnxValue *draft_scalar(Draft *d, ElemType type, double number);
OnnxValue *draft_ints(Draft *d, int count, const int64_t *numbers);
/* Makes a node's output, or an input, a constant where it stands. */
void become_initializer(Draft *d, OnnxValue *value, const Tensor *t);
const Declaration *open_declaration(Arena *arena, ElemType type);
void add_graph_input(Draft *d, OnnxGraph *graph, OnnxValue *value);
void add_graph_output(Draft *d, OnnxGraph *graph, OnnxValue *value);
/* Makes a value an output of the main graph. One in a Scan's body gains an axis for the steps. */
void expose_value(Draft *d, OnnxNode *scan, OnnxValue *value);

/* `inputs` ends with NULL. Returns the one output, which is `output` unless that is NULL. */
OnnxValue *draft_operator(Draft *d, const char *op_type, OnnxValue *output,
                          OnnxValue *const *inputs);
#define APPLY(d, op_type, ...) draft_operator(d, op_type, NULL, (OnnxValue *[]){__VA_ARGS__, NULL})
#define APPLY_INTO(d, op_type, output, ...) \
    draft_operator(d, op_type, output, (OnnxValue *[]){__VA_ARGS__, NULL})
/* Has the node that gives `from` give `to` instead. */
void hand_over(OnnxValue *from, OnnxValue *to);
void set_input(Draft *d, OnnxNode *node, int index, OnnxValue *value);

void put_attribute(Draft *d, OnnxNode *node, Attribute attribute);
void put_int(Draft *d, OnnxNode *node, const char *name, int64_t number);
void put_ints(Draft *d, OnnxNode *node, const char *name, int count, const int64_t *numbers);
void put_float(Draft *d, OnnxNode *node, const char *name, double number);
void put_string(Draft *d, OnnxNode *node, const char *name, const char *string);
void remove_attribute(OnnxNode *node, const char *name);

#endif
