/* Loops and running totals along an endless signal. What they carry from step to step is a state.
 */
#include "opt/rewrite.h"
#include "stream/signals.h"

static const char restarts[] = "its loop starts again with each window";
static const char irregular[] =
    "it runs backwards in time, or does not take one frame in each step";

static bool depends_on(Dim d, Dim symbol)
{
    const Symbol *s = dim_symbol(symbol);

    return s && dim_uses_symbols(d, s->index, s->index + 1);
}

/* Which of the loop's operands a value of its body is, or -1. */
static int operand_index(const Node *loop_node, const Value *v)
{
    const Values *inputs = &loop_node->bodies[0]->inputs;

    for (int i = 1; i < inputs->count; i++)
        if (inputs->items[i] == v)
            return i + LOOP_CARRIED - 1;
    return -1;
}

static const Signal *captured_signal(const Streamer *s, const Node *loop_node, const Value *v)
{
    int k = v ? operand_index(loop_node, v) : -1;

    return k < 0 ? NULL : signal_of(s, loop_node->in[k]);
}

/* A body's view of a signal, as one view for all the steps, with those as its first axis. */
static bool frame_steps(const Streamer *s, const Node *loop_node, const Node *n, Framing *f)
{
    const Looping *looping = loop_node->loop;
    Access access = {.offset = dim(n->access->offset.constant)};

    if (n->prim != PRIM_VIEW || !dim_symbol(looping->iteration) ||
        n->out[0]->shape.rank == MAX_RANK ||
        !dim_divides(dim_sub(n->access->offset, access.offset), looping->iteration, access.strides))
        return false;
    for (int axis = 0; axis < n->out[0]->shape.rank; axis++)
        access.strides[axis + 1] = n->access->strides[axis];
    return find_framing(captured_signal(s, loop_node, n->in[0]),
                        insert_dim(s->m->context, n->out[0]->shape, 0, looping->rows), &access,
                        TIME_FIRST, f) &&
           f->time == 0;
}

static bool widen_reach(Reach *reach, Reach more)
{
    if (!reach->step)
        *reach = more;
    reach->low = min64(reach->low, more.low);
    reach->high = max64(reach->high, more.high);
    return reach->step == more.step;
}

static bool counts_steps(const Node *n, Dim iteration)
{
    bool counts = n->prim == PRIM_VIEW && depends_on(n->access->offset, iteration);

    counts |= n->prim == PRIM_SIZE || (n->prim == PRIM_CHECK && !n->in_count);
    for (int64_t i = 0; n->prim == PRIM_DIMENSION && i < most_elements(n->out[0]->shape); i++)
        counts |= depends_on(n->elements[i], iteration);
    for (int k = 0; k < n->out_count; k++)
        counts |= !shape_is_fixed(n->out[k]->shape);
    for (int b = 0; b < 2 && n->bodies[b]; b++)
        for (int i = 0; i < n->bodies[b]->nodes.count; i++)
            counts |= counts_steps(n->bodies[b]->nodes.items[i], iteration);
    return counts;
}

static bool follow_body_node(const Streamer *s, const Node *loop_node, const Node *n,
                             Locality *locality)
{
    Framing f;

    for (int k = 0; k < n->in_count; k++) {
        if (n->in[k] == loop_node->bodies[0]->inputs.items[0])
            return false;
        if (captured_signal(s, loop_node, n->in[k]))
            return n->prim == PRIM_VIEW && frame_steps(s, loop_node, n, &f) &&
                   widen_reach(&locality->reaches[operand_index(loop_node, n->in[k])], f.reach);
    }
    return !counts_steps(n, loop_node->loop->iteration);
}

const char *find_loop_locality(const Streamer *s, const Node *n, Locality *locality)
{
    const Graph *body = n->bodies[0];
    const Looping *looping = n->loop;
    double limit;

    if (!s->is_endless)
        return restarts;
    if (!uniform_number(n->in[LOOP_LIMIT], &limit) || !dim_is(looping->rows, (int64_t)limit) ||
        !is_number(n->in[LOOP_CONDITION], 1) || !is_number(body->outputs.items[0], 1) ||
        looping->sizes.count)
        return irregular;
    for (int i = 0; i < body->nodes.count; i++)
        if (!follow_body_node(s, n, body->nodes.items[i], locality))
            return irregular;
    for (int i = 0; i < body->outputs.count; i++)
        if (body->outputs.items[i] == body->inputs.items[0] ||
            captured_signal(s, n, body->outputs.items[i]))
            return irregular;
    for (int k = 0; k < n->in_count; k++)
        if (signal_of(s, n->in[k]) &&
            (k < LOOP_CARRIED + looping->carried_count || !locality->reaches[k].step))
            return irregular;
    locality->length = looping->rows.constant;
    locality->carries = true;
    return NULL;
}

static Value **copy_slot(const Streamer *s, const Value *v)
{
    return &track_of(s, v)->whole;
}

static Value *take_frame(const Streamer *s, const Node *loop_node, const Node *n, Value **in,
                         Dim step)
{
    const Locality *l = track_of(s, signal_output(loop_node))->locality;
    int k = operand_index(loop_node, n->in[0]);
    Framing f;

    frame_steps(s, loop_node, n, &f);

    Value *steps = reframe(&f, signal_of(s, loop_node->in[k]), in[k],
                           fresh_frames_read(s, loop_node, k), l->first_fresh, l->rate);
    return reshape(slice(steps, 0, step, dim(1), 1), n->out[0]->shape);
}

/* Builds the body once more. Gives the next carried values, and then a row of each stack. */
static Value **take_step(const Streamer *s, const Node *loop_node, Value **in, Value **carried,
                         Dim step)
{
    const Graph *body = loop_node->bodies[0];
    Value **results = NEW_ARRAY(s->m->arena, Value *, body->outputs.count);

    for (int i = 1; i < body->inputs.count; i++)
        *copy_slot(s, body->inputs.items[i]) =
            i <= loop_node->loop->carried_count ? carried[i - 1] : in[i + LOOP_CARRIED - 1];
    for (int i = 0; i < body->nodes.count; i++) {
        const Node *n = body->nodes.items[i];
        if (n->in_count && captured_signal(s, loop_node, n->in[0]))
            *copy_slot(s, n->out[0]) = take_frame(s, loop_node, n, in, step);
        else if (n->prim != PRIM_INPUT)
            copy_whole(s, n);
    }
    for (int i = 1; i < body->outputs.count; i++)
        results[i - 1] = *copy_slot(s, body->outputs.items[i]);
    return results;
}

/* Whether the state can hold the loop's first value from the reset on. */
static bool starts_at_reset(const Streamer *s, const Node *n, int i)
{
    return !track_of(s, signal_output(n))->locality->first_fresh &&
           !track_of(s, n->in[LOOP_CARRIED + i])->varies;
}

static Value **step_from(Streamer *s, const Node *n, Value **in, Value *const *carried, Dim step)
{
    const Locality *l = track_of(s, signal_output(n))->locality;
    Value **now = arena_copy(s->m->arena, carried, (size_t)n->loop->carried_count, sizeof(Value *));

    for (int i = 0; i < n->loop->carried_count; i++) {
        if (starts_at_reset(s, n, i))
            continue;

        Dim frame = dim_add(frame_number(s, l->rate, l->first_fresh), step);
        Value *is_first = with_number(S_LESS_EQUAL, dimension(s->m, TYPE_INT32, frame), 0);
        now[i] = where(is_first, in[LOOP_CARRIED + i], now[i]);
    }
    return take_step(s, n, in, now, step);
}

static Value **run_steps(Streamer *s, const Node *n, Value **in, Value **carried)
{
    int64_t rate = track_of(s, signal_output(n))->locality->rate;

    if (rate == 1)
        return step_from(s, n, in, carried, dim(0));

    CountedLoop counted = begin_counted_loop(s->m, dim(rate), carried, n->loop->carried_count);
    Value **results = step_from(s, n, in, counted.carried.items, counted.iteration);
    Node *shorter = end_counted_loop(&counted, results, n->out_count);
    inherit_origins(shorter, n);
    remove_dead_nodes(shorter->bodies[0]);
    return shorter->out;
}

void stream_loop(Streamer *s, const Node *n, Value **in)
{
    int count = n->loop->carried_count, *states = NEW_ARRAY(s->m->arena, int, count);
    Value **carried = NEW_ARRAY(s->m->arena, Value *, count);

    for (int i = 0; i < count; i++) {
        carried[i] = add_state(s, n->out[i]->type, n->out[i]->shape, &states[i]);
        if (starts_at_reset(s, n, i))
            list_add(s->m->arena, &s->starts, ((Start){states[i], n->in[LOOP_CARRIED + i], 1, 0}));
    }

    Value **results = run_steps(s, n, in, carried);
    for (int i = 0; i < n->out_count; i++) {
        Track *t = track_of(s, n->out[i]);
        if (i < count)
            set_next_state(s, states[i], t->whole = results[i]);
        else
            t->fresh = reshape(results[i], chunk_shape(n->out[i], t->signal, t->signal->rate));
    }
}

void stream_cumulate(Streamer *s, const Node *n, Value *x)
{
    Track *t = track_of(s, n->out[0]);
    int axis = n->combine.axis, state;
    Dim rate = dim(t->signal->rate);
    Value *total = add_state(s, x->type, with_dim(x->shape, axis, dim(1)), &state);
    Value *totals = cumulate(n->combine.op, concat((Value *[]){total, x}, 2, axis), axis, false);

    s->m->main->states.items[state].start = t->locality->reaches[0].fill;
    set_next_state(s, state, slice(totals, axis, rate, dim(1), 1));
    t->fresh = slice(totals, axis, dim(!n->combine.is_exclusive), rate, 1);
}
