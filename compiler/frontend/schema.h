/* What each version of each operator takes. generate_schemas.py writes the table. */
#ifndef FRONTEND_SCHEMA_H
#define FRONTEND_SCHEMA_H

#include "frontend/model.h"

#define QONNX_DOMAIN "qonnx.custom_op.general"

enum { NEWEST_OPSET = 27, NEWEST_ML_OPSET = 5, NEWEST_IR_VERSION = 13, MOST_TYPE_SETS = 12 };

/* For each holder, a bit for each element type. */
typedef struct {
    uint32_t elems[HOLDS_COUNT];
} TypeSet;

typedef enum { REQUIRED, OPTIONAL, REPEATED, REPEATED_MIXED } Arity;

/* Parameters with the same `group` have the same type. */
typedef struct {
    const char *name;
    Arity arity;
    int group;
} Parameter;

typedef struct {
    const char *name;
    AttributeKind kind;
    bool is_required;
    const char *fallback; /* the default, with spaces between a list's items; or NULL */
} AttributeSchema;

struct Schema {
    const char *domain, *name;
    int since;
    int fewest_inputs;
    const Parameter *inputs, *outputs; /* each list ends with a NULL name */
    const AttributeSchema *attributes;
    const TypeSet *types[MOST_TYPE_SETS]; /* what each group of parameters can be */
};

/* Sorted by name, domain and version. */
const Schema *all_schemas(int *count);
/* The version in force at `opset`, or NULL. */
const Schema *find_schema(const char *domain, const char *name, int opset);
/* The next version of the same operator, or NULL. */
const Schema *next_version(const Schema *schema);
/* NULL past the last parameter, unless that one repeats. */
const Parameter *parameter_at(const Parameter *parameters, int index);
const AttributeSchema *find_attribute_schema(const Schema *schema, const char *name);
/* The attribute's default, or NULL. */
const Tensor *attribute_default(Arena *arena, const Schema *schema, const char *name);
/* The node's attribute or else its default, or NULL. */
const Tensor *attribute_value(Arena *arena, const OnnxNode *node, const char *name);

bool type_set_has(const TypeSet *set, OnnxType type);
/* The set's type, if it has just one; else one whose `elem` is TYPE_NONE. */
OnnxType only_type(const TypeSet *set);
const char *type_set_text(Arena *arena, const TypeSet *set);

#endif
