/* The memory that a run takes its inputs from, and leaves its results in. */
#include <time.h>

#include "jit/jit.h"

enum { ALIGNMENT = 64 };

uint64_t nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Returns the offset. */
static size_t reserve(Exchange *x, int64_t bytes)
{
    size_t offset = x->bytes;

    x->bytes += (size_t)round_up(bytes, ALIGNMENT);
    return offset;
}

Exchange new_exchange(Context *context, const Program *program)
{
    const Values *inputs = &program->interface.graph->inputs;
    const Values *outputs = &program->interface.graph->outputs;
    Exchange x = {.buffer_count = inputs->count + outputs->count};
    size_t *offsets = NEW_ARRAY(context->arena, size_t, x.buffer_count);
    size_t outcome = reserve(&x, sizeof *x.outcome);
    size_t ticks = reserve(&x, (int64_t)sizeof *x.ticks * (program->layers.count + 1));
    size_t dims = reserve(&x, (int64_t)sizeof *x.dims * (program->dim_fields.count + 1));

    for (int i = 0; i < x.buffer_count; i++)
        offsets[i] = reserve(&x, most_bytes(i < inputs->count ? inputs->items[i]
                                                              : outputs->items[i - inputs->count]));
    x.memory = shared_memory(context, x.bytes);
    x.outcome = (void *)(x.memory + outcome);
    x.ticks = (void *)(x.memory + ticks);
    x.dims = (void *)(x.memory + dims);
    x.buffers = NEW_ARRAY(context->arena, void *, x.buffer_count + 1);
    for (int i = 0; i < x.buffer_count; i++)
        x.buffers[i] = x.memory + offsets[i];
    x.buffers[x.buffer_count] =
        arena_copy(context->arena, &(Meter){nanoseconds, x.ticks}, 1, sizeof(Meter));
    return x;
}
