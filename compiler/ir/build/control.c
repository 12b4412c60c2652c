/* Branches and loops. */
#include "ir/build.h"

Body begin_body(Module *m)
{
    Body body = {new_graph(m), m->building};

    m->building = body.graph;
    return body;
}

void end_body(Body body, const Values *outputs)
{
    body.graph->outputs = *outputs;
    body.graph->module->building = body.outer;
}

void inline_body(Body body)
{
    for (int i = 0; i < body.graph->nodes.count; i++) {
        Node *n = body.graph->nodes.items[i];
        n->graph = body.outer;
        list_add(body.graph->module->arena, &body.outer->nodes, n);
    }
}

/* Gives output `k` one shape in both branches. Each sets the symbols that this takes. */
static Shape join_branch_output(Module *m, Graph **branches, int k)
{
    Shape a = branches[0]->outputs.items[k]->shape, b = branches[1]->outputs.items[k]->shape;
    Shape joined = a;
    Graph *outer = m->building;

    ASSERT(m->context, a.rank == b.rank);
    for (int axis = 0; axis < a.rank; axis++) {
        Dim p = a.dims[axis], q = b.dims[axis];
        if (!dim_equal(p, q))
            joined.dims[axis] = new_symbol(&m->dims, "branch_size", min64(dim_low(p), dim_low(q)),
                                           max64(dim_high(p), dim_high(q)));
    }
    for (int i = 0; i < 2; i++) {
        Shape own = i ? b : a;
        m->building = branches[i];
        for (int axis = 0; axis < a.rank; axis++)
            if (!dim_equal(joined.dims[axis], own.dims[axis]))
                set_size(joined.dims[axis], dimension(m, TYPE_INT64, own.dims[axis]),
                         STATUS_BAD_DIMENSION);
    }
    m->building = outer;
    return joined;
}

Node *if_else(Value *condition, Graph *then_body, Graph *else_body)
{
    Module *m = module_of(condition);
    Graph *branches[] = {then_body, else_body};
    int count = then_body->outputs.count;
    Shape *shapes = NEW_ARRAY(m->arena, Shape, count);
    Values in = {0};

    ASSERT(m->context, count == else_body->outputs.count);
    for (int k = 0; k < count; k++)
        shapes[k] = join_branch_output(m, branches, k);
    list_add(m->arena, &in, reshape(condition, SCALAR_SHAPE));
    close_bodies(branches, 2, &in);

    Node *n = add_node(m, PRIM_IF, in.items, in.count);
    n->bodies[0] = then_body;
    n->bodies[1] = else_body;
    for (int k = 0; k < count; k++)
        add_output(n, then_body->outputs.items[k]->type, shapes[k]);
    return n;
}

Node *loop(Value *limit, Value *condition, const Values *initial, Graph *body,
           const Looping *looping)
{
    Module *m = module_of(limit);
    Values in = {0};

    list_add(m->arena, &in, reshape(limit, SCALAR_SHAPE));
    list_add(m->arena, &in, reshape(condition, SCALAR_SHAPE));
    for (int k = 0; k < initial->count; k++)
        list_add(m->arena, &in, initial->items[k]);
    close_bodies(&body, 1, &in);

    Node *n = add_node(m, PRIM_LOOP, in.items, in.count);
    n->bodies[0] = body;
    n->loop = arena_copy(m->arena, looping, 1, sizeof *looping);
    for (int k = 1; k < body->outputs.count; k++) {
        const Value *v = k <= initial->count ? body->inputs.items[k] : body->outputs.items[k];
        add_output(n, v->type,
                   k <= initial->count ? v->shape
                                       : insert_dim(m->context, v->shape, 0, looping->rows));
    }
    return n;
}

CountedLoop begin_counted_loop(Module *m, Dim count, Value *const *initial, int carried_count)
{
    CountedLoop counted = {.body = begin_body(m), .count = count};

    counted.iteration = new_symbol(&m->dims, "step", 0, max64(dim_high(count) - 1, 0));
    graph_input(m, TYPE_INT64, SCALAR_SHAPE);
    for (int k = 0; k < carried_count; k++) {
        list_add(m->arena, &counted.initial, initial[k]);
        list_add(m->arena, &counted.carried, graph_input(m, initial[k]->type, initial[k]->shape));
    }
    return counted;
}

Node *end_counted_loop(const CountedLoop *counted, Value *const *results, int count)
{
    Module *m = counted->body.graph->module;
    Looping looping = {.carried_count = counted->initial.count,
                       .iteration = counted->iteration,
                       .rows = counted->count};
    Values outputs = {0};

    list_add(m->arena, &outputs, integer(m, TYPE_BOOL, 1));
    for (int k = 0; k < count; k++)
        list_add(m->arena, &outputs,
                 k < looping.carried_count ? reshape(results[k], counted->carried.items[k]->shape)
                                           : results[k]);
    end_body(counted->body, &outputs);

    Value *limit = dimension(m, TYPE_INT64, counted->count);
    return loop(limit, integer(m, TYPE_BOOL, 1), &counted->initial, counted->body.graph, &looping);
}
