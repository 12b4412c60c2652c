/* The sizes and types of the model's inputs and outputs. */
#include "quantize/prepare/prepare.h"

static void fix_sizes(Draft *d, const Options *options, OnnxValue *input, bool *dim_is_used)
{
    Declaration *fixed = arena_copy(d->arena, input->declaration, 1, sizeof *fixed);
    OnnxDim *dims = NEW_ARRAY(d->arena, OnnxDim, MAX_RANK);

    for (int axis = 0; axis < fixed->rank; axis++) {
        const OnnxDim given = dims[axis] = fixed->dims[axis];
        const char *name =
            given.name ? given.name : format(d->arena, "%s_dim%d", input->name, axis);
        for (int i = 0; given.size < 0 && i < options->dims.count; i++) {
            const DimOption *option = &options->dims.items[i];
            if (!option->is_range && streq(option->name, name)) {
                dims[axis] = (OnnxDim){.size = option->low};
                dim_is_used[i] = true;
            }
        }
    }
    /* A --shape that does not fit stays in the options, so that it is refused as usual. */
    for (int i = 0; i < options->shapes.count; i++) {
        const ShapeOption *option = &options->shapes.items[i];
        for (int axis = 0; option->sizes.count == fixed->rank && axis < fixed->rank; axis++)
            if (streq(option->input, input->name) && dims[axis].size < 0)
                dims[axis] = (OnnxDim){.size = option->sizes.items[axis]};
    }
    fixed->dims = dims;
    input->declaration = fixed;
}

void fix_inputs(Draft *d, Options *options, const InputFacts *constants)
{
    OnnxValues *inputs = &d->model->graph->inputs;
    bool *dim_is_used = NEW_ARRAY(d->arena, bool, options->dims.count);
    const Options given = *options;
    int kept = 0;

    for (int i = 0; i < inputs->count; i++) {
        OnnxValue *input = inputs->items[i];
        if (constants[i].constant && input->type.holder == HOLDS_TENSOR) {
            become_initializer(d, input, constants[i].constant->tensors.items[0]);
        } else {
            fix_sizes(d, options, input, dim_is_used);
            inputs->items[kept++] = input;
        }
    }
    inputs->count = kept;
    options->dims.items = NULL;
    options->dims.count = options->dims.capacity = options->constants.count = 0;
    for (int i = 0; i < given.dims.count; i++)
        if (!dim_is_used[i])
            list_add(d->arena, &options->dims, given.dims.items[i]);
}

static bool is_half(ElemType type)
{
    return type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
}

static const Tensor *widened(Arena *arena, const Tensor *t)
{
    Tensor *wide = new_tensor(arena, TYPE_FLOAT32, t->shape);

    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        set_number(wide, i, tensor_number(t, i));
    return wide;
}

static void widen_node(Draft *d, OnnxNode *node)
{
    for (int k = 0; k < node->attributes.count; k++) {
        Attribute *a = &node->attributes.items[k];
        if (a->kind == ATTRIBUTE_TENSOR && is_half(a->value->type))
            a->value = widened(d->arena, a->value);
    }
    if (is_operator(node, "Cast") && is_half((ElemType)number_attribute(node, "to", 0, 0)))
        put_int(d, node, "to", TYPE_FLOAT32);
}

static void widen_graph(void *data, OnnxGraph *graph)
{
    Draft *d = data;

    for (int i = 0; i < graph->initializers.count; i++) {
        OnnxValue *value = graph->initializers.items[i];
        if (is_half(value->type.elem)) {
            value->initializer = widened(d->arena, value->initializer);
            value->type.elem = TYPE_FLOAT32;
        }
    }
    for (int i = 0; i < graph->nodes.count; i++)
        widen_node(d, graph->nodes.items[i]);
    if (graph == d->model->graph)
        return;
    for (int i = 0; i < graph->inputs.count; i++)
        if (is_half(graph->inputs.items[i]->type.elem))
            graph->inputs.items[i]->declaration = open_declaration(d->arena, TYPE_FLOAT32);
    for (int i = 0; i < graph->outputs.count; i++)
        if (is_half(graph->outputs.items[i]->type.elem))
            graph->output_declarations[i] = open_declaration(d->arena, TYPE_FLOAT32);
}

/* The value stays inside the model under a new name, and the port that is returned has the old. */
static OnnxValue *split_port(Draft *d, OnnxValue *value)
{
    OnnxValue *port = draft_value(d, value->name, "_float32");
    const char *inner_name = port->name;

    port->name = value->name;
    port->type = value->type;
    port->declaration = value->declaration;
    value->name = inner_name;
    value->declaration = NULL;
    return port;
}

void widen_floats(Job *job)
{
    Draft *d = job->draft;
    OnnxGraph *graph = d->model->graph;

    for_each_graph(graph, widen_graph, d);

    OnnxGraph before = *graph;
    graph->nodes.items = NULL;
    graph->nodes.count = graph->nodes.capacity = 0;
    for (OnnxValue **v = graph->inputs.items; v < LIST_END(graph->inputs); v++) {
        OnnxValue *inner = *v;
        if (inner->type.holder == HOLDS_TENSOR && is_half(inner->type.elem)) {
            *v = split_port(d, inner);
            put_int(d, APPLY_INTO(d, "Cast", inner, *v)->producer, "to", TYPE_FLOAT32);
        }
    }
    for (int i = 0; i < before.nodes.count; i++)
        keep_node(d, before.nodes.items[i]);
    for (OnnxValue **v = graph->outputs.items; v < graph->outputs.items + job->output_count; v++) {
        OnnxValue *inner = *v;
        if (inner->type.holder == HOLDS_TENSOR && is_half(inner->type.elem)) {
            *v = split_port(d, inner);
            put_int(d, APPLY_INTO(d, "Cast", *v, inner)->producer, "to", (*v)->type.elem);
        }
    }
}
