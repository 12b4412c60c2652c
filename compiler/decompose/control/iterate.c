/* The body is built for the initial shapes first. Each size that it changes becomes a symbol, with
 * room to grow at that rate for every iteration, and the body is built again. */
#include "decompose/control/iterate.h"

#include <math.h>

#include "decompose/core/decomposer.h"
#include "ir/estimate.h"

enum {
    DEFAULT_ITERATIONS = 256,
    MOST_SAMPLE_ITERATIONS = 1 << 16,
    LARGEST_TAME_SIZE = 1 << 24,
    MOST_GROWTHS = 3, /* of one size; after these, too little room is a status at run time */
    MOST_ROUNDS = 32,
};

/* How often each axis has needed more room. */
typedef struct {
    int counts[MAX_RANK];
} Growths;

typedef struct {
    Op *op;
    const LoopPlan *plan;
    int first_local;       /* symbols from this index on belong to the loop */
    const Dim *count;      /* the limit, if it is a size */
    int64_t most_steps;    /* 0 while nothing needs a bound */
    int64_t counted_steps; /* the bound that the condition gives, or 0 */
    OpenStep *open_step;
    BindingForm *forms;
    Values initial;
    Shape *shapes; /* of the parts, as the body sees them */
    Growths *form_growths, *part_growths;
    bool yields;
} Looper;

/* One building of the body. */
typedef struct {
    Body body;
    Iteration iteration;
    Values next;
} Attempt;

/* Returns whether there was no bound before. */
static bool bound_steps(Looper *l)
{
    const Value *limit = l->plan->limit;
    const Tensor *sample = limit && limit->node->prim == PRIM_INPUT ? limit->node->tensor : NULL;

    if (l->most_steps)
        return false;
    if (l->counted_steps && l->counted_steps <= LARGEST_TAME_SIZE) {
        l->most_steps = l->counted_steps;
        return true;
    }
    l->most_steps = DEFAULT_ITERATIONS;
    if (sample && !l->op->m->context->options->keeps_capacities && tensor_count(sample) == 1 &&
        tensor_int(sample, 0) <= MOST_SAMPLE_ITERATIONS)
        l->most_steps = max64(l->most_steps, tensor_int(sample, 0));
    report(l->op->m->context, SEVERITY_NOTE,
           "its results grow with each iteration, and have room for %" PRId64
           "\nhelp: for another number, pass --max-iterations N",
           l->most_steps);
    return true;
}

/* The step, if any, that leaves the size without a useful bound. */
static OpenStep *open_step_in(const Op *op, Dim size)
{
    const Decomposer *d = op->decomposer;

    for (int i = 0; dim_high(size) > LARGEST_TAME_SIZE && i < d->open_steps.count; i++) {
        OpenStep *step = d->open_steps.items[i];
        if (dim_uses_symbols(size, step->symbol, step->symbol + 1))
            return step;
    }
    return NULL;
}

Dim with_bounded_steps(Op *op, Dim size)
{
    OpenStep *step = open_step_in(op, size);

    if (!step)
        return size;
    step->decides_size = true;
    return dim_min(size, dim(DEFAULT_ITERATIONS));
}

static Dim new_step(const Looper *l)
{
    Dim step =
        new_symbol(&l->op->m->dims, "step", 0, (l->most_steps ? l->most_steps : INT32_MAX) - 1);

    if (!l->most_steps)
        l->open_step->symbol = dim_symbol(step)->index;
    return step;
}

static void start_parts(Looper *l)
{
    l->initial.count = 0;
    for (int k = 0; k < l->plan->carried_count; k++)
        append_parts(l->op->m, l->plan->initial[k], l->forms[k], &l->initial);
    l->shapes = NEW_ARRAY(l->op->arena, Shape, l->initial.count);
    l->part_growths = NEW_ARRAY(l->op->arena, Growths, l->initial.count);
    for (int p = 0; p < l->initial.count; p++)
        l->shapes[p] = l->initial.items[p]->shape;
}

static Attempt build_body(const Looper *l)
{
    Module *m = l->op->m;
    Attempt a = {.body = begin_body(m)};
    Iteration *it = &a.iteration;

    graph_input(m, TYPE_INT64, SCALAR_SHAPE);
    for (int p = 0; p < l->initial.count; p++)
        graph_input(m, l->initial.items[p]->type, l->shapes[p]);
    it->position = new_step(l);
    it->step = dimension(m, TYPE_INT64, it->position);
    it->carried = NEW_ARRAY(m->arena, Binding, l->plan->carried_count);

    Value *const *cursor = a.body.graph->inputs.items + 1;
    for (int k = 0; k < l->plan->carried_count; k++)
        it->carried[k] = from_parts(l->forms[k], &cursor);
    l->plan->build_body(l->op, it, l->plan->data);
    return a;
}

static int64_t room_after(const Looper *l, int64_t start, int64_t growth)
{
    int64_t steps = max64(l->most_steps, l->op->m->context->options->max_iterations);

    return min64(start + min64(growth, INT32_MAX) * steps, INT32_MAX);
}

/* Tensors that a sequence takes in may grow too. An axis that keeps growing gets room for every
 * iteration, and after that no more: its sizes are checked when they are read. */
static void extrapolate_range(Looper *l, int k, ShapeRange *range)
{
    const Shape *before = &l->forms[k].range.high;

    for (int axis = 0; axis < before->rank; axis++) {
        int64_t high = dim_high(before->dims[axis]);
        int64_t growth = dim_high(range->high.dims[axis]) - high;
        int *count = &l->form_growths[k].counts[axis];
        if (growth <= 0 || ++*count < MOST_GROWTHS)
            continue;
        bound_steps(l);
        range->high.dims[axis] = dim(*count == MOST_GROWTHS ? room_after(l, high, growth) : high);
    }
}

/* Returns whether any changed. If that changes the parts, their shapes start afresh. */
static bool widen_forms(Looper *l, const Iteration *it, Graph *outer)
{
    bool changed = false, has_new_parts = false;

    for (int k = 0; k < l->plan->carried_count; k++) {
        BindingForm old = l->forms[k],
                    form = join_forms(old, form_of(it->carried[k], l->first_local));
        if (!form.is_sequence && form.range.has_mixed_ranks) {
            if (l->plan->yields_on_rank)
                return l->yields = true;
            refuse(l->op,
                   "its carried value %d changes rank, from %d\n"
                   "help: start it at the rank that the body gives it",
                   k, old.range.low.rank);
        }
        if (form.is_sequence) {
            extrapolate_range(l, k, &form.range);
            changed |= !shape_equal(old.range.low, form.range.low) ||
                       !shape_equal(old.range.high, form.range.high) ||
                       old.range.has_mixed_ranks != form.range.has_mixed_ranks;
        } else if (old.range.has_tensors) {
            form.range = old.range; /* widen_sizes looks after a tensor's shape */
        }
        has_new_parts |= old.is_optional != form.is_optional ||
                         old.range.has_tensors != form.range.has_tensors ||
                         old.range.low.rank != form.range.low.rank;
        l->forms[k] = form;
    }
    if (has_new_parts) {
        l->op->m->building = outer;
        start_parts(l);
    }
    return changed || has_new_parts;
}

static bool uses_symbol(Dim size, const Symbol *symbol)
{
    return dim_uses_symbols(size, symbol->index, symbol->index + 1);
}

static bool widen_size(Looper *l, int p, int axis, Dim next)
{
    Dim *now = &l->shapes[p].dims[axis], initial = l->initial.items[p]->shape.dims[axis];
    int *count = &l->part_growths[p].counts[axis];
    const Symbol *symbol = dim_equal(*now, initial) ? NULL : dim_symbol(*now);
    Dim change = dim_sub(next, *now);
    int64_t growth = max64(min64(dim_high(change), dim_high(next) - dim_high(*now)), 0);

    if (dim_is(change, 0))
        return false;
    if (growth && bound_steps(l))
        return true;

    /* A size that follows another needs that one's room, and no more. */
    bool follows = symbol && !uses_symbol(next, symbol);
    int64_t room = follows ? dim_high(next) : room_after(l, dim_high(initial), growth);
    if (symbol && room <= symbol->high)
        return false;
    if (symbol && (*count == MOST_GROWTHS || (!follows && uses_symbol(change, symbol))))
        return l->yields = l->plan->yields_on_growth;
    ++*count;
    *now = new_symbol(&l->op->m->dims, "carried_size", 0, max64(room, 1));
    return true;
}

static bool widen_sizes(Looper *l, const Values *next)
{
    bool changed = false, was_bounded = l->most_steps;

    ASSERT(l->op->m->context, next->count == l->initial.count);
    for (int p = 0; p < l->initial.count; p++) {
        for (int axis = 0; axis < l->shapes[p].rank; axis++) {
            changed |= widen_size(l, p, axis, next->items[p]->shape.dims[axis]);
            if (l->most_steps && !was_bounded)
                return true; /* growth that depends on the step must be measured again */
        }
    }
    return changed;
}

static bool needs_more_room(Looper *l, Attempt *a)
{
    l->counted_steps = a->iteration.counted_steps.most;
    if ((a->iteration.stacked.count || l->open_step->decides_size) && bound_steps(l))
        return true;
    if (widen_forms(l, &a->iteration, a->body.outer))
        return true;
    for (int k = 0; k < l->plan->carried_count; k++)
        append_parts(l->op->m, a->iteration.carried[k], l->forms[k], &a->next);
    return widen_sizes(l, &a->next);
}

/* The next value of part `p`, within its room. */
static Value *fit_next(const Looper *l, int p, Value *next, Looping *looping)
{
    for (int axis = 0; axis < next->shape.rank; axis++) {
        Dim now = l->shapes[p].dims[axis], initial = l->initial.items[p]->shape.dims[axis];
        if (dim_equal(now, initial))
            continue;

        Dim room = dim(dim_high(now)), size = next->shape.dims[axis];
        require_at_most(l->op->m, size, room, STATUS_NO_CAPACITY,
                        "a loop's value must fit its room");
        next = slice(next, axis, dim(0), dim_min(size, room), 1);
        list_add(l->op->arena, &looping->sizes, ((CarriedSize){now, initial, size}));
    }
    return next;
}

/* A row's shape in symbols that outlast the body. It must be the same in every iteration. */
static Shape lasting_shape(const Looper *l, Shape row, Dim position, Looping *looping)
{
    Module *m = l->op->m;

    for (int axis = 0; axis < row.rank; axis++) {
        Dim size = row.dims[axis];
        if (!dim_uses_symbols(size, l->first_local, INT32_MAX))
            continue;
        row.dims[axis] = new_symbol(&m->dims, "row_size", 0, max64(dim_high(size), 1));
        require_equal(m, dim_mul(dim_min(position, dim(1)), dim_sub(size, row.dims[axis])), dim(0),
                      "shapes of a loop's stacked rows");
        list_add(m->arena, &looping->sizes, ((CarriedSize){row.dims[axis], dim(0), size}));
    }
    return row;
}

/* After a counted loop, a size that grew evenly is known without running it. */
static Value *with_final_sizes(const Looper *l, int p, Value *final, Shape next, Dim steps)
{
    for (int axis = 0; axis < next.rank; axis++) {
        Dim growth = dim_sub(next.dims[axis], l->shapes[p].dims[axis]);
        Dim size = dim_add(l->initial.items[p]->shape.dims[axis], dim_mul(steps, growth));
        if (!dim_is(growth, 0) && !dim_uses_symbols(growth, l->first_local, INT32_MAX) &&
            dim_low(size) >= 0 && dim_high(size) <= dim_high(final->shape.dims[axis]))
            final = slice(final, axis, dim(0), size, 1);
    }
    return final;
}

/* A row must start on a byte. */
static Value *in_whole_bytes(Value *row)
{
    return is_packed(row->type) ? widen(row) : row;
}

/* Whether the loop is sure to start, and to run until its counter ends it. */
static bool runs_to_counter(const Looper *l, const Iteration *it)
{
    const LoopPlan *plan = l->plan;
    int64_t steps = it->counted_steps.most;

    if (plan->has_begun || !it->counted_steps.is_exact || steps > l->most_steps ||
        (plan->limit && estimate(plan->limit, 0).low < (double)steps))
        return false;

    const Tensor *starts = plan->condition ? try_evaluate(l->op, plan->condition) : NULL;
    return !plan->condition || (starts && tensor_count(starts) == 1 && tensor_int(starts, 0));
}

static Dim count_rows(const Looper *l, const Iteration *it, bool is_counted)
{
    if (is_counted)
        return dim_max(*l->count, dim(0));
    return it->stacked.count ? new_symbol(&l->op->m->dims, "iterations", 0, l->most_steps) : dim(0);
}

static const Binding *finish_loop(const Looper *l, const Attempt *a)
{
    Module *m = l->op->m;
    const LoopPlan *plan = l->plan;
    const Iteration *it = &a->iteration;
    int parts = l->initial.count;
    bool runs_to_limit = l->count && dim_high(*l->count) <= l->most_steps;
    bool is_counted = runs_to_limit && (!plan->condition || is_number(plan->condition, 1)) &&
                      (!it->goes_on || is_number(it->goes_on, 1));
    bool has_fixed_rows = it->stacked.count && runs_to_counter(l, it);
    Looping looping = {.carried_count = parts,
                       .iteration = it->position,
                       .rows = has_fixed_rows ? dim(it->counted_steps.most)
                                              : count_rows(l, it, is_counted),
                       .sets_rows = !is_counted && !has_fixed_rows && it->stacked.count,
                       .most_steps = runs_to_limit ? 0 : l->most_steps};
    Shape *rows = NEW_ARRAY(m->arena, Shape, it->stacked.count);
    Values outputs = {0};

    list_add(m->arena, &outputs,
             it->goes_on ? reshape(it->goes_on, SCALAR_SHAPE) : integer(m, TYPE_BOOL, 1));
    for (int p = 0; p < parts; p++)
        list_add(m->arena, &outputs, fit_next(l, p, a->next.items[p], &looping));
    for (int k = 0; k < it->stacked.count; k++) {
        rows[k] = lasting_shape(l, it->stacked.items[k]->shape, it->position, &looping);
        list_add(m->arena, &outputs, in_whole_bytes(it->stacked.items[k]));
    }
    end_body(a->body, &outputs);

    Value *limit = plan->limit ? plan->limit : integer(m, TYPE_INT64, INT64_MAX);
    Value *starts = plan->condition ? plan->condition : integer(m, TYPE_BOOL, 1);
    Node *n = loop(limit, starts, &l->initial, a->body.graph, &looping);
    Value **finals = arena_copy(m->arena, n->out, (size_t)n->out_count, sizeof(Value *));
    for (int p = 0; is_counted && p < parts; p++)
        finals[p] = with_final_sizes(l, p, finals[p], a->next.items[p]->shape, looping.rows);

    Binding *results = NEW_ARRAY(m->arena, Binding, plan->carried_count + it->stacked.count);
    Value *const *cursor = finals;
    for (int k = 0; k < plan->carried_count; k++)
        results[k] = from_parts(l->forms[k], &cursor);
    for (int k = 0; k < it->stacked.count; k++) {
        cursor[k]->shape = insert_dim(m->context, rows[k], 0, looping.rows);
        results[plan->carried_count + k].tensor = cast(cursor[k], it->stacked.items[k]->type);
    }
    return results;
}

/* The limit bounds the steps, unless it is the huge number that exporters write for "none". The
 * option lowers it only for a loop with a condition, since any other needs all of its steps. */
static int64_t known_bound(const Looper *l)
{
    int64_t option = l->op->m->context->options->max_iterations;

    if (!l->count && l->plan->limit) {
        double most = estimate(l->plan->limit, 0).high;
        if (most <= (double)(option ? option : DEFAULT_ITERATIONS))
            return (int64_t)fmax(most, 1);
    }
    if (!l->count || dim_high(*l->count) >= INT32_MAX || open_step_in(l->op, *l->count))
        return option;

    int64_t high = max64(dim_high(*l->count), 1);
    return option && l->plan->condition ? min64(high, option) : high;
}

const Binding *iterate(Op *op, const LoopPlan *plan)
{
    Module *m = op->m;
    Looper l = {.op = op,
                .plan = plan,
                .first_local = m->dims.symbols.count,
                .count = plan->limit ? known_dims(reshape(plan->limit, SCALAR_SHAPE)) : NULL,
                .open_step = NEW(op->arena, OpenStep),
                .forms = NEW_ARRAY(op->arena, BindingForm, plan->carried_count),
                .form_growths = NEW_ARRAY(op->arena, Growths, plan->carried_count)};

    l.most_steps = known_bound(&l);
    if (!l.most_steps)
        list_add(op->arena, &op->decomposer->open_steps, l.open_step);
    for (int k = 0; k < plan->carried_count; k++)
        l.forms[k] = form_of(plan->initial[k], l.first_local);
    start_parts(&l);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        Attempt a = build_body(&l);
        if (!needs_more_room(&l, &a))
            return finish_loop(&l, &a);
        m->building = a.body.outer;
        if (l.yields)
            return NULL;
    }
    refuse(op, "the shapes that it carries never settle\nhelp: unroll the loop when exporting");
}
