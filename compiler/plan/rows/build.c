/* Turns a chain into a row fusion, whose body has a copy of each node cut down to one row. */
#include "ir/build.h"
#include "ir/known.h"
#include "plan/rows/chain.h"

typedef struct {
    Module *m;
    const Chain *chain;
    RowFusion *fusion;
    Values operands;
} Builder;

static int operand_index(Builder *b, Value *v)
{
    for (int i = 0; i < b->operands.count; i++)
        if (b->operands.items[i] == v)
            return i;
    list_add(b->m->arena, &b->operands, v);
    return b->operands.count - 1;
}

static Value *add_feed(Builder *b, Feed feed, ElemType type, Shape shape)
{
    list_add(b->m->arena, &b->fusion->feeds, feed);
    return graph_input(b->m, type, shape);
}

static Value *view_rows(Value *x, Shape band, int axis, Access access)
{
    if (dim_is(band.dims[axis], 1))
        access.strides[axis] = dim(0);
    return view(x, band, &access);
}

/* The rows of an operand that a link reads to make one row. */
static Value *band_of(Builder *b, int reader, int operand)
{
    const Link *link = &b->chain->links[reader];
    Reach reach = link_reach(link, operand);
    Value *v = link_operand(link, operand);
    Shape band = with_dim(v->shape, row_axis(v), dim(reach.extent));
    int source = feeding_link(b->chain, reader, operand);

    if (source != NO_LINK) {
        int64_t newest = b->chain->links[source].stage.kept_rows - 1;
        const Value *kept = b->chain->links[source].value;
        int64_t offset = (newest - lag_behind(b->chain, reader, operand)) * row_elements(kept);
        Value *rows = add_feed(b, (Feed){.index = source, .offset = offset}, v->type,
                               with_dim(kept->shape, row_axis(kept), dim(reach.extent)));
        return v == kept ? rows : view_rows(rows, band, row_axis(v), *v->node->access);
    }

    Access access;
    Value *whole = view_source(v, &access);
    int64_t step = reach.stride * access.strides[row_axis(v)].constant;
    if (step || !is_constant(whole))
        whole =
            add_feed(b, (Feed){true, operand_index(b, whole), .step = step}, v->type, whole->shape);
    return view_rows(whole, band, row_axis(v), access);
}

static const Window *one_row_window(Module *m, const Window *window)
{
    Window *copy = arena_copy(m->arena, window, 1, sizeof *window);

    copy->axes[0].before = copy->axes[0].after = dim(0);
    copy->axes[0].outputs = dim(1);
    copy->axes[0].stride = 1;
    return copy;
}

static const Routine *one_row_transform(Module *m, const Routine *whole, int axis)
{
    Routine *copy = copy_routine(m->arena, whole);

    find_argument(copy, axis ? "frames" : "signals")->size = dim(1);
    return copy;
}

/* Stages run at different ticks, so one can't rely on weights that another has decoded. */
static Value *own_copy(Module *m, Value *weights)
{
    if (!weights || produced_by(weights, PRIM_CONSTANT))
        return weights;

    const Node *n = weights->node;
    Value **in = NEW_ARRAY(m->arena, Value *, n->in_count);
    for (int k = 0; k < n->in_count; k++)
        in[k] = own_copy(m, n->in[k]);
    return clone_node(m, n, in, n->in_count)->out[0];
}

static Value *build_stage(Builder *b, int index)
{
    const Link *link = &b->chain->links[index];
    const Node *n = link->node;

    if (!n)
        return copy_of(band_of(b, index, 0));

    Value **in = NEW_ARRAY(b->m->arena, Value *, n->in_count);
    for (int k = 0; k < n->in_count; k++)
        in[k] = is_read_by_rows(n, k) ? band_of(b, index, k) : own_copy(b->m, n->in[k]);

    Node *stage = clone_node(b->m, n, in, n->in_count);
    stage->repeats = link->stage.rows;
    stage->out[0]->shape.dims[row_axis(link->value)] = dim(1);
    if (n->prim == PRIM_CALL)
        stage->routine = one_row_transform(b->m, n->routine, row_axis(link->value));
    if (n->prim == PRIM_CONV)
        stage->conv.window = one_row_window(b->m, n->conv.window);
    if (n->prim == PRIM_POOL)
        stage->pool.window = one_row_window(b->m, n->pool.window);
    return stage->out[0];
}

/* Early enough for every buffer to take in its first rows, and the padding before them. */
static int64_t first_tick(const Chain *chain)
{
    int64_t first = 0;

    for (int i = 0; i < chain->count; i++) {
        const Stage *stage = &chain->links[i].stage;
        Reach reach = link_reach(&chain->links[i], 0);
        first = min64(first, -stage->ahead * stage->period);
        if (reach.is_padded) {
            const Stage *source = &chain->links[feeding_link(chain, i, 0)].stage;
            first = min64(first, -(source->ahead + reach.before) * source->period);
        }
    }
    return first;
}

/* The fusion takes over the epilogue too. */
static Node *add_fusion_node(Builder *b)
{
    const Node *last = b->chain->totals;
    int count = b->operands.count;

    for (int k = last ? last->expr_start : 0; last && k < last->in_count; k++)
        list_add(b->m->arena, &b->operands, last->in[k]);

    Node *n = add_node(b->m, PRIM_FUSED_ROWS, b->operands.items, b->operands.count);
    n->fusion = b->fusion;
    n->expr_start = count;
    for (int i = 0; i < b->chain->count; i++)
        if (b->chain->links[i].node)
            inherit_origins(n, b->chain->links[i].node);
    if (last) {
        Totals totals = totals_of(last);
        b->fusion->totals = arena_copy(b->m->arena, &totals, 1, sizeof totals);
        n->expr = last->expr;
        inherit_origins(n, last);
    }
    return n;
}

Value *build_fusion(const Chain *chain)
{
    const Value *result =
        chain->totals ? chain->totals->out[0] : chain->links[chain->count - 1].value;
    Module *m = module_of(result);
    Builder b = {m, chain, .fusion = NEW(m->arena, RowFusion)};
    Body body = begin_body(m);
    Values rows = {0};

    for (int i = 0; i < chain->count; i++) {
        list_add(m->arena, &rows, build_stage(&b, i));
        list_add(m->arena, &b.fusion->stages, chain->links[i].stage);
    }
    end_body(body, &rows);
    close_bodies(&body.graph, 1, &b.operands); /* copies the constants in */

    int64_t *leads = NEW_ARRAY(m->arena, int64_t, b.operands.count);
    for (int i = 0; i < b.operands.count; i++) {
        const Value *v = b.operands.items[i];
        leads[i] = v == storage_of(v) ? chain_lead(chain, v) : most_bytes(result);
    }
    b.fusion->leads = leads;
    b.fusion->first_tick = first_tick(chain);

    Node *n = add_fusion_node(&b);
    n->bodies[0] = body.graph;
    return add_output(n, result->type, result->shape);
}
