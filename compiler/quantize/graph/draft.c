/* Copying a model, walking it, and finishing it. */
#include "quantize/graph/draft.h"

#include "quantize/graph/query.h"

static OnnxValue *copy_value(Draft *d, const OnnxValue *value)
{
    if (value && !d->values[value->id]) {
        d->values[value->id] = arena_copy(d->arena, value, 1, sizeof *value);
        claim_name(d->arena, &d->names, value->name);
    }
    return value ? d->values[value->id] : NULL;
}

static OnnxValues copy_values(Draft *d, OnnxValues values)
{
    OnnxValues copy = {0};

    for (int i = 0; i < values.count; i++)
        list_add(d->arena, &copy, copy_value(d, values.items[i]));
    return copy;
}

static OnnxGraph *copy_graph(Draft *d, const OnnxGraph *graph);

static OnnxNode *copy_node(Draft *d, const OnnxNode *node)
{
    OnnxNode *copy = NEW(d->arena, OnnxNode);

    *copy = *node;
    copy->attributes.items = NULL;
    copy->attributes.count = copy->attributes.capacity = 0;
    copy->repair = REPAIR_NONE;
    copy->exact_form = NULL;
    copy->inputs = copy_values(d, node->inputs);
    copy->outputs = copy_values(d, node->outputs);
    copy->captures = copy_values(d, node->captures);
    for (int k = 0; k < copy->outputs.count; k++)
        if (copy->outputs.items[k])
            copy->outputs.items[k]->producer = copy;
    for (int k = 0; k < node->attributes.count; k++) {
        Attribute attribute = node->attributes.items[k];
        if (attribute.graph)
            attribute.graph = copy_graph(d, attribute.graph);
        list_add(d->arena, &copy->attributes, attribute);
    }
    return copy;
}

static OnnxGraph *copy_graph(Draft *d, const OnnxGraph *graph)
{
    OnnxGraph *copy = NEW(d->arena, OnnxGraph);

    *copy = (OnnxGraph){.prefix = graph->prefix, .source = graph->source, .is_edited = true};
    copy->inputs = copy_values(d, graph->inputs);
    copy->initializers = copy_values(d, graph->initializers);
    for (int i = 0; i < graph->nodes.count; i++)
        list_add(d->arena, &copy->nodes, copy_node(d, graph->nodes.items[i]));
    copy->outputs = copy_values(d, graph->outputs);
    copy->output_declarations = arena_copy(d->arena, graph->output_declarations,
                                           (size_t)graph->outputs.count, sizeof(Declaration *));
    return copy;
}

Draft *new_draft(Context *context, const Model *model)
{
    Arena *arena = context->arena;
    Draft *d = NEW(arena, Draft);

    *d = (Draft){context, arena, arena_copy(arena, model, 1, sizeof *model),
                 NEW_ARRAY(arena, OnnxValue *, model->value_count), .origin = {.name = ""}};
    d->graph = d->model->graph = copy_graph(d, model->graph);
    return d;
}

static void keep_needed_values(OnnxValues *values, const bool *is_needed)
{
    int kept = 0;

    for (int i = 0; i < values->count; i++)
        if (is_needed[values->items[i]->id])
            values->items[kept++] = values->items[i];
    values->count = kept;
}

static bool gives_needed(const OnnxNode *node, const bool *is_needed)
{
    for (int k = 0; k < node->outputs.count; k++)
        if (node->outputs.items[k] && is_needed[node->outputs.items[k]->id] &&
            node->outputs.items[k]->producer == node)
            return true;
    return false;
}

static void keep_needed(OnnxGraph *graph, bool *is_needed)
{
    int first = graph->nodes.count;

    for (int i = 0; i < graph->outputs.count; i++)
        is_needed[graph->outputs.items[i]->id] = true;
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        OnnxNode *node = graph->nodes.items[i];
        if (!gives_needed(node, is_needed))
            continue;
        graph->nodes.items[--first] = node;
        for (int k = 0; k < node->inputs.count; k++)
            if (node->inputs.items[k])
                is_needed[node->inputs.items[k]->id] = true;
        for (int k = 0; k < node->attributes.count; k++)
            if (node->attributes.items[k].graph)
                keep_needed(node->attributes.items[k].graph, is_needed);
        keep_needed_values(&node->captures, is_needed);
    }
    graph->nodes.count -= first;
    for (int i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i] = graph->nodes.items[first + i];
    keep_needed_values(&graph->initializers, is_needed);
}

void remove_unused(Draft *d)
{
    keep_needed(d->model->graph, NEW_ARRAY(d->arena, bool, d->model->value_count));
}

void keep_node(Draft *d, OnnxNode *node)
{
    list_add(d->arena, &d->graph->nodes, node);
}

void rewrite_nodes(Draft *d, OnnxGraph *graph, NodeRule rule, void *data)
{
    OnnxGraph before = *graph, *outer = d->graph;
    Origin origin = d->origin;

    d->graph = graph;
    graph->nodes.items = NULL;
    graph->nodes.count = graph->nodes.capacity = 0;
    for (int i = 0; i < before.nodes.count; i++) {
        d->origin = before.nodes.items[i]->origin;
        if (!rule(d, before.nodes.items[i], data))
            keep_node(d, before.nodes.items[i]);
    }
    d->graph = outer;
    d->origin = origin;
}

typedef struct {
    Draft *draft;
    NodeRule rule;
    void *data;
} Rewrite;

static void rewrite_graph(void *data, OnnxGraph *graph)
{
    const Rewrite *r = data;

    rewrite_nodes(r->draft, graph, r->rule, r->data);
}

void rewrite_all_nodes(Draft *d, NodeRule rule, void *data)
{
    for_each_graph(d->model->graph, rewrite_graph, &(Rewrite){d, rule, data});
}

static bool spell_out_bias(Draft *d, OnnxNode *node, void *data)
{
    (void)data;
    if (!is_operator(node, "MatMul") || node->inputs.count < 3)
        return false;

    OnnxValue *y = first_output(node), *product = draft_value(d, y->name, "_product");
    OnnxValue *bias = node->inputs.items[--node->inputs.count];
    hand_over(y, product);
    keep_node(d, node);
    APPLY_INTO(d, "Add", y, product, bias);
    return true;
}

Model *finish_draft(Draft *d)
{
    bool was_quiet = d->context->is_quiet;

    rewrite_all_nodes(d, spell_out_bias, NULL);
    remove_unused(d);
    d->context->is_quiet = true; /* repairs were reported when the model was read */
    if (!check_model(d->context, d->model))
        give_up(d->context);
    d->context->is_quiet = was_quiet;
    return d->model;
}
