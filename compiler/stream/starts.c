/* What states hold after a reset.
 *
 * A window then holds silence, so its histories hold what the model computes from silence. An
 * endless signal has not begun, so its histories hold padding, and what follows from that alone. */
#include <string.h>

#include "stream/signals.h"

static Value *padding_rows(const Streamer *s, const Value *v, int64_t count, const Tensor *fill)
{
    const Signal *signal = signal_of(s, v);

    return broadcast_to(constant(s->m, fill ? fill : single(s->m->arena, v->type, 0)),
                        SHAPE(dim(count), dim(signal->outer), dim(signal->inner)));
}

static Value *early_rows(const Streamer *s, Value *v, int64_t first, int64_t count,
                         const Tensor *fill);

/* Frames that a signal has before the first call, since it is padded at its start. */
static Value *compute_early(const Streamer *s, const Node *n, int64_t first, int64_t count)
{
    Value **in = arena_copy(s->m->arena, n->in, (size_t)n->in_count, sizeof(Value *));

    for (int k = 0; k < n->in_count; k++) {
        if (!signal_of(s, in[k]))
            continue;

        Frames f = frames_read(track_of(s, n->out[0])->locality, k, first, count);
        Value *rows = early_rows(s, in[k], f.first, frames_span(f), f.fill);
        in[k] = frames_from_rows(in[k], signal_of(s, in[k]), rows, f.first, f);
    }
    return rows_of(compute_chunk(s, n, in, first, count), signal_of(s, n->out[0]));
}

static Value *early_rows(const Streamer *s, Value *v, int64_t first, int64_t count,
                         const Tensor *fill)
{
    int64_t padding = min64(max64(-first, 0), count);
    Value *parts[2] = {padding_rows(s, v, padding, fill)};

    if (padding == count)
        return parts[0];
    parts[1] = compute_early(s, v->node, first + padding, count - padding);
    return concat(parts, 2, 0);
}

Value *rows_at_rest(const Streamer *s, Value *v, int64_t first, int64_t count, const Tensor *fill)
{
    Graph *streamed = s->m->building;

    s->m->building = s->model;

    Value *rows = s->is_endless ? early_rows(s, v, first, count, fill)
                                : slice(rows_of(v, signal_of(s, v)), 0, dim(first), dim(count), 1);
    s->m->building = streamed;
    return rows;
}

static bool has_period(const Tensor *t, int64_t elements)
{
    int64_t shift = type_bytes(t->type, elements);

    return !is_packed(t->type) && shift <= tensor_bytes(t) &&
           !memcmp(t->data, (char *)t->data + shift, (size_t)(tensor_bytes(t) - shift));
}

/* The shortest stretch that fills the state when it is repeated. */
static const Tensor *pattern_of(Arena *arena, const Tensor *rows, const Start *start, int64_t total)
{
    int64_t frame = tensor_count(rows) / (rows->shape.rank ? rows->shape.dims[0].constant : 1);
    int64_t period = has_period(rows, 1)                     ? 1
                     : has_period(rows, frame)               ? frame
                     : has_period(rows, frame * start->rate) ? frame * start->rate
                                                             : tensor_count(rows);
    int64_t shift = period - start->first_slot * frame % period;
    Tensor *pattern =
        new_tensor(arena, rows->type, SHAPE(dim(is_packed(rows->type) ? total : period)));

    for (int64_t i = 0; i < tensor_count(pattern); i++)
        copy_element(pattern, i, rows, (i + shift) % period);
    return pattern;
}

static void silence_inputs(const Streamer *s)
{
    for (int i = 0; i < s->model->inputs.count && !s->is_endless; i++) {
        const Value *v = s->model->inputs.items[i];
        int64_t zero = s->interface->inputs.items[i].zero_point;
        if (!signal_of(s, v))
            continue;

        Tensor *silence = new_tensor(s->m->arena, v->type, v->shape);
        for (int64_t k = 0; zero && k < tensor_count(silence); k++)
            set_int(silence, k, zero);
        v->node->tensor = silence;
    }
}

void evaluate_starts(Streamer *s)
{
    Module *m = s->m;
    Values wanted = {0};
    const Tensor **results = NEW_ARRAY(m->arena, const Tensor *, s->starts.count);

    for (int i = 0; i < s->starts.count; i++)
        if (!is_constant(s->starts.items[i].frames))
            list_add(m->arena, &wanted, s->starts.items[i].frames);
    silence_inputs(s);
    if (wanted.count)
        m->evaluator.run(m->evaluator.data, &wanted, results);
    for (int i = 0; i < s->starts.count; i++) {
        const Start *start = &s->starts.items[i];
        State *state = &s->m->main->states.items[start->state];
        const Tensor *rows = is_constant(start->frames) ? known_tensor(start->frames) : *results++;
        state->start = pattern_of(m->arena, rows, start,
                                  most_elements(m->main->inputs.items[state->input]->shape));
    }
}
