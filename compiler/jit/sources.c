#include "jit/sources.h"

#include <string.h>

#include "base/file.h"

const char *write_text(Context *context, const char *folder, const char *name, const char *text)
{
    const char *path = path_join(context->arena, folder, name);

    write_file(context, path, text, strlen(text));
    return path;
}

Command write_sources(Context *context, const Program *program, Timing timing, const char *folder)
{
    Arena *arena = context->arena;
    const char *header_name = program->settings.header_name;
    OutputFile *files[2] = {open_output(context, path_join(arena, folder, "model.c"))};
    Text text = new_text(arena);
    Command paths = {0};
    int count = 1;

    write_text(context, folder, header_name, program_header(program));
    write_source(program, &text, files[0]->stream);
    if (program->settings.placement.weights_file == WEIGHTS_IN_C) {
        files[count] = open_output(context, path_join(arena, folder, "weights.c"));
        write_weights_file(program, files[count++]->stream);
    }
    commit_outputs(context, files, count);
    list_add(arena, &paths,
             write_text(context, folder, "entry.c",
                        format(arena, "#include <string.h>\n#include \"%s\"\n\n%s", header_name,
                               uniform_entry(program, timing))));
    for (int i = 0; i < count; i++)
        list_add(arena, &paths, files[i]->path);
    for (int i = 0; i < context->options->linked_sources.count; i++) {
        const char *path = context->options->linked_sources.items[i];
        list_add(arena, &paths, *path == '/' ? path : path_join(arena, ".", path)); /* not a flag */
    }
    return paths;
}

Command compiler_command(const Program *program, Timing timing, const char *given,
                         const char *our_flags, const char *folder)
{
    Arena *arena = program->interface.graph->module->arena;
    size_t name_length = strcspn(given, " ");
    Command command = {0};

    list_add(arena, &command, copy_string(arena, given, name_length));
    add_words(arena, &command, our_flags);
    add_words(arena, &command, given + name_length);
    list_add(arena, &command, format(arena, "-iquote%s", folder));
    if (timing == TIME_LAYERS)
        list_add(arena, &command, format(arena, "-D%s", profile_macro(program)));
    return command;
}
