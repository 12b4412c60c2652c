/* The past frames of signals.
 *
 * A history has room for the fresh frames too, which are written there without touching what it
 * holds. Where readers take most of it on every call, the frames lie in order so that kernels read
 * them in place, and move up afterwards. Otherwise it is a ring, and only what is read is copied.
 */
#include <string.h>

#include "stream/signals.h"

enum { SHORTEST_RING_BYTES = 256 };

static int64_t first_fresh(const Signal *signal)
{
    return signal->end - signal->rate;
}

static bool same_fill(const Tensor *a, const Tensor *b)
{
    return !memcmp(a->data, b->data, (size_t)tensor_bytes(a));
}

static History *find_history(const Track *t, const Tensor *fill)
{
    for (History *h = t->histories.items; h && h < LIST_END(t->histories); h++)
        if (!fill || !h->fill || same_fill(fill, h->fill))
            return h;
    return NULL;
}

static Frames without_idle_fill(Frames frames)
{
    frames.fill = frames.first < 0 ? frames.fill : NULL;
    return frames;
}

static bool looks_in_mirror(const Signal *signal, Frames frames)
{
    return signal->mirror.edge && !frames.is_raw;
}

/* What a mirror shows may be any frame up to the latest. */
static Frames frames_to_search(const Signal *signal, Frames frames)
{
    Frames all = frame_run(frames.first, signal->end - frames.first, frames.fill);

    all.is_raw = true;
    return all;
}

void want_frames(Streamer *s, const Value *v, Frames frames)
{
    Track *t = track_of(s, v);

    t->wants_fresh = true;
    frames = looks_in_mirror(t->signal, frames) ? frames_to_search(t->signal, frames) : frames;
    frames = without_idle_fill(frames);
    if (frames.first >= first_fresh(t->signal))
        return;
    if (!find_history(t, frames.fill))
        list_add(s->m->arena, &t->histories, ((History){.oldest = frames.first}));

    History *h = find_history(t, frames.fill);
    h->fill = h->fill ? h->fill : frames.fill;
    h->oldest = min64(h->oldest, frames.first);
    h->frames_read += frames.count * frames.taps;
}

Value *add_state(Streamer *s, ElemType type, Shape shape, int *index)
{
    Graph *g = s->m->main;

    *index = g->states.count;
    list_add(s->m->arena, &g->states, (State){.input = g->inputs.count});
    return graph_input(s->m, type, shape);
}

void set_next_state(Streamer *s, int index, Value *next)
{
    s->m->main->states.items[index].output = s->model->outputs.count + s->next_states.count;
    list_add(s->m->arena, &s->next_states, next);
}

static Dim new_counter(const Streamer *s, const char *name, int64_t high)
{
    Dim counter = new_symbol(&s->m->dims, name, 0, high);

    dim_symbol(counter)->is_input = true;
    return counter;
}

static void set_next_count(const Streamer *s, Dim counter, Dim next)
{
    list_add(s->m->arena, &s->m->main->counters, ((Counter){dim_symbol(counter), next, true}));
}

static int64_t calls_until_started(const Streamer *s)
{
    int64_t calls = 1;

    for (int i = 0; i < s->node_count; i++) {
        const Node *n = s->model->nodes.items[i];
        const Track *t = n->out_count ? track_of(s, signal_output(n)) : NULL;
        const Locality *l = t ? t->locality : NULL;
        if (!l)
            continue;

        int64_t irregular = skips_padding(n) ? -l->reaches[0].low : l->mirror.edge;
        int64_t oldest = l->first_fresh;
        for (int k = 0; l->mirror.edge && k < t->histories.count; k++)
            oldest = min64(oldest, t->histories.items[k].oldest);
        calls = max64(calls, (irregular - oldest) / l->rate + 1);
    }
    return calls;
}

Dim frame_number(Streamer *s, int64_t rate, int64_t first)
{
    if (is_fixed(s->age)) {
        int64_t calls = calls_until_started(s);
        s->age = new_counter(s, "age", calls);
        set_next_count(s, s->age, dim_min(dim_plus(s->age, 1), dim(calls)));
    }
    return dim_plus(dim_times(s->age, rate), first);
}

/* int32[count]: 0, 1, 2 ... */
static Value *counting(const Streamer *s, int64_t count)
{
    Tensor *steps = new_tensor(s->m->arena, TYPE_INT32, SHAPE(dim(count)));

    for (int64_t i = 0; i < count; i++)
        set_int(steps, i, i);
    return constant(s->m, steps);
}

/* int32[count]: the numbers of the frames from `first` on, in this call. */
static Value *frame_numbers(Streamer *s, int64_t rate, int64_t first, int64_t count)
{
    Value *start = dimension(s->m, TYPE_INT32, frame_number(s, rate, first));

    return add(counting(s, count), start);
}

Value *rows_of(Value *chunk, const Signal *signal)
{
    Dim count = dim(most_elements(chunk->shape) / (signal->outer * signal->inner));

    chunk = reshape(chunk, SHAPE(dim(signal->outer), count, dim(signal->inner)));
    return swap_axes(chunk, 0, 1);
}

Value *frames_from_rows(const Value *v, const Signal *signal, Value *rows, int64_t first, Frames f)
{
    int64_t frame = signal->outer * signal->inner;
    Access access = {dim((f.first - first) * frame),
                     {dim(signal->inner), dim(f.stride * frame), dim(f.dilation * frame), dim(1)}};
    Shape shape = SHAPE(dim(signal->outer), dim(f.count), dim(f.taps), dim(signal->inner));

    return reshape(view(rows, shape, &access), chunk_shape(v, signal, f.count * f.taps));
}

/* A signal that is late first gives frames from before its start, which hold anything. */
static Value *fresh_rows(Streamer *s, const Track *t, const Tensor *fill)
{
    const Signal *signal = t->signal;
    Value *rows = rows_of(t->fresh, signal);

    if (!fill || first_fresh(signal) >= 0)
        return rows;

    Value *numbers = frame_numbers(s, signal->rate, first_fresh(signal), signal->rate);
    Value *is_early = along_axis(with_number(S_LESS, numbers, 0), 0, 3);
    return where(is_early, constant(s->m, fill), rows);
}

static Value *turn_ring(Streamer *s, History *h, Value *ring, Value *fresh)
{
    int64_t rate = fresh->shape.dims[0].constant, turns = h->slots / rate;
    Dim turn = new_counter(s, "turn", turns - 1);

    set_next_count(s, turn, dim_mod(dim_plus(turn, 1), dim(turns)));
    h->head = dim_times(turn, rate);

    Dim after = dim_plus(h->head, rate);
    Value *parts[3] = {slice(ring, 0, dim(0), h->head, 1), fresh};
    parts[2] = slice(ring, 0, after, dim_sub(dim(h->slots), after), 1);
    return concat(parts, 3, 0);
}

static void build_history(Streamer *s, Value *v, History *h)
{
    const Track *t = track_of(s, v);
    int64_t kept = first_fresh(t->signal) - h->oldest, rate = t->signal->rate;
    Value *fresh = fresh_rows(s, t, h->fill);
    bool is_ring =
        2 * h->frames_read <= kept + rate && most_bytes(fresh) / rate * kept >= SHORTEST_RING_BYTES;
    int index;

    h->slots = is_ring ? round_up(kept + rate, rate) : 0;

    Value *past =
        add_state(s, v->type, with_dim(fresh->shape, 0, dim(is_ring ? h->slots : kept)), &index);
    h->frames = is_ring ? turn_ring(s, h, past, fresh) : concat((Value *[]){past, fresh}, 2, 0);
    set_next_state(s, index, is_ring ? h->frames : slice(h->frames, 0, dim(rate), dim(kept), 1));
    s->m->main->states.items[index].grows_in_place = true;
    list_add(s->m->arena, &s->starts,
             ((Start){index, rows_at_rest(s, v, h->oldest, kept, h->fill), rate,
                      is_ring ? h->slots - kept : 0}));
}

static Value *read_ring(const Streamer *s, const Signal *signal, const History *h, Frames f)
{
    Tensor *ahead = new_tensor(s->m->arena, TYPE_INT32, SHAPE(dim(f.count * f.taps)));

    for (int64_t i = 0; i < f.count * f.taps; i++) {
        int64_t frame = f.first + i / f.taps * f.stride + i % f.taps * f.dilation;
        set_int(ahead, i, (frame - first_fresh(signal) + h->slots) % h->slots - h->slots);
    }

    /* A gather counts negative indices from the end, which wraps them around. */
    Value *head = dimension(s->m, TYPE_INT32, h->head);
    return gather(h->frames, 0, add(constant(s->m, ahead), head));
}

static Value *read_through_mirror(Streamer *s, Value *v, Frames f)
{
    const Signal *signal = signal_of(s, v);
    Frames all = frames_to_search(signal, f);
    Value *rows = rows_of(read_frames(s, v, all), signal);
    Value *numbers = frame_numbers(s, signal->rate, f.first, frames_span(f));
    Value *short_of_edge =
        with_number(S_MAX, subtract(number_like(numbers, (double)signal->mirror.edge), numbers), 0);
    Value *jumps = with_number(S_MUL, short_of_edge, 1 + signal->mirror.reflects);
    Value *is_padding = with_number(S_LESS, numbers, 0);

    jumps = where(is_padding, number_like(jumps, 0), jumps);

    Value *places = add(counting(s, frames_span(f)), jumps);
    places = with_number(S_MIN, places, (double)all.count - 1);
    return frames_from_rows(v, signal, gather(rows, 0, places), f.first, f);
}

Value *read_frames(Streamer *s, Value *v, Frames frames)
{
    const Track *t = track_of(s, v);
    const Signal *signal = t->signal;

    if (looks_in_mirror(signal, frames))
        return read_through_mirror(s, v, frames);
    frames = without_idle_fill(frames);
    if (frames.first >= first_fresh(signal))
        return frames_from_rows(v, signal, fresh_rows(s, t, frames.fill), first_fresh(signal),
                                frames);

    History *h = find_history(t, frames.fill);
    if (!h->frames)
        build_history(s, v, h);
    if (!h->slots)
        return frames_from_rows(v, signal, h->frames, h->oldest, frames);
    return frames_from_rows(v, signal, read_ring(s, signal, h, frames), 0,
                            frame_run(0, frames.count * frames.taps, NULL));
}

/* The first windows hold fewer frames than the average divided by. */
Value *recount_average(Streamer *s, const Node *n, Value *average)
{
    const Locality *l = track_of(s, n->out[0])->locality;
    Reach r = l->reaches[0];
    double dilation = r.taps > 1 ? (double)(r.high - r.low) / (double)(r.taps - 1) : 1;
    Value *starts = cast(frame_numbers(s, l->rate, l->first_fresh, l->rate), average->type);

    starts = with_number(S_ADD, with_number(S_MUL, starts, (double)r.step), (double)r.low);

    Value *missing = unary(S_FLOOR, with_number(S_DIV, with_number(S_MIN, starts, 0), dilation));
    Value *counts = with_number(S_MAX, with_number(S_ADD, missing, (double)r.taps), 1);
    Value *factors = divide(number_like(counts, (double)r.taps), counts);
    return multiply(average, along_axis(factors, l->axis, average->shape.rank));
}
