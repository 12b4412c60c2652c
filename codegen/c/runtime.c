/* Copies in the runtime's definitions that the code names, and no others.
 *
 * A runtime header is read as pieces, with a blank line between one and the next. A piece defines
 * the first ox_ or OX_ name in it that follows "#define", or that comes just before "(", "[" or
 * ";". The instruction set's headers are read first, and the first definition of a name wins.
 *
 * A definition in a portable.h is kept too, as the twin of the instruction set's. The output has
 * the native pieces under #if OX_VF_NATIVE and their twins under the #else. Pieces that both builds
 * share come before that #if, or after it if they use any that differ. So a native piece can call
 * other native pieces and scalar code, but not shared vector code. */
#include <string.h>

#include "base/embedded.h"
#include "c/libm.h"
#include "c/templater.h"
#include "c/unit.h"
#include "ir/type.h"

enum { BUILD_NATIVE = 1, BUILD_PORTABLE = 2, BUILD_BOTH = BUILD_NATIVE | BUILD_PORTABLE };

typedef struct Piece {
    const char *text;
    struct Piece *twin;
    int builds;      /* that need it */
    bool uses_twins; /* so it must follow them */
} Piece;

typedef struct {
    Context *context;
    Arena *arena;
    Table pieces, files_read;
    bool reads_twins;
    LIST(const Piece *) needed; /* each after those that it uses */
} Runtime;

/* The next ox_ or OX_ name outside comments, or NULL. */
static const char *next_name(const char *p, size_t *length)
{
    while (*p) {
        const char *comment_end = starts_with(p, "/*") ? strstr(p, "*/") : NULL;
        for (*length = 0; is_word_character(p[*length]);)
            ++*length;
        if (*length > 3 && (starts_with(p, "ox_") || starts_with(p, "OX_")))
            return p;
        p = comment_end ? comment_end + 2 : p + max64((int64_t)*length, 1);
    }
    return NULL;
}

static void add_piece(Runtime *r, const char *start, const char *end)
{
    const char *text = copy_string(r->arena, start, (size_t)(end - start));
    size_t length;

    for (const char *name = text; (name = next_name(name, &length)); name += length) {
        if ((name - text >= 8 && starts_with(name - 8, "#define ")) ||
            (name[length] && strchr("([;", name[length]))) {
            Piece *first = table_find(&r->pieces, name, length), *piece = NEW(r->arena, Piece);
            piece->text = text;
            if (!first)
                table_insert(r->arena, &r->pieces, name, length, piece);
            else if (r->reads_twins)
                first->twin = piece;
            return;
        }
    }
}

/* Blank lines inside braces, or inside any #if but the include guard, do not end a piece. */
static void add_pieces(Runtime *r, const char *text)
{
    const char *start = text;
    int braces = 0, conditions = 0;

    for (const char *line = text; *line;) {
        const char *end = line + strcspn(line, "\n");
        conditions += starts_with(line, "#if") && !starts_with(line, "#ifndef RUNTIME_STUB");
        conditions -= starts_with(line, "#endif");
        braces += (*line == '{') - (*line == '}' && braces > 0);
        if (line == end && !braces && conditions <= 0) {
            add_piece(r, start, line);
            start = end + 1;
        }
        line = *end ? end + 1 : end;
    }
}

static void read_stub(Runtime *r, const char *path)
{
    static const char directive[] = "#include \"";

    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!streq(file->path, path) || table_get(&r->files_read, file->path))
            continue;
        table_set(r->arena, &r->files_read, file->path, file);
        r->reads_twins = ends_with(path, "/portable.h");
        add_pieces(r, file->text);
        for (const char *p = file->text; (p = strstr(p, directive));) {
            p += strlen(directive);
            read_stub(r, copy_string(r->arena, p, strcspn(p, "\"")));
        }
    }
}

/* Returns whether the code uses a piece that has a twin, however indirectly. */
static bool find_needs(Runtime *r, const char *code, int build)
{
    bool uses_twins = false;
    size_t length;

    for (const char *name = code; (name = next_name(name, &length)); name += length) {
        Piece *first = table_find(&r->pieces, name, length);
        if (!first)
            continue;

        Piece *piece = first->twin && build == BUILD_PORTABLE ? first->twin : first;
        if (!(piece->builds & build)) {
            piece->builds |= build;
            piece->uses_twins = find_needs(r, piece->text, build);
            if (piece->builds == build)
                list_add(r->arena, &r->needed, piece);
        }
        uses_twins |= first->twin || piece->uses_twins;
    }
    return uses_twins;
}

static const char *needed_text(const Runtime *r)
{
    Text before = new_text(r->arena), native = before, portable = before, after = before;

    for (int i = 0; i < r->needed.count; i++) {
        const Piece *piece = r->needed.items[i];
        if (piece->builds == BUILD_BOTH)
            text_printf(piece->uses_twins ? &after : &before, "%s\n", piece->text);
        else
            text_join(piece->builds == BUILD_NATIVE ? &native : &portable, "\n", piece->text);
    }
    if (native.length || portable.length)
        text_printf(&before, "#if OX_VF_NATIVE\n%s#else\n%s#endif\n\n", text_string(&native),
                    text_string(&portable));
    text_add(&before, text_string(&after));
    return text_string(&before);
}

static void read_typed_scalars(Runtime *r, ElemType type)
{
    static const char path[] = "runtime_stub/typed_scalars.h.in";
    Templater t = {.context = r->context};
    Text text = new_text(r->arena);

    set_text_variable(&t, "T", type_info(type)->c_type);
    set_text_variable(&t, "t", format(r->arena, "%c%d", *type_name(type), type_bits(type)));
    set_text_variable(&t, "f", type == TYPE_FLOAT32 ? "f" : "");
    set_int_variable(&t, "bits", type_bits(type));
    set_int_variable(&t, "is_float", is_float(type));
    set_int_variable(&t, "is_signed", is_signed(type));
    render_template(&t, path, embedded_text(path), &text);
    add_pieces(r, text.data);
}

static void read_stubs(Runtime *r, const char *isa_folder)
{
    static const char folder[] = "runtime_stub/";
    static const ElemType types[] = {TYPE_FLOAT32, TYPE_FLOAT64, TYPE_INT32,
                                     TYPE_INT64,   TYPE_UINT32,  TYPE_UINT64};

    read_stub(r, format(r->arena, "codegen/isa/%s/vectors.h", isa_folder));
    read_stub(r, "runtime_stub/vector/scalar.h");
    read_stub(r, "runtime_stub/vector/portable.h");
    read_stub(r, format(r->arena, "codegen/isa/%s/integers.h", isa_folder));
    read_stub(r, format(r->arena, "codegen/isa/%s/floats.h", isa_folder));
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (starts_with(file->path, folder) && ends_with(file->path, ".h") &&
            !ends_with(file->path, "/gnu.h"))
            read_stub(r, file->path);
    for (int i = 0; i < COUNT_OF(types); i++)
        read_typed_scalars(r, types[i]);
}

const char *runtime_for(Context *context, const char *isa_folder, const char *code)
{
    Runtime r = {context, .arena = context->arena};

    read_stubs(&r, isa_folder);
    if (find_needs(&r, code, BUILD_NATIVE))
        code = format(r.arena, "OX_VF_NATIVE %s", code);
    find_needs(&r, code, BUILD_NATIVE);
    find_needs(&r, code, BUILD_PORTABLE);
    return needed_text(&r);
}

bool needs_libm(const char *code)
{
#define BOTH_NAMES(name) #name, #name "f",
    static const char *const names[] = {LIBM_UNARY(BOTH_NAMES) LIBM_BINARY(BOTH_NAMES) "OX_NAN",
                                        "OX_INFINITY"};

    for (int i = 0; i < COUNT_OF(names); i++)
        if (mentions(code, names[i]))
            return true;
    return false;
}
