/* Statements that do one thing each, in bodies that have braces. */
#include <ctype.h>
#include <string.h>

#include "c/style/tokens.h"

static Token *closing_brace(Token *t)
{
    for (int depth = 0; *t->text; t++)
        if (!(depth += token_is(t, "{") - token_is(t, "}")))
            break;
    return t;
}

/* The last token of the statement at `t`, which may start with a macro that makes a pragma. */
static Token *end_of_statement(Token *t)
{
    if (token_is(t, "{"))
        return closing_brace(t);
    if (token_is(t, "do"))
        return end_of_statement(end_of_statement(t + 1) + 1);
    for (; *t->text && !token_is(t, ";"); t = token_after(t)) {
        if (is_one_of(t->text, "if for while switch")) {
            Token *last = end_of_statement(token_after(t + 1));
            bool has_else = token_is(t, "if") && *last->text && token_is(last + 1, "else");
            return has_else ? end_of_statement(last + 2) : last;
        }
    }
    return t;
}

static const char *new_line(Arena *arena, int indent, const char *text)
{
    return format(arena, "\n%*s%s", indent, "", text);
}

static void add_line(Arena *arena, Token *after, int indent, const char *text)
{
    after->new_lines = format(arena, "%s%s", after->new_lines, new_line(arena, indent, text));
}

static void erase(Token *first, const Token *end)
{
    for (Token *t = first; t < end; t++) {
        t->space = t->opening = t->closing = "";
        t->is_erased = true;
    }
}

/* for (...; i++, p += 2) { ... }  ->  for (...; i++) { ... p += 2; } */
static void move_steps(Arena *arena, Token *loop, Token *last, Token *last_inside)
{
    Token *end = loop[1].last, *comma = NULL;

    for (const Token *t = end; t < last; t++)
        if (token_is(t, "continue"))
            return;
    for (Token *t = loop + 2; t < end; t = token_after(t))
        comma = token_is(t, ";") ? NULL : !comma && token_is(t, ",") ? t : comma;
    for (Token *t = comma; comma && comma < end; comma = t) {
        for (t++; t < end && !token_is(t, ",");)
            t = token_after(t);
        add_line(arena, last_inside, loop->indent + 4,
                 format(arena, "%s;", tokens_text(arena, comma + 1, t)));
        erase(comma, t);
    }
}

static void brace_body(Arena *arena, Token *keyword)
{
    Token *body = token_is(keyword, "else") ? keyword + 1 : token_after(keyword + 1);

    if (token_is(body, ";") || (token_is(keyword, "else") && token_is(body, "if")))
        return;

    Token *last = end_of_statement(body);
    bool has_braces = token_is(body, "{");
    if (!*last->text || (has_braces ? last->follows_directive : spans_directive(keyword, last)))
        return;
    if (token_is(keyword, "for"))
        move_steps(arena, keyword, last, has_braces ? last - 1 : last);
    if (has_braces)
        return;
    body[-1].closing = format(arena, "%s {", body[-1].closing);
    add_line(arena, last, keyword->indent, "}");
    if (token_is(keyword, "if") && token_is(last + 1, "else") &&
        streq(last[1].space, new_line(arena, keyword->indent, "")))
        last[1].space = " ";
}

/* Goes backwards, so that inner bodies close first. */
void brace_bodies(Arena *arena, Token *first)
{
    Token *t = first;

    while (*t->text)
        t++;
    while (--t >= first)
        if (islower((unsigned char)*t->text) && is_one_of(t->text, "if else for while"))
            brace_body(arena, t);
}

static bool is_name(const Token *t)
{
    return is_word_character(*t->text) && !isdigit((unsigned char)*t->text);
}

/* Where the type ends, if a declaration starts at `first`. */
static Token *first_declarator(Token *first)
{
    Token *t = first;

    if (!is_one_of(first[-1].text, "; { }") || is_one_of(first->text, "return else do goto case"))
        return NULL;
    while (is_name(t))
        t++;
    if (t > first && token_is(t, "*") && !*t[1].space)
        return t;
    return t - first > 1 && is_one_of(t->text, "= , [") ? t - 1 : NULL;
}

/* int a = 1, *b;  ->  int a = 1; int *b; */
void split_declarations(Arena *arena, Token *first)
{
    for (Token *start = first; *start->text; start = token_after(start)) {
        Token *declarator = first_declarator(start);

        for (Token *t = declarator; t && *t->text && !is_one_of(t->text, "; }");) {
            if (token_is(t, "{") && !token_is(t - 1, "="))
                break; /* it may be a function's body */
            if (token_is(t, ",") && !spans_directive(start, t + 1)) {
                t->text = ";";
                if (!strstr(t[1].space, "/*"))
                    t[1].space = new_line(arena, start->indent, "");
                t[1].opening = format(arena, "%s ", tokens_text(arena, start, declarator));
            }
            t = token_is(t, "{") ? closing_brace(t) + 1 : token_after(t);
        }
    }
}

/* memcpy(...);  ->  (void)memcpy(...); */
void discard_results(Token *first)
{
    for (Token *t = first; *t->text; t++)
        if (*t->text == 'm' && is_one_of(t->text, "memcpy memmove memset") && *t->space &&
            is_one_of(t[-1].text, "; { } ) else"))
            t->opening = "(void)";
}
