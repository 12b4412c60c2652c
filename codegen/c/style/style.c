#include "c/style/style.h"

#include "c/style/tokens.h"
#include "c/unit.h"

/* C++ lacks the first, and some C libraries the others. The source defines macros for them. */
static void use_own_macros(Arena *arena, Token *first)
{
    for (Token *t = first; *t->text; t++)
        if (is_one_of(t->text, "restrict INFINITY NAN"))
            t->text = format(arena, "OX_%s", upper_case(arena, t->text));
}

const char *styled(Arena *arena, const char *code)
{
    Arena *scratch = inner_arena(arena);
    Token *first = read_tokens(scratch, code);
    Text out = new_text(arena);

    use_own_macros(scratch, first);
    drop_idle_operations(first);
    match_brackets(scratch, first);
    bracket_operands(scratch, first);
    compare_conditions(scratch, first);
    discard_results(first);
    split_declarations(scratch, first);
    brace_bodies(scratch, first);
    write_tokens(&out, first);
    arena_free(scratch);
    return text_string(&out);
}
