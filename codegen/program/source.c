/* The generated source as a whole, and the order of its parts. */
#include "c/style/style.h"
#include "program/emitter.h"

const char *runtime_text(const Emitter *e, const char *code)
{
    const ProgramSettings *settings = &e->program->settings;

    return format(
        e->arena, "%s%s", settings->placement.alignment ? "#define OX_MUST_ALIGN\n\n" : "",
        styled(e->arena, runtime_for(e->unit->context, settings->target->isa->folder, code)));
}

static const char *main_calls(const Emitter *e)
{
    const Graph *g = e->program->interface.graph;
    const char **names = NEW_ARRAY(e->arena, const char *, g->inputs.count + g->outputs.count);

    for (const EntryPort *p = e->ports.items; p < LIST_END(e->ports); p++)
        names[p->index + (p->is_input ? 0 : g->inputs.count)] = p->name;
    for (int i = 0; i < g->states.count; i++)
        names[g->states.items[i].input] = format(e->arena, "state->%s", e->state_fields[i]);
    return graph_statements(&(Caller){e->unit, e->main, names, names + g->inputs.count});
}

static const char *code_text(Emitter *e)
{
    const char *calls = main_calls(e);
    Text out = new_text(e->arena);

    text_add(&out, text_string(&e->unit->helpers));
    for (int i = 0; i < e->unit->functions.count; i++) {
        const CFunction *f = e->unit->functions.items[i];
        if (f->comment.length)
            text_line(&out, "/* %s */", f->comment.data);
        text_line(&out, "OX_KERNEL %s %s%s", f->result, f->name, f->definition);
    }
    define_entry_points(e, calls, &out);
    return out.data;
}

static void write_build_checks(const Emitter *e, Text *out)
{
    Templater t = {.context = e->module->context};
    bool has_doubles = has_layer_of(e->program, TYPE_FLOAT64);

    set_int_variable(&t, "has_floats", has_doubles || has_layer_of(e->program, TYPE_FLOAT32));
    set_int_variable(&t, "has_doubles", has_doubles);
    render_part(e, &t, "build_checks.c.in", out);
}

/* Zephyr's minimal C library has a math.h without these. */
static void supply_float_macro(const Emitter *e, Text *out, const char *runtime, const char *name,
                               const char *value)
{
    const char *macro = format(e->arena, "OX_%s", name);

    if (mentions(runtime, macro) || mentions(e->code, macro))
        text_line(out,
                  "#if defined(__ZEPHYR__) && !defined(%s)\n#define %s %s\n#else\n#define %s "
                  "%s\n#endif\n",
                  name, macro, value, macro, name);
}

static const char *preamble_text(const Emitter *e)
{
    const char *runtime = runtime_text(
        e, format(e->arena, "OX_MAYBE_UNUSED OX_RESTRICT %s %s", weights_needs(e), e->code));
    Text out = new_text(e->arena);

    text_line(&out, "%s#ifndef " NO_INCLUDES_MACRO "\n#include \"%s\"\n", banner(e),
              e->program->settings.header_name);
    if (needs_libm(runtime) || needs_libm(e->code))
        text_line(&out, "#include <math.h>");
    text_line(
        &out,
        "#include <float.h>\n#include <limits.h>\n#include <stddef.h>\n#include <string.h>\n");
    write_build_checks(e, &out);
    text_line(&out, "#endif\n");
    supply_float_macro(e, &out, runtime, "INFINITY", "__builtin_inff()");
    supply_float_macro(e, &out, runtime, "NAN", "__builtin_nanf(\"\")");
    define_hooks(e, &out);
    define_string_type(e, &out);
    if (uses_sizes(e)) {
        text_line(&out, "/* Sizes that are settled at run time */\ntypedef struct {");
        for (int i = 0; i < e->module->dims.symbols.count; i++)
            text_line(&out, "    int32_t %s;", e->symbol_fields[i]);
        text_line(&out, "} ox_sizes;\n");
    }
    text_add(&out, runtime);
    return out.data;
}

const Emitter *emitted(const Program *program)
{
    Emitter *e = program->emitter;

    if (e->header)
        return e;
    e->code = styled(e->arena, code_text(e));
    if (has_binary_weights(e))
        lay_out_weights_file(e);
    e->preamble = preamble_text(e);
    e->header = header_text(e);
    return e;
}

const char *program_header(const Program *program)
{
    return emitted(program)->header;
}

void write_source(const Program *program, Text *out, FILE *stream)
{
    text_add(out, emitted(program)->preamble);
    write_weights(program->emitter, out, stream);
    text_add(out, program->emitter->code);
    text_add(out, "\n#if defined(__clang__) && defined(__ARM_FEATURE_MVE)\n#pragma "
                  "pop_macro(\"for\")\n#endif\n");
    if (stream)
        fwrite(out->data, 1, out->length, stream);
}
