/* A copy of a convolution's input with its padding, so that no tap needs a test. It may hold pairs
 * of bf16, and then serves a matmul too. */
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

    if (window && axis >= 1 && axis <= window->rank) {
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

/* The floats of x that an element of the copy holds. */
static int floats_in_element(const ProductPlan *c)
{
    return c->pairing.use ? 2 : 1;
}

static bool is_one_stretch(const ProductPlan *c, const PaddedAxis *axes, int count)
{
    const Pairing *pairing = &c->pairing;

    if (pairing->use && !(dim_is(pairing->stride, 1) && dim_is(dim_mod(pairing->run, dim(2)), 0)))
        return false;
    for (int i = 0; i < count; i++)
        if (!dim_is(axes[i].size, 1) &&
            !dim_equal(axes[i].source_stride,
                       dim_times(c->padded.access.strides[axes[i].axis], floats_in_element(c))))
            return false;
    for (int i = 1; i < count; i++)
        if (!dim_is(axes[i].before, 0) || !dim_is(axes[i].after, 0))
            return false;
    return true;
}

static void copy_floats(Kernel *k, const ProductPlan *c, const char *to, const char *from,
                        Dim count)
{
    if (c->pairing.use)
        text_line(&k->body, "ox_pair_row(&padded[%s], &x[%s], %s, %s, %d);", to, from,
                  size_code(k, c->pairing.stride), size_code(k, count),
                  c->pairing.use == BF16_EXACT);
    else
        text_line(&k->body, "memcpy(&padded[%s], &x[%s], sizeof(float) * (size_t)%s);", to, from,
                  size_code(k, count));
}

/* `to` and `from` are where the outer axes have got to. It writes in order, so what ox_pair_row
 * stores past a run's end does no harm. */
static void copy_axes(Kernel *k, const ProductPlan *c, const PaddedAxis *axes, int count,
                      const char *to, const char *from)
{
    if (!count) {
        if (c->pairing.use)
            copy_floats(k, c, to, from, c->pairing.run);
        else
            text_line(&k->body, "padded[%s] = x[%s];", to, from);
        return;
    }

    Dim stride = c->padded.access.strides[axes->axis];
    const char *inside = plus(k, to, dim_mul(axes->before, stride));
    write_zeros(k, to, dim_mul(axes->before, stride));
    if (is_one_stretch(c, axes, count)) {
        copy_floats(k, c, inside, from,
                    dim_times(dim_mul(axes->size, stride), floats_in_element(c)));
    } else {
        const Span span = {dim(0), axes->size, .step = 1};
        const char *i = open_span(k, format(k->arena, "i%d", axes->axis), span);
        copy_axes(k, c, axes + 1, count - 1, sum_of(k, inside, times(k, i, stride)),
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

/* Each position along the innermost axis takes `step` elements. */
static void lay_out_copy(KernelPlan *plan, ProductPlan *c, ElemType type, Dim step)
{
    const Value *x = plan->node->in[IN_DATA];

    c->padded = (Operand){.name = "padded", .type = type};
    c->padded_count = step;
    for (int i = x->shape.rank - 1; i >= 0; i--) {
        const PaddedAxis *a = &c->padded_axes[i];
        c->padded.access.strides[a->axis] = c->padded_count;
        c->padded_count = dim_mul(c->padded_count, dim_add(a->size, dim_add(a->before, a->after)));
    }
    plan_overwrite(plan, "x", -most_bytes(x));
}

void plan_padded_copy(KernelPlan *plan, ProductPlan *c, const Window *window, bool keeps_planes)
{
    const Value *x = plan->node->in[IN_DATA];
    int rank = window->rank + 2;
    bool is_planar = keeps_planes && dim_high(operand_of(x).access.strides[rank - 1]) > 1;

    for (int i = 0; i < rank; i++)
        c->padded_axes[i] = padded_axis(x, window, is_planar ? planar_axis(i, rank) : i);
    lay_out_copy(plan, c, TYPE_FLOAT32, dim(1));
    plan_scratch(plan, TYPE_FLOAT32, dim_high(c->padded_count), "padded");
}

void plan_paired_copy(KernelPlan *plan, ProductPlan *c, const Window *window, Dim run)
{
    const Value *x = plan->node->in[IN_DATA];
    PaddedAxis *runs = &c->padded_axes[x->shape.rank - 1];

    for (int i = 0; i < x->shape.rank; i++)
        c->padded_axes[i] = padded_axis(x, window, i);
    c->pairing.run = run;
    c->pairing.stride = runs->source_stride;
    runs->size = dim(window ? plan->node->conv.groups : 1);
    runs->source_stride = dim_mul(run, c->pairing.stride);
    lay_out_copy(plan, c, TYPE_INT32, pair_count(run));
    plan_scratch(plan, TYPE_INT32, room_for_pairs(plan->isa, dim_high(c->padded_count)), "padded");
}

void write_padded_copy(Kernel *k)
{
    const ProductPlan *c = k->plan->choices;

    if (c->padded.name)
        copy_axes(k, c, c->padded_axes, k->node->in[IN_DATA]->shape.rank, "0", "0");
}
