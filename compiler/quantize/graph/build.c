/* Adding values, nodes and attributes to a draft. */
#include "quantize/graph/draft.h"
#include "quantize/graph/query.h"

OnnxValue *draft_value(Draft *d, const char *name, const char *suffix)
{
    const char *unique = claim_name(d->arena, &d->names, format(d->arena, "%s%s", name, suffix));
    OnnxValue *value = new_onnx_value(d->arena, d->model, unique);

    value->type = tensor_type(TYPE_FLOAT32);
    return value;
}

void become_initializer(Draft *d, OnnxValue *value, const Tensor *t)
{
    value->type = tensor_type(t->type);
    value->producer = NULL;
    value->initializer = t;
    list_add(d->arena, &d->model->graph->initializers, value);
}

OnnxValue *draft_constant(Draft *d, const char *name, const char *suffix, const Tensor *t)
{
    OnnxValue *value = draft_value(d, name, suffix);

    become_initializer(d, value, t);
    return value;
}

OnnxValue *draft_scalar(Draft *d, ElemType type, double number)
{
    Tensor *t = new_tensor(d->arena, type, SCALAR_SHAPE);

    set_number(t, 0, number);
    return draft_constant(d, "constant", "", t);
}

OnnxValue *draft_ints(Draft *d, int count, const int64_t *numbers)
{
    return draft_constant(d, "constant", "", tensor_of(d->arena, TYPE_INT64, count, numbers));
}

const Declaration *open_declaration(Arena *arena, ElemType type)
{
    return arena_copy(arena, &(Declaration){tensor_type(type), .rank = -1}, 1, sizeof(Declaration));
}

void add_graph_input(Draft *d, OnnxGraph *graph, OnnxValue *value)
{
    value->declaration = open_declaration(d->arena, value->type.elem);
    list_add(d->arena, &graph->inputs, value);
}

void add_graph_output(Draft *d, OnnxGraph *graph, OnnxValue *value)
{
    size_t bytes = sizeof(Declaration *) * (size_t)graph->outputs.count;

    graph->output_declarations =
        arena_resize(d->arena, graph->output_declarations, bytes, bytes + sizeof(Declaration *));
    graph->output_declarations[graph->outputs.count] = open_declaration(d->arena, TYPE_NONE);
    list_add(d->arena, &graph->outputs, value);
}

/* For an attribute that has an element for each scan output. */
static void append_zero(Draft *d, OnnxNode *scan, const char *name)
{
    const Attribute *given = find_attribute(scan, name);
    int count = given ? (int)tensor_count(given->value) : 0;
    int64_t *numbers = NEW_ARRAY(d->arena, int64_t, count + 1);

    for (int i = 0; i < count; i++)
        numbers[i] = tensor_int(given->value, i);
    if (given)
        put_ints(d, scan, name, count + 1, numbers);
}

void expose_value(Draft *d, OnnxNode *scan, OnnxValue *value)
{
    if (scan) {
        add_graph_output(d, scan_body(scan), value);
        append_zero(d, scan, "scan_output_axes");
        append_zero(d, scan, "scan_output_directions");
        value = draft_value(d, value->name, "_steps");
        value->producer = scan;
        list_add(d->arena, &scan->outputs, value);
    }
    add_graph_output(d, d->model->graph, value);
}

OnnxValue *draft_operator(Draft *d, const char *op_type, OnnxValue *output,
                          OnnxValue *const *inputs)
{
    OnnxNode *node = NEW(d->arena, OnnxNode);

    node->origin = d->origin;
    node->origin.op_type = op_type;
    node->origin.opset = d->model->opset;
    node->domain = "";
    for (; *inputs; inputs++)
        list_add(d->arena, &node->inputs, *inputs);
    if (!output)
        output = draft_value(d, d->origin.name, format(d->arena, "/%s", op_type));
    output->producer = node;
    list_add(d->arena, &node->outputs, output);
    keep_node(d, node);
    return output;
}

void hand_over(OnnxValue *from, OnnxValue *to)
{
    OnnxNode *node = from->producer;

    for (int k = 0; k < node->outputs.count; k++)
        if (node->outputs.items[k] == from)
            node->outputs.items[k] = to;
    to->producer = node;
}

void set_input(Draft *d, OnnxNode *node, int index, OnnxValue *value)
{
    while (node->inputs.count <= index)
        list_add(d->arena, &node->inputs, NULL);
    node->inputs.items[index] = value;
}

void remove_attribute(OnnxNode *node, const char *name)
{
    int kept = 0;

    for (int i = 0; i < node->attributes.count; i++)
        if (!streq(node->attributes.items[i].name, name))
            node->attributes.items[kept++] = node->attributes.items[i];
    node->attributes.count = kept;
}

void put_attribute(Draft *d, OnnxNode *node, Attribute attribute)
{
    remove_attribute(node, attribute.name);
    list_add(d->arena, &node->attributes, attribute);
}

static void put_scalar(Draft *d, OnnxNode *node, const char *name, AttributeKind kind, Tensor *t)
{
    t->shape = SCALAR_SHAPE;
    put_attribute(d, node, (Attribute){name, kind, .value = t});
}

void put_int(Draft *d, OnnxNode *node, const char *name, int64_t number)
{
    put_scalar(d, node, name, ATTRIBUTE_INT, tensor_of(d->arena, TYPE_INT64, 1, &number));
}

void put_float(Draft *d, OnnxNode *node, const char *name, double number)
{
    put_scalar(d, node, name, ATTRIBUTE_FLOAT,
               tensor_of(d->arena, TYPE_FLOAT32, 1, &(float){(float)number}));
}

void put_string(Draft *d, OnnxNode *node, const char *name, const char *string)
{
    put_scalar(d, node, name, ATTRIBUTE_STRING, tensor_of(d->arena, TYPE_STRING, 1, &string));
}

void put_ints(Draft *d, OnnxNode *node, const char *name, int count, const int64_t *numbers)
{
    const Tensor *t = tensor_of(d->arena, TYPE_INT64, count, numbers);

    put_attribute(d, node, (Attribute){name, ATTRIBUTE_INTS, .value = t});
}
