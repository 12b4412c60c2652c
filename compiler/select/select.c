/* Kernels are selected from the last node to the first, so that a view is copied, or weights are
 * widened, only if a later kernel asks for that. */
#include "select/select.h"

static bool needs_kernel(const MemoryPlan *memory, const Node *n)
{
    bool is_read = false;

    if (n->prim == PRIM_INPUT || n->prim == PRIM_CONSTANT)
        return false;
    for (int i = 0; i < n->out_count; i++)
        is_read |= most_elements(n->out[i]->shape) > 0 && is_needed(memory, n->out[i]);
    return is_read || has_effects(n);
}

static void find_buffers(KernelPlan *p)
{
    for (Parameter *a = p->parameters.items; a < LIST_END(p->parameters); a++) {
        if (a->kind == PARAMETER_SCRATCH) {
            require_storable(p->node->graph->module, a->operand.type, SHAPE(dim(a->count)));
            a->buffer = add_scratch(p->memory, type_bytes(a->operand.type, a->count));
        } else if (a->kind != PARAMETER_CONSTANT) {
            a->buffer = place_of(p->memory, a->value).buffer;
        }
        for (int b = 0; a->holds_bodies && b < 2 && p->bodies[b]; b++)
            a->buffer->bodies[b] = p->bodies[b]->memory;
    }
}

/* An input can be overwritten only if no other pointer of the kernel's reads its buffer. */
static bool is_overwritable(const KernelPlan *p, const Parameter *a)
{
    if (!a->may_be_overwritten || a->buffer->home != HOME_ARENA)
        return false;
    for (const Parameter *b = p->parameters.items; b < LIST_END(p->parameters); b++)
        if (b != a && b->buffer == a->buffer)
            return false;
    return true;
}

static void use_parameter(GraphPlan *g, KernelPlan *p, Parameter *a, int step)
{
    Place input =
        a->kind != PARAMETER_CONSTANT && a->value ? place_of(p->memory, a->value) : (Place){0};

    input.offset = dim_add(input.offset, a->offset);
    g->reads_sizes |= !is_fixed(input.offset);
    if (a->kind == PARAMETER_CONSTANT) {
        if (!a->tensor)
            a->tensor = a->pack ? a->pack(p) : known_tensor(a->value);
        return;
    }
    touch_buffer(p->memory, a->buffer, step, a->kind != PARAMETER_READ);
    a->buffer->is_passed = true;
    a->buffer->cycles += p->cycles;
    g->uses_arena |= a->buffer->home == HOME_ARENA;
    if (a->kind == PARAMETER_READ)
        mark_needed(p->memory, a->value);
    if (is_overwritable(p, a)) {
        Place output = place_of(p->memory, p->node->out[0]);
        allow_overlap(p->memory, output, p->node->out[0]->type, input, a->operand.type, a->lead);
        p->overwrites |= output.buffer->home == HOME_ARENA;
    }
}

static void select_kernel(GraphPlan *g, const Isa *isa, Goal goal, const Node *n, int step)
{
    GraphPlan *bodies[2] = {0};

    for (int b = 0; b < 2 && n->bodies[b]; b++)
        bodies[b] = select_kernels(new_memory_plan(n->bodies[b], false), isa, goal, NULL);

    KernelPlan *p = best_plan(g->memory, isa, goal, n, bodies);
    for (int i = 0; i < p->left_in_place.count; i++)
        mark_needed(g->memory, p->left_in_place.items[i]);
    if (p->is_empty)
        return;
    find_buffers(p);
    for (int i = 0; i < p->parameters.count; i++)
        use_parameter(g, p, &p->parameters.items[i], step);
    g->can_fail |= p->can_fail;
    g->calls_failing |= p->can_fail && !p->is_inline;
    g->reads_sizes |= p->reads_sizes;
    g->kernels[step] = p;
}

GraphPlan *select_kernels(MemoryPlan *memory, const Isa *isa, Goal goal, const Goal *step_goals)
{
    const Graph *graph = memory->graph;
    Context *context = graph->module->context;
    const Origin *outer = context->origin;
    GraphPlan *g = NEW(graph->module->arena, GraphPlan);

    g->memory = memory;
    g->kernels = NEW_ARRAY(graph->module->arena, KernelPlan *, graph->nodes.count);
    for (int step = graph->nodes.count - 1; step >= 0; step--) {
        const Node *n = graph->nodes.items[step];
        context->origin = n->origins.count ? n->origins.items[0] : NULL;
        if (needs_kernel(memory, n))
            select_kernel(g, isa, step_goals ? step_goals[step] : goal, n, step);
    }
    context->origin = outer;
    return g;
}

Footprint measure_kernel(const void *isa, const Node *n)
{
    Goal goal = n->graph->module->context->options->goal;
    KernelPlan *p = best_plan(&(MemoryPlan){.graph = n->graph}, isa, goal, n, NULL);
    Footprint footprint = {.scratch_bytes = p->scratch_bytes};

    find_buffers(p);
    for (const Parameter *a = p->parameters.items; a < LIST_END(p->parameters); a++)
        if (is_overwritable(p, a))
            list_add(p->arena, &footprint.overwrites, ((Overwrite){a->value, a->lead.bytes}));
    return footprint;
}
