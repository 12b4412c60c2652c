#include "ir/graph.h"

#include <inttypes.h>

#include "ir/attention.h"

static const char *const prim_names[PRIM_COUNT] = {
    [PRIM_INPUT] = "input",
    [PRIM_CONSTANT] = "constant",
    [PRIM_IOTA] = "iota",
    [PRIM_DIMENSION] = "dimension",
    [PRIM_SIZE] = "size",
    [PRIM_VIEW] = "view",
    [PRIM_PAD] = "pad",
    [PRIM_CONCAT] = "concat",
    [PRIM_GATHER] = "gather",
    [PRIM_SCATTER] = "scatter",
    [PRIM_MAP] = "map",
    [PRIM_LOOKUP] = "lookup",
    [PRIM_RESCALE] = "rescale",
    [PRIM_REDUCE] = "reduce",
    [PRIM_CUMULATE] = "cumulate",
    [PRIM_MATMUL] = "matmul",
    [PRIM_CONV] = "conv",
    [PRIM_POOL] = "pool",
    [PRIM_RESAMPLE] = "resample",
    [PRIM_SOFTMAX] = "softmax",
    [PRIM_NORMALIZE] = "normalize",
    [PRIM_ATTENTION] = "attention",
    [PRIM_IF] = "if",
    [PRIM_LOOP] = "loop",
    [PRIM_FUSED_ROWS] = "fused_rows",
    [PRIM_CHECK] = "check",
    [PRIM_CALL] = "call",
};

const char *prim_name(Prim prim)
{
    return prim_names[prim];
}

Module *new_module(Context *context)
{
    Module *m = NEW(context->arena, Module);

    *m = (Module){.context = context, .arena = context->arena, .dims = {.context = context}};
    m->main = m->building = new_graph(m);
    return m;
}

Graph *new_graph(Module *m)
{
    Graph *g = NEW(m->arena, Graph);

    g->module = m;
    return g;
}

Node *add_node(Module *m, Prim prim, Value *const *in, int in_count)
{
    Node *n = NEW(m->arena, Node);

    *n = (Node){.prim = prim, .graph = m->building, .in_count = in_count, .expr_start = in_count};
    n->in = arena_copy(m->arena, in, (size_t)in_count, sizeof(Value *));
    for (int i = 0; i < in_count; i++)
        if (in[i])
            in[i]->uses++;
    if (m->context->origin)
        list_add(m->arena, &n->origins, m->context->origin);
    list_add(m->arena, &m->building->nodes, n);
    return n;
}

void require_storable(const Module *m, ElemType type, Shape shape)
{
    if (most_elements(shape) > MAX_ELEMENTS)
        fail(m->context, "%s is over the limit of %" PRId64 " elements in a tensor\nhelp: %s",
             type_text(m->arena, type, shape), MAX_ELEMENTS,
             shape_is_fixed(shape)
                 ? "check the model's sizes, or split the tensor"
                 : "give tighter bounds, as in --dim NAME=1..128 or --max-size 64");
}

/* A broadcast takes no storage, so it is enough that loops can count along each axis. */
static bool can_be_viewed(Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (dim_high(shape.dims[axis]) > MAX_ELEMENTS)
            return false;
    return most_elements(shape) <= MAX_VIEWED_ELEMENTS;
}

Value *add_output(Node *n, ElemType type, Shape shape)
{
    Module *m = n->graph->module;
    Value *v = NEW(m->arena, Value);

    if (n->prim != PRIM_VIEW || !can_be_viewed(shape))
        require_storable(m, type, shape);
    *v = (Value){.type = type, .shape = shape, .node = n, .id = m->value_count++};
    v->reads_input = n->prim == PRIM_INPUT;
    for (int k = 0; k < n->in_count; k++)
        v->reads_input |= n->in[k] && n->in[k]->reads_input;
    if (!(n->out_count & (n->out_count - 1))) /* full whenever the count is a power of two */
        n->out = arena_resize(m->arena, n->out, (size_t)n->out_count * sizeof(Value *),
                              (size_t)max64(2 * (int64_t)n->out_count, 1) * sizeof(Value *));
    n->out[n->out_count++] = v;
    return v;
}

Node *clone_node(Module *m, const Node *n, Value *const *in, int in_count)
{
    Node *clone = add_node(m, n->prim, in, in_count), fresh = *clone;

    *clone = *n;
    clone->graph = fresh.graph;
    clone->in = fresh.in;
    clone->in_count = in_count;
    clone->expr_start = n->expr ? n->expr_start : in_count;
    clone->out = NULL;
    clone->out_count = clone->origins.count = clone->origins.capacity = 0;
    inherit_origins(clone, n);
    for (int i = 0; i < n->out_count; i++)
        add_output(clone, n->out[i]->type, n->out[i]->shape);
    return clone;
}

void inherit_origins(Node *n, const Node *absorbed)
{
    enum { MOST_ORIGINS = 16 }; /* keeps a long chain of fusions linear */

    for (int i = 0; i < absorbed->origins.count && n->origins.count < MOST_ORIGINS; i++) {
        const Origin *origin = absorbed->origins.items[i];
        int at = 0;
        while (at < n->origins.count && n->origins.items[at] != origin)
            at++;
        if (at < n->origins.count)
            continue;

        list_add(n->graph->module->arena, &n->origins, origin);
        for (; at && n->origins.items[at - 1]->index > origin->index; at--)
            n->origins.items[at] = n->origins.items[at - 1];
        n->origins.items[at] = origin;
    }
}

void *entry_for(const Table *table, const Value *v)
{
    return table_find(table, &v->id, sizeof v->id);
}

void set_entry(Table *table, const Value *v, const void *entry)
{
    table_insert(module_of(v)->arena, table, &v->id, sizeof v->id, entry);
}

const Counter *counter_of(const Graph *g, const Symbol *symbol)
{
    for (int i = 0; i < g->counters.count; i++)
        if (g->counters.items[i].symbol == symbol)
            return &g->counters.items[i];
    return NULL;
}

Node *produced_by(const Value *v, Prim prim)
{
    return v && v->node->prim == prim ? v->node : NULL;
}

Value *storage_of(const Value *v)
{
    while (produced_by(v, PRIM_VIEW))
        v = v->node->in[0];
    return (Value *)v;
}

bool has_effects(const Node *n)
{
    if (n->prim == PRIM_CALL)
        return n->routine->has_effects;
    return n->prim == PRIM_CHECK || n->prim == PRIM_SIZE || n->bodies[0];
}

ElemType result_type(const Node *n)
{
    for (int i = 0; n->expr && i < n->expr->count; i++)
        if (n->expr->items[i].op == S_RESULT)
            return n->expr->items[i].type;
    return n->out[0]->type;
}

int64_t most_bytes(const Value *v)
{
    return type_bytes(v->type, most_elements(v->shape));
}

int64_t window_size(const Window *window)
{
    int64_t size = 1;

    for (int axis = 0; axis < window->rank; axis++)
        size = min64(size * min64(window->axes[axis].size, INT32_MAX), INT32_MAX);
    return size;
}

int64_t node_macs(const Node *n)
{
    int64_t macs = 0;
    int64_t results = n->out_count ? most_elements(n->out[0]->shape) : 0;

    if (n->prim == PRIM_MATMUL)
        return results * dim_high(dim_at(n->in[IN_DATA]->shape, -1));
    if (n->prim == PRIM_ATTENTION)
        return attention_macs(n);
    if (n->prim == PRIM_CONV) {
        Shape weights = n->in[IN_WEIGHTS]->shape;
        return results * most_elements(remove_dim(weights, 0));
    }
    for (int i = 0; i < 2 && n->bodies[i]; i++) {
        int64_t body = 0;
        for (int j = 0; j < n->bodies[i]->nodes.count; j++)
            body += node_macs(n->bodies[i]->nodes.items[j]) *
                    max64(n->bodies[i]->nodes.items[j]->repeats, 1);
        macs = max64(macs, body);
    }
    return macs;
}

double node_work(const Node *n)
{
    if (n->prim == PRIM_VIEW || n->prim == PRIM_CONSTANT)
        return 0;

    double macs = (double)node_macs(n);
    double work = n->out_count ? (double)most_elements(n->out[0]->shape) : 0;
    for (int axis = 0; n->prim == PRIM_POOL && axis < n->pool.window->rank; axis++)
        work *= (double)n->pool.window->axes[axis].size;
    for (int k = 0; k < n->in_count; k++)
        work += n->in[k] ? (double)most_elements(n->in[k]->shape) : 0;
    return work + macs;
}

bool depends_on_run_time(const Node *n)
{
    bool varies = has_effects(n) || n->prim == PRIM_DIMENSION;

    for (int k = 0; k < n->out_count; k++)
        varies |= !shape_is_fixed(n->out[k]->shape);
    for (int axis = 0; n->prim == PRIM_VIEW && axis < n->out[0]->shape.rank; axis++)
        varies |= !is_fixed(n->access->strides[axis]);
    for (int axis = 0; n->prim == PRIM_PAD && axis < n->out[0]->shape.rank; axis++)
        varies |= !is_fixed(n->padding->before[axis]);
    for (int i = 0; n->prim == PRIM_CALL && i < n->routine->arguments.count; i++)
        varies |= !is_fixed(n->routine->arguments.items[i].size);
    return varies || (n->prim == PRIM_VIEW && !is_fixed(n->access->offset));
}

int64_t stored_elements(const Value *v)
{
    Shape shape = v->shape;

    for (int axis = 0; produced_by(v, PRIM_VIEW) && axis < shape.rank; axis++)
        if (dim_is(v->node->access->strides[axis], 0))
            shape.dims[axis] = dim(1);
    return most_elements(shape);
}

Spread spread_of(const Value *v)
{
    const Node *view = produced_by(v, PRIM_VIEW);

    if (stored_elements(v) == 1)
        return SPREAD_SCALAR;
    if (!view || is_contiguous(v->shape, view->access))
        return SPREAD_DENSE;
    for (int axis = 0; axis < v->shape.rank; axis++)
        if (!dim_is(view->access->strides[axis], axis == v->shape.rank - 1))
            return SPREAD_OTHER;
    return SPREAD_CHANNELS;
}

bool reads_channels(const Node *n)
{
    for (int i = n->expr_start; n->expr && i < n->in_count; i++)
        if (spread_of(n->in[i]) == SPREAD_CHANNELS)
            return true;
    return false;
}
