#include "driver/streamed/expected.h"

#include <inttypes.h>

/* The port of the model's output `index`. */
static int port_index(const Interface *interface, int index)
{
    int p = 0;

    for (; index || interface->outputs.items[p].part != PART_ELEMENTS; p++)
        index -= interface->outputs.items[p].part == PART_ELEMENTS;
    return p;
}

static int count_outputs(const Interface *interface)
{
    int count = 0;

    for (int p = 0; p < interface->outputs.count; p++)
        count += interface->outputs.items[p].part == PART_ELEMENTS;
    return count;
}

bool expects_every_hop(const Program *program, const Datum *const *expected)
{
    const Interface *interface = &program->interface;

    for (int i = 0; i < count_outputs(interface); i++)
        if (expected[i] && expected[i]->holder == HOLDS_TENSOR && expected[i]->tensors.count &&
            expected[i]->tensors.items[0]->shape.rank >
                interface->graph->outputs.items[port_index(interface, i)]->shape.rank)
            return true;
    return false;
}

static const Tensor *first_frames(Arena *arena, const Tensor *t, int axis, int64_t count)
{
    Access access = dense_access(t->shape);

    return tensor_view(arena, t, with_dim(t->shape, axis, dim(count)), &access);
}

void drop_unfinished_frames(Context *context, const Runner *runner, const Datum *outputs,
                            const Datum **expected)
{
    const Interface *interface = &runner->program->interface;

    for (int i = 0; runner->hops_fed > 1 && i < count_outputs(interface); i++) {
        const Port *port = &interface->outputs.items[port_index(interface, i)];
        if (!port->hop || !expected[i])
            continue;

        const Tensor **got = outputs[i].tensors.items, *want = expected[i]->tensors.items[0];
        if (want->shape.rank != (*got)->shape.rank)
            continue;

        int64_t frames = min64((*got)->shape.dims[port->time_axis].constant,
                               want->shape.dims[port->time_axis].constant - port->padded_frames);
        if (frames <= 0)
            fail(context,
                 "the signal ends before output %s begins, %" PRId64
                 " frames late\nhelp: give a longer one",
                 quoted(context->arena, port->name), port->delay);

        Datum *cut = NEW(context->arena, Datum);
        list_add(context->arena, &cut->tensors,
                 first_frames(context->arena, want, port->time_axis, frames));
        *got = first_frames(context->arena, *got, port->time_axis, frames);
        expected[i] = cut;
    }
}
