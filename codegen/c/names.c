/* Names and text from a model, made safe for C. */
#include <string.h>

#include "c/unit.h"

enum { LONGEST_NAME = 56, LINE_WIDTH = 100 };

/* Keywords of C and C++, and macros that compilers and their headers define. */
static const char reserved[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl "
    "concept const const_cast consteval constexpr constinit continue co_await co_return co_yield "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float "
    "for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr "
    "operator or or_eq private protected public register reinterpret_cast requires restrict "
    "return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile wchar_t while xor xor_eq complex errno i386 imaginary linux "
    "math_errhandling noreturn stderr stdin stdout unix int32_t NULL NAN INFINITY EOF DOMAIN "
    "OVERFLOW UNDERFLOW HUGE";
static const char our_variables[] = "arena dims memory sizes all_sizes status";

const char *c_identifier(Arena *arena, const char *name)
{
    Text text = new_text(arena);

    for (const char *p = name; *p && text.length < LONGEST_NAME; p++) {
        bool is_gap = !is_word_character(*p) || *p == '_';
        if (!is_gap || (text.length && text.data[text.length - 1] != '_'))
            text_write(&text, is_gap ? "_" : p, 1);
    }
    if (text.length && text.data[text.length - 1] == '_' && !ends_with(name, "_"))
        text.data[--text.length] = '\0';
    if (!text.length)
        return "unnamed";
    return text.data[0] <= '9' ? format(arena, "n%s", text.data) : text.data;
}

static const char *change_case(Arena *arena, const char *name, char first, char last, int change)
{
    char *copy = copy_string(arena, name, strlen(name));

    for (char *p = copy; *p; p++)
        *p = (char)(*p + (*p >= first && *p <= last ? change : 0));
    return copy;
}

const char *upper_case(Arena *arena, const char *name)
{
    return change_case(arena, name, 'a', 'z', 'A' - 'a');
}

const char *safe_identifier(Arena *arena, const char *name, bool keeps_case)
{
    name = c_identifier(arena, name);

    /* A name in capitals could be anyone's macro. */
    if (!keeps_case && streq(name, upper_case(arena, name)))
        name = change_case(arena, name, 'A', 'Z', 'a' - 'A');
    if (starts_with(upper_case(arena, name), "OX_"))
        return format(arena, "the_%s", name);
    if (is_one_of(name, reserved) ||
        (!keeps_case && (is_one_of(name, our_variables) || ends_with(name, "_t"))))
        return format(arena, "%s_", name);
    return name;
}

/* Names that differ only in case would clash as macros, so they count as the same. */
static bool claim(Unit *u, const char *name)
{
    const char *key = upper_case(u->arena, name);

    if (table_get(&u->taken_names, key))
        return false;
    table_set(u->arena, &u->taken_names, key, key);
    return true;
}

const char *numbered_name(Unit *u, const char *stem)
{
    int *counter = table_get(&u->name_counters, stem);
    const char *name;

    if (!counter) {
        counter = NEW(u->arena, int);
        table_set(u->arena, &u->name_counters, stem, counter);
    }
    do
        name = format(u->arena, "%s%s%d", stem, ends_with(stem, "_") ? "" : "_", ++*counter);
    while (!claim(u, name));
    return name;
}

const char *unique_name(Unit *u, const char *wanted)
{
    return claim(u, wanted) ? wanted : numbered_name(u, wanted);
}

/* Plain ASCII, with nothing that ends or opens a comment, makes a trigraph or joins lines. */
const char *comment_text(Arena *arena, const char *text)
{
    Text safe = new_text(arena);

    for (const char *p = text; *p; p++) {
        char c = *p, next = p[1];
        text_write(&safe, c < ' ' || c > '~' || c == '\\' ? "_" : p, 1);
        if ((c == '*' && next == '/') || (c == '/' && next == '*') || (c == '?' && next == '?'))
            text_add(&safe, " ");
    }
    return text_string(&safe);
}

void write_list(Text *out, const char *opening, const Strings *list, const char *closing)
{
    const char *const *items = list->items;
    int count = list->count;
    int margin = out->indent + (int)min64((int64_t)strlen(opening), LINE_WIDTH / 2);
    int column = out->indent + (int)strlen(opening);

    text_printf(out, "%*s%s", out->indent, "", opening);
    for (int i = 0; i < count; i++) {
        int width = (int)strlen(items[i]);
        bool wraps =
            i && column + 2 + width + (i + 1 < count ? 1 : (int)strlen(closing)) > LINE_WIDTH;
        if (wraps)
            text_printf(out, ",\n%*s", margin, "");
        else
            text_add(out, i ? ", " : "");
        text_add(out, items[i]);
        column = (wraps ? margin : column + (i ? 2 : 0)) + width;
    }
    text_printf(out, "%s\n", closing);
}
