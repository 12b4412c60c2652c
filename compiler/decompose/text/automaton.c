/* From a regular expression, through Thompson's construction and then subsets, to a table.
 *
 * Its columns are the stretches of characters that no part of the pattern tells apart, and one more
 * for the edge of the text. A move is twice the next row, plus one if the text before the character
 * is a match. Row 0 is the dead end, and row 1 has the start that follows each column. Assertions
 * are settled on the way out of a row, when both of their neighbours are known. */
#include <string.h>

#include "decompose/support/selection.h"
#include "decompose/text/regex.h"

enum { MOST_STEPS = 5000, MOST_MOVES = 1 << 17, FIRST_ROW = 2, MATCH = 0 };

typedef enum { AT_EDGE, AT_WORD, AT_NEWLINE, AT_OTHER } Neighbour;

/* One character or assertion and then `next`; or, without `regex`, a fork to `next` and `other`. */
typedef struct {
    const Regex *regex;
    int next, other;
} NfaStep;

typedef struct {
    Op *op;
    LIST(NfaStep) steps;
    bool has_assertions;
    Integers bounds;      /* where each column but the first starts */
    LIST(uint8_t *) rows; /* whether each step is waiting, and then the Neighbour behind */
    Table row_numbers;
} Automaton;

_Noreturn static void too_large(const Automaton *a)
{
    refuse(a->op, "the pattern's automaton is too large\nhelp: use smaller counts in its repeats");
}

static int add_nfa_step(Automaton *a, const Regex *regex, int next, int other)
{
    if (a->steps.count >= MOST_STEPS)
        too_large(a);
    list_add(a->op->arena, &a->steps, ((NfaStep){regex, next, other}));
    return a->steps.count - 1;
}

static int build(Automaton *a, const Regex *regex, int next);

static int build_repeat(Automaton *a, const Regex *repeat, int next)
{
    const Regex *body = repeat->parts.items[0];
    int start = next;

    if (repeat->most == UNLIMITED) {
        start = add_nfa_step(a, NULL, next, next);

        int again = build(a, body, start);
        a->steps.items[start].other = again;
    }
    for (int i = repeat->fewest; i < repeat->most; i++)
        start = add_nfa_step(a, NULL, next, build(a, body, start));
    for (int i = 0; i < repeat->fewest; i++)
        start = build(a, body, start);
    return start;
}

/* Returns the first step of `regex`, which goes on to `next`. It adds at least one step. */
static int build(Automaton *a, const Regex *regex, int next)
{
    int start = next, count = regex->parts.count;

    switch (regex->kind) {
    case REGEX_SEQUENCE:
        for (int i = count - 1; i >= 0; i--)
            start = build(a, regex->parts.items[i], start);
        break;
    case REGEX_CHOICE:
        start = build(a, regex->parts.items[0], next);
        for (int i = 1; i < count; i++)
            start = add_nfa_step(a, NULL, start, build(a, regex->parts.items[i], next));
        break;
    case REGEX_REPEAT:
        start = build_repeat(a, regex, next);
        break;
    default:
        a->has_assertions |= regex->kind != REGEX_CHARACTER;
        start = add_nfa_step(a, regex, next, next);
    }
    return start == next ? add_nfa_step(a, NULL, next, next) : start;
}

static void find_bounds(Automaton *a)
{
    /* Where newlines, digits, capitals, the underscore and small letters each start and stop. */
    static const char neighbour_bounds[] = "\n\v0:A[_`a{";
    Arena *arena = a->op->arena;
    Integers all = {0};

    list_add(arena, &all, 0); /* malformed text falls below it */
    for (const char *c = neighbour_bounds; *c && a->has_assertions; c++)
        list_add(arena, &all, (unsigned char)*c);
    for (int i = 0; i < a->steps.count; i++) {
        const Regex *regex = a->steps.items[i].regex;
        for (int k = 0; regex && k < regex->characters.count; k++) {
            list_add(arena, &all, regex->characters.items[k].first);
            list_add(arena, &all, regex->characters.items[k].last + 1);
        }
    }

    const Tensor *unsorted = tensor_of(arena, TYPE_INT64, all.count, all.items);
    a->bounds = integers_of(arena, distinct_keys(arena, unsorted, NULL));
}

static int64_t column_character(const Automaton *a, int column)
{
    return column && column <= a->bounds.count ? a->bounds.items[column - 1] : -1;
}

static Neighbour neighbour_in(const Automaton *a, int column)
{
    int64_t c = column_character(a, column);

    if (column > a->bounds.count || !a->has_assertions)
        return AT_EDGE;
    return c == '\n' ? AT_NEWLINE : c < 0x80 && is_word_character((char)c) ? AT_WORD : AT_OTHER;
}

static bool holds_between(RegexKind assertion, Neighbour behind, Neighbour ahead)
{
    switch (assertion) {
    case REGEX_TEXT_START:
        return behind == AT_EDGE;
    case REGEX_TEXT_END:
        return ahead == AT_EDGE;
    case REGEX_LINE_START:
        return behind == AT_EDGE || behind == AT_NEWLINE;
    case REGEX_LINE_END:
        return ahead == AT_EDGE || ahead == AT_NEWLINE;
    default:
        return ((behind == AT_WORD) != (ahead == AT_WORD)) == (assertion == REGEX_WORD_EDGE);
    }
}

static bool contains(const Characters *set, int64_t c)
{
    for (int i = 0; i < set->count; i++)
        if (c >= set->items[i].first && c <= set->items[i].last)
            return true;
    return false;
}

static int64_t row_number(Automaton *a, const uint8_t *row)
{
    size_t size = (size_t)a->steps.count + 1;
    int64_t *number = table_find(&a->row_numbers, row, size);

    if (!memchr(row, true, size - 1))
        return 0;
    if (number)
        return *number;
    if ((int64_t)a->rows.count * a->bounds.count > MOST_MOVES)
        too_large(a);

    uint8_t *kept = arena_copy(a->op->arena, row, size, 1);
    number = NEW(a->op->arena, int64_t);
    *number = FIRST_ROW + a->rows.count;
    list_add(a->op->arena, &a->rows, kept);
    table_insert(a->op->arena, &a->row_numbers, kept, size, number);
    return *number;
}

static int64_t move_from(Automaton *a, const uint8_t *row, int column)
{
    uint8_t is_reached[MOST_STEPS] = {0}, after[MOST_STEPS + 1] = {0};
    int waiting[MOST_STEPS], count = 0;
    Neighbour behind = (Neighbour)row[a->steps.count], ahead = neighbour_in(a, column);

    for (int i = 0; i < a->steps.count; i++)
        if ((is_reached[i] = row[i]))
            waiting[count++] = i;
    while (count) {
        const NfaStep *step = &a->steps.items[waiting[--count]];
        if (step->regex && step->regex->kind == REGEX_CHARACTER) {
            after[step->next] |= contains(&step->regex->characters, column_character(a, column));
        } else if (!step->regex || holds_between(step->regex->kind, behind, ahead)) {
            for (int side = 0; side < 2; side++) {
                int target = side ? step->other : step->next;
                if (!is_reached[target])
                    waiting[count++] = target;
                is_reached[target] = true;
            }
        }
    }
    after[a->steps.count] = (uint8_t)ahead;
    return 2 * row_number(a, after) + is_reached[MATCH];
}

void call_automaton(Op *op, Call *call, const Regex *regex)
{
    Automaton a = {.op = op};
    Integers moves = {0};
    int start = build(&a, regex, add_nfa_step(&a, NULL, MATCH, MATCH));
    uint8_t *first = NEW_ARRAY(op->arena, uint8_t, a.steps.count + 1);

    find_bounds(&a);

    int columns = a.bounds.count + 2;
    first[start] = true;
    for (int column = 0; column < columns; column++)
        list_add(op->arena, &moves, 0);
    for (int column = 0; column < columns; column++) {
        first[a.steps.count] = (uint8_t)neighbour_in(&a, column);
        list_add(op->arena, &moves, 2 * row_number(&a, first));
    }
    for (int row = 0; row < a.rows.count; row++)
        for (int column = 0; column < columns; column++)
            list_add(op->arena, &moves, move_from(&a, a.rows.items[row], column));
    call_input(call, "bounds", integer_table(op->m, TYPE_INT32, &a.bounds));
    call_input(call, "moves", index_table(op->m, &moves));
    call_int(call, "bound_count", a.bounds.count);
}
