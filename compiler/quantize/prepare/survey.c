/* Shapes and constants come from the compiler's own decomposition, of a copy of the model in which
 * every value is an output. */
#include "ir/known.h"
#include "quantize/prepare/prepare.h"

enum { LARGEST_FILLED_CONSTANT = 4096 };

typedef struct {
    Job *job;
    Draft *copy;
    Extent *extents;
    OnnxValues exposed;
    Module *module;
    Value **cores; /* by id; NULL in a Scan's body */
} Survey;

static void expose_all(Survey *s, OnnxNode *scan, OnnxValues values)
{
    for (int i = 0; i < values.count; i++) {
        const OnnxValue *value = values.items[i];
        if (!value || value->type.holder != HOLDS_TENSOR || (scan && !is_float32(value)))
            continue;
        s->extents[value->id].scan = scan;
        expose_value(s->copy, scan ? s->copy->values[first_output(scan)->id]->producer : NULL,
                     s->copy->values[value->id]);
        list_add(s->copy->arena, &s->exposed, values.items[i]);
    }
}

static void expose_graph(Survey *s, OnnxNode *scan, const OnnxGraph *graph)
{
    expose_all(s, scan, graph->inputs);
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        expose_all(s, scan, node->outputs);
        if (!scan && is_operator(node, "Scan"))
            expose_graph(s, node, scan_body(node));
    }
}

static bool has_fixed_inputs(const OnnxGraph *graph)
{
    for (int i = 0; i < graph->inputs.count; i++) {
        const Declaration *declared = graph->inputs.items[i]->declaration;
        for (int axis = 0; axis < declared->rank; axis++)
            if (declared->dims[axis].size < 0)
                return false;
        if (declared->rank < 0)
            return false;
    }
    return true;
}

static void note_extent(Extent *extent, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = dim(dim_high(shape.dims[axis]));
    extent->steps = extent->scan ? size_at(shape, 0) : 1;
    extent->shape = extent->scan ? remove_dim(shape, 0) : shape;
}

/* Leaves the context in an arena of its own, until end_survey. */
static Survey begin_survey(Job *job)
{
    Context *context = job->context;
    const Model *model = job->draft->model;
    Survey s = {job, .extents = NEW_ARRAY(job->arena, Extent, model->value_count)};
    bool is_tied_to_samples;

    remove_unused(job->draft);
    context->arena = inner_arena(job->arena);
    context->is_quiet = true;
    s.copy = new_draft(context, model);
    s.copy->model->graph->outputs.count = 0;
    expose_graph(&s, NULL, model->graph);
    s.module = new_module(context);
    s.module->evaluator = (Evaluator){job->host->evaluate_constants, s.module};
    decompose_model(s.module, finish_draft(s.copy), read_sample(context, job->samples, 0),
                    &is_tied_to_samples);
    job->has_fixed_sizes = has_fixed_inputs(model->graph) && !is_tied_to_samples;
    s.cores = NEW_ARRAY(context->arena, Value *, model->value_count);
    for (int i = 0; i < s.exposed.count; i++) {
        int id = s.exposed.items[i]->id;
        note_extent(&s.extents[id], s.module->main->outputs.items[i]->shape);
        s.cores[id] = s.extents[id].scan ? NULL : s.module->main->outputs.items[i];
    }
    job->extents = s.extents;
    return s;
}

static void end_survey(Job *job)
{
    arena_free(job->context->arena);
    job->context->arena = job->arena;
    job->context->is_quiet = false;
}

void survey_model(Job *job)
{
    begin_survey(job);
    end_survey(job);
}

static bool gives_constants(const Survey *s, const OnnxNode *node, const bool *is_known)
{
    const Value *core = s->cores[first_output(node)->id];

    if (!core || node->function || has_subgraph(node) ||
        starts_with(node->origin.op_type, "Random") ||
        is_operator(node, "Bernoulli Multinomial Dropout"))
        return false;
    if (is_operator(node, "Shape Size"))
        return s->job->has_fixed_sizes && is_made_of_constants(core);
    if (!shape_is_fixed(core->shape) || is_string(core->type) ||
        (is_operator(node, "ConstantOfShape Expand Tile") &&
         most_elements(core->shape) > LARGEST_FILLED_CONSTANT))
        return false;
    for (int k = 0; k < node->inputs.count; k++)
        if (node->inputs.items[k] && !node->inputs.items[k]->initializer &&
            !is_known[node->inputs.items[k]->id])
            return false;
    return true;
}

/* The constants that nodes which stay will read. */
static OnnxValues find_constants(const Survey *s)
{
    Arena *arena = s->copy->arena;
    const Model *model = s->job->draft->model;
    const Uses *uses = find_uses(arena, model);
    bool *is_known = NEW_ARRAY(arena, bool, model->value_count);
    OnnxValues wanted = {0};

    for (int i = 0; i < s->exposed.count; i++) {
        const OnnxValue *value = s->exposed.items[i];
        is_known[value->id] = value->producer && gives_constants(s, value->producer, is_known);
    }
    for (int i = 0; i < s->exposed.count; i++) {
        OnnxValue *value = s->exposed.items[i];
        const OnnxNodes *readers = &uses[value->id].readers;
        bool is_read = false;
        for (int k = 0; k < readers->count; k++)
            is_read |= !is_known[first_output(readers->items[k])->id];
        if (is_known[value->id] && is_read && !uses[value->id].is_output)
            list_add(arena, &wanted, value);
    }
    return wanted;
}

/* The node may stay for its other outputs, so it gets a stand-in for this one. */
static void replace_by_constant(Draft *d, OnnxValue *value, const Tensor *t)
{
    Tensor *copy = arena_copy(d->arena, t, 1, sizeof *t);
    OnnxValue *stand_in = draft_value(d, value->name, "_unused");

    copy->data = arena_copy(d->arena, t->data, (size_t)tensor_bytes(t), 1);
    stand_in->type = value->type;
    hand_over(value, stand_in);
    become_initializer(d, value, copy);
}

static void evaluate_constant_values(Job *job)
{
    Survey s = begin_survey(job);
    Arena *arena = s.copy->arena;
    OnnxValues wanted = find_constants(&s);
    Values computed = {0};

    for (int i = 0; i < wanted.count; i++)
        if (!is_constant(s.cores[wanted.items[i]->id]))
            list_add(arena, &computed, s.cores[wanted.items[i]->id]);

    const Tensor **results = NEW_ARRAY(arena, const Tensor *, computed.count);
    if (computed.count)
        s.module->evaluator.run(s.module, &computed, results);
    for (int i = 0; i < wanted.count; i++) {
        const Value *core = s.cores[wanted.items[i]->id];
        replace_by_constant(job->draft, wanted.items[i],
                            is_constant(core) ? known_tensor(core) : *results++);
    }
    end_survey(job);
}

/* Two branches may use one name, and now they may come into one graph. */
static void rename_values(Draft *d, Table *taken, OnnxValues values)
{
    for (int i = 0; i < values.count; i++) {
        OnnxValue *value = values.items[i];
        if (value && table_get(taken, value->name))
            value->name = claim_name(d->arena, &d->names, value->name);
        if (value)
            table_set(d->arena, taken, value->name, value);
    }
}

typedef struct {
    Table names; /* that have come out of branches */
    bool has_inlined;
} Inlining;

static bool inline_branch(Draft *d, OnnxNode *node, void *data)
{
    Inlining *inlining = data;
    double condition;

    if (!is_operator(node, "If") || !is_scalar_constant(node_input(node, 0), &condition))
        return false;

    const OnnxGraph *branch =
        find_attribute(node, condition ? "then_branch" : "else_branch")->graph;
    rename_values(d, &inlining->names, branch->initializers);
    for (int i = 0; i < branch->initializers.count; i++)
        list_add(d->arena, &d->graph->initializers, branch->initializers.items[i]);
    for (int i = 0; i < branch->nodes.count; i++) {
        rename_values(d, &inlining->names, branch->nodes.items[i]->outputs);
        keep_node(d, branch->nodes.items[i]);
    }
    for (int k = 0; k < node->outputs.count; k++)
        if (node->outputs.items[k])
            APPLY_INTO(d, "Identity", node->outputs.items[k], branch->outputs.items[k]);
    inlining->has_inlined = true;
    return true;
}

void fold_constants(Job *job)
{
    Inlining inlining = {0};

    do {
        inlining.has_inlined = false;
        evaluate_constant_values(job);
        rewrite_nodes(job->draft, job->draft->model->graph, inline_branch, &inlining);
    } while (inlining.has_inlined);
    survey_model(job);
}
