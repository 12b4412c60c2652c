/* Nodes that --custom-op binds to the user's C functions. Their outputs are what the model
 * declares, or else what the operator gives, if onnxc knows it. */
#include "frontend/check.h"
#include "frontend/import.h"

typedef struct {
    Context *context;
    const OnnxValues *inputs; /* of the model */
    const PairOptions *options;
    bool *is_used; /* for each option */
} Binder;

static bool names_node(Arena *arena, const char *name, const OnnxNode *node)
{
    return streq(name, node->origin.name) || streq(name, node->origin.op_type) ||
           streq(name, format(arena, "%s::%s", node->domain, node->origin.op_type));
}

static const Pb__ValueInfo *value_named(Pb__ValueInfo *const *values, size_t count,
                                        const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (streq(or_empty(values[i]->name), name))
            return values[i];
    return NULL;
}

static void declare_output(Context *context, const Pb__Graph *proto, OnnxValue *value)
{
    const Pb__ValueInfo *info = value_named(proto->value_info, proto->n_value_info, value->name);

    if (!info)
        info = value_named(proto->output, proto->n_output, value->name);
    value->declaration = import_declaration(context, info ? info->type : NULL, value->name);
}

static bool names_input_axis(const Binder *b, const char *name)
{
    for (int i = 0; name && i < b->inputs->count; i++) {
        const Declaration *declared = b->inputs->items[i]->declaration;
        for (int axis = 0; declared && axis < declared->rank; axis++)
            if (streq(or_empty(declared->dims[axis].name), name))
                return true;
    }
    return false;
}

static bool is_complete(const Binder *b, const Declaration *declared)
{
    for (int axis = 0; axis < declared->rank; axis++)
        if (declared->dims[axis].size < 0 && !names_input_axis(b, declared->dims[axis].name))
            return false;
    return declared->type.elem && declared->rank >= 0;
}

static void declare_outputs(const Binder *b, const OnnxGraph *graph, OnnxNode *node)
{
    bool is_known = find_schema(node->domain, node->origin.op_type, node->origin.opset);

    for (int k = 0; k < node->outputs.count; k++) {
        OnnxValue *output = node->outputs.items[k];
        if (!output)
            continue;
        declare_output(b->context, graph->source, output);
        node->follows_rule |= is_known && !is_complete(b, output->declaration);
    }
}

static void bind_graph(void *binder, OnnxGraph *graph)
{
    const Binder *b = binder;

    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        for (int k = 0; k < b->options->count; k++) {
            if (names_node(b->context->arena, b->options->items[k].left, node)) {
                node->function = b->options->items[k].right;
                b->is_used[k] = true;
            }
        }
        if (node->function)
            declare_outputs(b, graph, node);
    }
}

void bind_custom_operators(Context *context, Model *model)
{
    const PairOptions *options = &context->options->custom_operators;
    Binder binder = {context, &model->graph->inputs, options,
                     NEW_ARRAY(context->arena, bool, options->count)};

    if (options->count)
        for_each_graph(model->graph, bind_graph, &binder);
    for (int k = 0; k < options->count; k++)
        if (!binder.is_used[k])
            fail(context,
                 "--custom-op names %s, which the model does not have\n"
                 "help: give an operator, DOMAIN::OPERATOR, or a node's name",
                 quoted(context->arena, options->items[k].left));
}

static void type_output(Context *context, OnnxValue *output)
{
    const Declaration *declared = output->declaration;

    if (!declared->type.elem || declared->rank < 0)
        fail(
            context,
            "nothing gives the type and shape of its output %s\n"
            "help: declare them in the graph's value_info, with onnx.helper.make_tensor_value_info",
            quoted(context->arena, output->name));
    output->type = declared->type;
}

static void require_tensors(Context *context, const OnnxValues *values)
{
    for (int i = 0; i < values->count; i++) {
        const OnnxValue *value = values->items[i];
        if (value && !value->type.elem)
            give_up(context);
        if (value && (value->type.holder != HOLDS_TENSOR || is_string(value->type.elem)))
            fail(context, "%s\nhelp: a custom operator takes and gives tensors of numbers",
                 describe_value(context->arena, value));
    }
}

void require_custom_operands(Context *context, const OnnxNode *node)
{
    require_tensors(context, &node->inputs);
    require_tensors(context, &node->outputs);
}

void check_custom_node(Context *context, OnnxNode *node)
{
    static const Parameter no_parameters[] = {{0}};
    static const AttributeSchema no_attributes[] = {{0}};
    static const Schema empty = {.domain = "",
                                 .name = "",
                                 .since = 1,
                                 .inputs = no_parameters,
                                 .outputs = no_parameters,
                                 .attributes = no_attributes};

    node->schema = &empty;
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i])
            type_output(context, node->outputs.items[i]);
    require_custom_operands(context, node);
}
