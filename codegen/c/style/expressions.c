/* Expressions that need no knowledge of C's precedence, nor of what it takes for true. */
#include <ctype.h>
#include <string.h>

#include "c/style/tokens.h"

enum { UNCLEAR = -1, CHOICE, OR, AND, EQUALITY = 6, ORDER, NO_OPERATOR = 11 };

static const char *const operators[NO_OPERATOR] = {
    "? :", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %",
};

static bool ends_operand(const Token *t)
{
    if (is_word_character(*t->text))
        return !is_one_of(t->text, "return sizeof case else");
    return *t->text && (strchr(")]}\"'", *t->text) || is_one_of(t->text, "++ --"));
}

/* Only types tell (a)-b from (int)-b, so an operator that may be either needs its spaces. A star
 * without them is passed over, which is safe since no operator binds more tightly. */
static int precedence(const Token *t)
{
    if (!strchr("?:|&^=!<>+-*/%", *t->text) || !ends_operand(t - 1))
        return NO_OPERATOR;
    if (is_one_of(t->text, "+ - & *") && !(*t->space && *t[1].space))
        return token_is(t, "*") ? NO_OPERATOR : UNCLEAR;

    int level = 0;
    while (level < NO_OPERATOR && !is_one_of(t->text, operators[level]))
        level++;
    return level;
}

static bool is_idle(const Token *op, const Token *number)
{
    return (token_is(number, "1") && is_one_of(op->text, "* /")) ||
           (token_is(number, "0") && is_one_of(op->text, "+ -"));
}

/* i * 1 + 0  ->  i, where a template has filled in those numbers. A float's zero is never 0. */
void drop_idle_operations(Token *first)
{
    Token *to = first, *t = first;

    for (; *t->text; t++) {
        bool is_binary =
            is_idle(t, t + 1) && precedence(t) > UNCLEAR && precedence(t) < NO_OPERATOR;
        if (is_binary && precedence(t + 2) != UNCLEAR && !spans_directive(t - 1, t + 1) &&
            (token_is(t + 1, "1") || !is_one_of(t[2].text, "* / %")))
            t++;
        else
            *to++ = *t;
    }
    *to = *t;
}

static int lowest_precedence(const Token *first, const Token *end)
{
    int lowest = NO_OPERATOR;

    for (const Token *t = first; t < end; t = token_after(t))
        lowest = (int)min64(lowest, precedence(t));
    return lowest;
}

static void bracket(Arena *arena, Token *first, Token *last)
{
    first->opening = format(arena, "(%s", first->opening);
    last->closing = format(arena, "%s)", last->closing);
}

/* Returns whether the expression has an operator. */
static bool bracket_expression(Arena *arena, Token *first, Token *end)
{
    int lowest = lowest_precedence(first, end);

    if (lowest == NO_OPERATOR || lowest == UNCLEAR)
        return false;
    for (Token *t = first, *operand = first;; t = token_after(t)) {
        if (t < end && precedence(t) != lowest)
            continue;
        if (bracket_expression(arena, operand, t) && !spans_directive(operand, t - 1))
            bracket(arena, operand, t - 1);
        if (t >= end)
            return true;
        operand = t + 1;
    }
}

static bool is_boundary(const Token *t)
{
    if (is_word_character(*t->text))
        return is_one_of(t->text, "return else case do");
    if (token_is(t, "("))
        return is_one_of(t[-1].text, "if for while switch");
    return !*t->text || strchr(",;{})]", *t->text) ||
           (ends_with(t->text, "=") && !is_one_of(t->text, "== != <= >="));
}

/* a + b * c < d  ->  (a + (b * c)) < d */
void bracket_operands(Arena *arena, Token *first)
{
    for (Token *t = first;; t = token_after(t)) {
        if (t->last > t)
            bracket_operands(arena, t + 1);
        if (!is_boundary(t))
            continue;
        bracket_expression(arena, first, t);
        if (!*t->text || token_is(t, ")") || token_is(t, "]"))
            return;
        first = token_after(t);
    }
}

/* if (n % 2)  ->  if ((n % 2) != 0) */
void compare_conditions(Arena *arena, Token *first)
{
    for (Token *t = first; *t->text; t++) {
        if (!token_is(t, "if") && !token_is(t, "while"))
            continue;

        Token *start = t + 2, *last = t[1].last - 1;
        int lowest = lowest_precedence(start, last + 1);
        bool is_alone = lowest == NO_OPERATOR;
        if (lowest == OR || lowest == AND || lowest == EQUALITY || lowest == ORDER ||
            lowest == UNCLEAR || (is_alone && token_is(start, "!")) ||
            (start == last && isdigit((unsigned char)*start->text)))
            continue;
        for (const Token *part = start; part <= last; part = token_after(part))
            is_alone &= !is_boundary(part);
        if (!is_alone)
            bracket(arena, start, last);
        last->closing = format(arena, "%s != 0", last->closing);
    }
}
