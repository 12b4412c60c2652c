/* Loops that treat each frame apart, such as a recurrence across the bands of a spectrum. Time is
 * their batch, so the body is streamed like a graph of its own in which nothing looks back. */
#include "opt/rewrite.h"
#include "stream/signals.h"

/* The operand that input i of the body stands for. */
static Value *operand_of(const Node *n, int i)
{
    return i ? n->in[i + LOOP_CARRIED - 1] : NULL;
}

static const Signal *first_signal(const Streamer *s, const Node *n)
{
    for (int k = LOOP_CARRIED; k < n->in_count; k++)
        if (signal_of(s, n->in[k]))
            return signal_of(s, n->in[k]);
    return NULL;
}

/* A carried value that starts alike in every frame becomes a signal with the first step. */
static int repeating_axis(Value *v, const Signal *clock)
{
    for (int axis = 0; axis < v->shape.rank; axis++)
        if (v->shape.dims[axis].constant % clock->length == 0 &&
            repeats_each_hop(v, axis, clock->length, clock->rate))
            return axis;
    return NO_AXIS;
}

static bool start_body_input(const Streamer *s, const Node *n, int i, const Signal *clock)
{
    Value *v = n->bodies[0]->inputs.items[i], *operand = operand_of(n, i);
    const Signal *outer = signal_of(s, operand);
    Track *t = track_of(s, v);

    *t = (Track){.varies = operand && track_of(s, operand)->varies};
    if (!outer && (!i || i > n->loop->carried_count))
        return true;

    int axis = outer ? outer->axis : repeating_axis(operand, clock);
    if (axis == NO_AXIS ||
        (outer && (outer->length != clock->length || outer->rate != clock->rate)))
        return false;
    t->follows_time = t->varies = true;
    t->signal = laid_out(s, v,
                         (Signal){axis, .length = clock->length, .rate = clock->rate,
                                  .end = s->is_endless ? clock->rate : clock->length,
                                  .steady_end = clock->length});
    return true;
}

static bool keeps_frames_apart(const Streamer *s, const Node *n)
{
    const Track *t = n->out_count ? track_of(s, n->out[0]) : NULL;

    for (int k = 0; k < n->in_count; k++) {
        const Signal *signal = signal_of(s, n->in[k]);
        if (!signal)
            continue;
        if (!t || !t->signal || n->bodies[0] || t->locality->carries || !is_steady(t->signal))
            return false;

        Frames f = fresh_frames_read(s, n, k);
        if (f.first != signal->end - signal->rate || f.count != signal->rate || f.taps > 1)
            return false;
    }
    return true;
}

static bool find_output_axis(const Streamer *s, const Node *n, int k, const Signal *clock,
                             int *axis)
{
    const Graph *body = n->bodies[0];
    const Signal *made = signal_of(s, body->outputs.items[k + 1]);
    bool is_carried = k < n->loop->carried_count;

    if (!made || made->length != clock->length || made->rate != clock->rate ||
        made->end != (s->is_endless ? made->rate : made->length))
        return false;
    *axis = made->axis + !is_carried;
    return !is_carried || made->axis == signal_of(s, body->inputs.items[k + 1])->axis;
}

bool find_batched_locality(Streamer *s, const Node *n, Locality *locality)
{
    const Graph *body = n->bodies[0];
    const Signal *clock = first_signal(s, n);
    int *axes = NEW_ARRAY(s->m->arena, int, n->out_count);
    bool is_local = clock && is_fixed(s->iteration) && !n->loop->sizes.count &&
                    !signal_of(s, n->in[LOOP_LIMIT]) && !signal_of(s, n->in[LOOP_CONDITION]);

    if (!is_local)
        return false;
    for (int i = 0; i < body->inputs.count && is_local; i++)
        is_local = start_body_input(s, n, i, clock);
    s->iteration = n->loop->iteration;
    for (int i = 0; i < body->nodes.count && is_local; i++) {
        if (body->nodes.items[i]->prim != PRIM_INPUT)
            follow_node(s, body->nodes.items[i]);
        is_local = keeps_frames_apart(s, body->nodes.items[i]);
    }
    s->iteration = dim(0);
    for (int k = 0; k < n->out_count && is_local; k++)
        is_local = find_output_axis(s, n, k, clock, &axes[k]);
    if (!is_local || track_of(s, body->outputs.items[0])->follows_time)
        return false;
    for (int k = 0; k < n->in_count; k++)
        locality->reaches[k] = (Reach){.step = 1, .unit = 1};
    locality->length = clock->length;
    locality->batch_axes = axes;
    return true;
}

static Value *stand_in(const Streamer *s, const Value *v)
{
    return !v ? NULL : signal_of(s, v) ? track_of(s, v)->fresh : track_of(s, v)->whole;
}

static void shorten_node(const Streamer *s, const Node *n)
{
    Track *t = n->out_count ? track_of(s, n->out[0]) : NULL;

    if (!t || !t->signal) {
        copy_whole(s, n);
        return;
    }

    Value **in = NEW_ARRAY(s->m->arena, Value *, n->in_count);
    for (int k = 0; k < n->in_count; k++)
        in[k] = stand_in(s, n->in[k]);
    t->fresh = compute_chunk(s, n, in, t->locality->first_fresh, t->locality->rate);
}

static Graph *shorten_body(const Streamer *s, const Graph *body)
{
    Body shorter = begin_body(s->m);
    Values outputs = {0};

    for (int i = 0; i < body->inputs.count; i++)
        add_input_for(s, body->inputs.items[i]);
    for (int i = 0; i < body->nodes.count; i++)
        if (body->nodes.items[i]->prim != PRIM_INPUT)
            shorten_node(s, body->nodes.items[i]);
    for (int i = 0; i < body->outputs.count; i++)
        list_add(s->m->arena, &outputs, stand_in(s, body->outputs.items[i]));
    end_body(shorter, &outputs);
    remove_dead_nodes(shorter.graph);
    return shorter.graph;
}

void stream_batched_loop(const Streamer *s, const Node *n, Value **in)
{
    const Locality *l = track_of(s, signal_output(n))->locality;

    for (int i = 0; i < n->loop->carried_count; i++)
        if (!signal_of(s, n->in[LOOP_CARRIED + i]))
            in[LOOP_CARRIED + i] = cut_repeating(in[LOOP_CARRIED + i], l->batch_axes[i],
                                                 signal_of(s, n->out[i]), l->first_fresh, l->rate);

    Node *copy = clone_node(s->m, n, in, n->in_count);
    copy->bodies[0] = shorten_body(s, n->bodies[0]);
    for (int k = 0; k < n->out_count; k++) {
        copy->out[k]->shape = chunk_shape(n->out[k], signal_of(s, n->out[k]), l->rate);
        track_of(s, n->out[k])->fresh = copy->out[k];
    }
}
