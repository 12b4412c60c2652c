/* Building a model into an image for a board, and running that. The image reads the exchange from
 * a file, and writes it back, through semihosting. */
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/file.h"
#include "c/templater.h"
#include "jit/board.h"
#include "jit/sources.h"

enum { STACK_BYTES = 256 << 10, ROOM_FOR_CODE = 1 << 20 };

static void require_program(Context *context, const char *name, const char *packages)
{
    const char *path = getenv("PATH");

    for (const char *at = path ? path : ""; *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        if (!access(format(context->arena, "%.*s/%s", length, at, name), X_OK))
            return;
        at += length;
    }
    fail(context, "--board %s needs %s, which is not on the PATH\nhelp: sudo apt install %s",
         context->options->board, name, packages);
}

/* NULL or "gcc" means the board's own compiler. A clang borrows that one's C library. */
static Command cross_command(Context *context, const Firmware *f, const char *cc)
{
    Arena *arena = context->arena;
    const Toolchain *tools = f->board->toolchain;
    const char *name = cc ? copy_string(arena, cc, strcspn(cc, " ")) : "gcc";
    const char *given = format(arena, "%s%s", streq(name, "gcc") ? tools->compiler : name,
                               cc ? cc + strlen(name) : "");
    bool is_clang = strstr(path_name(name), "clang");
    const char *flags = format(arena, "-O2 -ffunction-sections -fdata-sections %s %s",
                               f->board->cpu_flags, is_clang ? tools->clang_flags : tools->flags);
    Command command = compiler_command(f->program, f->timing, given, flags, f->folder);

    if (is_clang)
        list_add(arena, &command, format(arena, "-isystem%s", f->headers));
    return command;
}

static const char *build(Context *context, const Firmware *f, Command command, const char *name)
{
    const char *path = path_join(context->arena, f->folder, name);

    list_add(context->arena, &command, "-o");
    list_add(context->arena, &command, path);
    run_tool(context, command, f->folder);
    return path;
}

/* Debian's cross compilers can be installed without a C library. */
static const char *find_headers(Context *context, const Firmware *f)
{
    static const char probe[] = "#if __has_include(<string.h>)\n#include <string.h>\n#endif\n";
    const Toolchain *tools = f->board->toolchain;
    Command command = cross_command(context, f, NULL);

    require_program(context, tools->compiler, tools->packages);
    list_add(context->arena, &command, "-E");
    list_add(context->arena, &command, write_text(context, f->folder, "probe.c", probe));

    const char *text = (const char *)read_file(context, build(context, f, command, "probe.i")).data;
    const char *end = strstr(text, "/string.h\""), *start = end; /* in a line marker */
    if (!end)
        fail(context, "%s has no C library\nhelp: sudo apt install %s", tools->compiler,
             tools->packages);
    while (start > text && start[-1] != '"')
        start--;
    return copy_string(context->arena, start, (size_t)(end - start));
}

Firmware *build_firmware(Context *context, const Program *program, Timing timing)
{
    Arena *arena = context->arena;
    const Target *target = program->settings.target;
    Firmware *f = NEW(arena, Firmware);

    *f = (Firmware){find_board(context->options->board, target), program, timing,
                    .folder = scratch_folder(context)};
    if (timing != TIME_LAYERS && !streq(target->name, "generic") &&
        !streq(target->name, f->board->target))
        report(context, SEVERITY_WARNING,
               "%s is built as %s, so the figures are not those of a %s\nhelp: the boards are: %s",
               f->board->name, f->board->target, target->name, board_names(arena));
    show_progress(context, format(arena, "building for %s", f->board->name));
    f->headers = find_headers(context, f);

    Command sources = write_sources(context, program, timing, f->folder);
    for (int i = 0; i < sources.count; i++) {
        Command command = cross_command(context, f, context->options->cc);
        list_add(arena, &command, "-c");
        list_add(arena, &command, sources.items[i]);

        const char *object = build(context, f, command, format(arena, "%d.o", i));
        list_add(arena, &f->objects, object);
    }
    return f;
}

static const char *write_part(Context *context, const Firmware *f, Templater *t, const char *name)
{
    const char *source = format(context->arena, "compiler/jit/firmware/%s.in", name);
    Text text = new_text(context->arena);

    set_text_variable(t, "memory", format(text.arena, "%#" PRIx64, f->board->memory));
    set_int_variable(t, "memory_bytes", f->board->memory_bytes);
    set_int_variable(t, "stack_bytes", STACK_BYTES);
    render_template(t, source, embedded_text(source), &text);
    return write_text(context, f->folder, name, text.data);
}

/* Links `files`, and the objects from `first_object` on. Returns the path. */
static const char *link_image(Context *context, const Firmware *f, const char *flags, Command files,
                              int first_object)
{
    Arena *arena = context->arena;
    Command command = cross_command(context, f, NULL);

    add_words(arena, &command, flags);
    add_words(arena, &command, f->board->toolchain->link_flags);
    add_words(arena, &command, "-nostartfiles -Wl,--gc-sections -T");
    list_add(arena, &command, write_part(context, f, &(Templater){.context = context}, "link.ld"));
    for (int i = 0; i < files.count; i++)
        list_add(arena, &command, files.items[i]);
    for (int i = first_object; i < f->objects.count; i++)
        list_add(arena, &command, f->objects.items[i]);
    list_add(arena, &command, "-lm");
    return build(context, f, command, first_object ? "alone.elf" : "image.elf");
}

static ImageShare sum_sections(Context *context, Bytes elf)
{
    ImageShare share = {0};
    Elf32_Ehdr header;
    Elf32_Shdr section;

    ASSERT(context, elf.size >= sizeof header);
    memcpy(&header, elf.data, sizeof header);
    ASSERT(context, header.e_shoff + header.e_shnum * sizeof section <= elf.size);
    for (size_t i = 0; i < header.e_shnum; i++) {
        memcpy(&section, elf.data + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_flags & SHF_ALLOC && section.sh_type != SHT_NOBITS)
            share.flash_bytes += section.sh_size;
        if (section.sh_flags & SHF_ALLOC && section.sh_flags & SHF_WRITE)
            share.ram_bytes += section.sh_size;
    }
    return share;
}

/* Links the model alone, with its entry points as the only roots. errno is left unresolved: it is
 * the firmware's, and would bring newlib's whole stdio state. */
ImageShare measure_share(Context *context, const Firmware *f)
{
    static const char *const verbs[] = {"run", "invoke", "input", "output", "reset"};
    const ProgramSettings *settings = &f->program->settings;
    Text flags = new_text(context->arena);

    text_printf(&flags, "-Wl,-e,0,--wrap=__errno,--unresolved-symbols=ignore-all -u %s_set_weights",
                settings->prefix);
    for (int i = 0; i < COUNT_OF(verbs); i++)
        text_printf(&flags, " -u %s_%s%s", settings->prefix, verbs[i],
                    settings->placement.no_static_arena ? "_in" : "");
    return sum_sections(context,
                        read_file(context, link_image(context, f, flags.data, (Command){0}, 1)));
}

static const char *link_harness(Context *context, const Firmware *f, const Exchange *x,
                                const char *path)
{
    Arena *arena = context->arena;
    const Program *p = f->program;
    Templater t = {.context = context};
    Text buffers = new_text(arena);
    Command files = {0};

    if (p->arena_bytes + p->weight_bytes + p->state_bytes + (int64_t)x->bytes >
        f->board->memory_bytes - STACK_BYTES - ROOM_FOR_CODE)
        fail(context,
             "the model and its data do not fit the %" PRId64 " MiB of %s\n"
             "help: `onnxc info` shows what takes the room; mps3-an547 has the most",
             f->board->memory_bytes >> 20, f->board->name);
    for (int i = 0; i < x->buffer_count; i++)
        text_printf(&buffers, "exchange + %td, ", (char *)x->buffers[i] - x->memory);
    set_text_variable(&t, "buffers", text_string(&buffers));
    set_text_variable(&t, "path", string_literal(arena, path));
    set_text_variable(&t, "counters", format(arena, "%#" PRIx64, f->board->counters));
    set_int_variable(&t, "tick_ns", f->board->tick_ns);
    set_int_variable(&t, "bytes", (int64_t)x->bytes);
    set_int_variable(&t, "ticks", (char *)x->ticks - x->memory);
    set_int_variable(&t, "dims", (char *)x->dims - x->memory);
    set_int_variable(&t, "stream", (int64_t)x->stream_offset);
    set_text_variable(&t, "port", f->board->counters ? "arm.c" : "riscv.c");
    write_part(context, f, &t, f->board->counters ? "arm.c" : "riscv.c");
    list_add(arena, &files, write_part(context, f, &t, "harness.c"));
    return link_image(context, f, "-Wl,-e,onnxc_start", files, 0);
}

static void emulate(Context *context, const Firmware *f)
{
    const Toolchain *tools = f->board->toolchain;
    Command command = {0};

    show_progress(context, format(context->arena, "running on %s", f->board->name));
    add_words(context->arena, &command,
              format(context->arena,
                     "%s %s %s -display none -serial null -monitor none -nic none "
                     "-semihosting-config enable=on,target=native -kernel",
                     tools->emulator, f->board->machine_flags, tools->emulator_flags));
    list_add(context->arena, &command, f->image);
    run_tool(context, command, f->folder);
}

static const char *exchange_path(Context *context, const Firmware *f)
{
    return path_join(context->arena, f->folder, "exchange");
}

void link_firmware(Context *context, Firmware *f, const Exchange *x)
{
    const Toolchain *tools = f->board->toolchain;

    require_program(context, tools->emulator, tools->emulator_package);
    f->image = link_harness(context, f, x, exchange_path(context, f));
}

static int read_outcome(Context *context, const Firmware *f, const Exchange *x)
{
    if (x->outcome->stack_bytes >= STACK_BYTES)
        fail(context, "the code overflowed its stack of %d KiB on %s", STACK_BYTES >> 10,
             f->board->name);
    if (x->outcome->has_faulted || x->outcome->status < 0)
        fail(context,
             "the code stopped with a fault on %s: %s is %#" PRIx32
             "\nhelp: check any --cc flags and custom operators; otherwise please report this",
             f->board->name, f->board->counters ? "CFSR" : "mcause", x->outcome->fault_cause);
    return x->outcome->status;
}

int run_firmware_series(Context *context, const Firmware *f, const Exchange *x,
                        const Series *series)
{
    enum { LAST_CALL = -1, MORE_CALLS = -2 }; /* as in harness.c.in */
    const char *path = exchange_path(context, f);
    size_t bytes = (size_t)series->count * x->bytes;
    char *calls = arena_alloc(context->arena, bytes, 1);
    int status = 0;

    for (int64_t i = 0; i < series->count; i++) {
        series->load(series->data, i);
        *x->outcome = (struct Outcome){.status = i + 1 < series->count ? MORE_CALLS : LAST_CALL};
        memcpy(calls + (size_t)i * x->bytes, x->memory, x->bytes);
    }
    write_file(context, path, calls, bytes);
    arena_release(context->arena, calls, bytes);
    emulate(context, f);

    Bytes result = read_file(context, path);
    ASSERT(context, result.size == bytes);
    for (int64_t i = 0; i < series->count && !status; i++) {
        memcpy(x->memory, result.data + (size_t)i * x->bytes, x->bytes);
        status = read_outcome(context, f, x);
        series->store(series->data, i);
    }
    release_bytes(context->arena, result);
    return status;
}

static void leave_as_it_is(void *data, int64_t call)
{
    (void)data;
    (void)call;
}

int run_firmware(Context *context, const Firmware *f, const Exchange *x)
{
    return run_firmware_series(context, f, x, &(Series){1, leave_as_it_is, leave_as_it_is, NULL});
}
