#include "driver/marshal.h"

#include <math.h>

static const Tensor *in_type(Arena *arena, const Tensor *t, ElemType type)
{
    return is_string(t->type) ? restring(arena, t, type) : t;
}

static const Tensor *with_axis_moved(Arena *arena, const Tensor *t, int from, int to)
{
    Shape shape = t->shape;
    Access dense = dense_access(shape), access = dense;

    if (from == to || max64(from, to) >= shape.rank)
        return t;
    for (int axis = 0, next = 0; axis < shape.rank; axis++) {
        next += axis != to && next == from;

        int source = axis == to ? from : next++;
        shape.dims[axis] = t->shape.dims[source];
        access.strides[axis] = dense.strides[source];
    }
    return tensor_view(arena, t, shape, &access);
}

const Tensor *as_kept(Arena *arena, const Port *port, ElemType type, const Tensor *t)
{
    Tensor *q = port->is_quantized ? new_tensor(arena, type, t->shape) : NULL;

    for (int64_t i = 0; q && i < tensor_count(q); i++)
        set_number(q, i,
                   rintf((float)tensor_number(t, i) / (float)port->scale) +
                       (double)port->zero_point);
    return with_axis_moved(arena, q ? q : t, port->leading_axis, 0);
}

static const Tensor *as_in_model(Arena *arena, const Port *port, const Tensor *t)
{
    Tensor *real = port->is_quantized ? new_tensor(arena, TYPE_FLOAT32, t->shape) : NULL;

    for (int64_t i = 0; real && i < tensor_count(real); i++)
        set_number(real, i, (double)(tensor_int(t, i) - port->zero_point) * port->scale);
    return with_axis_moved(arena, real ? real : t, 0, port->leading_axis);
}

static const Tensor *pool_elements(Arena *arena, const Datum *sequence, ElemType type)
{
    int64_t total = 0;

    for (int i = 0; i < sequence->tensors.count; i++)
        total += tensor_count(sequence->tensors.items[i]);

    Tensor *pool = new_tensor(arena, type, SHAPE(dim(total)));
    for (int64_t i = 0, at = 0; i < sequence->tensors.count; i++) {
        const Tensor *t = in_type(arena, sequence->tensors.items[i], type);
        if (!t)
            return NULL;
        for (int64_t k = 0; k < tensor_count(t); k++)
            copy_element(pool, at++, t, k);
    }
    return pool;
}

static const Tensor *shape_table(Arena *arena, const Datum *sequence, Dim rank)
{
    Tensor *table = new_tensor(arena, TYPE_INT32, SHAPE(dim(sequence->tensors.count), rank));

    for (int i = 0; i < sequence->tensors.count; i++) {
        Shape shape = sequence->tensors.items[i]->shape;
        if (!dim_is(rank, shape.rank))
            return NULL;
        for (int axis = 0; axis < shape.rank; axis++)
            set_int(table, (int64_t)i * shape.rank + axis, shape.dims[axis].constant);
    }
    return table;
}

static const Tensor *pack_part(Arena *arena, const Port *port, const Value *v, const Datum *datum)
{
    Shape smallest = v->shape;

    if (port->part == PART_PRESENT) {
        Tensor *flag = new_tensor(arena, TYPE_BOOL, SCALAR_SHAPE);
        set_int(flag, 0, !datum->is_absent);
        return flag;
    }
    if (holds_sequence(port->holder)) {
        const Tensor *t = port->part == PART_SHAPES ? shape_table(arena, datum, v->shape.dims[1])
                                                    : pool_elements(arena, datum, v->type);
        return t && t->shape.dims[0].constant <= dim_high(v->shape.dims[0]) ? t : NULL;
    }
    if (!datum->is_absent)
        return in_type(arena, as_kept(arena, port, v->type, datum->tensors.items[0]), v->type);
    for (int axis = 0; axis < smallest.rank; axis++)
        smallest.dims[axis] = dim(dim_low(smallest.dims[axis]));
    return new_tensor(arena, v->type, smallest);
}

/* Whether port `p` is a further part of the same ONNX input or output as the one before it. */
static bool continues(const Port *ports, int count, int p)
{
    return p < count && ports[p].part != PART_ELEMENTS;
}

const Tensor **pack_inputs(Arena *arena, const Interface *interface, const Model *model,
                           const InputFacts *facts)
{
    const Tensor **tensors = NEW_ARRAY(arena, const Tensor *, interface->inputs.count);

    for (int i = 0, p = 0; i < model->graph->inputs.count; i++) {
        if (facts[i].constant)
            continue;
        do {
            tensors[p] = pack_part(arena, &interface->inputs.items[p],
                                   interface->graph->inputs.items[p], facts[i].sample);
        } while (continues(interface->inputs.items, interface->inputs.count, ++p));
    }
    return tensors;
}

/* Adds the tensors that the table describes to the datum. */
static void split_pool(Arena *arena, const Tensor *pool, const Tensor *table, Datum *datum)
{
    int64_t columns = table->shape.dims[1].constant, offset = 0;

    for (int64_t i = 0; i < table->shape.dims[0].constant; i++) {
        Shape shape = {0};
        for (int64_t at = i * columns; shape.rank < columns && tensor_int(table, at) >= 0; at++)
            shape.dims[shape.rank++] = dim(tensor_int(table, at));

        Access access = dense_access(shape);
        access.offset = dim(offset);
        list_add(arena, &datum->tensors, tensor_view(arena, pool, shape, &access));
        offset += most_elements(shape);
    }
}

const Datum *unpack_outputs(Arena *arena, const Interface *interface, const Model *model,
                            const Tensor *const *tensors)
{
    Datum *data = NEW_ARRAY(arena, Datum, model->graph->outputs.count);
    const Port *ports = interface->outputs.items;

    for (int i = 0, p = 0; i < model->graph->outputs.count; i++) {
        const Tensor *parts[PART_COUNT] = {
            in_type(arena, as_in_model(arena, &ports[p], tensors[p]), TYPE_STRING)};

        data[i].holder = ports[p].holder;
        while (continues(ports, interface->outputs.count, ++p))
            parts[ports[p].part] = tensors[p];
        if (parts[PART_PRESENT] && !tensor_int(parts[PART_PRESENT], 0))
            data[i].is_absent = true;
        else if (parts[PART_SHAPES])
            split_pool(arena, parts[PART_ELEMENTS], parts[PART_SHAPES], &data[i]);
        else
            list_add(arena, &data[i].tensors, parts[PART_ELEMENTS]);
    }
    return data;
}
