/* The layers: their numbers and constants, and the hooks that the user may define. */
#include "program/emitter.h"

static void name_constants(Emitter *e, KernelPlan *p)
{
    for (Parameter *a = p->parameters.items; a < LIST_END(p->parameters); a++) {
        bool is_stored = a->buffer && a->buffer->home == HOME_CONSTANT;
        const char *name = format(e->arena, "layer%d_%s", p->layer, a->operand.name);
        if (is_string(a->operand.type))
            e->string_type = a->operand.type;
        if (a->tensor || is_stored)
            a->array = add_array(e->unit,
                                 (Array){placed_name(e, name),
                                         is_stored ? a->buffer->value->node->tensor : a->tensor,
                                         a->layout, .is_aligned = a->layout != NULL},
                                 !has_binary_weights(e));
    }
}

static void list_graph(Emitter *e, const GraphPlan *g, int depth)
{
    Layers *layers = &e->program->layers;

    for (int step = 0; step < g->memory->graph->nodes.count; step++) {
        KernelPlan *p = g->kernels[step];
        int64_t earlier_bytes = e->unit->array_bytes;
        if (!p || p->is_inline)
            continue;
        list_add(e->arena, layers, ((Layer){p->node, p, step, .depth = depth}));
        p->layer = layers->count;
        name_constants(e, p);
        for (int b = 0; b < 2 && p->bodies[b]; b++)
            list_graph(e, p->bodies[b], depth + 1);
        layers->items[p->layer - 1].inner_count = layers->count - p->layer;
        layers->items[p->layer - 1].weight_bytes = e->unit->array_bytes - earlier_bytes;
        e->draws_at_random |=
            p->node->prim == PRIM_CALL && !p->node->routine->is_custom && streq(p->name, "random");
    }
}

void list_layers(Emitter *e)
{
    list_graph(e, e->main, 0);
    e->program->weight_bytes = e->unit->array_bytes;
}

static bool computes_in(const Node *n, ElemType type)
{
    for (int i = 0; n->expr && i < n->expr->count; i++)
        if (n->expr->items[i].type == type)
            return true;
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && n->in[i]->type == type)
            return true;
    return n->out_count && n->out[0]->type == type;
}

bool has_layer_of(const Program *p, ElemType type)
{
    for (int i = 0; i < p->layers.count; i++)
        if (computes_in(p->layers.items[i].node, type))
            return true;
    return false;
}

const char *first_custom_function(const Program *program)
{
    for (int i = 0; i < program->layers.count; i++) {
        const Node *n = program->layers.items[i].node;
        if (n->prim == PRIM_CALL && n->routine->is_custom)
            return n->routine->name;
    }
    return NULL;
}

const char *profile_macro(const Program *program)
{
    return format(program->emitter->arena, "%s_PROFILE", program->emitter->unit->macro_prefix);
}

void define_hooks(const Emitter *e, Text *out)
{
    const Layers *layers = &e->program->layers;
    Templater t = {.context = e->module->context};
    bool has_long_layers = false;

    for (int i = 0; i < layers->count; i++)
        has_long_layers |= layers->items[i].plan->is_long;
    set_int_variable(&t, "has_long_layers", has_long_layers);
    set_int_variable(&t, "MOST_MACS", MOST_MACS_BETWEEN_POLLS);
    if (layers->count)
        render_part(e, &t, "hooks.c.in", out);
}

void declare_hooks(const Emitter *e, Text *out)
{
    const Program *p = e->program;

    text_line(out,
              "/* To profile, compile with -D%s and define these. Layers count from 1, as in\n"
              " * `onnxc info`. */",
              profile_macro(p));
    text_line(out, "#define %s_LAYERS %d", e->unit->macro_prefix, p->layers.count);
    text_line(out, "void %s_layer_begin(int layer);\nvoid %s_layer_end(int layer);",
              p->settings.prefix, p->settings.prefix);
    text_line(
        out,
        "\n/* To feed a watchdog, compile with -D%s_POLL and define this. It is called before "
        "each\n"
        " * layer and within long ones. Any result but 0 cancels the run. */\nint %s_poll(void);",
        e->unit->macro_prefix, p->settings.prefix);
}
