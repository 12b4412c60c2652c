/* Which values share a buffer: views, the parts of a concat, and the caller's own buffers. */
#include <inttypes.h>

#include "ir/build.h"
#include "plan/plan.h"

/* A value either has a buffer, or lies within another value. */
typedef struct {
    Buffer *buffer;
    const Value *within;
    Dim offset;
} Residence;

bool is_alias(const Value *v)
{
    const Node *n = produced_by(v, PRIM_VIEW);

    return n && is_contiguous(v->shape, n->access) &&
           (!is_packed(v->type) || dim_is(n->access->offset, 0));
}

static void settle(MemoryPlan *plan, const Value *v, Residence residence)
{
    set_entry(&plan->places, v, arena_copy(module_of(v)->arena, &residence, 1, sizeof residence));
}

Buffer *add_scratch(MemoryPlan *plan, int64_t bytes)
{
    Buffer *buffer = NEW(plan->graph->module->arena, Buffer);

    buffer->id = plan->buffers.count;
    buffer->bytes = bytes;
    list_add(plan->graph->module->arena, &plan->buffers, buffer);
    return buffer;
}

static Buffer *give_buffer(MemoryPlan *plan, const Value *v, Home home, int index)
{
    Buffer *buffer = add_scratch(plan, most_bytes(v));

    require_storable(plan->graph->module, v->type, v->shape);
    buffer->home = home;
    buffer->index = index;
    buffer->value = v;
    settle(plan, v, (Residence){.buffer = buffer});
    return buffer;
}

Place place_of(MemoryPlan *plan, const Value *v)
{
    Dim offset = dim(0);

    for (;;) {
        const Residence *residence = entry_for(&plan->places, v);
        if (residence && residence->buffer)
            return (Place){residence->buffer, offset};
        if (!residence && !is_alias(v))
            return (Place){give_buffer(plan, v,
                                       v->node->prim == PRIM_CONSTANT ? HOME_CONSTANT : HOME_ARENA,
                                       0),
                           offset};
        offset = dim_add(offset, residence ? residence->offset : v->node->access->offset);
        v = residence ? residence->within : v->node->in[0];
    }
}

void mark_needed(MemoryPlan *plan, const Value *v)
{
    while (is_alias(v))
        v = v->node->in[0];
    set_entry(&plan->needed, v, v);
}

bool is_needed(const MemoryPlan *plan, const Value *v)
{
    return entry_for(&plan->needed, v) != NULL;
}

/* The computed value that `v` is all of, if it is free to live anywhere; else NULL. */
static const Value *movable_root(const MemoryPlan *plan, const Value *v)
{
    Dim count = element_count(v->shape);

    while (is_alias(v))
        v = v->node->in[0];
    if (v->node->prim == PRIM_CONSTANT || entry_for(&plan->places, v))
        return NULL;
    return dim_equal(element_count(v->shape), count) ? v : NULL;
}

static Value *add_copy(Graph *g, Value *v)
{
    Module *m = g->module;
    Graph *outer = m->building;

    m->building = g;
    v = copy_of(v);
    m->building = outer;
    return v;
}

static const State *state_at(const Graph *g, bool is_input, int index)
{
    for (int i = 0; i < g->states.count; i++)
        if ((is_input ? g->states.items[i].input : g->states.items[i].output) == index)
            return &g->states.items[i];
    return NULL;
}

/* The concat that the next state is cut from goes where the state lies. */
static bool grow_in_place(MemoryPlan *plan, const State *state)
{
    const Value *input = plan->graph->inputs.items[state->input];
    const Value *grown = plan->graph->outputs.items[state->output];

    while (is_alias(grown))
        grown = grown->node->in[0];
    if (!state->grows_in_place || !produced_by(grown, PRIM_CONCAT) || is_packed(grown->type) ||
        entry_for(&plan->places, grown))
        return false;

    Buffer *buffer = place_of(plan, input).buffer;
    buffer->bytes = max64(buffer->bytes, most_bytes(grown));
    settle(plan, grown, (Residence){.within = input});
    mark_needed(plan, grown);
    return true;
}

static void place_output(MemoryPlan *plan, int k, Home home)
{
    Graph *g = plan->graph;
    const Value *root = movable_root(plan, g->outputs.items[k]);

    if (!root)
        root = g->outputs.items[k] = add_copy(g, g->outputs.items[k]);
    mark_needed(plan, root);
    touch_buffer(plan, give_buffer(plan, root, home, k), INT32_MAX, false);
}

static void place_ports(MemoryPlan *plan, bool io_in_arena)
{
    Graph *g = plan->graph;

    for (int k = 0; k < g->inputs.count; k++) {
        Home home = io_in_arena && !state_at(g, true, k) ? HOME_ARENA : HOME_INPUT;
        touch_buffer(plan, give_buffer(plan, g->inputs.items[k], home, k), -1, true);
    }
    for (int i = 0; i < g->states.count; i++)
        if (!grow_in_place(plan, &g->states.items[i]))
            place_output(plan, g->states.items[i].output, HOME_ARENA);
    for (int k = 0; k < g->outputs.count; k++)
        if (!state_at(g, false, k))
            place_output(plan, k, io_in_arena ? HOME_ARENA : HOME_OUTPUT);
}

static bool is_known_at_start(const DimPool *pool, Dim d)
{
    for (int i = 0; i < pool->symbols.count && !is_fixed(d); i++)
        if (!pool->symbols.items[i]->is_input && dim_uses_symbols(d, i, i + 1))
            return false;
    return true;
}

/* Where each part is one stretch of the result, its producer writes straight there. */
static void place_parts(MemoryPlan *plan, const Node *n)
{
    const Value *whole = n->out[0];
    Dim offset = dim(0);

    if (is_packed(whole->type) || !dim_is(element_count(sub_shape(whole->shape, 0, n->axis)), 1))
        return;
    for (int k = 0; k < n->in_count && is_known_at_start(&module_of(whole)->dims, offset); k++) {
        const Value *root = movable_root(plan, n->in[k]);
        if (root)
            settle(plan, root, (Residence){.within = whole, .offset = offset});
        offset = dim_add(offset, element_count(n->in[k]->shape));
    }
}

MemoryPlan *new_memory_plan(Graph *g, bool io_in_arena)
{
    MemoryPlan *plan = NEW(g->module->arena, MemoryPlan);

    plan->graph = g;
    place_ports(plan, io_in_arena);
    for (int i = 0; i < g->nodes.count; i++)
        if (g->nodes.items[i]->prim == PRIM_CONCAT)
            place_parts(plan, g->nodes.items[i]);
    return plan;
}

void touch_buffer(MemoryPlan *plan, Buffer *buffer, int step, bool writes)
{
    list_add(plan->graph->module->arena, &plan->touches, ((Touch){buffer, step, writes}));
    buffer->first = buffer->is_used && buffer->first < step ? buffer->first : step;
    buffer->last = buffer->is_used && buffer->last > step ? buffer->last : step;
    buffer->is_used = true;
}

void allow_overlap(MemoryPlan *plan, Place output, ElemType output_type, Place input,
                   ElemType input_type, Lead lead)
{
    if (!is_fixed(output.offset) || !is_fixed(input.offset))
        return;
    lead.bytes += type_bytes(output_type, output.offset.constant) -
                  type_bytes(input_type, input.offset.constant);
    list_add(plan->graph->module->arena, &output.buffer->overlaps, ((Overlap){input.buffer, lead}));
}

const char *plan_text(const MemoryPlan *plan)
{
    Text text = new_text(plan->graph->module->arena);

    text_line(&text, "arena of %" PRId64 " bytes", plan->arena_bytes);
    for (int i = 0; i < plan->buffers.count; i++) {
        const Buffer *b = plan->buffers.items[i];
        if (b->home == HOME_ARENA && b->is_used)
            text_line(&text, "  %s: %" PRId64 " bytes at %" PRId64 ", steps %d to %d",
                      b->value ? format(text.arena, "%%%d", b->value->id) : "scratch", b->bytes,
                      b->offset, b->first, (int)min64(b->last, plan->graph->nodes.count));
    }
    return text.data;
}
