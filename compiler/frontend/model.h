/* An ONNX model in memory: names resolved, functions inlined, and nodes in order. */
#ifndef FRONTEND_MODEL_H
#define FRONTEND_MODEL_H

#include "ir/interface.h"

typedef struct OnnxGraph OnnxGraph;
typedef struct OnnxNode OnnxNode;
typedef struct Schema Schema;

typedef struct {
    Holder holder;
    ElemType elem; /* TYPE_NONE while unknown, or after an error */
} OnnxType;

static inline OnnxType tensor_type(ElemType elem)
{
    return (OnnxType){HOLDS_TENSOR, elem};
}

static inline bool same_type(OnnxType a, OnnxType b)
{
    return a.holder == b.holder && a.elem == b.elem;
}

typedef struct {
    int64_t size;     /* negative if open */
    const char *name; /* of an open one, or NULL */
} OnnxDim;

/* What the model says about an input or an output. */
typedef struct {
    OnnxType type;
    ElemType key_type; /* maps */
    int rank;          /* negative if it gives no shape */
    const OnnxDim *dims;
} Declaration;

typedef struct {
    const char *name;
    int id; /* unique in the model */
    OnnxType type;
    OnnxNode *producer;             /* NULL for inputs and initializers */
    const Tensor *initializer;      /* or NULL */
    const Declaration *declaration; /* of an input, or of a node's output that a graph gives */
    const void *source;             /* an initializer's message, or NULL */
} OnnxValue;

typedef LIST(OnnxValue *) OnnxValues;

/* The numbers are ONNX's. */
typedef enum {
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT,
    ATTRIBUTE_STRING,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_INTS,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_SPARSE_TENSOR = 11,
    ATTRIBUTE_TYPE = 13,
} AttributeKind;

typedef struct {
    const char *name;
    AttributeKind kind;
    const Tensor *value; /* numbers and strings too, as scalars and vectors */
    OnnxGraph *graph;
    const Declaration *type;
    const void *source; /* its message, or NULL if lowering made it */
} Attribute;

/* What the checker found invalid but lowering can mend. */
typedef enum {
    REPAIR_NONE,
    REPAIR_MISSING_TYPE, /* a number or bool type that only a later version takes */
    REPAIR_BITWISE_BOOL,
    REPAIR_RAW_BITS, /* an unsigned constant where a narrow float of its width is needed */
} Repair;

struct OnnxNode {
    Origin origin;
    const char *domain;         /* "" for the default one */
    OnnxValues inputs, outputs; /* an absent one is NULL */
    OnnxValues captures;        /* outer values that its subgraphs read */
    LIST(Attribute) attributes;
    const Schema *schema; /* set by the checker */
    const char *function; /* the user's C function, if --custom-op binds it */
    bool follows_rule;    /* its outputs are those of the known operator that it replaces */
    Repair repair;
    OnnxGraph *exact_form; /* set by lowering: valid nodes and constants that give its outputs */
    const void *source;    /* the message that it was read from, or NULL */
};

/* An input as the file lists it. An initializer of the same name is its default. */
typedef struct {
    OnnxValue *value;
    const Declaration *declaration;
    const Tensor *default_value; /* or NULL */
} DeclaredInput;

struct OnnxGraph {
    LIST(DeclaredInput) declared_inputs;
    OnnxValues inputs; /* without those that are left at their default */
    OnnxValues outputs, initializers;
    const Declaration **output_declarations;
    LIST(OnnxNode *) nodes;
    const char *prefix; /* that inlining has put before its values' names */
    const void *source;
    bool is_edited; /* by quantising, so its source may be out of date, or NULL */
};

typedef struct {
    const char *path;
    OnnxGraph *graph;
    Identity identity;
    Words declared_outputs; /* with those that --output drops */
    int opset;              /* of the default domain, or 0 */
    int value_count;
    const void *source;
} Model;

/* An input's or an output's data. */
typedef struct {
    Holder holder;
    bool is_absent;
    LIST(const Tensor *) tensors; /* one, unless it is a sequence or absent */
} Datum;

Model *import_model(Context *context, const char *path);
/* Applies --custom-op, and gives the bound nodes' outputs what the model declares of them. */
void bind_custom_operators(Context *context, Model *model);
/* Types every value, and reports every independent problem. Returns whether there was none. */
bool check_model(Context *context, Model *model);
/* Writes ONNX, with functions inlined, all data inside, and exact forms in place of their nodes. */
void export_model(Context *context, const Model *model, const char *path);

/* Visits the graph and every subgraph in it, inner ones first. */
void for_each_graph(OnnxGraph *graph, void (*visit)(void *data, OnnxGraph *graph), void *data);

OnnxValue *new_onnx_value(Arena *arena, Model *model, const char *name);
/* NULL if the node does not give it. */
const Attribute *find_attribute(const OnnxNode *node, const char *name);
/* NULL if it is absent. */
OnnxValue *node_input(const OnnxNode *node, int index);
/* The tensor of an initializer or of a Constant node, or NULL. */
const Tensor *onnx_constant(const OnnxValue *value);
/* The narrow float whose bits this input holds under an unsigned type, or TYPE_NONE. */
ElemType type_of_raw_bits(const OnnxNode *node, int index);
/* "And" for "BitwiseAnd", and so on. */
const char *logical_operator(const char *bitwise);
bool holds_sequence(Holder holder);
bool holds_optional(Holder holder);
const char *onnx_type_text(Arena *arena, OnnxType type);
const char *model_text(Arena *arena, const Model *model);

#endif
