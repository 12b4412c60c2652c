#include "opt/rewrite.h"

static bool is_dead(const Node *n)
{
    for (int k = 0; k < n->out_count; k++)
        if (n->out[k]->uses)
            return false;
    return n->prim != PRIM_INPUT && !has_effects(n);
}

void remove_dead_nodes(Graph *g)
{
    int kept = 0;

    for (int i = 0; i < g->nodes.count; i++)
        for (int k = 0; k < g->nodes.items[i]->out_count; k++)
            g->nodes.items[i]->out[k]->uses = 0;
    for (int k = 0; k < g->outputs.count; k++)
        g->outputs.items[k]->uses++;
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const Node *n = g->nodes.items[i];
        for (int k = 0, count = is_dead(n) ? 0 : n->in_count; k < count; k++)
            if (n->in[k])
                n->in[k]->uses++;
    }
    for (int i = 0; i < g->nodes.count; i++)
        if (!is_dead(g->nodes.items[i]))
            g->nodes.items[kept++] = g->nodes.items[i];
    g->nodes.count = kept;
}

/* Takes back the uses of a dead node, and of the nodes that die with it. */
static void release(Node *dead, Values *orphans)
{
    Arena *arena = dead->graph->module->arena;

    for (const Node *n = dead; n;
         n = orphans->count ? orphans->items[--orphans->count]->node : NULL)
        for (int k = 0; k < n->in_count; k++)
            if (n->in[k] && !--n->in[k]->uses && is_dead(n->in[k]->node))
                list_add(arena, orphans, n->in[k]);
}

static Value *current(Value *v)
{
    return v && v->replacement ? v->replacement : v;
}

/* The last new node that computes anything does n's work. One before it that has origins of its own
 * is only an earlier layer, rebuilt. */
static void hand_down_origins(const Node *n, int first_new_node)
{
    bool is_last = true;

    for (int i = n->graph->nodes.count - 1; i >= first_new_node; i--) {
        Node *heir = n->graph->nodes.items[i];
        if (is_last || !heir->origins.count)
            inherit_origins(heir, n);
        is_last &= heir->prim == PRIM_VIEW || heir->prim == PRIM_CONSTANT;
    }
}

static void replace(Node *n, Value *replacement, int first_new_node, Values *orphans)
{
    const Graph *g = n->graph;
    Value *old = n->out[0];

    ASSERT(g->module->context, replacement->type == old->type);
    ASSERT(g->module->context, shape_equal(replacement->shape, old->shape));
    old->replacement = replacement;
    replacement->uses += old->uses;
    replacement->name = replacement->name ? replacement->name : old->name;
    old->uses = 0;
    hand_down_origins(n, first_new_node);
    release(n, orphans);
}

/* What a rule built and did not use must not count as a use. */
static void release_leftovers(const Graph *g, int first_new_node)
{
    for (int i = g->nodes.count - 1; i >= first_new_node; i--) {
        const Node *n = g->nodes.items[i];
        for (int k = 0, count = is_dead(n) ? n->in_count : 0; k < count; k++)
            if (n->in[k])
                n->in[k]->uses--;
    }
}

bool rewrite_each(Graph *g, Rule rule, void *data)
{
    Module *m = g->module;
    Graph *outer = m->building;
    Values orphans = {0};
    bool changed = false;

    remove_dead_nodes(g);

    Graph before = *g;
    m->building = g;
    g->nodes.items = NULL;
    g->nodes.count = g->nodes.capacity = 0;
    for (int i = 0; i < before.nodes.count; i++) {
        Node *n = before.nodes.items[i];
        int first_new_node = g->nodes.count;
        for (int k = 0; k < n->in_count; k++)
            n->in[k] = current(n->in[k]);

        Value *replacement = n->out_count == 1 && !has_effects(n) ? rule(n, data) : NULL;
        if (replacement && replacement != n->out[0]) {
            replacement->uses++; /* so that it is not released as unused */
            release_leftovers(g, first_new_node);
            replacement->uses--;
            replace(n, replacement, first_new_node, &orphans);
            changed = true;
        } else {
            release_leftovers(g, first_new_node);
            list_add(m->arena, &g->nodes, n);
        }
    }
    for (int k = 0; k < g->outputs.count; k++)
        g->outputs.items[k] = current(g->outputs.items[k]);
    m->building = outer;
    arena_release(m->arena, before.nodes.items, (size_t)before.nodes.capacity * sizeof(Node *));
    remove_dead_nodes(g);
    return changed;
}

static Value *call_node_rule(Node *n, void *rule)
{
    return (*(NodeRule *)rule)(n);
}

bool apply_rule(Graph *g, NodeRule rule)
{
    return rewrite_each(g, call_node_rule, &rule);
}

Node *rebuild(const Node *n, int index, Value *operand)
{
    Module *m = n->graph->module;
    Value **in = arena_copy(m->arena, n->in, (size_t)n->in_count, sizeof(Value *));

    in[index] = operand;
    return clone_node(m, n, in, n->in_count);
}

Value *reapply_view(const Node *view_node, Value *source)
{
    return view(source, view_node->out[0]->shape, view_node->access);
}
