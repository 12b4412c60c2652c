/* Walks the model, and hands each node to its operator's row. */
#include "decompose/core/decomposer.h"
#include "decompose/core/size_search.h"
#include "frontend/schema.h"

const OpRow *find_row(const Schema *schema)
{
    const OpRow *best = NULL;

    for (const OpRow *const *family = op_families; *family; family++)
        for (const OpRow *row = *family; row->name; row++)
            if (streq(row->name, schema->name) && row->since <= schema->since &&
                streq(row->domain ? row->domain : "", schema->domain) &&
                (!best || row->since > best->since))
                best = row;
    return best;
}

bool can_decompose(const Schema *schema)
{
    return find_row(schema) != NULL;
}

static const OpRow *require_row(Decomposer *d, const OnnxNode *node)
{
    const OpRow *row = table_find(&d->rows, &node->schema, sizeof(Schema *));

    if (!row && !(row = find_row(node->schema)))
        fail(d->m->context,
             "onnxc does not compile this operator\n"
             "help: do this step outside the model; `onnxc ops` lists what compiles");
    table_insert(d->m->arena, &d->rows, &node->schema, sizeof(Schema *), row);
    return row;
}

static bool is_bound(const Decomposer *d, const OnnxValue *value)
{
    return !value || d->bindings[value->id].tensor || d->bindings[value->id].sequence;
}

static void require_bound(const Decomposer *d, const OnnxValues *values)
{
    for (int i = 0; i < values->count; i++)
        if (!is_bound(d, values->items[i]))
            give_up(d->m->context);
}

static void decompose_node(void *data)
{
    Op *op = data;
    const OnnxNode *node = op->node;

    op->m->context->origin = &node->origin;
    op->row = node->function ? &custom_row : require_row(op->decomposer, node);
    require_bound(op->decomposer, &node->inputs);
    require_bound(op->decomposer, &node->captures);
    op->version = node->schema->since;
    op->variant = op->row->variant;
    op->attribute_is_read = NEW_ARRAY(op->arena, bool, node->attributes.count);
    follow_open_ranks(op);
    op->row->decompose(op);
    check_attributes_were_read(op);
    for (int i = 0; i < node->outputs.count; i++)
        ASSERT(op->m->context, is_bound(op->decomposer, node->outputs.items[i]));
    op->decomposer->finished_nodes++;
}

static void decompose_graph(Decomposer *d, const OnnxGraph *graph)
{
    Module *m = d->m;

    for (int i = 0; i < graph->initializers.count; i++) {
        const OnnxValue *value = graph->initializers.items[i];
        d->bindings[value->id] = (Binding){.tensor = core_constant(d, value->initializer)};
        d->bindings[value->id].tensor->name = value->name;
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        Op op = {.m = m, .arena = m->arena, .node = node, .decomposer = d};
        Graph *building = m->building;
        if (attempt(m->context, decompose_node, &op))
            continue;

        m->building = building;
        for (int k = 0; k < node->outputs.count; k++)
            if (node->outputs.items[k])
                d->bindings[node->outputs.items[k]->id] = (Binding){0};
    }
    require_bound(d, &graph->outputs);
    require_closed_ranks(d, &graph->outputs);
}

const Binding *decompose_subgraph(Op *op, const OnnxGraph *graph, const Binding *inputs)
{
    Decomposer *d = op->decomposer;
    Binding *outputs = NEW_ARRAY(op->arena, Binding, graph->outputs.count);

    for (int i = 0; i < graph->inputs.count; i++)
        d->bindings[graph->inputs.items[i]->id] = inputs[i];
    decompose_graph(d, graph);
    for (int i = 0; i < graph->outputs.count; i++)
        outputs[i] = d->bindings[graph->outputs.items[i]->id];
    return outputs;
}

static void decompose_whole(void *data)
{
    Decomposer *d = data;
    Module *m = d->m;
    int errors = m->context->errors;

    d->interface.graph = m->main;
    d->bindings = NEW_ARRAY(m->arena, Binding, d->model->value_count);
    d->open_ranks = NEW_ARRAY(m->arena, OpenRank, d->model->value_count);
    d->string_type = choose_string_type(d);
    bind_inputs(d);
    decompose_graph(d, d->model->graph);
    if (m->context->errors > errors)
        give_up(m->context);
    bind_outputs(d);
}

bool try_decomposing(Decomposer *d)
{
    return attempt(d->m->context, decompose_whole, d);
}

Interface decompose_model(Module *m, const Model *model, const InputFacts *facts,
                          bool *is_tied_to_samples)
{
    Decomposer d = {.m = m, .model = model, .facts = facts};

    if (!try_decomposing(&d)) {
        advise_on_sizes(&d);
        give_up(m->context);
    }
    *is_tied_to_samples = d.tied_inputs.count > 0;
    return d.interface;
}
