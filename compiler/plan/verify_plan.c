/* A check on the arena that shares no reasoning with the packer. It replays the steps, tracks which
 * buffers are still intact, and demands that each read finds its buffer so. */
#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"

typedef struct {
    Context *context;
    const Buffer **intact; /* disjoint, in order of offset */
    int count;
    Table lost;
} Memory;

static bool overlap(const Buffer *a, const Buffer *b)
{
    return a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

/* The first intact buffer that ends after `offset`. */
static int first_after(const Memory *m, int64_t offset)
{
    int low = 0;

    for (int high = m->count; low < high;) {
        int middle = (low + high) / 2;
        if (m->intact[middle]->offset + m->intact[middle]->bytes > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_intact(const Memory *m, const Buffer *buffer)
{
    int at = first_after(m, buffer->offset);

    return at < m->count && m->intact[at] == buffer;
}

static bool trails_safely(const Buffer *output, const Buffer *input)
{
    for (int i = 0; i < output->overlaps.count; i++) {
        Overlap allowed = output->overlaps.items[i];
        int64_t spare = input->offset - output->offset - allowed.lead.bytes;
        if (allowed.input == input && (allowed.lead.is_exact ? spare == 0 : spare >= 0))
            return true;
    }
    return false;
}

/* A buffer may be written in parts, so one that was lost in between stays lost. */
static void write_buffer(Memory *m, const Buffer *buffer, const Touch *step, int touches)
{
    int first = first_after(m, buffer->offset), end = first;

    if (is_intact(m, buffer))
        return;
    ASSERT(m->context, !table_find(&m->lost, &buffer->id, sizeof buffer->id));
    for (; end < m->count && overlap(m->intact[end], buffer); end++) {
        const Buffer *victim = m->intact[end];
        table_insert(m->context->arena, &m->lost, &victim->id, sizeof victim->id, victim);
        for (int i = 0; i < touches; i++)
            if (step[i].buffer == victim)
                ASSERT(m->context, !step[i].writes && trails_safely(buffer, victim));
    }
    memmove(&m->intact[first + 1], &m->intact[end], (size_t)(m->count - end) * sizeof(Buffer *));
    m->intact[first] = buffer;
    m->count += first + 1 - end;
}

static int by_step(const void *left, const void *right)
{
    const Touch *a = left, *b = right;

    return a->step != b->step ? (a->step > b->step ? 1 : -1) : a->writes - b->writes;
}

void verify_plan(const MemoryPlan *plan)
{
    Context *context = plan->graph->module->context;
    Memory memory = {context,
                     .intact = NEW_ARRAY(context->arena, const Buffer *, plan->buffers.count)};
    Touch *touches = NEW_ARRAY(context->arena, Touch, plan->touches.count);
    int count = 0;

    for (int i = 0; i < plan->touches.count; i++)
        if (plan->touches.items[i].buffer->home == HOME_ARENA &&
            plan->touches.items[i].buffer->bytes)
            touches[count++] = plan->touches.items[i];
    qsort(touches, (size_t)count, sizeof(Touch), by_step);
    for (int i = 0, first = 0; i < count; i++) {
        const Buffer *buffer = touches[i].buffer;
        first = touches[i].step == touches[first].step ? first : i;
        ASSERT(context, buffer->offset >= 0 && buffer->offset + buffer->bytes <= plan->arena_bytes);
        ASSERT(context,
               bank_at(plan, buffer->offset) == bank_at(plan, buffer->offset + buffer->bytes - 1));
        if (touches[i].writes)
            write_buffer(&memory, buffer, &touches[first], i - first);
        else
            ASSERT(context, is_intact(&memory, buffer));
    }
}
