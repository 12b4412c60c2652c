/* The functions that the header declares.
 *
 * The one that does the work ends in _in, and takes the caller's arena and state. Its namesake
 * without _in passes static ones. */
#include "program/emitter.h"

typedef enum { STATIC_FORM, CALLERS_FORM } Form;

bool takes_dims(const Emitter *e)
{
    const Program *p = e->program;

    for (int i = 0; i < p->dim_fields.count; i++)
        if (!p->dim_fields.items[i].is_in_state)
            return true;
    return false;
}

int argument_index(const Emitter *e, const EntryPort *p)
{
    int index = p->index;

    for (const EntryPort *before = p - p->index; has_state(e) && before < p; before++)
        index -= before->partner != NULL;
    return index;
}

static const char *function_name(const Emitter *e, const char *verb, Form form)
{
    return format(e->arena, "%s_%s%s", e->program->settings.prefix, verb,
                  form == CALLERS_FORM ? "_in" : "");
}

static const char *run_name(const Emitter *e, Form form)
{
    return function_name(e, e->program->settings.io_in_arena ? "invoke" : "run", form);
}

const char *for_each_bank(const Emitter *e, const char *before, const char *after)
{
    const MemoryPlan *plan = e->program->plan;
    Text text = new_text(e->arena);

    for (int i = 0; i < plan->banks.count; i++)
        text_join(&text, ", ",
                  format(e->arena, "%s%s%s", before, plan->banks.items[i].suffix, after));
    return text.data;
}

/* Adds what both forms take. */
static void add_arguments(const Emitter *e, bool with_types, Strings *items)
{
    const ProgramSettings *settings = &e->program->settings;

    if (takes_dims(e))
        list_add(e->arena, items,
                 with_types ? format(e->arena, "%s_dims *dims", settings->prefix) : "dims");
    for (int i = 0; !settings->io_in_arena && i < e->ports.count; i++) {
        const EntryPort *p = &e->ports.items[i];
        if (!p->partner)
            list_add(e->arena, items,
                     with_types ? format(e->arena, "%s%s *%s", p->is_input ? "const " : "",
                                         public_type(e, p->value->type), p->name)
                                : p->name);
    }
}

static void write_run_signature(const Emitter *e, Form form, const char *end, Text *out)
{
    Strings items = {0};

    if (form == CALLERS_FORM)
        list_add(e->arena, &items, for_each_bank(e, "void *arena", ""));
    if (form == CALLERS_FORM && has_state(e))
        list_add(e->arena, &items,
                 format(e->arena, "%s_state *state", e->program->settings.prefix));
    add_arguments(e, true, &items);
    write_list(out, format(e->arena, "int %s(%s", run_name(e, form), items.count ? "" : "void"),
               &items, format(e->arena, ")%s", end));
}

static const char *finder_signature(const Emitter *e, const char *side, Form form)
{
    return format(e->arena, "void *%s(%s%sint index)", function_name(e, side, form),
                  form == CALLERS_FORM ? for_each_bank(e, "void *arena", "") : "",
                  form == CALLERS_FORM ? ", " : "");
}

static const char *reset_signature(const Emitter *e, Form form)
{
    const char *state = format(e->arena, "%s_state *state", e->program->settings.prefix);

    return format(e->arena, "void %s(%s)", function_name(e, "reset", form),
                  form == CALLERS_FORM ? state : "void");
}

static const char *seed_signature(const Emitter *e)
{
    return format(e->arena, "void %s(uint64_t seed)", function_name(e, "seed", STATIC_FORM));
}

static void declare_form(const Emitter *e, Form form, Text *out)
{
    bool io_in_arena = e->program->settings.io_in_arena;

    if (form == STATIC_FORM)
        text_line(out, "/* Runs the model in a static arena%s.", has_state(e) ? " and state" : "");
    else
        text_line(out,
                  "/* Runs the model, and is reentrant: %s has %s_ARENA%s_BYTES, aligned to\n"
                  " * %s_ARENA_ALIGN, and keeps nothing between calls.%s",
                  has_banks(e) ? "each bank" : "`arena`", e->unit->macro_prefix,
                  has_banks(e) ? "_<BANK>" : "", e->unit->macro_prefix,
                  has_state(e) ? " Reset `state` before the first." : "");
    text_line(out, " * %s */",
              io_in_arena ? "It may destroy the inputs." : "No output may overlap another buffer.");
    write_run_signature(e, form, ";", out);
    if (io_in_arena)
        text_line(out,
                  "/* Where input and output `index` lie in the arena; NULL if there is none. "
                  "*/\n%s;\n%s;",
                  finder_signature(e, "input", form), finder_signature(e, "output", form));
    if (has_state(e))
        text_line(out, "%s;", reset_signature(e, form));
    text_add(out, "\n");
}

void declare_entry_points(const Emitter *e, Text *out)
{
    if (!e->program->settings.placement.no_static_arena)
        declare_form(e, STATIC_FORM, out);
    declare_form(e, CALLERS_FORM, out);
    if (e->draws_at_random)
        text_line(
            out,
            "/* Restarts the random numbers, which begin at seed 0. All arenas share them, so\n"
            " * calls must not overlap. */\n%s;\n",
            seed_signature(e));
}

static void load_dims(const Emitter *e, Text *out)
{
    for (int i = 0; i < e->program->dim_fields.count; i++) {
        const DimField *f = &e->program->dim_fields.items[i];
        if (!f->symbol || f->is_in_state)
            continue;
        text_line(out, "if (dims->%s < %" PRId64 " || dims->%s > %" PRId64 ")", f->name,
                  f->symbol->low, f->name, f->symbol->high);
        text_line(out, "    return %s;", status_macro(e->unit, STATUS_BAD_DIMENSION));
        text_line(out, "%s = dims->%s;", e->unit->symbol_code[f->symbol->index], f->name);
    }
}

static void store_dims(const Emitter *e, Text *out)
{
    const Program *p = e->program;

    for (int i = 0; i < p->dim_fields.count; i++) {
        const DimField *f = &p->dim_fields.items[i];
        if (f->symbol || f->is_repeat)
            continue;

        Dim size = p->interface.graph->outputs.items[f->output]->shape.dims[f->axis];
        text_line(out, "dims->%s = %s;", f->name, dim_code(e->arena, size, e->unit->symbol_code));
    }
}

static const char *main_statements(const Emitter *e, const char *calls)
{
    Text out = {e->arena, .indent = 4};

    if (has_binary_weights(e)) {
        text_line(&out, "if (!ox_weights)");
        text_line(&out, "    return %s;", status_macro(e->unit, STATUS_BAD_WEIGHTS));
    }
    load_dims(e, &out);
    load_state(e, &out);
    text_add(&out, calls);
    store_state(e, &out);
    store_dims(e, &out);
    return text_string(&out);
}

static bool uses_arena(const Emitter *e)
{
    return e->main->uses_arena || copies_state(e);
}

static void define_run(const Emitter *e, const char *statements, Text *out)
{
    const MemoryPlan *plan = e->program->plan;
    Text locals = {e->arena, .indent = 4};

    for (int i = 0; uses_arena(e) && i < plan->banks.count; i++)
        text_line(&locals, "%sunsigned char *memory%s = (unsigned char *)arena%s;",
                  has_banks(e) ? "OX_MAYBE_UNUSED " : "", plan->banks.items[i].suffix,
                  plan->banks.items[i].suffix);
    if (uses_sizes(e))
        text_line(&locals, "ox_sizes all_sizes = {0}, *sizes = &all_sizes;");
    if (e->main->calls_failing)
        text_line(&locals, "int status;");
    write_run_signature(e, CALLERS_FORM, "\n{", out);
    text_printf(out, "%s%s", text_string(&locals), locals.length ? "\n" : "");
    if (!uses_arena(e))
        text_line(out, "    %s;", for_each_bank(e, "(void)arena", ""));
    for (int i = 0; !e->program->settings.io_in_arena && i < e->ports.count; i++)
        if (!e->ports.items[i].partner && !is_passed(e->main, e->ports.items[i].value))
            text_line(out, "    (void)%s;", e->ports.items[i].name);
    text_line(out, "%s    return %s;\n}", statements, status_macro(e->unit, STATUS_OK));
}

static void define_finder(const Emitter *e, bool is_input, Text *out)
{
    Text cases = new_text(e->arena);

    for (const EntryPort *p = e->ports.items; p < LIST_END(e->ports); p++)
        if (p->is_input == is_input && !p->partner)
            text_line(&cases, "    case %d:\n        return %s;", argument_index(e, p),
                      arena_address(e->program->plan, "(unsigned char *)arena",
                                    place_of(e->program->plan, p->value).buffer, 0));
    text_line(out,
              "\n%s\n{\n%s    switch (index) {\n%s    default:\n        return NULL;\n    }\n}",
              finder_signature(e, is_input ? "input" : "output", CALLERS_FORM),
              cases.length && !has_banks(e)
                  ? ""
                  : format(e->arena, "    %s;\n", for_each_bank(e, "(void)arena", "")),
              text_string(&cases));
}

static void define_static_state(const Emitter *e, Text *out)
{
    bool needs_reset = !state_starts_as_zeros(e);

    text_line(out, "\nstatic %s_state ox_kept;%s", e->program->settings.prefix,
              needs_reset ? "\nstatic int ox_was_reset;" : "");
    text_line(out, "\n%s\n{\n    %s(&ox_kept);%s\n}", reset_signature(e, STATIC_FORM),
              function_name(e, "reset", CALLERS_FORM),
              needs_reset ? "\n    ox_was_reset = 1;" : "");
}

/* Without attributes, the elements' type aligns it. An empty arena still gives kernels with empty
 * buffers some pointer. */
static void define_static_arena(const Emitter *e, int indent, Text *out)
{
    for (int i = 0; i < e->program->plan->banks.count; i++) {
        const Bank *bank = &e->program->plan->banks.items[i];
        text_line(out, "%*s%sstatic int64_t ox_arena%s[(%s_ARENA%s_BYTES + %d) / 8];", indent, "",
                  arena_attributes(e, bank), bank->suffix, e->unit->macro_prefix,
                  upper_case(e->arena, bank->suffix), bank->bytes ? 7 : 8);
    }
    text_add(out, "\n");
}

static void define_static_form(const Emitter *e, bool has_arena, Text *out)
{
    const Program *p = e->program;
    Strings arguments = {0};

    for (int i = 0; i < p->plan->banks.count; i++)
        list_add(e->arena, &arguments,
                 has_arena ? format(e->arena, "ox_arena%s", p->plan->banks.items[i].suffix)
                           : "NULL");
    if (has_state(e)) {
        define_static_state(e, out);
        list_add(e->arena, &arguments, "&ox_kept");
    }
    add_arguments(e, false, &arguments);
    text_add(out, "\n");
    if (p->settings.io_in_arena)
        define_static_arena(e, 0, out);
    write_run_signature(e, STATIC_FORM, "\n{", out);
    if (has_arena && !p->settings.io_in_arena)
        define_static_arena(e, 4, out);
    if (!state_starts_as_zeros(e))
        text_line(out, "    if (!ox_was_reset)\n        %s();",
                  function_name(e, "reset", STATIC_FORM));
    write_list(out, format(e->arena, "    return %s(", run_name(e, CALLERS_FORM)), &arguments,
               ");");
    text_line(out, "}");
    for (int i = 0; p->settings.io_in_arena && i < 2; i++) {
        const char *side = i ? "output" : "input";
        text_line(out, "\n%s\n{\n    return %s(%s, index);\n}",
                  finder_signature(e, side, STATIC_FORM), function_name(e, side, CALLERS_FORM),
                  for_each_bank(e, "ox_arena", ""));
    }
}

void define_entry_points(const Emitter *e, const char *calls, Text *out)
{
    const ProgramSettings *settings = &e->program->settings;
    const char *statements = main_statements(e, calls);

    define_run(e, statements, out);
    if (settings->io_in_arena) {
        define_finder(e, true, out);
        define_finder(e, false, out);
    }
    if (has_state(e))
        define_reset(e, reset_signature(e, CALLERS_FORM), out);
    if (e->draws_at_random)
        text_line(out, "\n%s\n{\n    ox_random_state = seed;\n}", seed_signature(e));
    if (!settings->placement.no_static_arena)
        define_static_form(e, settings->io_in_arena || uses_arena(e), out);
}
