/* Compiling with the user's compiler, into a library that is then loaded. */
#include <dlfcn.h>
#include <string.h>

#include "base/file.h"
#include "isa/targets.h"
#include "jit/jit.h"
#include "jit/sources.h"

static void unload(void *library)
{
    dlclose(library);
}

/* Turns on those of the target's features that this machine has. */
static const char *flags_with_features(Context *context, const Target *target)
{
    Text flags = new_text(context->arena);

    text_add(&flags, target->isa->host_flags);
    for (int i = 0; i < feature_count(target->isa); i++) {
        const Feature *feature = &target->isa->features[i];
        if (has_feature(target, i) && feature->runs_here())
            text_join(&flags, " ", feature->host_flags);
        else if (has_feature(target, i))
            report(context, SEVERITY_NOTE,
                   "this machine lacks %s, so slower instructions with the same results are used",
                   feature->name);
    }
    return text_string(&flags);
}

static const char *target_flags(Context *context, const Target *target)
{
    if (!target->isa->host_flags)
        return "";
    if (target->isa->runs_here())
        return flags_with_features(context, target);
    report(context, SEVERITY_NOTE,
           "this machine can't run %s, so the slower, portable twins of its kernels are used",
           target->name);
    return "";
}

Entry load_with_compiler(Context *context, const Program *program, const char *command_text,
                         Timing timing)
{
    Arena *arena = context->arena;
    const char *folder = scratch_folder(context),
               *library_path = path_join(arena, folder, "model.so");
    const char *host_flags = target_flags(context, program->settings.target);
    /* Calls within the library must not go to a namesake in the host program. */
    const char *flags = format(arena, "-O2 -fPIC -shared -Wl,-Bsymbolic %s %s", host_flags,
                               context->options->threads > 1 ? "-fopenmp" : "");
    Command sources = write_sources(context, program, timing, folder);
    Command command = compiler_command(program, timing, command_text, flags, folder);

    for (int i = 0; i < sources.count; i++)
        list_add(arena, &command, sources.items[i]);
    add_words(arena, &command, "-lm -o");
    list_add(arena, &command, library_path);
    run_tool(context, command, folder);

    void *library = dlopen(library_path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail(context,
             "can't load what the compiler built: %s\nhelp: --cc must build for this machine",
             dlerror());
    arena_defer(arena, unload, library);
    remove_scratch_folder(folder);

    void *address = dlsym(library, "onnxc_entry");
    Entry entry;
    ASSERT(context, address != NULL);
    memcpy(&entry, &address, sizeof entry);
    return entry;
}
