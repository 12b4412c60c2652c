/* Plans a program: its names, its kernels and its memory. */
#include "program/program.h"

#include "program/emitter.h"
#include "select/select.h"

/* A port with one of these names would clash with a parameter, a function or a macro. */
static void reserve_names(Emitter *e)
{
    static const char *const suffixes[] = {"run_in", "reset",       "state",     "string",
                                           "dims",   "layer_begin", "layer_end", "poll"};
    const BankOptions *banks = &e->program->settings.placement.banks;

    /* A port of one of these names would define the header's own NAME_BYTES again. */
    unique_name(e->unit, "arena");
    unique_name(e->unit, "weight");
    unique_name(e->unit, "assembly_stack");
    for (int i = 0; i < banks->count; i++) {
        unique_name(e->unit, format(e->arena, "arena_%s", banks->items[i].name));
        unique_name(e->unit, format(e->arena, "memory_%s", banks->items[i].name));
    }
    if (has_state(e))
        unique_name(e->unit, "state");
    if (has_binary_weights(e))
        unique_name(e->unit, "weights_file");
    for (int i = 0; i < COUNT_OF(suffixes); i++)
        unique_name(e->unit, format(e->arena, "%s_%s", e->program->settings.prefix, suffixes[i]));
}

const char *port_name(Arena *arena, const Port *port)
{
    static const char *const suffixes[] = {"", "_shapes", "_present"};

    return format(arena, "%s%s", port->name, suffixes[port->part]);
}

static void name_ports(Emitter *e, const Port *ports, int count, const Values *values,
                       bool is_input)
{
    for (int i = 0; i < count; i++) {
        const char *name =
            unique_name(e->unit, safe_identifier(e->arena, port_name(e->arena, &ports[i]), false));
        list_add(e->arena, &e->ports,
                 ((EntryPort){name, &ports[i], values->items[i], is_input, .index = i}));
        if (is_string(values->items[i]->type))
            e->string_type = values->items[i]->type;
    }
}

/* Whether it has the form of one of our header's macros, or of a standard header's. */
static bool may_be_macro(const Emitter *e, const char *name)
{
    return starts_with(name, format(e->arena, "%s_", e->unit->macro_prefix)) ||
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
        field.is_in_state = counter_of(e->program->interface.graph, symbol) != NULL;
    } else {
        field.name = field_name(e, taken, format(e->arena, "%s_dim%d", output->port->name, axis));
    }
    return field;
}

static void name_dimensions(Emitter *e)
{
    Program *p = e->program;
    const DimPool *pool = &e->module->dims;
    const EntryPort *end = LIST_END(e->ports);
    Table taken = {0};

    for (int i = 0; i < p->interface.graph->states.count; i++) /* a size may be a field too */
        claim_name(e->arena, &taken, e->state_fields[i]);
    e->symbol_fields = NEW_ARRAY(e->arena, const char *, pool->symbols.count);
    e->unit->symbol_code = NEW_ARRAY(e->arena, const char *, pool->symbols.count);
    for (int i = 0; i < pool->symbols.count; i++) {
        const Symbol *symbol = pool->symbols.items[i];
        const Counter *counter = counter_of(p->interface.graph, symbol);
        e->symbol_fields[i] = field_name(e, &taken, symbol->name);
        e->unit->symbol_code[i] = format(e->arena, "sizes->%s", e->symbol_fields[i]);
        if (symbol->is_input && p->interface.graph == e->module->main &&
            !(counter && counter->is_internal))
            list_add(e->arena, &p->dim_fields,
                     ((DimField){e->symbol_fields[i], symbol, .is_in_state = counter != NULL}));
    }
    for (const EntryPort *port = e->ports.items; port < end; port++)
        for (int axis = 0; !port->is_input && axis < port->value->shape.rank; axis++)
            if (!is_fixed(port->value->shape.dims[axis]))
                list_add(e->arena, &p->dim_fields, output_field(e, &taken, port, axis));
}

static void place_ports(Emitter *e)
{
    Program *p = e->program;

    p->plan = new_memory_plan(p->interface.graph, p->settings.io_in_arena);
    for (EntryPort *port = e->ports.items; port < LIST_END(e->ports); port++) {
        if (!port->is_input) /* the plan may have added a copy */
            port->value = p->interface.graph->outputs.items[port->index];
        if (!port->partner && !p->settings.io_in_arena)
            p->io_bytes += most_bytes(port->value);
    }
}

Program *plan_program(Interface interface, ProgramSettings settings)
{
    Graph *g = interface.graph;
    Arena *arena = g->module->arena;
    Emitter *e = NEW(arena, Emitter);
    Program *p = NEW(arena, Program);
    const Isa *isa = settings.target->isa;

    *p = (Program){.interface = interface, .settings = settings, .emitter = e};
    *e = (Emitter){g->module, arena, p, .unit = NEW(arena, Unit)};
    *e->unit = (Unit){g->module->context, arena, upper_case(arena, settings.prefix),
                      .helpers = new_text(arena)};
    reserve_names(e);
    name_ports(e, interface.inputs.items, interface.inputs.count, &g->inputs, true);
    name_ports(e, interface.outputs.items, interface.outputs.count, &g->outputs, false);
    name_states(e);
    name_dimensions(e);
    place_ports(e);
    e->main = select_kernels(p->plan, isa, g->module->context->options->goal, settings.step_goals);
    add_banks(p->plan, &settings.placement.banks, isa->alignment);
    assign_offsets(p->plan, isa->alignment);
    for (int i = 0; i < p->plan->banks.count; i++)
        p->arena_bytes += p->plan->banks.items[i].bytes;
    p->state_bytes = measure_state(e);
    list_layers(e);
    return p;
}
