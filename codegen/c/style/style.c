#include "c/style/style.h"

#include "c/style/tokens.h"

/* C++ spells it differently. */
static void wrap_restrict(Token *first)
{
    for (Token *t = first; *t->text; t++)
        if (token_is(t, "restrict"))
            t->text = "OX_RESTRICT";
}

const char *styled(Arena *arena, const char *code)
{
    Arena *scratch = inner_arena(arena);
    Token *first = read_tokens(scratch, code);
    Text out = new_text(arena);

    wrap_restrict(first);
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
