/* Asks every kernel for its plan, and compares them. */
#include "ir/window.h"
#include "kernels/table.h"
#include "select/select.h"

enum {
    LEAST_MACS_PER_THREAD = 100 * 1000,
    /* Saving RAM or flash is worth this many times the cycles, and no more. */
    MOST_SLOWDOWN = 2,
};

typedef LIST(KernelPlan) Candidates;

static bool has_run_time_view(const Value *v)
{
    return !shape_is_fixed(v->shape) ||
           (produced_by(v, PRIM_VIEW) &&
            (depends_on_run_time(v->node) || has_run_time_view(v->node->in[0])));
}

static bool may_read_sizes(const Node *n)
{
    const Window *window = window_of(n);
    bool varies = !has_effects(n) && depends_on_run_time(n);

    for (int i = 0; i < n->in_count + n->out_count; i++) {
        const Value *v = i < n->in_count ? n->in[i] : n->out[i - n->in_count];
        varies |= v && has_run_time_view(v);
    }
    for (int axis = 0; window && axis < window->rank; axis++)
        varies |= !is_fixed(window->axes[axis].before) || !is_fixed(window->axes[axis].after);
    return varies;
}

/* Its estimates are those of a plain loop. */
static KernelPlan blank_plan(MemoryPlan *memory, const Isa *isa, Goal goal, const Node *n)
{
    const Module *m = n->graph->module;
    const Options *options = m->context->options;
    int steps = n->expr ? n->expr->count : 0;

    return (KernelPlan){
        m->arena,
        n,
        isa,
        goal,
        .threads = (int)max64(min64(options->threads, node_macs(n) / LEAST_MACS_PER_THREAD), 1),
        .wait_states = options->has_wait_states ? (int)options->wait_states : isa->wait_states,
        .memory = memory,
        .cycles = plain_cycles(isa, n),
        .code_bytes = 40 + 12 * steps + (window_of(n) ? 160 : 0),
        .is_long = n->bodies[0] || node_macs(n) > MOST_MACS_BETWEEN_POLLS,
        .reads_sizes = may_read_sizes(n)};
}

static void ask_rows(const KernelRow *rows, const KernelPlan *blank, bool is_tuned,
                     Candidates *candidates)
{
    for (const KernelRow *row = rows; row && row->name; row++) {
        if (row->prim != blank->node->prim)
            continue;

        KernelPlan p = *blank;
        p.row = row;
        p.name = row->name;
        p.is_tuned = is_tuned;
        if (row->plan(&p))
            list_add(p.arena, candidates, p);
    }
}

/* What the goal wants least of. An output that may overwrite an input saves what they share. */
static double goal_cost(const KernelPlan *p)
{
    int64_t shared = 0;

    if (p->goal != GOAL_RAM)
        return p->goal == GOAL_FLASH ? (double)(p->code_bytes + p->weight_bytes) : p->cycles;
    for (const Parameter *a = p->parameters.items; a < LIST_END(p->parameters); a++)
        if (a->may_be_overwritten)
            shared = max64(shared, min64(most_bytes(a->value),
                                         most_bytes(p->node->out[0]) - max64(a->lead.bytes, 0)));
    return (double)(p->scratch_bytes - shared);
}

KernelPlan *best_plan(MemoryPlan *memory, const Isa *isa, Goal goal, const Node *n,
                      GraphPlan *const *bodies)
{
    KernelPlan blank = blank_plan(memory, isa, goal, n);
    Candidates all = {0};

    for (int b = 0; b < 2 && n->bodies[b]; b++)
        blank.bodies[b] = bodies[b];
    ask_rows(isa->kernels, &blank, true, &all);
    for (int i = 0; isa->lanes && tuned_kernels[i]; i++)
        ask_rows(tuned_kernels[i], &blank, true, &all);
    for (int i = 0; plain_kernels[i]; i++)
        ask_rows(plain_kernels[i], &blank, false, &all);
    ASSERT(n->graph->module->context, all.count > 0);

    KernelPlan *fastest = all.items, *end = LIST_END(all);
    for (KernelPlan *p = all.items; p < end; p++)
        fastest = p->cycles < fastest->cycles ? p : fastest;

    KernelPlan *best = fastest;
    for (KernelPlan *p = all.items; p < end; p++)
        if (p->cycles <= MOST_SLOWDOWN * fastest->cycles && goal_cost(p) < goal_cost(best))
            best = p;
    /* Integer kernels count only the requantising that they do in registers. */
    if (is_quantized_product(n) && n->expr && is_float(n->out[0]->type))
        best->cycles += expr_cycles(isa, n);
    return best;
}
