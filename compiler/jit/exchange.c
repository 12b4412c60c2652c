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
    const Graph *g = program->interface.graph;
    int inputs = program->interface.inputs.count;
    Exchange x = {.buffer_count = inputs + program->interface.outputs.count};
    size_t *offsets = NEW_ARRAY(context->arena, size_t, x.buffer_count);
    size_t outcome = reserve(&x, sizeof *x.outcome);
    size_t ticks = reserve(&x, (int64_t)sizeof *x.ticks * (program->layers.count + 1));
    size_t dims = reserve(&x, (int64_t)sizeof *x.dims * (program->dim_fields.count + 1));

    for (int i = 0; i < x.buffer_count; i++)
        offsets[i] =
            reserve(&x, most_bytes(i < inputs ? g->inputs.items[i] : g->outputs.items[i - inputs]));
    x.stream_offset = reserve(&x, program->interface.stream_kind ? 1 + program->state_bytes : 0);
    x.memory = shared_memory(context, x.bytes);
    x.outcome = (void *)(x.memory + outcome);
    x.ticks = (void *)(x.memory + ticks);
    x.dims = (void *)(x.memory + dims);
    x.buffers = NEW_ARRAY(context->arena, void *, x.buffer_count + 2);
    for (int i = 0; i < x.buffer_count; i++)
        x.buffers[i] = x.memory + offsets[i];
    x.buffers[x.buffer_count] =
        arena_copy(context->arena, &(Meter){nanoseconds, x.ticks}, 1, sizeof(Meter));
    x.buffers[x.buffer_count + 1] = x.memory + x.stream_offset;
    return x;
}

typedef struct {
    Entry entry;
    const Exchange *x;
    const Series *series;
} SeriesCall;

/* An Entry whose one buffer is a SeriesCall. */
static int call_series(void **buffers, int32_t *dims)
{
    const SeriesCall *c = buffers[0];
    int status = 0;

    for (int64_t i = 0; i < c->series->count && !status; i++) {
        c->series->load(c->series->data, i);
        status = c->entry(c->x->buffers, dims);
        c->series->store(c->series->data, i);
    }
    return status;
}

int call_series_isolated(Context *context, Entry entry, const Exchange *x, const Series *series)
{
    return call_isolated(context, call_series, (void *[]){&(SeriesCall){entry, x, series}},
                         x->dims);
}
