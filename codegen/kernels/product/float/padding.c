/* A copy of a convolution's input with its padding, so that no tap needs a test. */
#include "kernels/product/float/product.h"

enum { MOST_GROWTH = 4 };

bool affords_padded_copy(const KernelPlan *plan)
{
    const Window *window = plan->node->conv.window;
    double growth = 1;

    for (int axis = 0; axis < window->rank; axis++)
        growth *= (double)dim_high(window_span(&window->axes[axis])) /
                  (double)dim_high(plan->node->in[IN_DATA]->shape.dims[axis + 1]);
    return is_application_core(plan->isa) && plan->goal == GOAL_SPEED && growth <= MOST_GROWTH;
}

static PaddedAxis padded_axis(const Value *x, const Window *window, int axis)
{
    PaddedAxis padded = {x->shape.dims[axis], dim(0), dim(0), operand_of(x).access.strides[axis],
                         axis};

    if (axis >= 1 && axis <= window->rank) {
        padded.before = window->axes[axis - 1].before;
        padded.after = dim_max(
            dim_sub(window_span(&window->axes[axis - 1]), dim_add(padded.before, padded.size)),
            dim(0));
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

void plan_padded_copy(KernelPlan *plan, ProductPlan *c, const Window *window, bool keeps_planes)
{
    const Value *x = plan->node->in[IN_DATA];
    int rank = window->rank + 2;
    bool is_planar = keeps_planes && dim_high(operand_of(x).access.strides[rank - 1]) > 1;
    Dim count = dim(1);

    c->padded = (Operand){.name = "padded", .type = TYPE_FLOAT32};
    for (int i = rank - 1; i >= 0; i--) {
        PaddedAxis a = c->padded_axes[i] =
            padded_axis(x, window, is_planar ? planar_axis(i, rank) : i);
        c->padded.access.strides[a.axis] = count;
        count = dim_mul(count, dim_add(a.size, dim_add(a.before, a.after)));
    }
    plan_scratch(plan, TYPE_FLOAT32, dim_high(count), "padded");
    plan_overwrite(plan, "x", -most_bytes(x));
}

void write_padded_copy(Kernel *k)
{
    const ProductPlan *c = k->plan->choices;

    if (c->padded.name)
        copy_axes(k, c->padded_axes, k->node->in[IN_DATA]->shape.rank, &c->padded.access, "0", "0");
}
