#include "decompose/core/port_scales.h"

#include <string.h>

#include "ir/build.h"
#include "ir/known.h"

/* For each value, by its id, the node that gives its integers their meaning. */
typedef const Node **Conversions;

/* Whether elements of operand `index` reach the output unchanged. */
static bool passes_on(const Node *n, int index)
{
    if (n->prim == PRIM_MAP)
        return n->expr->count == 1 || (index && produced_by_op(n->out[0], S_SELECT));
    if (n->prim == PRIM_POOL)
        return n->pool.kind == POOL_MAX;
    return n->prim == PRIM_CONCAT || (n->prim == PRIM_SCATTER && index != 1) ||
           (!index && (n->prim == PRIM_VIEW || n->prim == PRIM_PAD || n->prim == PRIM_GATHER));
}

/* The earliest dequantize that reads each value's elements. */
static void find_readers(const Graph *g, Conversions readers)
{
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const Node *n = g->nodes.items[i];
        for (int b = 0; b < 2 && n->bodies[b]; b++) {
            const Values *inputs = &n->bodies[b]->inputs;
            find_readers(n->bodies[b], readers);
            for (int k = 1; k <= inputs->count; k++)
                if (readers[inputs->items[inputs->count - k]->id])
                    readers[n->in[n->in_count - k]->id] =
                        readers[inputs->items[inputs->count - k]->id];
        }
        if (n->out_count && produced_by_op(n->out[0], S_DEQUANTIZE))
            readers[n->in[0]->id] = n;
        for (int k = 0; k < n->in_count; k++)
            if (passes_on(n, k) && readers[n->out[0]->id])
                readers[n->in[k]->id] = readers[n->out[0]->id];
    }
}

/* A quantize that makes some of each value's elements. */
static void find_writers(const Graph *g, Conversions writers)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        for (int b = 0; b < 2 && n->bodies[b]; b++) {
            const Values *outputs = &n->bodies[b]->outputs;
            find_writers(n->bodies[b], writers);
            for (int k = 1; k <= n->out_count; k++)
                if (writers[outputs->items[outputs->count - k]->id])
                    writers[n->out[n->out_count - k]->id] =
                        writers[outputs->items[outputs->count - k]->id];
        }
        if (n->out_count && produced_by_op(n->out[0], S_QUANTIZE))
            writers[n->out[0]->id] = n;
        for (int k = 0; k < n->in_count; k++)
            if (passes_on(n, k) && writers[n->in[k]->id])
                writers[n->out[0]->id] = writers[n->in[k]->id];
    }
}

static void note_scale(const Node *conversion, Port *port)
{
    double scale, zero;

    if (!conversion || !uniform_number(conversion->in[2], &zero))
        return;
    port->zero_point = (int64_t)zero;
    if (uniform_number(conversion->in[1], &scale))
        port->scale = scale;
}

/* The scale (1) or the zero point (2), in a form that suits `v`; NULL if there is none. */
static Value *parameter_for(const Value *v, const Node *conversion, int index)
{
    Value *parameter = conversion->in[index];
    const Tensor *t = known_tensor(without_broadcast(parameter));
    double number;

    if (uniform_number(parameter, &number))
        return scalar(module_of(v), parameter->type, number);
    return t && (conversion->in[0] == v || conversion->out[0] == v) ? constant(module_of(v), t)
                                                                    : NULL;
}

static bool are_alike(const Value *a, const Value *b)
{
    const Tensor *x = known_tensor(a), *y = known_tensor(b);

    return x->type == y->type && shape_equal(x->shape, y->shape) &&
           !memcmp(x->data, y->data, (size_t)tensor_bytes(x));
}

static Value *requantized(const Value *input, const Node *reader, Value *output, const Node *writer)
{
    Value *to[3], *from[3];
    double zero;

    for (int k = 1; k < 3; k++) {
        to[k] = parameter_for(input, reader, k);
        from[k] = parameter_for(output, writer, k);
    }
    if (!to[1] || !from[1] || !from[2] || !uniform_number(reader->in[2], &zero))
        fail(module_of(input)->context,
             "state %s has a scale or a zero point that --state can't follow from call to call\n"
             "help: give it one constant scale and zero point, or keep the state in float",
             quoted(module_of(input)->arena, input->name));
    if (are_alike(to[1], from[1]) && are_alike(to[2], from[2]))
        return output;
    return quantize(dequantize(output, from[1], from[2]), to[1], to[2]);
}

static int find_port(const Port *ports, int count, const char *name)
{
    while (count-- && !streq(ports[count].name, name))
        continue;
    return count;
}

void settle_port_scales(Graph *g, Interface *interface)
{
    Module *m = g->module;
    const PairOptions *states = &m->context->options->states;
    Conversions readers = NEW_ARRAY(m->arena, const Node *, m->value_count);
    Conversions writers = NEW_ARRAY(m->arena, const Node *, m->value_count);
    Port *inputs = interface->inputs.items, *outputs = interface->outputs.items;
    Value **results =
        arena_copy(m->arena, g->outputs.items, (size_t)g->outputs.count, sizeof *results);

    find_readers(g, readers);
    find_writers(g, writers);
    for (int k = 0; k < g->inputs.count; k++)
        note_scale(readers[g->inputs.items[k]->id], &inputs[k]);
    for (int k = 0; k < g->outputs.count; k++)
        note_scale(writers[results[k]->id], &outputs[k]);
    for (int s = 0; s < states->count; s++) {
        int now = find_port(inputs, g->inputs.count, states->items[s].left);
        int next = find_port(outputs, g->outputs.count, states->items[s].right);
        if (now < 0 || next < 0)
            continue; /* reported when the states are paired */

        const Value *input = g->inputs.items[now];
        const Node *reader = readers[input->id], *writer = writers[results[next]->id];
        if (reader && writer)
            g->outputs.items[next] = requantized(input, reader, results[next], writer);
        note_scale(reader ? reader : writer, &inputs[now]);
        note_scale(reader ? reader : writer, &outputs[next]);
    }
}
