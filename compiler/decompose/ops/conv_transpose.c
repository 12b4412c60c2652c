/* ConvTranspose as ordinary convolutions of stride 1.
 *
 * Input i reaches position i * stride + tap * dilation of the uncropped output. So the positions of
 * one phase, their remainder by the stride, meet only some of the taps: a phase is a convolution of
 * the input with those taps, reversed. Neighbouring phases with equally many taps share one
 * convolution, as further filters. The results are interleaved, and no zero is ever inserted. */
#include "decompose/support/sizes.h"
#include "decompose/support/windows.h"

enum { LARGEST_STRIDE = 1 << 16 };

/* Neighbouring phases. Phase p of them has the taps first_tap + p + j * tap_step, for j < taps. */
typedef struct {
    int64_t phases, first_tap, taps;
} Phases;

typedef struct {
    WindowAxis given;   /* `before` is what is cropped, and `outputs` is the final size */
    int64_t tap_step;   /* between the taps of a phase */
    int64_t input_step; /* between the inputs that those meet */
    Dim first, periods; /* the part of the output that is computed, in strides */
    LIST(Phases) runs;
    const Phases *run; /* the one being built */
} Axis;

typedef struct {
    Op *op;
    Value *x;       /* [batch, space..., channels] */
    Value *weights; /* [group, channel, filter, taps...] */
    Value *bias;    /* [group, 1..., filter], or NULL */
    int rank;
    Axis axes[MAX_RANK];
} Transposed;

static void find_runs(Op *op, Axis *a)
{
    int64_t stride = a->given.stride, dilation = a->given.dilation, size = a->given.size;

    if (stride > LARGEST_STRIDE)
        refuse(op, "a stride of %" PRId64 " is over the limit of %d\nhelp: enlarge in two steps",
               stride, LARGEST_STRIDE);
    a->tap_step = stride / common_divisor(stride, dilation);
    a->input_step = dilation / common_divisor(stride, dilation);

    Phases *phases = NEW_ARRAY(op->arena, Phases, stride);
    for (int64_t tap = 0; tap < min64(size, a->tap_step); tap++)
        phases[tap * dilation % stride] =
            (Phases){.first_tap = tap, .taps = ceil_div(size - tap, a->tap_step)};
    for (int64_t p = 0; p < stride; p++) {
        if (!p || phases[p].taps != phases[p - 1].taps || (phases[p].taps && dilation > 1))
            list_add(op->arena, &a->runs, phases[p]);
        a->runs.items[a->runs.count - 1].phases++;
    }
}

/* The last values of output_shape, which some exporters start with the batch and the channels. */
static const int64_t *requested_sizes(Op *op, int rank)
{
    const Tensor *given = attr_tensor(op, "output_shape");
    int64_t count = given ? tensor_count(given) : 0, *sizes = NEW_ARRAY(op->arena, int64_t, rank);

    if (!count)
        return NULL;
    require_count(op, count, count == rank + 2 ? count : rank, "output_shape");
    for (int i = 0; i < rank; i++) {
        sizes[i] = tensor_int(given, count - rank + i);
        require_within(op, "output_shape", sizes[i], 0);
    }
    return sizes;
}

static void read_axes(Transposed *t, const Value *weights)
{
    Op *op = t->op;
    Window window = window_as_given(op, t->rank, weights);
    AutoPad mode = auto_pad(op);
    const int64_t *requested = requested_sizes(op, t->rank);
    int64_t extra[MAX_RANK];

    attr_ints(op, "output_padding", t->rank, 0, extra);
    for (int i = 0; i < t->rank; i++) {
        WindowAxis w = window.axes[i];
        Dim size = t->x->shape.dims[1 + i], stride = dim(w.stride);
        require_within(op, "output_padding", extra[i], 0);

        Dim full = dim_plus(dim_mul(dim_plus(size, -1), stride), window_extent(&w) + extra[i]);
        if (requested || mode == PAD_MORE_AFTER || mode == PAD_MORE_BEFORE) {
            w.outputs = requested ? dim(requested[i]) : dim_mul(size, stride);
            share_padding(&w, dim_sub(full, w.outputs), mode);
        } else {
            w.outputs = valid_size(op->m, dim_sub(full, dim_add(w.before, w.after)));
        }

        Axis *a = &t->axes[i];
        a->given = w;
        a->first = dim_div(w.before, stride);
        a->periods = dim_sub(dim_ceil_div(dim_add(w.before, w.outputs), stride), a->first);
        find_runs(op, a);
    }
}

/* The filters of the current runs, as [group, phases..., filter, taps..., channel] merged into the
 * shape that a convolution takes. */
static Value *run_weights(const Transposed *t)
{
    Context *context = t->op->m->context;
    const Dim *sizes = t->weights->shape.dims;
    Access dense = dense_access(t->weights->shape), access = {.strides = {dense.strides[0]}};
    Shape filters = SHAPE(sizes[0]), taps = {0};

    for (int i = 0; i < t->rank; i++) {
        filters = join_shapes(context, filters, SHAPE(dim(t->axes[i].run->phases)));
        taps = join_shapes(context, taps, SHAPE(dim(t->axes[i].run->taps)));
    }
    filters = join_shapes(context, filters, SHAPE(sizes[2]));
    taps = join_shapes(context, taps, SHAPE(sizes[1]));

    Shape shape = join_shapes(context, filters, taps);
    for (int i = 0; i < t->rank; i++) {
        const Axis *a = &t->axes[i];
        int64_t last_tap = a->run->first_tap + (a->run->taps - 1) * a->tap_step;
        access.offset = dim_add(access.offset, dim_times(dense.strides[3 + i], last_tap));
        access.strides[1 + i] = dense.strides[3 + i];
        access.strides[filters.rank + i] = dim_times(dense.strides[3 + i], -a->tap_step);
    }
    access.strides[filters.rank - 1] = dense.strides[2];
    access.strides[shape.rank - 1] = dense.strides[1];
    return reshape(view(t->weights, shape, &access),
                   insert_dim(context, taps, 0, element_count(filters)));
}

/* `filters` is [group, phases..., filter]. Gives [batch, periods..., all of those]. */
static Value *convolve_runs(const Transposed *t, Shape filters)
{
    Window *window = NEW(t->op->arena, Window);
    Dim surplus[MAX_RANK];

    window->rank = t->rank;
    for (int i = 0; i < t->rank; i++) {
        const Axis *a = &t->axes[i];
        WindowAxis *w = &window->axes[i];
        int64_t delay = a->run->first_tap * a->given.dilation / a->given.stride;
        int64_t overlap = (a->run->taps - 1) * a->input_step;
        Dim size = t->x->shape.dims[1 + i], before = dim_sub(dim(delay + overlap), a->first);
        Dim after = dim_sub(dim_plus(dim_add(a->first, a->periods), -delay), size);
        *w = (WindowAxis){.size = a->run->taps,
                          .stride = 1,
                          .dilation = a->run->taps > 1 ? a->input_step : 1,
                          .before = dim_max(before, dim(0)),
                          .after = dim_max(after, dim(0))};
        w->outputs = dim_plus(dim_add(size, dim_add(w->before, w->after)), -overlap);
        surplus[i] = dim_sub(w->before, before);
    }

    Value *bias = t->bias ? broadcast_to(t->bias, filters) : NULL;
    Value *y = conv(t->x, run_weights(t), bias, window, filters.dims[0].constant);
    for (int i = 0; i < t->rank; i++)
        y = slice(y, 1 + i, surplus[i], t->axes[i].periods, 1);
    return y;
}

/* [batch, (periods, phases)..., group, filter] for the current runs. */
static Value *build_runs(const Transposed *t)
{
    Module *m = t->op->m;
    Shape outer = SHAPE(t->x->shape.dims[0]), filters = SHAPE(t->weights->shape.dims[0]);
    int order[2 * MAX_RANK] = {0};
    bool has_taps = true;

    for (int i = 0; i < t->rank; i++) {
        outer = join_shapes(m->context, outer, SHAPE(t->axes[i].periods));
        filters = join_shapes(m->context, filters, SHAPE(dim(t->axes[i].run->phases)));
        has_taps &= t->axes[i].run->taps > 0;
        order[1 + 2 * i] = 1 + i;
        order[2 + 2 * i] = t->rank + 2 + i;
    }
    filters = join_shapes(m->context, filters, SHAPE(t->weights->shape.dims[2]));

    Shape shape = join_shapes(m->context, outer, filters);
    order[shape.rank - 2] = t->rank + 1;
    order[shape.rank - 1] = shape.rank - 1;
    if (has_taps)
        return transpose(reshape(convolve_runs(t, filters), shape), order);
    return transpose(t->bias ? broadcast_to(t->bias, shape) : zeros(m, t->x->type, shape), order);
}

/* Every combination of runs along the axes from `axis` on, side by side. */
static Value *build_phases(Transposed *t, int axis)
{
    if (axis == t->rank)
        return build_runs(t);

    Axis *a = &t->axes[axis];
    Value **parts = NEW_ARRAY(t->op->arena, Value *, a->runs.count);
    for (int i = 0; i < a->runs.count; i++) {
        a->run = &a->runs.items[i];
        parts[i] = build_phases(t, axis + 1);
    }
    return concat(parts, a->runs.count, 2 + 2 * axis);
}

static void decompose_conv_transpose(Op *op)
{
    Value *x = input(op, 0), *weights = input(op, 1), *bias = optional_input(op, 2);
    Dim groups = dim(attr_int(op, "group"));

    require_rank(op, x, 3, MAX_RANK);
    require_rank(op, weights, x->shape.rank, x->shape.rank);

    Transposed t = {op, channels_last(x), .rank = x->shape.rank - 2};
    Dim depth = split_evenly(op, weights->shape.dims[0], groups, "channels", "groups");
    Dim filters = dim_mul(groups, weights->shape.dims[1]);
    read_axes(&t, channels_last(weights));
    t.weights =
        reshape(weights, insert_dim(op->m->context, with_dim(weights->shape, 0, depth), 0, groups));
    if (bias) {
        t.bias = reshape(bias, SHAPE(groups, weights->shape.dims[1]));
        for (int i = 0; i < t.rank; i++)
            t.bias = unsqueeze(t.bias, 1);
    }

    Shape shape = with_dim(t.x->shape, -1, filters);
    for (int i = 0; i < t.rank; i++)
        shape.dims[1 + i] = dim_times(t.axes[i].periods, t.axes[i].given.stride);

    Value *y = reshape(build_phases(&t, 0), shape);
    for (int i = 0; i < t.rank; i++) {
        const WindowAxis *w = &t.axes[i].given;
        y = slice(y, 1 + i, dim_mod(w->before, dim(w->stride)), w->outputs, 1);
    }
    set_output(op, 0, channels_first(y));
}

const OpRow conv_transpose_ops[] = {
    {"ConvTranspose", .decompose = decompose_conv_transpose},
    {0},
};
