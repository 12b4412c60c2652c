/* Orders nodes for the lowest peak of live memory, by a beam search over one stretch of the graph
 * at a time. A node with effects stays where it is: later sizes may depend on it. */
#include "plan/lifetimes.h"
#include "plan/plan.h"

enum { MOST_NODES = 64, BEAM_WIDTH = 24 };

typedef uint64_t NodeSet;

/* A value that dies within the stretch, once all of its readers have run. */
typedef struct {
    NodeSet readers;
    int64_t bytes;
} Mortal;

typedef struct {
    Node *node;
    NodeSet needs;
    int64_t bytes;
    LIST(Mortal *) reads;
} Task;

typedef struct {
    Task tasks[MOST_NODES];
    int count;
} Stretch;

/* The start of a schedule. */
typedef struct {
    NodeSet done;
    int64_t live, peak;
    unsigned char order[MOST_NODES];
} Prefix;

static NodeSet only(int task)
{
    return (NodeSet)1 << task;
}

static bool may_work_in_place(const Node *n)
{
    return n->prim == PRIM_MAP || n->prim == PRIM_LOOKUP || n->prim == PRIM_RESCALE;
}

static Prefix extend(const Stretch *s, Prefix p, int position, int next)
{
    const Task *task = &s->tasks[next];
    int64_t freed = 0;

    p.done |= only(next);
    p.order[position] = (unsigned char)next;
    for (int i = 0; i < task->reads.count; i++)
        if (!(task->reads.items[i]->readers & ~p.done))
            freed += task->reads.items[i]->bytes;
    p.live += task->bytes;
    p.peak =
        max64(p.peak, p.live - (may_work_in_place(task->node) ? min64(freed, task->bytes) : 0));
    p.live -= freed;
    return p;
}

static bool is_better(const Prefix *a, const Prefix *b)
{
    return a->peak != b->peak ? a->peak < b->peak : a->live < b->live;
}

/* Keeps the beam sorted, with the best prefix alone for each set of nodes. */
static void offer(Prefix *beam, int *count, Prefix p)
{
    int at = 0;

    while (at < *count && beam[at].done != p.done)
        at++;
    if (at == BEAM_WIDTH)
        at--; /* a full beam gives up its worst */
    if (at == *count)
        (*count)++;
    else if (!is_better(&p, &beam[at]))
        return;
    for (; at && is_better(&p, &beam[at - 1]); at--)
        beam[at] = beam[at - 1];
    beam[at] = p;
}

static Prefix search(const Stretch *s)
{
    Prefix beams[2][BEAM_WIDTH] = {{{0}}}, given = {0};
    int counts[2] = {1, 0};

    for (int position = 0; position < s->count; position++) {
        int from = position % 2, to = !from;
        counts[to] = 0;
        for (const Prefix *p = beams[from]; p < beams[from] + counts[from]; p++)
            for (int next = 0; next < s->count; next++)
                if (!(p->done & only(next)) && !(s->tasks[next].needs & ~p->done))
                    offer(beams[to], &counts[to], extend(s, *p, position, next));
        given = extend(s, given, position, position);
    }
    return beams[s->count % 2][0].peak < given.peak ? beams[s->count % 2][0] : given;
}

static void add_task(Stretch *s, Node *n, const Lifetimes *lifetimes, int end, Table *mortals)
{
    Arena *arena = n->graph->module->arena;
    Task *task = &s->tasks[s->count];

    *task = (Task){.node = n, .bytes = output_bytes(lifetimes, n)};
    for (int k = 0; k < n->in_count; k++) {
        const Value *storage = storage_of(n->in[k]);
        Lifetime lifetime = lifetime_of(lifetimes, storage);
        for (int earlier = 0; storage && earlier < s->count; earlier++)
            if (s->tasks[earlier].node == storage->node)
                task->needs |= only(earlier);
        if (!storage || !lifetime.bytes || lifetime.last >= end)
            continue;

        Mortal *mortal = entry_for(mortals, storage);
        if (!mortal) {
            mortal = NEW(arena, Mortal);
            mortal->bytes = lifetime.bytes;
            set_entry(mortals, storage, mortal);
        }
        if (!(mortal->readers & only(s->count)))
            list_add(arena, &task->reads, mortal);
        mortal->readers |= only(s->count);
    }
    s->count++;
}

/* Appends the node, after the views and constants that it is the first to read. */
static void append(Graph *g, Node *n, Table *appended)
{
    if (n->out_count && entry_for(appended, n->out[0]))
        return;
    for (int k = 0; k < n->in_count; k++)
        if (n->in[k])
            append(g, n->in[k]->node, appended);
    if (n->out_count)
        set_entry(appended, n->out[0], n);
    list_add(g->module->arena, &g->nodes, n);
}

/* Where the stretch that starts at `first` ends. One with an effect has nothing else. */
static int stretch_end(const Graph *g, int first)
{
    int end = first;

    for (int count = 0; end < g->nodes.count && count < MOST_NODES; end++) {
        if (has_effects(g->nodes.items[end]))
            return count ? end : end + 1;
        count += !is_free(g->nodes.items[end]);
    }
    return end;
}

void schedule(Graph *g, bool io_in_arena)
{
    const Graph given = *g;
    Lifetimes lifetimes = find_lifetimes(g, io_in_arena);
    Table appended = {0};

    for (int i = 0; i < g->nodes.count; i++)
        for (int b = 0; b < 2 && g->nodes.items[i]->bodies[b]; b++)
            schedule(g->nodes.items[i]->bodies[b], false);
    g->nodes.items = NULL;
    g->nodes.count = g->nodes.capacity = 0;
    for (int k = 0; k < g->inputs.count; k++)
        append(g, g->inputs.items[k]->node, &appended);
    for (int first = 0, end; first < given.nodes.count; first = end) {
        Stretch stretch = {0};
        Table mortals = {0};
        end = stretch_end(&given, first);
        for (int i = first; i < end; i++)
            if (!is_free(given.nodes.items[i]))
                add_task(&stretch, given.nodes.items[i], &lifetimes, end, &mortals);

        Prefix best = search(&stretch);
        for (int i = 0; i < stretch.count; i++)
            append(g, stretch.tasks[best.order[i]].node, &appended);
    }
    for (int k = 0; k < g->outputs.count; k++)
        append(g, g->outputs.items[k]->node, &appended);
}
