/* One way to call any model: a buffer for each port, and an array of sizes.
 *
 * It uses the header alone, so it tests what a user would call. A state is filled from its input's
 * buffer, unless the caller asks to keep it, and is read back as its output. */
#include "program/emitter.h"

/* Only the form with _in lets the caller see the state. */
static bool owns_memory(const Emitter *e)
{
    return has_state(e) || e->program->settings.placement.no_static_arena;
}

/* Where the model keeps a port, or NULL if it takes the caller's buffer. */
static const char *port_home(const Emitter *e, const EntryPort *p)
{
    if (p->partner)
        return format(e->arena, "onnxc_state.%s", p->is_input ? p->name : p->partner->name);
    if (!e->program->settings.io_in_arena)
        return NULL;
    return format(
        e->arena, "%s_%s%s%d)", e->program->settings.prefix, p->is_input ? "input" : "output",
        owns_memory(e) ? format(e->arena, "_in(%s, ", for_each_bank(e, "onnxc_arena", "")) : "(",
        argument_index(e, p));
}

static void exchange(const Emitter *e, bool is_input, Text *out)
{
    const Program *program = e->program;
    const char *unless_kept =
        is_input ? format(e->arena, "if (!dims[%d]) ", program->dim_fields.count) : "";

    for (int i = 0; i < e->ports.count; i++) {
        const EntryPort *p = &e->ports.items[i];
        const char *home = p->is_input == is_input ? port_home(e, p) : NULL;
        const char *buffer = format(e->arena, "buffers[%d]", i);
        if (home)
            text_line(out, "%smemcpy(%s, %s, %" PRId64 ");", p->partner ? unless_kept : "",
                      is_input ? home : buffer, is_input ? buffer : home, most_bytes(p->value));
    }
    for (int i = 0; i < program->dim_fields.count; i++) {
        const DimField *f = &program->dim_fields.items[i];
        const char *holder = f->is_in_state ? "onnxc_state" : "sizes";
        if (is_input && f->symbol)
            text_line(out, "%s%s.%s = dims[%d];", f->is_in_state ? unless_kept : "", holder,
                      f->name, i);
        else if (!is_input && !f->symbol)
            text_line(out, "dims[%d] = %s.%s;", i, holder, f->name);
    }
}

static void write_model_call(const Emitter *e, Timing timing, Text *out)
{
    const ProgramSettings *settings = &e->program->settings;
    Strings arguments = {0};

    if (owns_memory(e))
        list_add(e->arena, &arguments, for_each_bank(e, "onnxc_arena", ""));
    if (has_state(e))
        list_add(e->arena, &arguments, "&onnxc_state");
    if (takes_dims(e))
        list_add(e->arena, &arguments, "&sizes");
    for (int i = 0; i < e->ports.count; i++)
        if (!port_home(e, &e->ports.items[i]))
            list_add(e->arena, &arguments, format(e->arena, "buffers[%d]", i));
    if (timing) {
        text_line(out, "onnxc_start_meter(buffers[%d]);", e->ports.count);
        text_line(out, "onnxc_begin(0);");
    }
    write_list(out,
               format(e->arena, "status = %s_%s%s(", settings->prefix,
                      settings->io_in_arena ? "invoke" : "run", owns_memory(e) ? "_in" : ""),
               &arguments, ");");
    if (timing)
        text_line(out, "onnxc_end(0);");
}

static void write_helpers(const Emitter *e, Timing timing, Text *out)
{
    const ProgramSettings *settings = &e->program->settings;
    const MemoryPlan *plan = e->program->plan;

    for (int i = 0; owns_memory(e) && i < plan->banks.count; i++)
        text_line(out,
                  "static int64_t onnxc_arena%s[%" PRId64
                  "] __attribute__((aligned(%s_ARENA_ALIGN)));\n",
                  plan->banks.items[i].suffix, max64(ceil_div(plan->banks.items[i].bytes, 8), 1),
                  e->unit->macro_prefix);
    if (has_state(e))
        text_line(out, "static %s_state onnxc_state;\nstatic int onnxc_has_run;\n",
                  settings->prefix);
    if (timing)
        render_part(e, &(Templater){.context = e->module->context}, "meter.c.in", out);
}

/* A stream goes on from where a run in another process left it. */
static void resume_stream(const Emitter *e, Text *out)
{
    text_line(out, "if (!onnxc_has_run && *(char *)buffers[%d])", e->ports.count + 1);
    text_line(out, "    memcpy(&onnxc_state, (char *)buffers[%d] + 1, sizeof onnxc_state);",
              e->ports.count + 1);
}

static void save_stream(const Emitter *e, Text *out)
{
    text_line(out, "*(char *)buffers[%d] = 1;", e->ports.count + 1);
    text_line(out, "memcpy((char *)buffers[%d] + 1, &onnxc_state, sizeof onnxc_state);",
              e->ports.count + 1);
}

void write_adapter(const Emitter *e, const char *signature, const char *weights, Timing timing,
                   Text *out)
{
    const char *prefix = e->program->settings.prefix;
    bool saves_stream = e->program->interface.stream_kind && !starts_with(signature, "static");

    write_helpers(e, timing, out);
    text_line(out, "%s(void **buffers, int32_t *dims)\n{", signature);
    out->indent = 4;
    if (takes_dims(e))
        text_line(out, "%s_dims sizes = {0};", prefix);
    text_line(out, "int status;\n");
    if (!e->program->dim_fields.count)
        text_line(out, "(void)dims;");
    if (weights) {
        text_line(out, "if ((status = %s_set_weights(%s, %s_WEIGHTS_FILE_BYTES)))", prefix, weights,
                  e->unit->macro_prefix);
        text_line(out, "    return status;");
    }
    if (has_state(e)) {
        text_line(out, "if (!onnxc_has_run)\n        %s_reset_in(&onnxc_state);", prefix);
        if (saves_stream)
            resume_stream(e, out);
        text_line(out, "onnxc_has_run = 1;");
    }
    exchange(e, true, out);
    write_model_call(e, timing, out);
    exchange(e, false, out);
    if (saves_stream)
        save_stream(e, out);
    text_line(out, "return status;");
    text_close(out);
}

const char *uniform_entry(const Program *program, Timing timing)
{
    const Emitter *e = emitted(program);
    const char *aligned =
        format(e->arena, "__attribute__((aligned(%" PRId64 "))) ", placed_alignment(e));
    Text out = new_text(e->arena);
    const char *weights = has_binary_weights(e)
                              ? write_data(weights_image(e), "onnxc_weights", aligned, &out, NULL)
                              : NULL;

    write_adapter(e, "int onnxc_entry", weights, timing, &out);
    return out.data;
}
