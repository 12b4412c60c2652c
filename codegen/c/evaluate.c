#include "c/evaluate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_EXPRESSION = 32 };

typedef struct {
    const Site *site;
    const char *whole, *at;
    int depth;
} Parser;

/* Longer symbols come before those that they start with. */
static const struct {
    const char *symbol;
    int precedence;
} operators[] = {{"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<=", 4}, {">=", 4}, {"<", 4},
                 {">", 4},  {"+", 5},  {"-", 5},  {"*", 6},  {"/", 6},  {"%", 6}};

enum { OR, AND, EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, MORE, PLUS, MINUS, TIMES, OVER, MODULO };

void template_error(const Site *site, const char *problem, const char *subject)
{
    Context *context = site->templater->context;

    fail(context, "internal error in template %s, line %d: %s %s", site->title, site->line, problem,
         quoted(context->arena, subject));
}

const char *variable_text(Arena *arena, Variable variable)
{
    return variable.text ? variable.text : format(arena, "%" PRId64, variable.number);
}

static bool accept(Parser *p, const char *symbol)
{
    while (*p->at == ' ')
        p->at++;
    if (!starts_with(p->at, symbol))
        return false;
    p->at += strlen(symbol);
    return true;
}

static int64_t calculate(const Parser *p, int op, int64_t a, int64_t b)
{
    if ((op == OVER || op == MODULO) && b <= 0)
        template_error(p->site, "a divisor is not positive in", p->whole);

    const int64_t results[] = {
        [OR] = a || b,
        [AND] = a && b,
        [EQUAL] = a == b,
        [UNEQUAL] = a != b,
        [AT_MOST] = a <= b,
        [AT_LEAST] = a >= b,
        [LESS] = (a < b),
        [MORE] = (a > b),
        [PLUS] = (int64_t)((uint64_t)a + (uint64_t)b),
        [MINUS] = (int64_t)((uint64_t)a - (uint64_t)b),
        [TIMES] = (int64_t)((uint64_t)a * (uint64_t)b),
        [OVER] = a / max64(b, 1),
        [MODULO] = a % max64(b, 1),
    };
    return results[op];
}

static bool is_the_number(Variable v, int64_t number)
{
    return !v.text && v.number == number;
}

static Variable combine(const Parser *p, int op, Variable a, Variable b)
{
    Arena *arena = p->site->templater->context->arena;

    if (!a.text && !b.text)
        return (Variable){.number = calculate(p, op, a.number, b.number)};
    if (((op == PLUS || op == MINUS) && is_the_number(b, 0)) ||
        ((op == TIMES || op == OVER) && is_the_number(b, 1)))
        return a;
    if ((op == PLUS && is_the_number(a, 0)) || (op == TIMES && is_the_number(a, 1)))
        return b;
    if ((op == TIMES || op == AND) && (is_the_number(a, 0) || is_the_number(b, 0)))
        return (Variable){0};

    bool is_sum = op == PLUS || op == MINUS;
    if (is_sum && !b.text && b.number < 0 && b.number != INT64_MIN)
        return combine(p, op == PLUS ? MINUS : PLUS, a, (Variable){.number = -b.number});

    const char *bare =
        format(arena, "%s %s %s", is_sum && a.bare ? a.bare : variable_text(arena, a),
               operators[op].symbol, is_sum && b.is_product ? b.bare : variable_text(arena, b));
    return (Variable){.text = format(arena, "(%s)", bare),
                      .bare = is_sum || op == TIMES ? bare : NULL,
                      .is_product = op == TIMES};
}

static Variable parse_binary(Parser *p, int lowest_precedence);

static Variable parse_word(Parser *p)
{
    const char *start = p->at;

    while (is_word_character(*p->at))
        p->at++;
    if (p->at == start)
        template_error(p->site, "can't read", p->whole);
    if (*start >= '0' && *start <= '9')
        return (Variable){.number = strtoll(start, NULL, 0)};

    const Variable *found =
        table_find(&p->site->templater->variables, start, (size_t)(p->at - start));
    if (!found)
        template_error(p->site, "an unknown variable is in", p->whole);
    return *found;
}

static Variable parse_operand(Parser *p)
{
    Variable v;

    if (++p->depth > DEEPEST_EXPRESSION)
        template_error(p->site, "too much nesting in", p->whole);
    if (accept(p, "!")) {
        v = combine(p, EQUAL, parse_operand(p), (Variable){0});
    } else if (accept(p, "-")) {
        v = combine(p, MINUS, (Variable){0}, parse_operand(p));
    } else if (accept(p, "(")) {
        v = parse_binary(p, 1);
        if (!accept(p, ")"))
            template_error(p->site, "a bracket is open in", p->whole);
    } else {
        v = parse_word(p);
    }
    p->depth--;
    return v;
}

static Variable parse_binary(Parser *p, int lowest_precedence)
{
    Variable left = parse_operand(p);

    for (int op = 0; *p->at && op < COUNT_OF(operators); op++) {
        if (operators[op].precedence >= lowest_precedence && accept(p, operators[op].symbol)) {
            left = combine(p, op, left, parse_binary(p, operators[op].precedence + 1));
            op = -1;
        }
    }
    return left;
}

Variable evaluate_expression(const Site *site, const char *expression)
{
    Parser p = {site, expression, expression, 0};
    Variable v = parse_binary(&p, 1);

    if (p.at[strspn(p.at, " ")])
        template_error(site, "can't read", expression);
    return v;
}
