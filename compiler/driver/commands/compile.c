/* The compile and check commands. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "driver/budget.h"
#include "driver/cases/inputs.h"
#include "driver/cases/testbench.h"
#include "driver/options/settings.h"
#include "driver/refused_sizes.h"
#include "driver/session.h"

typedef struct {
    Context *context;
    const char *source;
    LIST(OutputFile *) files;
} Outputs;

/* Opens a file that is named as the source is, with `ending` in place of ".c". */
static FILE *add_file(Outputs *o, const char *ending)
{
    Arena *arena = o->context->arena;
    OutputFile *file = open_output(
        o->context, format(arena, "%.*s%s", (int)strlen(o->source) - 2, o->source, ending));

    list_add(arena, &o->files, file);
    return file->stream;
}

static void write_files(Context *context, Model *model, const Program *program, const char *source)
{
    WeightsFile weights = program->settings.placement.weights_file;
    Outputs outputs = {context, .source = source};
    Text text = new_text(context->arena);

    show_progress(context, "writing the C");
    write_source(program, &text, add_file(&outputs, ".c"));
    fputs(program_header(program), add_file(&outputs, ".h"));
    if (weights != WEIGHTS_INLINE)
        write_weights_file(
            program, add_file(&outputs, weights == WEIGHTS_IN_C ? "_weights.c" : "_weights.bin"));
    if (context->options->testbench)
        write_case_testbench(context, model, program, add_file(&outputs, "_test.c"));
    commit_outputs(context, outputs.files.items, outputs.files.count);
}

static void report_unlinkable_arena(Context *context, const Program *program)
{
    if (program->arena_bytes > INT32_MAX && !program->settings.placement.no_static_arena)
        report(context, SEVERITY_NOTE,
               "the arena takes %" PRId64
               " bytes, and few linkers place a static array over 2 GiB\n"
               "help: lower the bounds (--dim, --max-iterations, --max-sequence), or pass "
               "--no-static-arena and allocate it yourself",
               program->arena_bytes);
}

static void note_large_source(Context *context, const Program *program)
{
    enum { MEBIBYTE = 1 << 20, MANY_BYTES = 32 * MEBIBYTE };

    if (program->weight_bytes >= MANY_BYTES &&
        program->settings.placement.weights_file == WEIGHTS_INLINE)
        report(context, SEVERITY_NOTE,
               "the weights take %" PRId64
               " MiB, and several times that as C, which is slow to build\n"
               "help: pass --weights-file bin",
               program->weight_bytes / MEBIBYTE);
}

static void compile(Context *context, const Request *request)
{
    Arena *arena = context->arena;
    const char *path = request->output ? request->output
                                       : format(arena, "%s.c", path_stem(arena, request->subject));

    if (!ends_with(path, ".c") || strpbrk(path_name(path), "\"\\\n\r?"))
        fail(
            context,
            "can't write C to %s\nhelp: give -o a name that ends in .c, and that #include can take",
            quoted(arena, path));

    Model *model = load_model(context, request->subject);
    Compilation compilation = {program_settings(context, model, path_stem(arena, path)),
                               .facts = constant_facts(context, model)};
    const Program *program = compile_within_budget(context, model, &compilation);
    report_unlinkable_arena(context, program);
    note_refused_sizes(context, program);
    note_large_source(context, program);
    write_files(context, model, program, path);
}

onnxc_status onnxc_compile(onnxc_session *session, const char *model, const char *source)
{
    return perform(session, compile, (Request){.subject = model, .output = source});
}

static void check(Context *context, const Request *request)
{
    load_model(context, request->subject);
}

onnxc_status onnxc_check(onnxc_session *session, const char *model)
{
    return perform(session, check, (Request){.subject = model});
}
