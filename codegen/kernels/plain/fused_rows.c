/* A row fusion: one loop, in which each layer of a chain makes a row when its turn comes. */
#include "kernel/sums.h"
#include "kernels/plain/control_flow.h"

static const Value *row_of(const Node *n, int stage)
{
    return n->bodies[0]->outputs.items[stage];
}

/* The last stage writes the output itself, unless its rows are totalled. */
static int buffer_count(const RowFusion *s)
{
    return s->stages.count - !s->totals;
}

static bool plan_fusion(KernelPlan *p)
{
    const Node *n = p->node;

    for (int i = 0; i < n->expr_start; i++)
        plan_overwrite(p, plan_input(p, n->in[i], format(p->arena, "x%d", i)).name,
                       n->fusion->leads[i]);
    for (int i = 0; i < buffer_count(n->fusion); i++)
        plan_scratch(p, row_of(n, i)->type,
                     n->fusion->stages.items[i].kept_rows * most_elements(row_of(n, i)->shape),
                     format(p->arena, "rows%d", i));
    if (n->fusion->totals)
        plan_scratch(p, n->fusion->totals->type, most_elements(n->out[0]->shape), "totals");
    plan_result(p);
    plan_bodies(p);
    return !p->can_fail;
}

static const char *pointer(const Kernel *k, const char *stem, int index, int64_t offset,
                           int64_t step)
{
    const char *name = index < 0 ? stem : format(k->arena, "%s%d", stem, index);

    return sum_of(k, plus(k, name, dim(offset)), times(k, "row", dim(step)));
}

/* A new row goes at the end of its buffer. */
static Caller body_caller(const Kernel *k)
{
    const RowFusion *s = k->node->fusion;
    const char **feeds = NEW_ARRAY(k->arena, const char *, s->feeds.count),
               **rows = NEW_ARRAY(k->arena, const char *, s->stages.count);

    for (int i = 0; i < s->feeds.count; i++) {
        const Feed *feed = &s->feeds.items[i];
        feeds[i] =
            pointer(k, feed->is_operand ? "x" : "rows", feed->index, feed->offset, feed->step);
    }
    for (int i = 0; i < s->stages.count; i++) {
        int64_t size = most_elements(row_of(k->node, i)->shape);
        rows[i] = i < buffer_count(s)
                      ? pointer(k, "rows", i, (s->stages.items[i].kept_rows - 1) * size, 0)
                      : pointer(k, "y", -1, 0, size);
    }
    return (Caller){k->unit, k->plan->bodies[0], feeds, rows};
}

/* Row by row, since a small C library's memmove copies single bytes. */
static void shift_rows(Kernel *k, int index)
{
    int64_t older = k->node->fusion->stages.items[index].kept_rows - 1;
    int64_t size = most_elements(row_of(k->node, index)->shape);

    if (older < 1)
        return;
    text_line(&k->body, "for (int i = 0; i < %" PRId64 "; i += %" PRId64 ")", older * size, size);
    text_line(&k->body, "    memcpy(rows%d + i, rows%d + i + %" PRId64 ", %" PRId64 ");", index,
              index, size, most_bytes(row_of(k->node, index)));
}

static void pad_row(Kernel *k, int index)
{
    const Stage *stage = &k->node->fusion->stages.items[index];
    const Value *row = row_of(k->node, index);
    int64_t size = most_elements(row->shape);

    text_else(&k->body);
    text_line(&k->body, "for (int i = %" PRId64 "; i < %" PRId64 "; i++)",
              (stage->kept_rows - 1) * size, stage->kept_rows * size);
    text_line(&k->body, "    rows%d[i] = %s;", index, literal(k->arena, row->type, stage->padding));
}

/* Where a row is shorter than the totals, rows take turns at their parts. */
static void total_row(Kernel *k, int index)
{
    const Totals *t = k->node->fusion->totals;
    int64_t size = most_elements(row_of(k->node, index)->shape);
    int64_t channels = most_elements(k->node->out[0]->shape), parts = ceil_div(channels, size);
    const char *term = format(k->arena, "rows%d[i]", index), *place = "totals[c]";

    if (t->average && t->average->zero)
        term = format(k->arena, "(%s%s)", term, plus_number(k, -t->average->zero));
    if (parts > 1)
        place = format(k->arena, "totals[row %% %" PRId64 " * %" PRId64 " + c]", parts, size);
    text_open(&k->body, "for (int c = 0; c < %" PRId64 "; c++)", channels / parts);
    text_line(&k->body, "%s total = %s;", c_type(t->type), identity_code(k, t->op, t->type));
    text_line(&k->body, "for (int i = c; i < %" PRId64 "; i += %" PRId64 ")", size, channels);
    text_line(&k->body, "    total = %s;", scalar_code(k, t->op, t->type, "total", term));
    text_line(&k->body, "%s = row < %" PRId64 " ? total : %s;", place, parts,
              scalar_code(k, t->op, t->type, place, "total"));
    text_close(&k->body);
}

static void store_totals(Kernel *k)
{
    const Totals *t = k->node->fusion->totals;
    int64_t channels = most_elements(k->node->out[0]->shape);

    text_open(&k->body, "for (int c = 0; c < %" PRId64 "; c++)", channels);
    text_line(&k->body, "const %s total = totals[c];", c_type(t->type));
    if (t->average)
        text_line(&k->body, "int count = %" PRId64 ";", window_size(t->average->window));
    store_result(k, &k->body, "c", t->average ? average_code(k, t->average, t->type) : "total",
                 NULL);
    text_close(&k->body);
}

/* Calls the body's steps from *step on, as far as the one that makes the stage's row. */
static void write_stage(Kernel *k, const Caller *caller, int index, int *step)
{
    const Stage *stage = &k->node->fusion->stages.items[index];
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
    do
        call_kernel(caller, *step, &k->body);
    while (k->node->bodies[0]->nodes.items[(*step)++] != row_of(k->node, index)->node);
    if (k->node->fusion->totals && index == k->node->fusion->stages.count - 1)
        total_row(k, index);
    if (stage->is_padded)
        pad_row(k, index);
    text_close(&k->body);
    if (stage->period > 1)
        text_close(&k->body);
}

static void write_fusion(Kernel *k)
{
    const RowFusion *s = k->node->fusion;
    const Stage *last = &s->stages.items[s->stages.count - 1];
    Caller caller = body_caller(k);

    text_open(&k->body, "for (int tick = %" PRId64 "; tick <= %" PRId64 "; tick++)", s->first_tick,
              (last->rows - 1) * last->period);
    text_line(&k->body, "int row;\n");
    for (int i = 0, step = 0; i < s->stages.count; i++) {
        text_add(&k->body, i ? "\n" : "");
        write_stage(k, &caller, i, &step);
    }
    text_close(&k->body);
    if (s->totals)
        store_totals(k);
}

const KernelRow fused_row_kernels[] = {
    {"fused_rows", PRIM_FUSED_ROWS, plan_fusion, write_fusion},
    {0},
};
