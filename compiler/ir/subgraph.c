/* Making graphs that stand alone. */
#include "ir/build.h"
#include "ir/known.h"

static bool is_copied_in(const Value *v)
{
    v = storage_of(v);
    return v->node->prim == PRIM_DIMENSION || is_decoded_constant(v);
}

static void note_capture(const Graph *body, Value *v, Table *seen, Values *captured)
{
    if (!v || v->node->graph == body || is_copied_in(v) || entry_for(seen, v))
        return;
    set_entry(seen, v, v);
    list_add(body->module->arena, captured, v);
}

/* The value that stands for `v` in the graph being built. */
static Value *local_value(Module *m, Value *v, Table *locals)
{
    if (!v || v->node->graph == m->building)
        return v;

    Value *local = entry_for(locals, v);
    if (!local) {
        Value **in = NEW_ARRAY(m->arena, Value *, v->node->in_count);
        for (int k = 0; k < v->node->in_count; k++)
            in[k] = local_value(m, v->node->in[k], locals);
        local = clone_node(m, v->node, in, v->node->in_count)->out[0];
        set_entry(locals, v, local);
    }
    return local;
}

static void close_body(Graph *body, Value *const *captures, int count)
{
    Module *m = body->module;
    Graph *outer = m->building, open = *body;
    Table locals = {0};

    m->building = body;
    body->nodes.count = body->nodes.capacity = 0;
    for (int i = 0; i < count; i++)
        set_entry(&locals, captures[i], graph_input(m, captures[i]->type, captures[i]->shape));
    for (int i = 0; i < open.nodes.count; i++) {
        Node *n = open.nodes.items[i];
        for (int k = 0; k < n->in_count; k++)
            n->in[k] = local_value(m, n->in[k], &locals);
        list_add(m->arena, &body->nodes, n);
    }
    for (int i = 0; i < body->outputs.count; i++)
        body->outputs.items[i] = local_value(m, body->outputs.items[i], &locals);
    m->building = outer;
}

void close_bodies(Graph **bodies, int count, Values *captured)
{
    Table seen = {0};
    int first = captured->count;

    for (int b = 0; b < count; b++) {
        const Graph *body = bodies[b];
        for (int i = 0; i < body->nodes.count; i++)
            for (int k = 0; k < body->nodes.items[i]->in_count; k++)
                note_capture(body, body->nodes.items[i]->in[k], &seen, captured);
        for (int i = 0; i < body->outputs.count; i++)
            note_capture(body, body->outputs.items[i], &seen, captured);
    }
    for (int b = 0; b < count; b++)
        close_body(bodies[b], captured->items + first, captured->count - first);
}

/* Copies v's node if all that it reads has been copied. Otherwise queues what is missing. */
static bool try_to_copy(Module *m, const Value *v, Table *copies, Values *waiting)
{
    const Node *n = v->node;
    Value **in = NEW_ARRAY(m->arena, Value *, n->in_count);
    int before = waiting->count;

    for (int k = 0; k < n->in_count; k++) {
        in[k] = n->in[k] ? entry_for(copies, n->in[k]) : NULL;
        if (n->in[k] && !in[k])
            list_add(m->arena, waiting, n->in[k]);
    }
    if (waiting->count > before)
        return false;

    const Node *copy = clone_node(m, n, in, n->in_count);
    for (int k = 0; k < n->out_count; k++)
        set_entry(copies, n->out[k], copy->out[k]);
    return true;
}

Graph *extract_graph(Module *m, const Values *values, bool (*is_boundary)(const Value *),
                     Values *boundary)
{
    Graph *outer = m->building, *g = new_graph(m);
    Table copies = {0};
    Values waiting = {0};

    m->building = g;
    for (int i = 0; i < values->count; i++) {
        list_add(m->arena, &waiting, values->items[i]);
        while (waiting.count) {
            Value *v = waiting.items[waiting.count - 1];
            if (!entry_for(&copies, v) && is_boundary(v)) {
                set_entry(&copies, v, graph_input(m, v->type, v->shape));
                list_add(m->arena, boundary, v);
            }
            if (entry_for(&copies, v) || try_to_copy(m, v, &copies, &waiting))
                waiting.count--;
        }
        list_add(m->arena, &g->outputs, entry_for(&copies, values->items[i]));
    }
    m->building = outer;
    return g;
}
