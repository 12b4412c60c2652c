#include "plan/lifetimes.h"

#include "ir/known.h"

bool is_free(const Node *n)
{
    return n->prim == PRIM_INPUT || n->prim == PRIM_CONSTANT || n->prim == PRIM_VIEW ||
           (n->prim == PRIM_MAP && is_decoded_constant(n->out[0]));
}

static Lifetime *entry_of(const Lifetimes *lifetimes, const Value *v)
{
    return entry_for(&lifetimes->by_value, storage_of(v));
}

Lifetime lifetime_of(const Lifetimes *lifetimes, const Value *v)
{
    return v ? *entry_of(lifetimes, v) : (Lifetime){0};
}

int64_t output_bytes(const Lifetimes *lifetimes, const Node *n)
{
    int64_t bytes = 0;

    for (int k = 0; k < n->out_count && n->prim != PRIM_VIEW; k++)
        bytes += lifetime_of(lifetimes, n->out[k]).bytes;
    return bytes;
}

static void note_step(Lifetimes *lifetimes, const Node *n, int step, bool io_in_arena)
{
    Arena *arena = n->graph->module->arena;
    bool is_in_arena = !is_free(n) || (n->prim == PRIM_INPUT && io_in_arena);

    for (int k = 0; k < n->in_count; k++)
        if (n->in[k])
            entry_of(lifetimes, n->in[k])->last = step;
    for (int k = 0; k < n->out_count; k++) {
        Lifetime *lifetime = NEW(arena, Lifetime);
        *lifetime = (Lifetime){is_in_arena ? most_bytes(n->out[k]) : 0, step};
        set_entry(&lifetimes->by_value, n->out[k], lifetime);
    }
}

static void sum_live_bytes(Lifetimes *lifetimes, const Graph *g)
{
    int64_t *change = lifetimes->live_before;

    for (int step = 0; step < g->nodes.count; step++) {
        const Node *n = g->nodes.items[step];
        for (int k = 0; k < n->out_count && n->prim != PRIM_VIEW; k++) {
            Lifetime lifetime = lifetime_of(lifetimes, n->out[k]);
            change[n->prim == PRIM_INPUT ? 0 : step + 1] += lifetime.bytes;
            if (lifetime.last < g->nodes.count)
                change[lifetime.last + 1] -= lifetime.bytes;
        }
    }
    for (int step = 0; step < g->nodes.count; step++)
        change[step + 1] += change[step];
}

Lifetimes find_lifetimes(const Graph *g, bool io_in_arena)
{
    Lifetimes lifetimes = {.live_before = NEW_ARRAY(g->module->arena, int64_t, g->nodes.count + 1)};

    for (int step = 0; step < g->nodes.count; step++)
        if (g->nodes.items[step]->prim != PRIM_VIEW)
            note_step(&lifetimes, g->nodes.items[step], step, io_in_arena);
    for (int k = 0; k < g->outputs.count; k++) {
        Lifetime *lifetime = entry_of(&lifetimes, g->outputs.items[k]);
        *lifetime = (Lifetime){io_in_arena ? lifetime->bytes : 0, INT32_MAX};
    }
    sum_live_bytes(&lifetimes, g);
    return lifetimes;
}
