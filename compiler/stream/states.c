#include "stream/states.h"

#include "opt/passes.h"
#include "opt/rewrite.h"
#include "stream/stream.h"

typedef struct {
    Value *old, *kept;
    Value *(*restore)(Value *kept, const void *data); /* gives what the model takes */
    const void *data;
} Swap;

static Value *swap_rule(Node *n, void *data)
{
    Swap *swap = data;
    Graph *g = n->graph;

    if (n->out[0] != swap->old)
        return NULL;
    list_add(g->module->arena, &g->nodes, swap->kept->node);
    return swap->restore(swap->kept, swap->data);
}

/* Gives the state's input another type or shape. */
static void swap_input(Graph *g, const State *state, ElemType type, Shape shape, Swap swap)
{
    swap.old = g->inputs.items[state->input];
    swap.kept = graph_input(g->module, type, shape);
    g->inputs.items[state->input] = swap.kept;
    swap.kept->name = swap.old->name;
    g->inputs.count--;
    g->nodes.count--;
    rewrite_each(g, swap_rule, &swap);
}

static bool has_scale(const Node *conversion, const Port *port)
{
    return conversion && is_number(conversion->in[1], port->scale) &&
           is_number(conversion->in[2], (double)port->zero_point);
}

static bool is_only_quantized(const Graph *g, const Value *input, const Port *port, ElemType type)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        for (int k = 0; k < n->in_count && n->prim != PRIM_VIEW; k++)
            if (n->in[k] && storage_of(n->in[k]) == input &&
                (k || !n->out_count || n->out[0]->type != type ||
                 !has_scale(produced_by_op(n->out[0], S_QUANTIZE), port)))
                return false;
    }
    for (int i = 0; i < g->outputs.count; i++)
        if (storage_of(g->outputs.items[i]) == input)
            return false;
    return true;
}

static Value *dequantize_for(Value *q, const void *data)
{
    const Port *port = data;
    Value *scale = scalar(module_of(q), TYPE_FLOAT32, port->scale);

    return dequantize(q, scale, integer(module_of(q), q->type, port->zero_point));
}

/* The optimiser then cancels each quantize against the dequantize before it. */
void keep_in_integers(Interface *interface, const State *state)
{
    Graph *g = interface->graph;
    Value *next = g->outputs.items[state->output];
    const Node *writer = produced_by_op(storage_of(next), S_DEQUANTIZE);
    Port kept = interface->inputs.items[state->input];
    double zero;

    if (!writer || next->type != TYPE_FLOAT32 || !uniform_number(writer->in[1], &kept.scale) ||
        !uniform_number(writer->in[2], &zero))
        return;

    ElemType type = writer->in[0]->type;
    kept.zero_point = (int64_t)zero;
    kept.is_quantized = true;
    if (type_bits(type) < 8 || type_bits(type) > 16 || !(kept.scale > 0) ||
        !is_only_quantized(g, g->inputs.items[state->input], &kept, type))
        return;

    Value *scale = scalar(g->module, TYPE_FLOAT32, kept.scale);
    g->outputs.items[state->output] =
        quantize(next, scale, integer(g->module, type, kept.zero_point));
    swap_input(g, state, type, g->inputs.items[state->input]->shape,
               (Swap){.restore = dequantize_for, .data = &kept});
    interface->inputs.items[state->input] = kept;
    kept.name = interface->outputs.items[state->output].name;
    interface->outputs.items[state->output] = kept;
}

static bool is_all_of(const Value *v, const Value *whole)
{
    const Node *n = produced_by(v, PRIM_VIEW);

    return v == whole || (n && n->in[0] == whole && is_contiguous(v->shape, n->access) &&
                          dim_equal(element_count(v->shape), element_count(whole->shape)));
}

static Value *move_back(Value *kept, const void *data)
{
    return move_axis(kept, 0, *(const int *)data);
}

static Value *join_along_first_axis(Node *n, void *data)
{
    if (n != data)
        return NULL;

    Value **parts = NEW_ARRAY(n->graph->module->arena, Value *, n->in_count);
    for (int k = 0; k < n->in_count; k++)
        parts[k] = move_axis(n->in[k], n->axis, 0);
    return move_axis(concat(parts, n->in_count, 0), 0, n->axis);
}

/* With the growing axis first, what a call adds lies after all that was there. */
static void lead_with_axis(Interface *interface, const State *state, Node *join)
{
    Graph *g = interface->graph;
    const Value *input = g->inputs.items[state->input];
    int axis = join->axis;
    Shape shape =
        insert_dim(g->module->context, remove_dim(input->shape, axis), 0, input->shape.dims[axis]);

    swap_input(g, state, input->type, shape, (Swap){.restore = move_back, .data = &axis});
    rewrite_each(g, join_along_first_axis, join);
    g->outputs.items[state->output] = move_axis(g->outputs.items[state->output], axis, 0);
    pass_simplify(g);
    interface->inputs.items[state->input].leading_axis = axis;
    interface->outputs.items[state->output].leading_axis = axis;
}

void grow_states_in_place(Interface *interface)
{
    Graph *g = interface->graph;

    for (State *state = g->states.items; state && state < LIST_END(g->states); state++) {
        const Value *input = g->inputs.items[state->input];
        Node *join = produced_by(storage_of(g->outputs.items[state->output]), PRIM_CONCAT);
        if (!join || is_packed(input->type) || !is_all_of(join->in[0], input))
            continue;

        Shape joined = join->in[0]->shape;
        state->grows_in_place = dim_is(element_count(sub_shape(joined, 0, join->axis)), 1);
        if (!state->grows_in_place && join->in[0] == input && !is_fixed(joined.dims[join->axis]) &&
            shape_is_fixed(remove_dim(joined, join->axis))) {
            lead_with_axis(interface, state, join);
            state->grows_in_place = true;
        }
    }
}
