/* The generated source as a whole: its names, and the order of its parts. */
#include "program/emitter.h"

/* A port with one of these names would clash with a parameter, a function or a macro. */
static void reserve_names(Emitter *e)
{
    static const char *const suffixes[] = {"run_in", "reset",       "state",    "string",
                                           "dims",   "layer_begin", "layer_end"};

    /* A port of one of these names would define the header's own NAME_BYTES again. */
    unique_name(e, "arena");
    unique_name(e, "weight");
    if (has_state(e))
        unique_name(e, "state");
    if (has_binary_weights(e))
        unique_name(e, "weights_file");
    for (int i = 0; i < COUNT_OF(suffixes); i++)
        unique_name(e, format(e->arena, "%s_%s", e->program->settings.prefix, suffixes[i]));
}

const char *port_name(Arena *arena, const Port *port)
{
    static const char *const suffixes[] = {"", "_shapes", "_present"};

    return format(arena, "%s%s", port->name, suffixes[port->part]);
}

static void name_ports(Emitter *e, const Port *ports, const Values *values, bool is_input)
{
    for (int i = 0; i < values->count; i++) {
        const char *name =
            unique_name(e, safe_identifier(e->arena, port_name(e->arena, &ports[i]), false));
        list_add(e->arena, &e->ports,
                 ((EntryPort){name, &ports[i], values->items[i], is_input, .index = i}));
        if (is_string(values->items[i]->type))
            e->string_type = values->items[i]->type;
    }
}

/* Whether it has the form of one of our header's macros, or of a standard header's. */
static bool may_be_macro(const Emitter *e, const char *name)
{
    return starts_with(name, format(e->arena, "%s_", e->macro_prefix)) ||
           (streq(name, upper_case(e->arena, name)) &&
            (starts_with(name, "M_") || starts_with(name, "FP_") || starts_with(name, "HUGE_") ||
             ends_with(name, "_MAX") || ends_with(name, "_MIN")));
}

static const char *field_name(const Emitter *e, Table *taken, const char *wanted)
{
    const char *name = safe_identifier(e->arena, wanted, true);

    return claim_name(e->arena, taken,
                      may_be_macro(e, name) ? format(e->arena, "%s_", name) : name);
}

static DimField output_field(const Emitter *e, Table *taken, const EntryPort *output, int axis)
{
    DimField field = {.output = output->index, .axis = axis, .is_repeat = output->partner != NULL};

    if (field.is_repeat) {
        const Symbol *symbol = dim_symbol(output->partner->value->shape.dims[axis]);
        field.name = e->symbol_fields[symbol->index];
        field.is_in_state = state_size(e, symbol) != NULL;
    } else {
        field.name = field_name(e, taken, format(e->arena, "%s_dim%d", output->port->name, axis));
    }
    return field;
}

static void name_dimensions(Emitter *e)
{
    Program *p = e->program;
    const DimPool *pool = &e->module->dims;
    const EntryPort *end = e->ports.items + e->ports.count;
    Table taken = {0};

    for (const EntryPort *port = e->ports.items; port < end; port++)
        if (port->is_input && port->partner) /* it is a field of the state, as a size may be */
            claim_name(e->arena, &taken, port->name);
    e->symbol_fields = NEW_ARRAY(e->arena, const char *, pool->symbols.count);
    e->symbol_code = NEW_ARRAY(e->arena, const char *, pool->symbols.count);
    for (int i = 0; i < pool->symbols.count; i++) {
        const Symbol *symbol = pool->symbols.items[i];
        e->symbol_fields[i] = field_name(e, &taken, symbol->name);
        e->symbol_code[i] = format(e->arena, "sizes->%s", e->symbol_fields[i]);
        if (symbol->is_input && p->interface.graph == e->module->main)
            list_add(e->arena, &p->dim_fields,
                     ((DimField){e->symbol_fields[i], symbol,
                                 .is_in_state = state_size(e, symbol) != NULL}));
    }
    for (const EntryPort *port = e->ports.items; port < end; port++)
        for (int axis = 0; !port->is_input && axis < port->value->shape.rank; axis++)
            if (!is_fixed(port->value->shape.dims[axis]))
                list_add(e->arena, &p->dim_fields, output_field(e, &taken, port, axis));
}

static GraphCode emit_main_graph(Emitter *e)
{
    Program *p = e->program;
    const Graph *g = p->interface.graph;
    const char **names = NEW_ARRAY(e->arena, const char *, e->ports.count);

    p->plan = new_plan(p->interface.graph, p->settings.io_in_arena);
    for (int i = 0; i < e->ports.count; i++) {
        EntryPort *port = &e->ports.items[i];
        if (!port->is_input) /* the plan may have added a copy */
            port->value = g->outputs.items[port->index];
        if (port->partner)
            place_of(p->plan, port->value).buffer->home = port->is_input ? HOME_INPUT : HOME_ARENA;
        else if (!p->settings.io_in_arena)
            p->io_bytes += most_bytes(port->value);
        names[i] = port->partner ? format(e->arena, "state->%s", port->name) : port->name;
    }
    return emit_plan(e, p->plan, names, names + g->inputs.count);
}

static const char *code_text(Emitter *e, const GraphCode *main_code)
{
    Text out = new_text(e->arena);

    text_add(&out, text_string(&e->helpers));
    for (int i = 0; i < e->functions.count; i++) {
        const Function *f = e->functions.items[i];
        if (f->comment.length)
            text_line(&out, "/* %s */", f->comment.data);
        text_line(&out, "OX_KERNEL %s %s%s", f->can_fail ? "int" : "void", f->name, f->definition);
    }
    define_entry_points(e, main_code, &out);
    return out.data;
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

static bool has_layer_of(const Program *p, ElemType type)
{
    for (int i = 0; i < p->layers.count; i++)
        if (computes_in(p->layers.items[i].node, type))
            return true;
    return false;
}

static void write_build_checks(const Emitter *e, Text *out)
{
    Templater t = {.context = e->module->context};
    bool has_doubles = has_layer_of(e->program, TYPE_FLOAT64);

    set_int_variable(&t, "has_floats", has_doubles || has_layer_of(e->program, TYPE_FLOAT32));
    set_int_variable(&t, "has_doubles", has_doubles);
    render_part(e, &t, "build_checks.c.in", out);
}

static const char *preamble_text(const Emitter *e)
{
    const char *runtime = runtime_for(e, format(e->arena, "%s %s", weights_needs(e), e->code));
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
    define_profiling_hooks(e, &out);
    define_string_type(e, &out);
    if (mentions(e->code, "ox_sizes")) {
        text_line(&out, "/* Sizes that are settled at run time */\ntypedef struct {");
        for (int i = 0; i < e->module->dims.symbols.count; i++)
            text_line(&out, "    int32_t %s;", e->symbol_fields[i]);
        text_line(&out, "} ox_sizes;\n");
    }
    text_add(&out, runtime);
    return out.data;
}

Program *emit_program(Interface interface, ProgramSettings settings)
{
    Graph *g = interface.graph;
    Arena *arena = g->module->arena;
    Emitter *e = NEW(arena, Emitter);
    Program *p = NEW(arena, Program);

    *p = (Program){.interface = interface, .settings = settings, .emitter = e};
    *e = (Emitter){.module = g->module,
                   .arena = arena,
                   .program = p,
                   .helpers = new_text(arena),
                   .layers = &p->layers,
                   .macro_prefix = upper_case(arena, settings.prefix)};
    reserve_names(e);
    name_ports(e, interface.inputs.items, &g->inputs, true);
    name_ports(e, interface.outputs.items, &g->outputs, false);
    find_states(e);
    name_dimensions(e);

    GraphCode code = emit_main_graph(e);
    p->arena_bytes = p->plan->arena_bytes;
    e->code = code_text(e, &code);
    if (has_binary_weights(e))
        lay_out_weights_file(e);
    e->preamble = preamble_text(e);
    p->header = header_text(e);
    return p;
}

void write_source(const Program *program, Text *out, FILE *stream)
{
    text_add(out, program->emitter->preamble);
    write_weights(program->emitter, out, stream);
    text_add(out, program->emitter->code);
    text_add(out, "\n#if defined(__clang__) && defined(__ARM_FEATURE_MVE)\n#undef for\n#endif\n");
    if (stream)
        fwrite(out->data, 1, out->length, stream);
}
