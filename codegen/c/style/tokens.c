#include "c/style/tokens.h"

#include <ctype.h>
#include <string.h>

static const char *end_of_directive(const char *p)
{
    while (*p && *p != '\n') {
        const char *comment_end = starts_with(p, "/*") ? strstr(p, "*/") : NULL;
        p = comment_end ? comment_end + 2 : p + (*p == '\\' && p[1] ? 2 : 1);
    }
    return p;
}

static const char *end_of_space(const char *p, bool *has_directive)
{
    for (;;) {
        p += strspn(p, " \n");

        const char *comment_end = p[0] == '/' && p[1] == '*' ? strstr(p + 2, "*/") : NULL;
        if (!comment_end && *p != '#')
            return p;
        *has_directive |= !comment_end;
        p = comment_end ? comment_end + 2 : end_of_directive(p);
    }
}

static const char *end_of_token(const char *p)
{
    const char *start = p++;

    if (*start == '"' || *start == '\'') {
        while (*p && *p != *start)
            p += *p == '\\' && p[1] ? 2 : 1;
        return *p ? p + 1 : p;
    }
    if (isdigit((unsigned char)*start)) {
        while (is_word_character(*p) || *p == '.' ||
               ((*p == '+' || *p == '-') && strchr("eEpP", p[-1])))
            p++;
    } else if (is_word_character(*start)) {
        while (is_word_character(*p))
            p++;
    } else if (strchr("+-&|<>=!*/%^", *start)) {
        p += (*p == *start && strchr("+-&|<>", *p)) || (*start == '-' && *p == '>');
        p += *p == '=';
    }
    return p;
}

void match_brackets(Arena *arena, Token *first)
{
    LIST(Token *) open = {0};

    for (Token *t = first; *t->text; t++) {
        t->last = t;
        if (token_is(t, "(") || token_is(t, "["))
            list_add(arena, &open, t);
        else if ((token_is(t, ")") || token_is(t, "]")) && open.count)
            open.items[--open.count]->last = t;
    }
}

Token *read_tokens(Arena *arena, const char *code)
{
    LIST(Token) tokens = {0};
    Token t = {"", "", "", "", "", .indent = 0};

    list_add(arena, &tokens, t);
    do {
        t.follows_directive = false;

        const char *start = end_of_space(code, &t.follows_directive);
        const char *end = *start ? end_of_token(start) : start;
        t.space = copy_string(arena, code, (size_t)(start - code));
        t.text = copy_string(arena, start, (size_t)(end - start));

        const char *line = strrchr(t.space, '\n');
        t.indent = line ? (int)strspn(line + 1, " ") : t.indent;
        list_add(arena, &tokens, t);
        code = end;
    } while (*t.text);
    return tokens.items + 1;
}

/* New lines go after a comment that ends the line, unless it runs on to the next. */
static void write_space(Text *out, const Token *t)
{
    size_t rest = strcspn(t->space, "\n");

    if (!t->space[rest] || rest < 2 || !starts_with(t->space + rest - 2, "*/"))
        rest = 0;
    text_write(out, t->space, rest);
    text_add(out, t[-1].new_lines);
    text_add(out, t->space + rest);
}

static void write_token(Text *out, const Token *t)
{
    text_add(out, t->opening);
    text_add(out, t->is_erased ? "" : t->text);
    text_add(out, t->closing);
}

void write_tokens(Text *out, const Token *first)
{
    for (const Token *t = first; t == first || *t[-1].text; t++) {
        write_space(out, t);
        write_token(out, t);
    }
}

const char *tokens_text(Arena *arena, const Token *first, const Token *end)
{
    Text out = new_text(arena);

    for (const Token *t = first; t < end; t++) {
        text_add(&out, t > first && *t->space ? " " : "");
        write_token(&out, t);
    }
    return text_string(&out);
}

bool spans_directive(const Token *first, const Token *last)
{
    while (first < last)
        if ((++first)->follows_directive)
            return true;
    return false;
}
