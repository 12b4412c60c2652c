/* Where windows read: in the padding, and ahead of the output. */
#include "kernels/product/float/family.h"
#include "plan/lead.h"

Dim window_reach(const WindowAxis *axis)
{
    Dim last_start = dim_sub(dim_times(dim_plus(axis->outputs, -1), axis->stride), axis->before);

    return dim_plus(last_start, (axis->size - 1) * axis->dilation + 1);
}

bool reads_padding(const WindowAxis *axis, Dim size)
{
    return !dim_is(axis->before, 0) || !always_at_most(window_reach(axis), size);
}

/* An axis of the padded copy. */
typedef struct {
    Dim size, before, after, source_stride;
    int axis;
} PaddedAxis;

static PaddedAxis padded_axis(const Kernel *k, const Operand *x, const Window *window, int axis)
{
    PaddedAxis padded = {k->node->in[IN_DATA]->shape.dims[axis], dim(0), dim(0),
                         x->access.strides[axis], axis};

    if (axis >= 1 && axis <= window->rank) {
        padded.before = window->axes[axis - 1].before;
        padded.after = dim_max(dim_sub(window_reach(&window->axes[axis - 1]), padded.size), dim(0));
    }
    return padded;
}

static void write_zeros(Kernel *k, const char *start, Dim count)
{
    if (!dim_is(count, 0))
        text_line(&k->body, "memset(&padded[%s], 0, sizeof(float) * (size_t)%s);", start,
                  size_code(k, count));
}

static bool is_one_stretch(const PaddedAxis *axes, int count, const Access *copy)
{
    for (int i = 0; i < count; i++)
        if (!dim_is(axes[i].size, 1) &&
            !dim_equal(axes[i].source_stride, copy->strides[axes[i].axis]))
            return false;
    for (int i = 1; i < count; i++)
        if (!dim_is(axes[i].before, 0) || !dim_is(axes[i].after, 0))
            return false;
    return true;
}

/* `to` and `from` are where the outer axes have got to. */
static void copy_axes(Kernel *k, const PaddedAxis *axes, int count, const Access *copy,
                      const char *to, const char *from)
{
    if (!count) {
        text_line(&k->body, "padded[%s] = x[%s];", to, from);
        return;
    }

    Dim stride = copy->strides[axes->axis];
    const char *inside = plus(k, to, dim_mul(axes->before, stride));
    write_zeros(k, to, dim_mul(axes->before, stride));
    if (is_one_stretch(axes, count, copy)) {
        text_line(&k->body, "memcpy(&padded[%s], &x[%s], sizeof(float) * (size_t)%s);", inside,
                  from, size_code(k, dim_mul(axes->size, stride)));
    } else {
        const Span span = {dim(0), axes->size, .step = 1};
        const char *i = open_span(k, format(k->arena, "i%d", axes->axis), span);
        copy_axes(k, axes + 1, count - 1, copy, sum_of(k, inside, times(k, i, stride)),
                  sum_of(k, from, times(k, i, axes->source_stride)));
        close_span(k, span);
    }
    write_zeros(k, plus(k, to, dim_mul(dim_add(axes->before, axes->size), stride)),
                dim_mul(axes->after, stride));
}

/* The axis that comes at `position` in the order [image, channel, place...]. */
static int planar_axis(int position, int rank)
{
    if (position == 0)
        return 0;
    return position == 1 ? rank - 1 : position - 1;
}

Operand write_padded_copy(Kernel *k, const Operand *x, const Window *window, bool keeps_planes)
{
    int rank = window->rank + 2;
    bool is_planar = keeps_planes && dim_high(x->access.strides[rank - 1]) > 1;
    Operand copy = {.name = "padded", .type = TYPE_FLOAT32};
    PaddedAxis axes[MAX_RANK] = {{.axis = 0}};
    Dim count = dim(1);

    for (int i = rank - 1; i >= 0; i--) {
        int axis = is_planar ? planar_axis(i, rank) : i;
        axes[i] = padded_axis(k, x, window, axis);
        copy.access.strides[axis] = count;
        count = dim_mul(count, dim_add(axes[i].size, dim_add(axes[i].before, axes[i].after)));
    }
    kernel_scratch(k, TYPE_FLOAT32, dim_high(count), copy.name);
    kernel_may_overwrite(k, x->name, -most_bytes(k->node->in[IN_DATA]));
    copy_axes(k, axes, rank, &copy.access, "0", "0");
    return copy;
}

void allow_overwriting(Kernel *k, const Operand *x, const Window *window, int64_t step)
{
    const Value *y = k->node->out[0];
    Walk walk = {.rank = y->shape.rank - 1,
                 .step_bytes = type_bytes(y->type, dim_at(y->shape, -1).constant),
                 .output_bytes = most_bytes(y),
                 .tile = 1,
                 .ahead = step};

    if (!shape_is_fixed(y->shape) || thread_count(k) > 1)
        return;
    for (int axis = 0; axis < y->shape.rank; axis++)
        if (!is_fixed(x->access.strides[axis]) || x->access.strides[axis].constant < 0)
            return;
    for (int axis = 0; axis < walk.rank; axis++) {
        const WindowAxis *a = window && axis ? &window->axes[axis - 1] : NULL;
        walk.axes[axis] =
            (WalkAxis){y->shape.dims[axis].constant, a ? a->stride : 1, a ? dim_high(a->before) : 0,
                       bytes_apart(x->type, x->access.strides[axis])};
    }

    int64_t lead = least_lead(&walk);
    if (lead < walk.output_bytes)
        kernel_may_overwrite(k, x->name, lead);
}
