#include "lower/lower.h"

#include "lower/form.h"

static void enter_names(Lowering *l, const OnnxValues *values)
{
    for (int i = 0; i < values->count; i++)
        if (values->items[i] && !table_get(&l->names, values->items[i]->name))
            claim_name(l->arena, &l->names, values->items[i]->name);
}

static void enter_graph_names(void *lowering, OnnxGraph *graph)
{
    enter_names(lowering, &graph->inputs);
    enter_names(lowering, &graph->initializers);
    for (int i = 0; i < graph->nodes.count; i++)
        enter_names(lowering, &graph->nodes.items[i]->outputs);
}

OnnxValue *new_lowered_value(Lowering *l, const char *name, ElemType type)
{
    if (!l->names.count)
        for_each_graph(l->model->graph, enter_graph_names, l);

    OnnxValue *value = new_onnx_value(l->arena, l->model, claim_name(l->arena, &l->names, name));
    value->type = tensor_type(type);
    return value;
}

typedef struct {
    Lowering lowering;
    ElemType *read_as; /* by value id: the type that all of its readers want, or else its own */
} Rereading;

static void note_reader(Rereading *r, const OnnxValue *value, ElemType meant)
{
    ElemType *agreed = &r->read_as[value->id];

    *agreed = meant && (!*agreed || *agreed == meant) ? meant : value->type.elem;
}

static void note_readers(void *data, OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        for (int k = 0; k < node->inputs.count; k++)
            if (node->inputs.items[k])
                note_reader(data, node->inputs.items[k],
                            node->repair ? type_of_raw_bits(node, k) : TYPE_NONE);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        note_reader(data, graph->outputs.items[i], TYPE_NONE);
}

/* The constant changes its type where it stands, unless another reader needs it as it is. */
static OnnxValue *reread(Rereading *r, OnnxGraph *graph, OnnxValue *value, ElemType type)
{
    Arena *arena = r->lowering.arena;
    Tensor *t = arena_copy(arena, onnx_constant(value), 1, sizeof *t);

    t->type = type;
    if (r->read_as[value->id] != type) {
        value = new_lowered_value(&r->lowering,
                                  format(arena, "%s_%s", value->name, type_name(type)), type);
        list_add(arena, &graph->initializers, value);
    }
    value->type.elem = type;
    if (value->producer)
        value->producer->attributes.items[0].value = t;
    else
        value->initializer = t;
    return value;
}

static void reread_constants(void *data, OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        for (int k = 0; node->repair && k < node->inputs.count; k++) {
            ElemType meant = type_of_raw_bits(node, k);
            if (meant)
                node->inputs.items[k] = reread(data, graph, node->inputs.items[k], meant);
        }
    }
}

void lower_model(Context *context, Model *model)
{
    Rereading r = {{.context = context, .arena = context->arena, .model = model},
                   NEW_ARRAY(context->arena, ElemType, model->value_count)};

    for_each_graph(model->graph, note_readers, &r);
    for_each_graph(model->graph, reread_constants, &r);
}

static bool drops_an_input(const OnnxNode *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.items[i] && !parameter_at(node->schema->inputs, i))
            return true;
    return false;
}

/* The checker has seen a later version that takes the node's types, so the search ends. It ends
 * sooner at a version that has dropped one of its inputs, as that needs a new export anyway. */
static int lowest_opset_with_form(Lowering *l, OnnxNode node)
{
    do {
        node.origin.opset++;
        node.schema = find_schema(node.domain, node.origin.op_type, node.origin.opset);
    } while (node.origin.opset < NEWEST_OPSET && !drops_an_input(&node) && !fits_schema(&node) &&
             !exact_form(l, &node));
    return node.origin.opset;
}

typedef struct {
    Lowering lowering;
    Severity severity;
} FormSearch;

static void find_forms(void *data, OnnxGraph *graph)
{
    FormSearch *s = data;
    Context *context = s->lowering.context;

    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        if (!node->repair || node->exact_form || fits_schema(node) ||
            (node->exact_form = exact_form(&s->lowering, node)))
            continue;
        context->origin = &node->origin;
        report(context, s->severity,
               "onnxc compiles it, but has no exact form of it to write at this opset\n"
               "help: the lowest opset that has one is %d; export the model at that or later",
               lowest_opset_with_form(&s->lowering, *node));
        context->origin = NULL;
    }
}

void find_exact_forms(Context *context, Model *model, Severity severity)
{
    FormSearch search = {{.context = context, .arena = context->arena, .model = model}, severity};

    for_each_graph(model->graph, find_forms, &search);
}
