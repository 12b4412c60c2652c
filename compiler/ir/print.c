/* Graphs as text. Duplicate removal compares nodes by this text, so it leaves nothing out. */
#include <inttypes.h>

#include "ir/attention.h"

/* Symbols may share a name, so their indices are part of it. */
static void print_size(Text *text, const Module *m, const char *label, Dim d)
{
    const char **names =
        is_fixed(d) ? NULL : NEW_ARRAY(m->arena, const char *, m->dims.symbols.count);

    for (int i = 0; names && i < m->dims.symbols.count; i++)
        names[i] =
            format(m->arena, "%s#%d", printable(m->arena, m->dims.symbols.items[i]->name), i);
    text_printf(text, "%s%s", label, dim_code(m->arena, d, names));
}

static void print_sizes(Text *text, const Module *m, const char *label, const Dim *sizes,
                        int64_t count)
{
    text_printf(text, " %s[", label);
    for (int64_t i = 0; i < count; i++)
        print_size(text, m, i ? ", " : "", sizes[i]);
    text_add(text, "]");
}

static void print_window(Text *text, const Module *m, const Window *window)
{
    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        text_printf(text, " (size %" PRId64 " stride %" PRId64 " dilation %" PRId64, axis->size,
                    axis->stride, axis->dilation);
        print_sizes(text, m, "pads", (Dim[]){axis->before, axis->after}, 2);
        text_add(text, ")");
    }
}

static void print_scales(Text *text, const RowScales *s)
{
    if (s)
        text_printf(text, " scales %.9g, %.9g zeros %d, %d clamp %d..%d", s->input, s->output,
                    s->input_zero, s->zero, s->low, s->high);
}

static void print_rescaling(Text *text, const Rescaling *r)
{
    if (!r)
        return;
    text_printf(text, " %s zeros %d, %d multipliers %d, %d", r->is_product ? "product" : "sum",
                r->zeros[0], r->zeros[1], r->multipliers[0], r->multipliers[1]);
    text_printf(text, " %s", rounding_text(text->arena, &r->rounding));
}

static void print_routine(Text *text, const Node *n)
{
    text_printf(text, " %s", n->routine->name);
    for (int i = 0; i < n->routine->arguments.count; i++) {
        const Argument *argument = &n->routine->arguments.items[i];
        text_printf(text, " %s", argument->name);
        if (argument->kind == ARGUMENT_SIZE)
            print_size(text, n->graph->module, "=", argument->size);
        else if (argument->kind == ARGUMENT_FLOAT)
            text_printf(text, "=%.17g", argument->number);
        else if (argument->kind == ARGUMENT_TEXT)
            text_printf(text, "=%s", argument->text);
    }
}

static void print_constant(Text *text, const Tensor *t)
{
    enum { SHOWN = 6 };

    for (int64_t i = 0; i < min64(tensor_count(t), SHOWN); i++)
        text_printf(text, " %s", element_text(text->arena, t, i));
    text_add(text, tensor_count(t) > SHOWN ? " ..." : "");
}

static void print_attributes(Text *text, const Node *n)
{
    const Module *m = n->graph->module;

    switch (n->prim) {
    case PRIM_CONSTANT:
        print_constant(text, n->tensor);
        break;
    case PRIM_DIMENSION:
        print_sizes(text, m, "", n->elements, most_elements(n->out[0]->shape));
        break;
    case PRIM_VIEW:
        print_size(text, m, " offset ", n->access->offset);
        print_sizes(text, m, "strides", n->access->strides, n->out[0]->shape.rank);
        break;
    case PRIM_PAD:
        print_sizes(text, m, "before", n->padding->before, n->out[0]->shape.rank);
        break;
    case PRIM_CONCAT:
    case PRIM_GATHER:
    case PRIM_RESAMPLE:
        text_printf(text, " axis %d", n->axis);
        break;
    case PRIM_SCATTER:
    case PRIM_REDUCE:
    case PRIM_CUMULATE:
        text_printf(text, " %s axes %#x keep %d axis %d%s", scalar_info(n->combine.op)->name,
                    n->combine.axes, n->combine.keep, n->combine.axis,
                    n->combine.is_exclusive ? " exclusive" : "");
        break;
    case PRIM_CONV:
        print_window(text, m, n->conv.window);
        text_printf(text, " groups %" PRId64, n->conv.groups);
        break;
    case PRIM_POOL:
        text_printf(text, " %s%s zero %d", (const char *[]){"max", "sum", "average"}[n->pool.kind],
                    n->pool.counts_padding ? " with padding" : "", n->pool.zero);
        print_window(text, m, n->pool.window);
        print_rescaling(text, n->pool.rescaling);
        break;
    case PRIM_RESCALE:
        print_rescaling(text, n->rescaling);
        break;
    case PRIM_MATMUL:
        if (n->input_block)
            text_printf(text, " input block %" PRId64, n->input_block);
        break;
    case PRIM_SOFTMAX:
        text_add(text, n->normalization.is_logarithmic ? " log" : "");
        print_scales(text, n->normalization.scales);
        break;
    case PRIM_NORMALIZE:
        text_printf(text, "%s epsilon %.17g", n->normalization.subtracts_mean ? " centred" : "",
                    n->normalization.epsilon);
        print_scales(text, n->normalization.scales);
        break;
    case PRIM_ATTENTION:
        text_add(text, attention_text(text->arena, n->attention));
        break;
    case PRIM_CHECK:
    case PRIM_SIZE:
        print_size(text, m, " ", n->requirement.size);
        text_printf(text, " status %d", n->requirement.status);
        break;
    case PRIM_FUSED_ROWS:
        for (int i = 0; i < n->fusion->stages.count; i++) {
            const Stage *s = &n->fusion->stages.items[i];
            text_printf(text, " (period %" PRId64 " ahead %" PRId64 " keeps %" PRId64 ")",
                        s->period, s->ahead, s->kept_rows);
        }
        break;
    case PRIM_CALL:
        print_routine(text, n);
        break;
    default:
        break;
    }
}

const char *attributes_text(const Node *n)
{
    Text text = new_text(n->graph->module->arena);

    print_attributes(&text, n);
    if (n->expr)
        text_printf(&text, " {%s}", expr_text(text.arena, n->expr));
    return text_string(&text);
}

static const char *value_list(Arena *arena, Value *const *values, int count, bool with_types)
{
    Text text = new_text(arena);

    for (int i = 0; i < count; i++) {
        const Value *v = values[i];
        text_join(&text, ", ", v ? format(arena, "%%%d", v->id) : "_");
        if (v && with_types)
            text_printf(&text, ": %s", type_text(arena, v->type, v->shape));
    }
    return text_string(&text);
}

static void print_graph(Text *text, const Graph *g)
{
    Arena *arena = text->arena;

    text_open(text, "graph(%s)", value_list(arena, g->inputs.items, g->inputs.count, true));
    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        if (n->prim == PRIM_INPUT)
            continue;
        text_line(text, "%s%s%s(%s)%s", value_list(arena, n->out, n->out_count, true),
                  n->out_count ? " = " : "", prim_name(n->prim),
                  value_list(arena, n->in, n->in_count, false), attributes_text(n));
        for (int b = 0; b < 2 && n->bodies[b]; b++)
            print_graph(text, n->bodies[b]);
    }
    text_line(text, "return %s", value_list(arena, g->outputs.items, g->outputs.count, false));
    text_close(text);
}

const char *graph_text(const Graph *g)
{
    Text text = new_text(g->module->arena);

    print_graph(&text, g);
    return text.data;
}
