/* Finds the signals, from the inputs on. */
#include "stream/signals.h"

enum { FEWEST_ENDLESS_FRAMES = 16 };

static const char quiet[] = ""; /* the cause lies in an earlier layer */

const Signal *laid_out(const Streamer *s, const Value *v, Signal signal)
{
    signal.inner = most_elements(sub_shape(v->shape, signal.axis + 1, v->shape.rank));
    signal.outer = most_elements(v->shape) / (signal.length * signal.inner);
    return arena_copy(s->m->arena, &signal, 1, sizeof signal);
}

static void start_input(Streamer *s, const Value *v, const Port *port)
{
    Track *t = track_of(s, v);

    t->varies = true;
    if (!port->hop)
        return;

    int64_t length = v->shape.dims[port->time_axis].constant;
    t->follows_time = true;
    t->signal = laid_out(s, v,
                         (Signal){port->time_axis, .length = length, .rate = port->hop,
                                  .end = s->is_endless ? port->hop : length, .steady_end = length});
}

bool is_steady(const Signal *signal)
{
    return !signal->steady_first && signal->steady_end == signal->length;
}

/* How many frames of a result read nothing from the operand's frame `end` on. */
static int64_t frames_within(int64_t end, Reach reach)
{
    return floor_div(end * reach.unit - 1 - reach.high, reach.step) + 1;
}

int64_t frames_ready(const Signal *operand, Reach reach)
{
    int64_t farthest = operand->mirror.edge * (1 + operand->mirror.reflects);

    if (farthest)
        reach.high = max64(reach.high, (farthest + 1) * reach.unit - 1);
    return frames_within(operand->end, reach);
}

/* Narrows the result to the frames that one operand can give. */
static const char *follow_operand(Streamer *s, const Signal *from, Reach reach, bool passes_mirror,
                                  Signal *to)
{
    int64_t shift = from->rate * reach.unit;

    to->steady_first = max64(to->steady_first,
                             -floor_div(reach.low - from->steady_first * reach.unit, reach.step));
    to->steady_end = min64(to->steady_end, frames_within(from->steady_end, reach));
    to->end =
        min64(to->end, passes_mirror ? frames_within(from->end, reach) : frames_ready(from, reach));
    to->end = s->is_endless ? to->end : to->steady_end;
    if (s->is_endless &&
        (to->length < FEWEST_ENDLESS_FRAMES || to->length * reach.step * 2 <= shift * s->hops))
        return "it takes a fixed stretch of time";
    if (!s->is_endless && shift >= (to->end - to->steady_first) * reach.step)
        return !is_steady(to) ? "its padding in time moves with the window"
                              : "all of its frames are new with each hop";
    if (shift % reach.step) {
        s->misfit = s->misfit ? s->misfit : reach.step / common_divisor(shift, reach.step);
        return "the hop is not a whole number of its strides";
    }
    if (to->rate && to->rate != shift / reach.step)
        return "its operands move at different rates, so their hops don't agree";
    to->rate = shift / reach.step;
    return NULL;
}

static const char *check_other_operand(const Streamer *s, const Node *n, int k, Signal *result)
{
    const Track *t = track_of(s, n->in[k]);
    int axis = n->prim == PRIM_LOOP ? NO_AXIS : operand_axis(n, k, result->axis);

    if (t->follows_time)
        return quiet;
    if (t->varies && !s->is_endless)
        return "it reads an input that is not streamed, and so may change with each call";
    if (t->varies) /* no frame can be made before the first call gives that input */
        result->end = min64(result->end, result->rate);
    if (axis >= 0 && !repeats_each_hop(n->in[k], axis, result->length, result->rate))
        return "it mixes a signal with values that differ from frame to frame";
    return NULL;
}

static const char *find_signal(Streamer *s, const Node *n)
{
    Locality *locality = NEW(s->m->arena, Locality);
    const char *obstacle = find_locality(s, n, locality);

    if (obstacle)
        return obstacle;

    Signal *signal = &(Signal){locality->axis, .length = locality->length, .end = INT64_MAX,
                               .steady_end = locality->length, .mirror = locality->mirror};
    for (int k = 0; k < n->in_count && !obstacle; k++)
        if (signal_of(s, n->in[k]))
            obstacle = follow_operand(s, signal_of(s, n->in[k]), locality->reaches[k],
                                      n->prim == PRIM_VIEW && locality->mirror.edge, signal);
    for (int k = 0; k < n->in_count && !obstacle; k++)
        if (n->in[k] && !signal_of(s, n->in[k]) && !is_border(s, n, k, signal->axis))
            obstacle = check_other_operand(s, n, k, signal);
    if (obstacle)
        return obstacle;
    if (s->is_endless && (locality->carries || n->bodies[0] ||
                          skips_padding(n))) /* none of their frames is made at a reset */
        signal->end = min64(signal->end, signal->rate);
    locality->first_fresh = signal->end - signal->rate;
    locality->rate = signal->rate;
    track_of(s, signal_output(n))->locality = locality;
    for (int k = n->bodies[0] && locality->carries ? n->loop->carried_count : 0; k < n->out_count;
         k++) {
        signal->axis = locality->batch_axes ? locality->batch_axes[k] : signal->axis;
        track_of(s, n->out[k])->signal = laid_out(s, n->out[k], *signal);
    }
    return NULL;
}

void follow_node(Streamer *s, const Node *n)
{
    bool follows_time = false, varies = depends_on_run_time(n);
    bool reads_signal = false, is_padded = false;

    varies |= n->prim == PRIM_CALL && n->routine->is_custom;
    for (int k = 0; k < n->in_count; k++) {
        const Signal *signal = signal_of(s, n->in[k]);
        follows_time |= n->in[k] && track_of(s, n->in[k])->follows_time;
        varies |= n->in[k] && track_of(s, n->in[k])->varies;
        reads_signal |= signal != NULL;
        is_padded |= signal && !is_steady(signal);
    }
    for (int k = 0; k < n->out_count; k++)
        *track_of(s, n->out[k]) = (Track){.follows_time = follows_time, .varies = varies};
    if (!reads_signal || !n->out_count)
        return;

    Track *t = track_of(s, signal_output(n));
    t->obstacle = find_signal(s, n);
    if (t->signal && !s->is_endless && !is_steady(t->signal))
        t->obstacle = "its padding in time moves with the window";
    if (!s->is_endless && is_padded)
        t->obstacle = quiet;
}

void find_signals(Streamer *s)
{
    const Graph *g = s->model;

    s->tracks = NEW_ARRAY(s->m->arena, Track, s->m->value_count);
    s->misfit = 0;
    for (int i = 0; i < g->inputs.count; i++)
        start_input(s, g->inputs.items[i], &s->interface->inputs.items[i]);
    for (int i = 0; i < g->nodes.count; i++)
        if (g->nodes.items[i]->prim != PRIM_INPUT)
            follow_node(s, g->nodes.items[i]);
}
