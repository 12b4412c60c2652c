/* A node that makes only a few frames of its result. */
#include <string.h>

#include "stream/routines.h"

/* With time as an axis of its own, after what is merged with it. */
static Value *split_off_time(Value *v, int axis, int64_t length)
{
    Shape shape = with_dim(v->shape, axis, dim(v->shape.dims[axis].constant / length));

    return reshape(v, insert_dim(module_of(v)->context, shape, axis + 1, dim(length)));
}

bool repeats_each_hop(Value *v, int axis, int64_t length, int64_t rate)
{
    int64_t inner = most_elements(sub_shape(v->shape, axis + 1, v->shape.rank));
    const Node *n = produced_by(v, PRIM_VIEW);

    if (n && dim_is(n->access->strides[axis], 0))
        return true;
    if (is_packed(v->type) || is_string(v->type) || length < 2 * rate)
        return false;

    const Tensor *t = known_tensor(v);
    size_t frame = (size_t)type_bytes(v->type, inner), shift = (size_t)rate * frame;
    for (int64_t row = 0; t && row < tensor_count(t) / (length * inner); row++) {
        const char *start = (const char *)t->data + (size_t)(row * length) * frame;
        if (memcmp(start, start + shift, (size_t)(length - rate) * frame) != 0)
            return false;
    }
    return t != NULL;
}

Value *cut_repeating(Value *v, int axis, const Signal *result, int64_t first, int64_t count)
{
    Dim size = dim(v->shape.dims[axis].constant / result->length * count);
    const Node *n = produced_by(v, PRIM_VIEW);

    if (n && dim_is(n->access->strides[axis], 0))
        return view(n->in[0], with_dim(v->shape, axis, size), n->access);

    Dim start = dim(first - floor_div(first, result->rate) * result->rate);
    Value *part = slice(split_off_time(v, axis, result->length), axis + 1, start, dim(count), 1);
    part = reshape(part, with_dim(v->shape, axis, size));
    return constant(module_of(v), known_tensor(part));
}

static const Window *shortened_window(Arena *arena, const Window *window, int axis, Frames frames,
                                      Shape result)
{
    Window *copy = arena_copy(arena, window, 1, sizeof *window);
    WindowAxis *w = &copy->axes[axis - 1];

    w->before = w->after = dim(0);
    w->outputs = result.dims[axis];
    if (frames.taps > 1) { /* each window's taps come side by side */
        w->stride = w->size;
        w->dilation = 1;
    }
    if (dim_is(w->outputs, 1))
        w->stride = 1;
    return copy;
}

static Value *pad_other_axes(const Node *n, Value **in, int axis)
{
    Padding padding = *n->padding;

    padding.before[axis] = padding.after[axis] = dim(0);
    return pad(in[0], &padding, in[1]);
}

static Value *view_chunk(const Streamer *s, const Node *n, Value *chunk, int64_t first,
                         int64_t count)
{
    const Track *t = track_of(s, n->out[0]);
    const Signal *source = signal_of(s, n->in[0]);
    Framing f;

    find_framing(source, n->out[0]->shape, n->access, TIME_WIDEST, &f);
    return reshape(
        reframe(&f, source, chunk, frames_read(t->locality, 0, first, count), first, count),
        chunk_shape(n->out[0], t->signal, count));
}

static void cut_other_operands(const Streamer *s, const Node *n, Value **in, int64_t first,
                               int64_t count)
{
    const Signal *signal = signal_of(s, n->out[0]);

    for (int k = 0; k < n->in_count; k++) {
        int axis = in[k] ? operand_axis(n, k, signal->axis) : NO_AXIS;
        if (axis >= 0 && !signal_of(s, n->in[k]))
            in[k] = cut_repeating(in[k], axis, signal, first, count);
        if (n->prim != PRIM_MAP && k >= n->expr_start && spread_of(in[k]) == SPREAD_OTHER)
            in[k] = copy_of(in[k]);
    }
}

Value *compute_chunk(const Streamer *s, const Node *n, Value **in, int64_t first, int64_t count)
{
    const Track *t = track_of(s, n->out[0]);
    int axis = t->signal->axis;

    if (n->prim == PRIM_VIEW)
        return view_chunk(s, n, in[0], first, count);
    if (n->prim == PRIM_PAD)
        return pad_other_axes(n, in, axis);
    if (n->prim == PRIM_CONCAT && n->axis == axis) /* its borders are padding */
        return in[signal_of(s, n->in[0]) ? 0 : 1];
    if (n->prim == PRIM_GATHER && n->axis == axis && signal_of(s, n->in[0]))
        return in[0]; /* see Mirror */
    cut_other_operands(s, n, in, first, count);

    Node *copy = clone_node(s->m, n, in, n->in_count);
    Frames frames = frames_read(t->locality, 0, first, count);
    Shape shape = copy->out[0]->shape = chunk_shape(n->out[0], t->signal, count);
    if (n->prim == PRIM_CONV && axis)
        copy->conv.window = shortened_window(s->m->arena, n->conv.window, axis, frames, shape);
    if (n->prim == PRIM_POOL && axis)
        copy->pool.window = shortened_window(s->m->arena, n->pool.window, axis, frames, shape);
    if (n->prim == PRIM_CALL)
        copy->routine = resize_routine(n, copy, axis);
    return copy->out[0];
}
