/* Readies a model for an endless signal, where the optimiser would hide what it does to time. */
#include "opt/rewrite.h"
#include "stream/stream.h"

enum { VARIES, IS_FIXED }; /* values' marks */

static void mark_fixed_values(const Graph *g)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        bool is_fixed_now = n->prim != PRIM_INPUT && !depends_on_run_time(n);
        for (int k = 0; k < n->in_count; k++)
            is_fixed_now &= !n->in[k] || n->in[k]->mark == IS_FIXED;
        for (int k = 0; k < n->out_count; k++)
            n->out[k]->mark = is_fixed_now ? IS_FIXED : VARIES;
    }
}

static Value *evaluated(Value *v)
{
    Module *m = module_of(v);
    const Tensor *t;

    m->evaluator.run(m->evaluator.data, &(Values){&v, 1, 1}, &t);
    return constant(m, t);
}

/* Indices that frame or enlarge a long signal are too many for the optimiser to fold. As constants,
 * they let it turn the gather into a view. */
static Value *fold_indices(Node *n, void *data)
{
    (void)data;
    if (n->prim != PRIM_GATHER || n->in[0]->mark == IS_FIXED || n->in[1]->mark == VARIES ||
        is_constant(n->in[1]))
        return NULL;
    return rebuild(n, 1, evaluated(n->in[1]))->out[0];
}

/* So is a product with a row for each frame, though they are all alike. */
static Value *fold_products(Node *n, void *data)
{
    (void)data;
    return n->prim == PRIM_MATMUL && n->out[0]->mark == IS_FIXED ? evaluated(n->out[0]) : NULL;
}

/* Whether `border` is the start of x in reverse, or else its first frame over and over. */
static bool is_mirror(Value *border, Value *x, int axis, bool *reflects)
{
    Access a, b;

    if (view_source(border, &a) != view_source(x, &b) || !shape_is_fixed(x->shape))
        return false;
    for (int i = 0; i < x->shape.rank; i++)
        if (i != axis && !dim_equal(a.strides[i], b.strides[i]))
            return false;

    Dim step = b.strides[axis], edge = border->shape.dims[axis];
    *reflects = !dim_equal(a.offset, b.offset);
    if (!*reflects)
        return dim_is(a.strides[axis], 0);
    return dim_equal(a.offset, dim_add(b.offset, dim_mul(edge, step))) &&
           (dim_is(edge, 1) || dim_equal(a.strides[axis], dim_times(step, -1)));
}

static bool is_long(const Value *x, int axis)
{
    enum { SHORTEST_TIME = 16 };

    return dim_low(x->shape.dims[axis]) >= SHORTEST_TIME;
}

/* Padding from the signal itself is a concat of slices, which the optimiser takes apart. */
static Value *pad_by_gathering(Node *n, void *data)
{
    bool reflects, reflects_end = false;

    (void)data;
    if (n->prim != PRIM_CONCAT || n->in_count > 3 || !shape_is_fixed(n->out[0]->shape) ||
        !is_long(n->in[1], n->axis) || !is_mirror(n->in[0], n->in[1], n->axis, &reflects))
        return NULL;
    if (n->in_count == 3) {
        Value *end = reverse(n->in[2], n->axis);
        if (!is_mirror(end, reverse(n->in[1], n->axis), n->axis, &reflects_end))
            return NULL;
    }

    int64_t edge = n->in[0]->shape.dims[n->axis].constant;
    int64_t last = n->in[1]->shape.dims[n->axis].constant - 1;
    Module *m = n->graph->module;
    Tensor *indices = new_tensor(m->arena, TYPE_INT32, SHAPE(n->out[0]->shape.dims[n->axis]));
    for (int64_t i = -edge; i + edge < tensor_count(indices); i++)
        set_int(indices, i + edge,
                i < 0      ? -i * reflects
                : i > last ? last - (i - last) * reflects_end
                           : i);
    return gather(n->in[1], n->axis, constant(m, indices));
}

void prepare_endless(Graph *g)
{
    mark_fixed_values(g);
    rewrite_each(g, fold_indices, NULL);
    mark_fixed_values(g);
    rewrite_each(g, fold_products, NULL);
    rewrite_each(g, pad_by_gathering, NULL);
}
