/* C as a list of tokens, which the rules of style edit in place. */
#ifndef C_STYLE_TOKENS_H
#define C_STYLE_TOKENS_H

#include "base/text.h"

typedef struct Token {
    const char *space;     /* all that comes before it: blanks, comments and preprocessor lines */
    const char *text;      /* "" for the tokens before the first and after the last */
    const char *opening;   /* what the rules have added just before the text, */
    const char *closing;   /* just after it, */
    const char *new_lines; /* and after any comment that ends its line */
    int indent;            /* of its line */
    bool follows_directive, is_erased;
    struct Token *last; /* the bracket that closes a ( or a [, and otherwise the token itself */
} Token;

/* Returns the first token. */
Token *read_tokens(Arena *arena, const char *code);
/* Sets each `last`, after which no token may move. */
void match_brackets(Arena *arena, Token *first);
void write_tokens(Text *out, const Token *first);
/* Of the tokens from `first` up to `end`, without the space before them. */
const char *tokens_text(Arena *arena, const Token *first, const Token *end);

static inline bool token_is(const Token *t, const char *text)
{
    return *t->text == *text && streq(t->text, text);
}

/* The next token that is not inside t's brackets. */
static inline Token *token_after(const Token *t)
{
    return t->last + 1;
}

/* Whether a preprocessor line lies among the tokens from `first` to `last`. */
bool spans_directive(const Token *first, const Token *last);

/* expressions.c */
void drop_idle_operations(Token *first);
void bracket_operands(Arena *arena, Token *first);
void compare_conditions(Arena *arena, Token *first);

/* statements.c */
void brace_bodies(Arena *arena, Token *first);
void split_declarations(Arena *arena, Token *first);
void discard_results(Token *first);

#endif
