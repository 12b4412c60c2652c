/* The macros that say which model the code came from, and how it was compiled. */
#include "program/emitter.h"

static void define_text(const Emitter *e, const char *name, const char *text, Text *out)
{
    text_line(out, "#define %s_%s %s", e->unit->macro_prefix, name, string_literal(e->arena, text));
}

void describe_identity(const Emitter *e, Text *out)
{
    const Identity *identity = &e->program->settings.identity;
    Unit keys = {.arena = e->arena};

    text_line(out, "/* The SHA-256 of the model's file, and then of any external data */");
    define_text(e, "SOURCE_HASH", identity->hash ? identity->hash : "", out);
    text_line(out, "#define %s_SOURCE_VERSION %s", e->unit->macro_prefix,
              literal(e->arena, TYPE_INT64, (Scalar){.i = identity->version}));
    define_text(e, "OPTIONS", identity->options ? identity->options : "", out);
    for (int i = 0; i < identity->metadata.count; i++) {
        const PairOption *entry = &identity->metadata.items[i];
        const char *key = c_identifier(e->arena, format(e->arena, "metadata_%s", entry->left));
        define_text(e, upper_case(e->arena, unique_name(&keys, key)), entry->right, out);
    }
    text_add(out, "\n");
}
