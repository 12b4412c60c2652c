#include "decompose/control/unroll.h"

#include "decompose/core/decomposer.h"

enum { MOST_UNROLLED_STEPS = 32, UNKNOWN = -1 };

typedef struct {
    const LoopPlan *whole;
    LoopPlan rest;
    int steps; /* that have been peeled */
    int stacked_count;
    Values *rows; /* of each stacked output, in runs that are yet to be joined */
} Peeler;

static bool is_data(Binding b)
{
    if (b.sequence)
        return !dim_is(sequence_length(b.sequence), 0);
    return !is_constant(b.tensor) && !known_dims(b.tensor);
}

static bool reads_data(const Op *op, const LoopPlan *plan)
{
    for (int k = 0; k < plan->carried_count; k++)
        if (is_data(plan->initial[k]))
            return true;
    for (int k = 0; k < op->node->captures.count; k++)
        if (is_data(op->decomposer->bindings[op->node->captures.items[k]->id]))
            return true;
    return false;
}

static bool runs_to_limit(const OnnxGraph *body, const LoopPlan *plan)
{
    const OnnxValue *goes_on = body->outputs.items[0];

    while (goes_on->producer && streq(goes_on->producer->origin.op_type, "Identity"))
        goes_on = goes_on->producer->inputs.items[0];
    return goes_on == body->inputs.items[1] && (!plan->condition || is_number(plan->condition, 1));
}

static void find_loop(void *found, OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        *(bool *)found |= streq(graph->nodes.items[i]->origin.op_type, "Loop");
}

/* The number of steps, if all of them could be built in line; or UNKNOWN. */
static int short_count(const OnnxGraph *body, const LoopPlan *plan)
{
    bool has_inner_loop = false;
    double count;

    if (!plan->limit || !uniform_number(plan->limit, &count) || count > MOST_UNROLLED_STEPS ||
        !runs_to_limit(body, plan))
        return UNKNOWN;
    for_each_graph((OnnxGraph *)body, find_loop, &has_inner_loop);
    return has_inner_loop ? UNKNOWN : count < 0 ? 0 : (int)count;
}

static void build_later_step(Op *op, Iteration *it, const void *data)
{
    const Peeler *p = data;
    Iteration later = *it;

    later.position = dim_plus(it->position, p->steps);
    later.step = dimension(op->m, TYPE_INT64, later.position);
    p->whole->build_body(op, &later, p->whole->data);
    it->goes_on = later.goes_on;
    it->counted_steps = later.counted_steps;
    it->stacked = later.stacked;
}

/* Checks that a peeled step does run, since the ranks of the results assume so. */
static void require_step(const LoopPlan *plan)
{
    static const char what[] = "a loop that changes a value's rank must run at least once";

    if (plan->limit)
        require_true(unary(S_NOT, with_number(S_LESS, plan->limit, 1)), STATUS_BAD_VALUE, what);
    if (plan->condition)
        require_true(plan->condition, STATUS_BAD_VALUE, what);
}

static void peel(Op *op, Peeler *p)
{
    LoopPlan *rest = &p->rest;
    Iteration it = {.position = dim(0),
                    .carried = arena_copy(op->arena, rest->initial, (size_t)rest->carried_count,
                                          sizeof(Binding))};

    require_step(rest);
    build_later_step(op, &it, p);
    for (int k = 0; k < p->stacked_count; k++)
        list_add(op->arena, &p->rows[k], unsqueeze(it.stacked.items[k], 0));
    p->steps++;
    rest->limit = rest->limit ? with_number(S_SUB, rest->limit, 1) : NULL;
    rest->condition = it.goes_on;
    rest->initial = it.carried;
    p->rest.has_begun = true;
}

/* `looped` has the results of the remaining steps, or is NULL if there were none. */
static const Binding *join_results(Op *op, const Peeler *p, const Binding *looped)
{
    int carried = p->rest.carried_count;
    Binding *results = NEW_ARRAY(op->arena, Binding, carried + p->stacked_count);

    for (int k = 0; k < carried; k++)
        results[k] = looped ? looped[k] : p->rest.initial[k];
    for (int k = 0; k < p->stacked_count; k++) {
        if (looped)
            list_add(op->arena, &p->rows[k], looped[carried + k].tensor);
        results[carried + k].tensor = concat(p->rows[k].items, p->rows[k].count, 0);
    }
    return results;
}

const Binding *iterate_or_unroll(Op *op, const OnnxGraph *body, const LoopPlan *plan)
{
    int count = short_count(body, plan), stacked = body->outputs.count - 1 - plan->carried_count;
    Peeler p = {plan, *plan, 0, stacked, NEW_ARRAY(op->arena, Values, stacked)};
    bool is_over_axes =
        count != UNKNOWN && count <= MAX_MODEL_RANK && !stacked && !reads_data(op, plan);

    p.rest.build_body = build_later_step;
    p.rest.data = &p;
    p.rest.yields_on_growth = count > 0;
    for (; p.steps != count || (!count && stacked); peel(op, &p)) {
        p.rest.yields_on_rank = count > 0 || !p.steps;

        const Binding *looped = is_over_axes ? NULL : iterate(op, &p.rest);
        if (looped)
            return p.steps ? join_results(op, &p, looped) : looped;
    }
    return join_results(op, &p, NULL);
}
