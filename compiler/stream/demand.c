/* Finds what is needed of each value, from the outputs back. */
#include "stream/signals.h"

Frames frames_read(const Locality *locality, int k, int64_t first, int64_t count)
{
    Reach r = locality->reaches[k];
    int64_t low = floor_div(first * r.step + r.low, r.unit);
    int64_t span = floor_div((first + count - 1) * r.step + r.high, r.unit) + 1 - low;

    if (r.taps > 1 && count * r.taps < span && r.high - r.low >= r.taps)
        return (Frames){low,           count, r.step, r.taps, (r.high - r.low) / (r.taps - 1),
                        .fill = r.fill};
    return frame_run(low, span, r.fill);
}

Frames fresh_frames_read(const Streamer *s, const Node *n, int k)
{
    const Locality *locality = track_of(s, signal_output(n))->locality;
    Frames frames = frames_read(locality, k, locality->first_fresh, locality->rate);

    frames.fill = s->is_endless ? frames.fill : NULL; /* a window's padding is never streamed */
    frames.is_raw = n->prim == PRIM_VIEW && locality->mirror.edge;
    return frames;
}

/* Such a map is done again on a window of its operand, so that a quantised state stays small. */
static bool widens(const Node *n)
{
    int64_t bytes = 0;

    for (int i = 0; n->prim == PRIM_MAP && i < n->expr->count; i++)
        if (scalar_info(n->expr->items[i].op)->is_costly)
            return false;
    for (int k = 0; n->prim == PRIM_MAP && k < n->in_count; k++)
        bytes += is_constant(n->in[k]) ? 0 : most_bytes(n->in[k]);
    return n->prim == PRIM_MAP && bytes < most_bytes(n->out[0]);
}

/* Of an endless signal, only the latest frames can be had. */
static bool is_kept(const Streamer *s, const Signal *signal, Frames frames)
{
    if (!s->is_endless)
        return frames.first >= signal->steady_first && frames.first + frames.count <= signal->end;
    return frames.first * 2 > signal->length &&
           frames.first + frames.count <= signal->end + (s->hops - 1) * signal->rate;
}

Value *kept_source(const Streamer *s, Value *v, Frames *frames)
{
    const Node *n = v->node;
    Value *source = n->prim == PRIM_VIEW ? n->in[0] : v;
    const Signal *signal = signal_of(s, source);
    Framing f;

    if (!signal || (source == v && widens(n)))
        return NULL;
    *frames = frame_run(0, signal->length, NULL);
    if (source != v && find_framing(signal, v->shape, n->access, TIME_NOWHERE, &f)) {
        frames->first = f.reach.low / signal->inner;
        frames->count = f.reach.high / signal->inner + 1 - frames->first;
    } else if (source != v) {
        return NULL;
    }
    if (source != v && frames->count == signal->length)
        return NULL; /* the source is wanted whole */
    return is_kept(s, signal, *frames) ? source : NULL;
}

static int64_t delay_of(const Signal *signal)
{
    return max64(signal->rate - frames_ready(signal, (Reach){.step = 1, .unit = 1}), 0);
}

/* Outputs of one rate are equally late. */
Frames output_frames(const Streamer *s, int index)
{
    const Values *outputs = &s->model->outputs;
    const Value *v = outputs->items[index];
    int64_t rate = signal_of(s, v)->rate, delay = 0;

    for (int i = 0; i < outputs->count; i++)
        if (signal_of(s, outputs->items[i]) && signal_of(s, outputs->items[i])->rate == rate)
            delay = max64(delay, delay_of(signal_of(s, outputs->items[i])));
    return frame_run(
        -delay, rate,
        single(s->m->arena, v->type, (double)s->interface->outputs.items[index].zero_point));
}

Frames latest_frames(const Streamer *s, const Value *v, Frames frames)
{
    frames.first -= s->is_endless ? (s->hops - 1) * signal_of(s, v)->rate : 0;
    return frames;
}

bool is_checked_by_hop(const Streamer *s, const Node *n)
{
    return s->is_endless && n->prim == PRIM_CHECK && n->in_count && signal_of(s, n->in[0]);
}

Frames checked_frames(const Streamer *s, const Node *n)
{
    const Signal *signal = signal_of(s, n->in[0]);

    return frame_run(signal->end - signal->rate, signal->rate, single(s->m->arena, TYPE_BOOL, 1));
}

bool runs_by_hop(const Streamer *s, const Node *n)
{
    const Locality *locality = n->out_count ? track_of(s, signal_output(n))->locality : NULL;
    bool is_wanted = locality && n->bodies[0] && locality->carries;

    for (int k = 0; locality && k < n->out_count; k++)
        is_wanted |= track_of(s, n->out[k])->wants_fresh;
    return is_wanted;
}

bool runs_whole(const Streamer *s, const Node *n)
{
    const Locality *locality = n->out_count ? track_of(s, signal_output(n))->locality : NULL;
    bool is_wanted = has_effects(n) && !locality && !is_checked_by_hop(s, n);
    Frames frames;

    for (int k = 0; k < n->out_count; k++)
        is_wanted |= track_of(s, n->out[k])->wants_whole && !kept_source(s, n->out[k], &frames);
    return is_wanted && !(locality && n->bodies[0] && locality->carries);
}

static void want_operands(Streamer *s, const Node *n)
{
    bool is_whole = runs_whole(s, n), is_by_hop = runs_by_hop(s, n);

    if (is_checked_by_hop(s, n))
        want_frames(s, n->in[0], checked_frames(s, n));
    for (int k = 0; k < n->in_count; k++) {
        if (n->in[k] &&
            (is_whole || (is_by_hop && !signal_of(s, n->in[k]) &&
                          !is_border(s, n, k, track_of(s, signal_output(n))->locality->axis))))
            track_of(s, n->in[k])->wants_whole = true;
        if (is_by_hop && signal_of(s, n->in[k]))
            want_frames(s, n->in[k], fresh_frames_read(s, n, k));
    }
}

static void want_kept_frames(Streamer *s, Value *v)
{
    Frames frames;
    const Value *source = track_of(s, v)->wants_whole ? kept_source(s, v, &frames) : NULL;

    if (source)
        want_frames(s, source, latest_frames(s, source, frames));
}

void find_demand(Streamer *s)
{
    const Graph *g = s->model;

    for (int i = 0; i < g->outputs.count; i++) {
        if (s->is_endless && signal_of(s, g->outputs.items[i]))
            want_frames(s, g->outputs.items[i], output_frames(s, i));
        else
            track_of(s, g->outputs.items[i])->wants_whole = true;
    }
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        for (int k = 0; k < g->nodes.items[i]->out_count; k++)
            want_kept_frames(s, g->nodes.items[i]->out[k]);
        want_operands(s, g->nodes.items[i]);
    }
}
