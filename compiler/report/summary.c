#include "report/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/known.h"
#include "report/columns.h"

/* What surrounds a layer's real work in a model, and need not be named beside it. */
static int prominence(const Origin *origin)
{
    if (is_one_of(origin->op_type, "QuantizeLinear DequantizeLinear Constant Identity"))
        return 0;
    if (is_one_of(origin->op_type, "Reshape Transpose Flatten Squeeze Unsqueeze Expand Cast"))
        return 1;
    return 2;
}

static bool is_heavy(const Origin *origin)
{
    return strstr(origin->op_type, "Conv") || strstr(origin->op_type, "MatMul") ||
           strstr(origin->op_type, "Gemm");
}

/* After the first node that multiplies matrices, or else the first of the most prominent. */
static const char *layer_name(Arena *arena, const Node *n, int highest)
{
    const Origin *chosen = NULL;

    for (int i = 0; i < n->origins.count; i++) {
        const Origin *origin = n->origins.items[i];
        if (prominence(origin) == highest && (!chosen || is_heavy(origin) > is_heavy(chosen)))
            chosen = origin;
    }
    return !chosen ? "" : *chosen->name ? chosen->name : format(arena, "#%d", chosen->index);
}

static const char *layer_operators(Arena *arena, const Node *n, int highest)
{
    enum { MOST_OPERATORS = 3 };
    Text operators = new_text(arena);
    int count = 0;

    if (n->prim == PRIM_FUSED_ROWS)
        return "row by row";
    for (int i = 0; i < n->origins.count && count <= MOST_OPERATORS; i++) {
        const Origin *origin = n->origins.items[i];
        if (prominence(origin) == highest && !mentions(text_string(&operators), origin->op_type))
            text_join(&operators, "+",
                      count++ < MOST_OPERATORS ? cell_name(arena, origin->op_type) : "...");
    }
    return count && n->prim != PRIM_VIEW ? operators.data : "copy";
}

static void name_layer(Arena *arena, const Node *n, LayerSummary *summary)
{
    int highest = 0;

    for (int i = 0; i < n->origins.count; i++)
        highest = (int)max64(highest, prominence(n->origins.items[i]));
    summary->name = layer_name(arena, n, highest);
    summary->operators = layer_operators(arena, n, highest);
}

/* A loop with no bound counts once. */
static int64_t most_iterations(const Node *n)
{
    if (n->prim != PRIM_LOOP)
        return 1;

    const Dim *limit = known_dims(n->in[LOOP_LIMIT]);
    int64_t most = limit ? max64(dim_high(*limit), 0) : DIM_UNBOUNDED;
    if (n->loop->sets_rows)
        most = min64(most, dim_high(n->loop->rows));
    return most < INT32_MAX ? most : 1;
}

static int64_t times(int64_t a, int64_t b)
{
    return dim_times(dim(a), b).constant; /* it saturates */
}

typedef struct {
    int64_t macs;
    double cycles;
} Work;

/* Sets the work of `count` layers that run `repeats` times, and returns its sum. Of two branches,
 * the larger counts. */
static Work count_work(LayerSummary *layers, int count, int64_t repeats)
{
    Work totals[2] = {0};

    for (int i = 0; i < count; i += 1 + layers[i].layer->inner_count) {
        const Layer *layer = layers[i].layer;
        const Node *n = layer->node;
        int64_t calls = times(repeats, max64(n->repeats, 1));
        Work work =
            n->bodies[0]
                ? count_work(&layers[i + 1], layer->inner_count, times(calls, most_iterations(n)))
                : (Work){times(calls, node_macs(n)), (double)calls * layer->plan->cycles};
        Work *total = &totals[n->graph != layers[0].layer->node->graph];

        layers[i].macs = work.macs;
        layers[i].cycles = work.cycles;
        *total =
            (Work){dim_plus(dim(total->macs), work.macs).constant, total->cycles + work.cycles};
    }
    return (Work){max64(totals[0].macs, totals[1].macs), fmax(totals[0].cycles, totals[1].cycles)};
}

static int lowest_first(const void *left, const void *right)
{
    const Buffer *a = *(const Buffer *const *)left, *b = *(const Buffer *const *)right;

    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* For each step, the bytes that some live buffer covers. An output may lie over its input. */
static const int64_t *live_bytes_by_step(Arena *arena, const MemoryPlan *plan)
{
    int steps = plan->graph->nodes.count;
    int64_t *live = NEW_ARRAY(arena, int64_t, steps), *ends = NEW_ARRAY(arena, int64_t, steps);
    size_t count = (size_t)plan->buffers.count;
    const Buffer **buffers = arena_copy(arena, plan->buffers.items, count, sizeof(Buffer *));

    qsort(buffers, count, sizeof(Buffer *), lowest_first);
    for (size_t i = 0; i < count; i++) {
        const Buffer *b = buffers[i];
        if (b->home != HOME_ARENA || !b->is_used)
            continue;
        for (int64_t step = max64(b->first, 0); step <= min64(b->last, steps - 1); step++) {
            int64_t end = max64(ends[step], b->offset + b->bytes);
            live[step] += end - max64(ends[step], b->offset);
            ends[step] = end;
        }
    }
    return live;
}

/* `writers` has the layer of each value that one writes. Views and the like are looked through. */
static void find_reads(const Summary *s, const Table *writers, const Node *n, LayerSummary *reader)
{
    for (int i = 0; i < n->in_count; i++) {
        const Value *v = n->in[i];
        const LayerSummary *writer = v ? table_find(writers, &v->id, sizeof v->id) : NULL;
        int number = writer ? (int)(writer - s->layers) + 1 : 0, at = 0;

        if (!writer && (!v || v->node->prim != PRIM_INPUT)) {
            if (v)
                find_reads(s, writers, v->node, reader);
            continue;
        }
        while (at < reader->reads.count && reader->reads.items[at] != number)
            at++;
        if (at == reader->reads.count)
            list_add(s->arena, &reader->reads, number);
    }
}

Summary summarize(const Program *program, Sizes sizes)
{
    static const char *const goals[] = {"speed", "ram", "flash"};
    const Module *m = program->interface.graph->module;
    const int64_t *live = live_bytes_by_step(m->arena, program->plan);
    Summary s = {m->arena,
                 program,
                 m->context->options,
                 goals[m->context->options->goal],
                 sizes,
                 .layer_count = program->layers.count};
    Table writers = {0};

    s.layers = NEW_ARRAY(s.arena, LayerSummary, s.layer_count);
    for (int i = 0; i < s.layer_count; i++) {
        LayerSummary *l = &s.layers[i];
        const Layer *layer = l->layer = &program->layers.items[i];
        const Node *n = layer->node;

        name_layer(s.arena, n, l);
        l->output = n->out_count ? type_text(s.arena, n->out[0]->type, n->out[0]->shape) : "";
        l->live_bytes = layer->depth ? l[-1].live_bytes : live[layer->step];
        if (l->live_bytes > (s.peak ? s.layers[s.peak - 1].live_bytes : 0))
            s.peak = i + 1;
        find_reads(&s, &writers, n, l);
        for (int k = 0; k < n->out_count; k++)
            table_insert(s.arena, &writers, &n->out[k]->id, sizeof(int), l);
    }

    Work work = count_work(s.layers, s.layer_count, 1);
    s.macs = work.macs;
    s.cycles = work.cycles;
    return s;
}

const char *layer_title(const Summary *s, int index)
{
    const LayerSummary *l = &s->layers[index];

    return format(s->arena, "layer %d%s%s (%s)", index + 1, *l->name ? " " : "",
                  *l->name ? quoted(s->arena, l->name) : "", l->operators);
}

bool has_cycles(const Summary *s)
{
    return !is_application_core(s->program->settings.target->isa);
}

bool runs_in_soft_float(const LayerSummary *l)
{
    const Node *n = l->layer->node;
    bool is_heavy = n->prim >= PRIM_MATMUL && n->prim <= PRIM_ATTENTION;

    return is_heavy && l->layer->plan->isa->soft_float_cycles && is_float(result_type(n));
}

bool has_times(const Summary *s)
{
    return has_cycles(s) && s->options->clock_hertz;
}
