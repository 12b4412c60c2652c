/* The states that --state asks for. */
#include <inttypes.h>

#include "opt/rewrite.h"
#include "stream/states.h"
#include "stream/stream.h"

static bool is_paired(const Graph *g, bool is_input, int index)
{
    for (int i = 0; i < g->states.count; i++)
        if ((is_input ? g->states.items[i].input : g->states.items[i].output) == index)
            return true;
    return false;
}

static int find_port(const Interface *interface, const char *name, bool is_input)
{
    const Module *m = interface->graph->module;
    const Port *ports = is_input ? interface->inputs.items : interface->outputs.items;
    const char *side = is_input ? "input" : "output";
    Text names = new_text(m->arena);

    for (int i = 0; i < (is_input ? interface->inputs.count : interface->outputs.count); i++) {
        if (ports[i].holder != HOLDS_TENSOR || ports[i].hop ||
            is_paired(interface->graph, is_input, i))
            continue;
        if (streq(ports[i].name, name))
            return i;
        text_join(&names, ", ", quoted(m->arena, ports[i].name));
    }
    fail(m->context,
         "--state can't take %s as its %s\n"
         "help: write INPUT=OUTPUT; the tensors left as %ss are: %s",
         quoted(m->arena, name), side, side, names.length ? names.data : "none");
}

static void find_changing_sizes(Graph *g, Shape now, Shape next)
{
    Module *m = g->module;

    for (int axis = 0; now.rank == next.rank && axis < now.rank; axis++) {
        const Symbol *symbol = dim_symbol(now.dims[axis]);
        if (!symbol || dim_equal(now.dims[axis], next.dims[axis]) || counter_of(g, symbol))
            continue;
        list_add(m->arena, &g->counters, ((Counter){symbol, .next = next.dims[axis]}));
        if (symbol->low)
            report(m->context, SEVERITY_WARNING,
                   "after a reset, the state holds zeros for a %s of %" PRId64
                   "\nhelp: for an empty one, pass --dim %s=0..%" PRId64,
                   quoted(m->arena, symbol->name), symbol->low, quoted(m->arena, symbol->name),
                   symbol->high);
    }
}

static void check_pair(const Interface *interface, const State *state)
{
    const Graph *g = interface->graph;
    Arena *arena = g->module->arena;
    const Value *now = g->inputs.items[state->input], *next = g->outputs.items[state->output];
    Shape wanted = now->shape;

    for (int axis = 0; axis < wanted.rank; axis++) {
        const Counter *counter = counter_of(g, dim_symbol(wanted.dims[axis]));
        wanted.dims[axis] = counter ? counter->next : wanted.dims[axis];
    }
    if (now->type != next->type || !shape_equal(wanted, next->shape))
        fail(g->module->context,
             "output %s is %s, so it can't be the next %s, which is %s\n"
             "help: check --state; for a cache that grows, give a range, as in --dim past=0..127",
             quoted(arena, interface->outputs.items[state->output].name),
             type_text(arena, next->type, next->shape),
             quoted(arena, interface->inputs.items[state->input].name),
             type_text(arena, now->type, now->shape));
}

/* A quantised state stands for zeros when it holds its zero point. */
static void start_at_zero_point(const Interface *interface, State *state)
{
    const Graph *g = interface->graph;
    ElemType type = g->inputs.items[state->input]->type;
    int64_t zero = interface->inputs.items[state->input].zero_point;

    if (!zero)
        return;

    Tensor *start = new_tensor(g->module->arena, type, SHAPE(dim(max64(8 / type_bits(type), 1))));
    for (int64_t i = 0; i < tensor_count(start); i++)
        set_int(start, i, zero);
    state->start = start;
}

void pair_states(Interface *interface, const PairOptions *pairs)
{
    Graph *g = interface->graph;

    for (int i = 0; i < pairs->count; i++) {
        State state = {.input = find_port(interface, pairs->items[i].left, true)};
        state.output = find_port(interface, pairs->items[i].right, false);
        list_add(g->module->arena, &g->states, state);
        find_changing_sizes(g, g->inputs.items[state.input]->shape,
                            g->outputs.items[state.output]->shape);
    }
    for (int i = 0; i < g->states.count; i++) {
        check_pair(interface, &g->states.items[i]);
        keep_in_integers(interface, &g->states.items[i]);
        start_at_zero_point(interface, &g->states.items[i]);
    }
}
