/* The layers' numbers, and the hooks that a profiler defines.
 *
 * A body is written before the number of its node's layer is known, so its own layers count from a
 * macro. */
#include "program/emitter.h"

const char *next_layer_number(const Emitter *e)
{
    int number = e->layers->count + 1;

    return e->layer_base ? format(e->arena, "%s + %d", e->layer_base, number)
                         : format(e->arena, "%d", number);
}

void add_layer(Emitter *e, Layer layer, const Layers *inner)
{
    layer.inner_count = inner->count;
    list_add(e->arena, e->layers, layer);
    for (int i = 0; i < inner->count; i++) {
        Layer nested = inner->items[i];
        nested.depth++;
        list_add(e->arena, e->layers, nested);
    }
}

const char *profile_macro(const Program *program)
{
    return format(program->emitter->arena, "%s_PROFILE", program->emitter->macro_prefix);
}

void define_profiling_hooks(const Emitter *e, Text *out)
{
    const Layers *layers = &e->program->layers;
    const char *prefix = e->program->settings.prefix;

    if (!layers->count)
        return;
    text_line(out, "#ifdef %s", profile_macro(e->program));
    for (int i = 0; i < layers->count; i++)
        if (layers->items[i].inner_count)
            text_line(out, "#define %s %d", layers->items[i].base, i + 1);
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
    text_line(out, "#define %s_LAYERS %d", e->macro_prefix, p->layers.count);
    text_line(out, "void %s_layer_begin(int layer);\nvoid %s_layer_end(int layer);",
              p->settings.prefix, p->settings.prefix);
}
