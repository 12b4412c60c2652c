#include "frontend/schema.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/schema_table.inc"

const Schema *all_schemas(int *count)
{
    *count = COUNT_OF(schemas);
    return schemas;
}

/* Brevitas has written QONNX's operators in each of these domains, often with no import. */
static bool is_in_domain(const Schema *schema, const char *domain, int opset)
{
    if (streq(schema->domain, QONNX_DOMAIN))
        return !*domain || is_one_of(domain, QONNX_DOMAIN " onnx.brevitas finn.custom_op.general");
    return streq(schema->domain, domain) && schema->since <= opset;
}

const Schema *find_schema(const char *domain, const char *name, int opset)
{
    const Schema *found = NULL;
    int low = 0, high = COUNT_OF(schemas);

    while (low < high) {
        int middle = (low + high) / 2;
        if (strcmp(schemas[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (int i = low; i < COUNT_OF(schemas) && streq(schemas[i].name, name); i++)
        if (is_in_domain(&schemas[i], domain, opset))
            found = &schemas[i];
    return found;
}

const Schema *next_version(const Schema *schema)
{
    const Schema *next = schema + 1;

    if (next == schemas + COUNT_OF(schemas))
        return NULL;
    return streq(next->name, schema->name) && streq(next->domain, schema->domain) ? next : NULL;
}

const Parameter *parameter_at(const Parameter *parameters, int index)
{
    for (const Parameter *p = parameters; p->name; p++, index--)
        if (!index || p->arity >= REPEATED)
            return p;
    return NULL;
}

const AttributeSchema *find_attribute_schema(const Schema *schema, const char *name)
{
    for (const AttributeSchema *a = schema->attributes; a->name; a++)
        if (streq(a->name, name))
            return a;
    return NULL;
}

const Tensor *attribute_default(Arena *arena, const Schema *schema, const char *name)
{
    const AttributeSchema *a = find_attribute_schema(schema, name);
    Words items = {0};

    if (!a || !a->fallback)
        return NULL;

    bool is_list = a->kind >= ATTRIBUTE_FLOATS;
    AttributeKind kind = is_list ? a->kind - ATTRIBUTE_FLOATS + ATTRIBUTE_FLOAT : a->kind;
    ElemType type = kind == ATTRIBUTE_FLOAT ? TYPE_FLOAT32
                    : kind == ATTRIBUTE_INT ? TYPE_INT64
                                            : TYPE_STRING;
    if (is_list)
        add_words(arena, &items, a->fallback);
    else
        list_add(arena, &items, a->fallback);

    Tensor *t = new_tensor(arena, type, is_list ? SHAPE(dim(items.count)) : SCALAR_SHAPE);
    for (int i = 0; i < items.count; i++) {
        if (type == TYPE_STRING)
            ((const char **)t->data)[i] = items.items[i];
        else
            set_number(t, i, strtod(items.items[i], NULL));
    }
    return t;
}

const Tensor *attribute_value(Arena *arena, const OnnxNode *node, const char *name)
{
    const Attribute *given = find_attribute(node, name);

    return given ? given->value : attribute_default(arena, node->schema, name);
}

bool type_set_has(const TypeSet *set, OnnxType type)
{
    return set->elems[type.holder] >> type.elem & 1;
}

OnnxType only_type(const TypeSet *set)
{
    OnnxType found = {0};
    int count = 0;

    for (int holder = 0; holder < HOLDS_COUNT; holder++) {
        count += __builtin_popcount(set->elems[holder]);
        if (set->elems[holder])
            found = (OnnxType){(Holder)holder, (ElemType)__builtin_ctz(set->elems[holder])};
    }
    return count == 1 ? found : (OnnxType){0};
}

const char *type_set_text(Arena *arena, const TypeSet *set)
{
    static const char *const holders[HOLDS_COUNT] = {"", "sequences", "optionals",
                                                     "optional sequences", "maps"};
    Text text = new_text(arena);

    for (int elem = 0; elem < TYPE_COUNT; elem++)
        if (set->elems[HOLDS_TENSOR] >> elem & 1 && type_info((ElemType)elem)->kind != KIND_COMPLEX)
            text_join(&text, ", ", type_name((ElemType)elem));
    for (int holder = HOLDS_SEQUENCE; holder < HOLDS_COUNT; holder++)
        if (set->elems[holder])
            text_join(&text, ", ", holders[holder]);
    return text_string(&text);
}
