/* slice(op(x)) -> op(slice(x)), when all that read op's result take the same slice of it.
 *
 * What is cut off is then never computed: the padding that a causal convolution drops, and every
 * token but one in the layers before a classifier. */
#include "opt/layout/views.h"
#include "opt/passes.h"

typedef struct {
    int axis;
    Dim start, count;
    int64_t step;
} Slice;

typedef struct {
    Slice slice;
    int readers;
} Demand;

/* Whether the view takes a slice along slice->axis of its operand, whatever it does on other axes.
 * `narrowed` is how it would read that slice. */
static bool takes_slice(const Node *n, Slice *slice, Access *narrowed)
{
    Shape shape = n->out[0]->shape, whole = n->in[0]->shape;
    Dim unit = element_count(sub_shape(whole, slice->axis + 1, whole.rank));
    Dim size = whole.dims[slice->axis], period = dim_mul(unit, size), steps;
    Dim within = dim_mod(n->access->offset, unit), reach = within;
    int along = -1;

    *slice = (Slice){slice->axis, dim_div(dim_mod(n->access->offset, period), unit), dim(1), 1};
    *narrowed = *n->access;
    for (int axis = 0; axis < shape.rank; axis++) {
        Dim stride = n->access->strides[axis];
        if (dim_low(stride) < 0)
            return false;
        if (dim_divides(stride, period, &steps))
            continue;
        if (!dim_divides(stride, unit, &steps)) {
            reach = dim_add(reach, dim_mul(stride, dim_plus(shape.dims[axis], -1)));
        } else if (along < 0 && is_fixed(steps)) {
            along = axis;
            slice->count = shape.dims[axis];
            slice->step = steps.constant;
        } else {
            return false;
        }
    }

    Dim new_period = dim_mul(unit, slice->count);
    Dim last = dim_add(slice->start, dim_times(dim_plus(slice->count, -1), slice->step));
    narrowed->offset = dim_add(dim_mul(dim_div(n->access->offset, period), new_period), within);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis == along)
            narrowed->strides[axis] = unit;
        else if (dim_divides(n->access->strides[axis], period, &steps))
            narrowed->strides[axis] = dim_mul(steps, new_period);
    return dim_high(slice->count) < dim_high(size) && always_at_most(dim_plus(reach, 1), unit) &&
           always_at_most(dim_plus(last, 1), size);
}

static bool find_slice(const Node *n, Slice *slice, Access *narrowed)
{
    if (n->prim != PRIM_VIEW || !dim_low(element_count(n->in[0]->shape)) || is_constant(n->in[0]))
        return false;
    for (slice->axis = 0; slice->axis < n->in[0]->shape.rank; slice->axis++)
        if (takes_slice(n, slice, narrowed))
            return true;
    return false;
}

static Value *cut(Value *x, const Slice *s)
{
    return slice(x, s->axis, s->start, s->count, s->step);
}

/* A copy of n that reads the slice of its first `count` operands. */
static Node *with_cut_operands(const Node *n, int count, const Slice *s)
{
    Module *m = n->graph->module;
    Value **in = arena_copy(m->arena, n->in, (size_t)n->in_count, sizeof(Value *));

    for (int k = 0; k < count; k++)
        in[k] = cut(in[k], s);

    Node *narrow = clone_node(m, n, in, n->in_count);
    narrow->out[0]->shape.dims[s->axis] = s->count;
    return narrow;
}

/* Drops a conv's outer outputs by reducing its padding. NULL if there is too little padding. */
static Value *with_less_padding(const Node *n, const Slice *s)
{
    Window *window = arena_copy(n->graph->module->arena, n->conv.window, 1, sizeof *window);
    WindowAxis *w = &window->axes[s->axis - 1];
    Dim behind = dim_sub(w->outputs, dim_add(s->start, s->count));

    w->before = dim_sub(w->before, dim_times(s->start, w->stride));
    w->after = dim_sub(w->after, dim_times(behind, w->stride));
    w->outputs = s->count;
    if (s->step != 1 || dim_low(w->before) < 0 || dim_low(w->after) < 0)
        return NULL;

    Node *narrow = with_cut_operands(n, 0, s);
    narrow->conv.window = window;
    return narrow->out[0];
}

static Value *compute_slice(const Node *n, const Slice *s);

/* No view may come between a layer and its requantising, which is to be its epilogue. */
static Value *requantize_slice(const Node *n, const Slice *s)
{
    Value *sums = n->in[0]->uses == 1 ? compute_slice(n->in[0]->node, s) : NULL;

    return sums ? requantize_like(n, sums) : NULL;
}

/* The slice of n's output, computed alone, or NULL. */
static Value *compute_slice(const Node *n, const Slice *s)
{
    int from_end = n->out[0]->shape.rank - s->axis;

    switch (n->prim) {
    case PRIM_VIEW:
        return cut(n->out[0], s);
    case PRIM_MAP:
        if (produced_by_op(n->out[0], S_REQUANTIZE))
            return requantize_slice(n, s);
        return with_cut_operands(n, n->in_count, s)->out[0];
    case PRIM_MATMUL:
        return from_end > 1 ? with_cut_operands(n, from_end > 2 ? 2 : 1, s)->out[0] : NULL;
    case PRIM_SOFTMAX:
    case PRIM_NORMALIZE:
        return from_end > 1 ? with_cut_operands(n, 1, s)->out[0] : NULL;
    case PRIM_CONV:
        return s->axis && from_end > 1 ? with_less_padding(n, s) : NULL;
    default:
        return NULL;
    }
}

static bool same_slice(const Slice *a, const Slice *b)
{
    return a->axis == b->axis && a->step == b->step && dim_equal(a->start, b->start) &&
           dim_equal(a->count, b->count);
}

/* Counts, for each value, the views that take the same slice as the first does. */
static Table find_demands(const Graph *g)
{
    Arena *arena = g->module->arena;
    Table demands = {0};

    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        Demand first = {.readers = 1};
        Access narrowed;
        if (!find_slice(n, &first.slice, &narrowed))
            continue;

        Demand *demand = entry_for(&demands, n->in[0]);
        if (demand)
            demand->readers += same_slice(&demand->slice, &first.slice);
        else
            set_entry(&demands, n->in[0], arena_copy(arena, &first, 1, sizeof first));
    }
    return demands;
}

static Value *hoist_slice(Node *n, void *demands)
{
    Demand *demand = n->prim == PRIM_VIEW ? entry_for(demands, n->in[0]) : NULL;
    Slice slice;
    Access narrowed;

    if (!demand || demand->readers != n->in[0]->uses || !find_slice(n, &slice, &narrowed))
        return NULL;

    Value *part = compute_slice(n->in[0]->node, &slice);
    demand->readers -= part != NULL;
    return part ? view(part, n->out[0]->shape, &narrowed) : NULL;
}

/* A slice rises by one node in each round. */
bool pass_hoist_slices(Graph *g)
{
    enum { MOST_ROUNDS = 64 };
    int round = 0;

    for (; round < MOST_ROUNDS; round++) {
        remove_dead_nodes(g);

        Table demands = find_demands(g);
        if (!rewrite_each(g, hoist_slice, &demands))
            break;
        pass_remove_duplicates(g);
    }
    return round > 0;
}
