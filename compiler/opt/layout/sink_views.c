/* op(transpose(x)) -> transpose(op(x)), and likewise past a reshape.
 *
 * Convolutions and pools work channels last, between transposes. Sinking each transpose through
 * the nodes after it brings it to its inverse, where the two cancel. */
#include "opt/layout/views.h"
#include "opt/passes.h"

typedef struct {
    int rank;
    int order[MAX_RANK], inverse[MAX_RANK];
    bool moves_axes;
} Permutation;

/* Sinks further views through a node that has just been built. */
static Value *sunk(Value *v)
{
    Value *deeper = rule_sink_views(v->node);

    return deeper ? deeper : v;
}

/* The order in which x's axes lie in memory. Axes of size 1 keep their places. */
static Permutation memory_order(Value *x)
{
    Permutation p = {.rank = x->shape.rank};
    int64_t strides[MAX_RANK];

    measure_strides(x, strides);
    for (int axis = 0; axis < p.rank; axis++)
        p.order[axis] = axis;
    for (int i = 0; i < p.rank; i++) {
        for (int j = i + 1; j < p.rank; j++) {
            int a = p.order[i], b = p.order[j];
            if (!strides[a] || strides[b] <= strides[a])
                continue;
            p.order[i] = b;
            p.order[j] = a;
            p.moves_axes = true;
        }
    }
    for (int axis = 0; axis < p.rank; axis++)
        p.inverse[p.order[axis]] = axis;
    return p;
}

static bool may_lead(const Value *x)
{
    return !is_constant(x) && fills_shape(x);
}

static bool leads(Value *x, Value *rival)
{
    int64_t excess = most_elements(x->shape) - most_elements(rival->shape);

    return excess ? excess > 0 : source_of(x)->id > source_of(rival)->id;
}

/* The operand whose layout the node should follow: the largest, or else the newest. But rows can be
 * read in any order, so if only their order is at stake, an operand that is in order leads. */
static Value *leading_operand(const Node *n, int count)
{
    Value *leader = NULL;

    for (int k = 0; k < count; k++)
        if (may_lead(n->in[k]) && (!leader || leads(n->in[k], leader)))
            leader = n->in[k];
    if (!leader)
        return NULL;

    Permutation p = memory_order(leader);
    for (int k = 0; k < count && p.moves_axes && p.order[p.rank - 1] == p.rank - 1; k++)
        if (may_lead(n->in[k]) && !memory_order(n->in[k]).moves_axes)
            return n->in[k];
    return leader;
}

static Value **transpose_operands(const Node *n, int count, const Permutation *p)
{
    Value **in = arena_copy(n->graph->module->arena, n->in, (size_t)n->in_count, sizeof(Value *));

    for (int k = 0; k < count; k++)
        in[k] = transpose(in[k], p->order);
    return in;
}

/* x in another shape, or NULL if that takes a copy. A small copy is allowed: an operand that
 * varies by group or by phase becomes a few rows that vary by channel. */
static Value *reshape_freely(Value *x, Shape shape)
{
    enum { FEWEST_REPEATS = 4 };
    Value *reshaped = reshape(x, shape), *rows = x;
    int outer = 0;

    if (source_of(reshaped) == source_of(x) || !is_nested(reshaped))
        return reshaped;

    Dim width = shape.rank ? dim_at(shape, -1) : dim(1);
    for (; !dim_equal(element_count(sub_shape(x->shape, outer, x->shape.rank)), width); outer++) {
        if (outer >= x->shape.rank - 1)
            return NULL;
        if (dim_is(x->node->access->strides[outer], 0) && dim_low(x->shape.dims[outer]) > 0)
            rows = slice(rows, outer, dim(0), dim(1), 1);
    }
    if (FEWEST_REPEATS * most_elements(rows->shape) > most_elements(shape))
        return NULL;

    Context *context = module_of(x)->context;
    rows = reshape(rows, join_shapes(context, sub_shape(rows->shape, 0, outer), SHAPE(width)));
    reshaped =
        broadcast_to(rows, join_shapes(context, sub_shape(x->shape, 0, outer), SHAPE(width)));
    reshaped = reshape(reshaped, shape);
    return source_of(reshaped) == source_of(rows) ? reshaped : NULL;
}

static bool reshape_operands(Value **in, int count, Shape shape)
{
    Value **reshaped = NEW_ARRAY(module_of(in[0])->arena, Value *, count);

    for (int k = 0; k < count; k++)
        if (!(reshaped[k] = reshape_freely(in[k], shape)))
            return false;
    for (int k = 0; k < count; k++)
        in[k] = reshaped[k];
    return true;
}

static Value *sink_through_map(const Node *n, Value *leader, const Permutation *p)
{
    Value **in = transpose_operands(n, n->in_count, p), *source = source_of(leader);
    Shape in_order = in[0]->shape;
    bool is_whole = spread_of(transpose(leader, p->order)) != SPREAD_OTHER &&
                    dim_equal(element_count(in_order), element_count(source->shape));
    bool is_reshaped = is_whole && reshape_operands(in, n->in_count, source->shape);

    if (!p->moves_axes && !is_reshaped)
        return NULL;
    return transpose(reshape(map(n->expr, in, n->in_count, in[0]->shape), in_order), p->inverse);
}

/* For primitives whose attributes name axes, and whose output has their input's rank. */
static Value *sink_through_axes(const Node *n, int count, const Permutation *p)
{
    Module *m = n->graph->module;
    Node *moved = clone_node(m, n, transpose_operands(n, count, p), n->in_count);
    Padding *padding = NEW(m->arena, Padding);
    unsigned reduced = 0;

    for (int axis = 0; axis < p->rank; axis++) {
        int old = p->order[axis];
        moved->out[0]->shape.dims[axis] = n->out[0]->shape.dims[old];
        if (n->prim == PRIM_REDUCE)
            reduced |= (n->combine.axes >> old & 1) << axis;
        if (n->prim == PRIM_PAD) {
            padding->before[axis] = n->padding->before[old];
            padding->after[axis] = n->padding->after[old];
        }
    }
    if (n->prim == PRIM_REDUCE)
        moved->combine.axes = reduced;
    else if (n->prim == PRIM_PAD)
        moved->padding = padding;
    else
        moved->axis = p->inverse[n->axis];
    return transpose(moved->out[0], p->inverse);
}

/* Along an axis that only repeats elements, as in an enlargement, the result is computed once. */
static Value *split_map(const Node *n, const Split *split)
{
    Module *m = n->graph->module;
    Value **in = NEW_ARRAY(m->arena, Value *, n->in_count);
    Shape compact = SCALAR_SHAPE;

    for (int k = 0; k < n->in_count; k++) {
        in[k] = without_broadcast(reshape(n->in[k], split->shape));
        compact = broadcast_shapes(m, compact, in[k]->shape);
    }
    return broadcast_to(sunk(map(n->expr, in, n->in_count, compact)), split->shape);
}

static Value *split_reduce(const Node *n, const Split *split)
{
    unsigned axes = 0;

    for (int part = 0; part < split->shape.rank; part++)
        axes |= (n->combine.axes >> split->parent[part] & 1) << part;
    return sunk(reduce(n->combine.op, reshape(n->in[0], split->shape), axes));
}

/* The same map or reduction with some axes split, so that an operand needs no copy. */
static Value *sink_past_seams(const Node *n)
{
    Split split;

    if (n->prim != PRIM_MAP && (n->prim != PRIM_REDUCE || n->combine.keep != KEEP_VALUE))
        return NULL;
    for (int k = 0; k < n->in_count; k++)
        if (may_lead(n->in[k]) && find_split(n->in[k], &split))
            return reshape((n->prim == PRIM_MAP ? split_map : split_reduce)(n, &split),
                           n->out[0]->shape);
    return NULL;
}

/* How many of the first operands have the output's axes. */
static int operands_to_move(const Node *n)
{
    switch (n->prim) {
    case PRIM_MAP:
    case PRIM_CONCAT:
        return n->in_count;
    case PRIM_GATHER:
        return n->in[1]->shape.rank == 1;
    case PRIM_PAD:
    case PRIM_REDUCE:
    case PRIM_RESAMPLE:
        return 1;
    default:
        return 0;
    }
}

Value *rule_sink_views(Node *n)
{
    if (n->prim == PRIM_VIEW)
        return is_nested(n->out[0]) ? reapply_view(n, n->in[0]) : NULL;

    Value *split = sink_past_seams(n);
    if (split)
        return split;

    int count = operands_to_move(n);
    Value *leader = leading_operand(n, count);
    if (!leader || !produced_by(leader, PRIM_VIEW))
        return NULL;

    Permutation p = memory_order(leader);
    if (n->prim == PRIM_MAP)
        return sink_through_map(n, leader, &p);
    return p.moves_axes ? sink_through_axes(n, count, &p) : NULL;
}
