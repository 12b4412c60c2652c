#include "quantize/graph/query.h"

typedef struct {
    Arena *arena;
    Uses *uses;
} UseFinder;

static void note_uses(void *data, OnnxGraph *graph)
{
    const UseFinder *f = data;

    for (int i = 0; i < graph->outputs.count; i++)
        f->uses[graph->outputs.items[i]->id].is_output = true;
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        for (int k = 0; k < node->inputs.count; k++) {
            if (!node->inputs.items[k])
                continue;

            OnnxNodes *readers = &f->uses[node->inputs.items[k]->id].readers;
            if (!readers->count || readers->items[readers->count - 1] != node)
                list_add(f->arena, readers, node);
        }
    }
}

Uses *find_uses(Arena *arena, const Model *model)
{
    UseFinder f = {arena, NEW_ARRAY(arena, Uses, model->value_count)};

    for_each_graph(model->graph, note_uses, &f);
    return f.uses;
}

OnnxNode *only_reader(const Uses *uses, const OnnxValue *value)
{
    const Uses *u = &uses[value->id];

    return u->readers.count == 1 && !u->is_output ? u->readers.items[0] : NULL;
}

bool is_operator(const OnnxNode *node, const char *op_types)
{
    return node && !*node->domain && !node->function && is_one_of(node->origin.op_type, op_types);
}

OnnxValue *first_output(const OnnxNode *node)
{
    for (int k = 0; k < node->outputs.count; k++)
        if (node->outputs.items[k])
            return node->outputs.items[k];
    return NULL;
}

bool has_subgraph(const OnnxNode *node)
{
    for (int k = 0; k < node->attributes.count; k++)
        if (node->attributes.items[k].graph)
            return true;
    return false;
}

OnnxGraph *scan_body(const OnnxNode *scan)
{
    return find_attribute(scan, "body")->graph;
}

int scan_state_count(const OnnxNode *scan)
{
    return scan->inputs.count - (int)number_attribute(scan, "num_scan_inputs", 0, 0);
}

double number_attribute(const OnnxNode *node, const char *name, int index, double otherwise)
{
    const Attribute *a = find_attribute(node, name);

    return a && index < tensor_count(a->value) ? tensor_number(a->value, index) : otherwise;
}

const char *string_attribute(const OnnxNode *node, const char *name, const char *otherwise)
{
    const Attribute *a = find_attribute(node, name);

    return a ? tensor_string(a->value, 0) : otherwise;
}

bool is_float32(const OnnxValue *value)
{
    return value && same_type(value->type, tensor_type(TYPE_FLOAT32));
}

const Tensor *float_constant(const OnnxValue *value)
{
    return is_float32(value) ? onnx_constant(value) : NULL;
}

bool is_scalar_constant(const OnnxValue *value, double *number)
{
    const Tensor *t = value ? onnx_constant(value) : NULL;

    if (!t || tensor_count(t) != 1 || is_string(t->type))
        return false;
    *number = tensor_number(t, 0);
    return true;
}

int64_t size_at(Shape shape, int axis)
{
    return dim_at(shape, axis).constant;
}
