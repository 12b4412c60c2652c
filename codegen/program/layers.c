/* The layers: their numbers and constants, and the hooks that a profiler defines. */
#include "program/emitter.h"

static void name_constants(Emitter *e, KernelPlan *p)
{
    for (Parameter *a = p->parameters.items; a < p->parameters.items + p->parameters.count; a++) {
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

void define_profiling_hooks(const Emitter *e, Text *out)
{
    const Layers *layers = &e->program->layers;
    const char *prefix = e->program->settings.prefix;

    if (!layers->count)
        return;
    text_line(out, "#ifdef %s", profile_macro(e->program));
    text_line(out,
              "#define OX_LAYER(number, call) (%s_layer_begin(number), call, %s_layer_end(number))",
              prefix, prefix);
    text_line(out, "#else\n#define OX_LAYER(number, call) call\n#endif\n");
}

void declare_profiling_hooks(const Emitter *e, Text *out)
{
    const Program *p = e->program;

    text_line(out,
              "/* To profile, compile with -D%s and define these. Layers count from 1, as in\n"
              " * `onnxc info`. */",
              profile_macro(p));
    text_line(out, "#define %s_LAYERS %d", e->unit->macro_prefix, p->layers.count);
    text_line(out, "void %s_layer_begin(int layer);\nvoid %s_layer_end(int layer);",
              p->settings.prefix, p->settings.prefix);
}
