/* A stream: one loop, in which each layer of a chain makes a row when its turn comes. */
#include "kernels/plain/rows.h"
#include "program/emitter.h"

static const Value *row_of(const Kernel *k, int stage)
{
    return k->node->bodies[0]->outputs.items[stage];
}

static const char *pointer(Arena *arena, const char *stem, int index, int64_t offset, int64_t step)
{
    Text text = new_text(arena);

    text_printf(&text, index < 0 ? "%s" : "%s%d", stem, index);
    if (offset)
        text_printf(&text, " + %" PRId64, offset);
    if (step)
        text_printf(&text, " + row * %" PRId64, step);
    return text.data;
}

static const char **feed_pointers(Kernel *k)
{
    const Streaming *s = k->node->stream;
    const char **pointers = NEW_ARRAY(k->arena, const char *, s->feeds.count);

    for (int i = 0; i < k->node->in_count; i++) {
        const char *name = format(k->arena, "x%d", i);
        kernel_input(k, k->node->in[i], name);
        kernel_may_overwrite(k, name, s->leads[i]);
    }
    for (int i = 0; i < s->feeds.count; i++) {
        const Feed *feed = &s->feeds.items[i];
        pointers[i] = pointer(k->arena, feed->is_operand ? "x" : "rows", feed->index, feed->offset,
                              feed->step);
    }
    return pointers;
}

/* A new row goes at the end of its buffer. */
static const char **row_pointers(Kernel *k)
{
    const Streaming *s = k->node->stream;
    const char **pointers = NEW_ARRAY(k->arena, const char *, s->stages.count);
    int last = s->stages.count - 1;

    for (int i = 0; i < last; i++) {
        int64_t kept = s->stages.items[i].kept_rows, size = most_elements(row_of(k, i)->shape);
        kernel_scratch(k, row_of(k, i)->type, kept * size, format(k->arena, "rows%d", i));
        pointers[i] = pointer(k->arena, "rows", i, (kept - 1) * size, 0);
    }
    kernel_output(k, 0, "y");
    pointers[last] = pointer(k->arena, "y", -1, 0, most_elements(row_of(k, last)->shape));
    return pointers;
}

/* Row by row, since a small C library's memmove copies single bytes. */
static void shift_rows(Kernel *k, int index)
{
    int64_t older = k->node->stream->stages.items[index].kept_rows - 1;
    int64_t size = most_elements(row_of(k, index)->shape);

    if (older < 1)
        return;
    text_line(&k->body, "for (int i = 0; i < %" PRId64 "; i += %" PRId64 ")", older * size, size);
    text_line(&k->body, "    memcpy(rows%d + i, rows%d + i + %" PRId64 ", %" PRId64 ");", index,
              index, size, most_bytes(row_of(k, index)));
}

static void pad_row(Kernel *k, int index)
{
    const Stage *stage = &k->node->stream->stages.items[index];
    const Value *row = row_of(k, index);
    int64_t size = most_elements(row->shape);

    k->body.indent -= 4;
    text_open(&k->body, "} else");
    text_line(&k->body, "for (int i = %" PRId64 "; i < %" PRId64 "; i++)",
              (stage->kept_rows - 1) * size, stage->kept_rows * size);
    text_line(&k->body, "    rows%d[i] = %s;", index, literal(k->arena, row->type, stage->padding));
}

/* Calls the body's steps from *step on, as far as the one that makes the stage's row. */
static void write_stage(Kernel *k, const Caller *caller, int index, int *step)
{
    const Stage *stage = &k->node->stream->stages.items[index];
    const char *turn =
        stage->period > 1 ? format(k->arena, "tick / %" PRId64, stage->period) : "tick";

    if (stage->period > 1)
        text_open(&k->body, "if (tick %% %" PRId64 " == 0)", stage->period);
    if (stage->ahead)
        text_line(&k->body, "row = %s + %" PRId64 ";", turn, stage->ahead);
    else
        text_line(&k->body, "row = %s;", turn);
    shift_rows(k, index);
    text_open(&k->body, "if (row >= 0 && row < %" PRId64 ")", stage->rows);
    do {
        bool can_fail = call_kernel(caller, *step, &k->body);
        ASSERT(k->templater.context, !can_fail);
    } while (k->node->bodies[0]->nodes.items[(*step)++] != row_of(k, index)->node);
    if (stage->is_padded)
        pad_row(k, index);
    text_close(&k->body);
    if (stage->period > 1)
        text_close(&k->body);
}

void write_stream(Kernel *k)
{
    const Streaming *s = k->node->stream;
    const Stage *last = &s->stages.items[s->stages.count - 1];
    const char **feeds = feed_pointers(k), **rows = row_pointers(k);
    Plan *plan = new_plan(k->node->bodies[0], false);
    const Caller *caller = write_kernels(k->emitter, plan, feeds, rows);

    kernel_scratch(k, TYPE_UINT8, plan->arena_bytes, "memory");
    text_open(&k->body, "for (int tick = %" PRId64 ", row; tick <= %" PRId64 "; tick++)",
              s->first_tick, (last->rows - 1) * last->period);
    for (int i = 0, step = 0; i < s->stages.count; i++) {
        text_add(&k->body, i ? "\n" : "");
        write_stage(k, caller, i, &step);
    }
    text_close(&k->body);
}
