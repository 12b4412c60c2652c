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

static void place_ports(MemoryPlan *plan, bool io_in_arena)
{
    Graph *g = plan->graph;

    for (int k = 0; k < g->inputs.count; k++)
        touch_buffer(
            plan, give_buffer(plan, g->inputs.items[k], io_in_arena ? HOME_ARENA : HOME_INPUT, k),
            -1, true);
    for (int k = 0; k < g->outputs.count; k++) {
        const Value *root = movable_root(plan, g->outputs.items[k]);
        if (!root)
            root = g->outputs.items[k] = add_copy(g, g->outputs.items[k]);
        mark_needed(plan, root);
        touch_buffer(plan, give_buffer(plan, root, io_in_arena ? HOME_ARENA : HOME_OUTPUT, k),
                     INT32_MAX, false);
    }
}

static bool sizes_are_known_at_start(const DimPool *pool)
{
    for (int i = 0; i < pool->symbols.count; i++)
        if (!pool->symbols.items[i]->is_input)
            return false;
    return true;
}

/* Where each part is one stretch of the result, its producer writes straight there. */
static void place_parts(MemoryPlan *plan, const Node *n, bool offsets_may_vary)
{
    const Value *whole = n->out[0];
    Dim offset = dim(0);

    if (is_packed(whole->type) || !dim_is(element_count(sub_shape(whole->shape, 0, n->axis)), 1))
        return;
    for (int k = 0; k < n->in_count && (offsets_may_vary || is_fixed(offset)); k++) {
        const Value *root = movable_root(plan, n->in[k]);
        if (root)
            settle(plan, root, (Residence){.within = whole, .offset = offset});
        offset = dim_add(offset, element_count(n->in[k]->shape));
    }
}

MemoryPlan *new_memory_plan(Graph *g, bool io_in_arena)
{
    MemoryPlan *plan = NEW(g->module->arena, MemoryPlan);
    bool offsets_may_vary = sizes_are_known_at_start(&g->module->dims);

    plan->graph = g;
    place_ports(plan, io_in_arena);
    for (int i = 0; i < g->nodes.count; i++)
        if (g->nodes.items[i]->prim == PRIM_CONCAT)
            place_parts(plan, g->nodes.items[i], offsets_may_vary);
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
