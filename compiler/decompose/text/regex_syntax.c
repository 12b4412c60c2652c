/* Parses RE2's syntax. Groups capture nothing, and lazy repeats are like greedy ones, since only
 * the longest match is ever asked for. */
#include <stdlib.h>
#include <string.h>

#include "decompose/text/letter_case.h"
#include "decompose/text/regex.h"
#include "runtime_stub/text.h"

enum { DEEPEST_GROUP = 100, MOST_REPEATS = 1000 };
enum { IGNORES_CASE = 1, HAS_LINES = 2, DOT_TAKES_NEWLINE = 4 };

typedef struct {
    Op *op;
    const char *pattern;
    int at, length, depth;
    unsigned flags;
    bool is_quoting; /* between \Q and \E */
} Parser;

/* Each pair of letters in `ranges` is a range. */
static const struct {
    const char *name, *ranges;
} named_classes[] = {
    {"\\d", "09"},         {"\\s", "\t\n\f\r  "}, {"\\w", "09AZ__az"}, {"alnum", "09AZaz"},
    {"alpha", "AZaz"},     {"ascii", "\1\177"},   {"blank", "\t\t  "}, {"cntrl", "\1\37\177\177"},
    {"digit", "09"},       {"graph", "!~"},       {"lower", "az"},     {"print", " ~"},
    {"punct", "!/:@[`{~"}, {"space", "\t\r  "},   {"upper", "AZ"},     {"word", "09AZ__az"},
    {"xdigit", "09AFaf"},
};

_Noreturn static void reject(const Parser *p, const char *problem)
{
    refuse(p->op, "the pattern %s has %s, near byte %d\nhelp: use RE2's syntax, without \\p or \\C",
           quoted(p->op->arena, p->pattern), problem, p->at);
}

static bool accept(Parser *p, const char *text)
{
    if (!starts_with(p->pattern + p->at, text))
        return false;
    p->at += (int)strlen(text);
    return true;
}

static int32_t next_character(Parser *p)
{
    int32_t c = p->at < p->length ? ox_next_character(p->pattern, p->length, &p->at) : -1;

    if (c < 0 || c > LAST_CHARACTER)
        reject(p, p->at < p->length ? "malformed UTF-8" : "an early end");
    return c;
}

static Regex *new_regex(const Parser *p, RegexKind kind)
{
    Regex *regex = NEW(p->op->arena, Regex);

    regex->kind = kind;
    return regex;
}

/* With the other cases of its letters, if case is ignored. */
static void add_range(const Parser *p, Characters *set, int32_t first, int32_t last)
{
    list_add(p->op->arena, set, ((CharacterRange){first, last}));
    for (int change = TO_LOWER; change <= TO_UPPER && p->flags & IGNORES_CASE; change++) {
        int count;
        const CaseRun *runs = case_runs((CaseChange)change, &count);
        for (const CaseRun *run = runs; run < runs + count; run++) {
            for (int32_t c = run->first; c <= run->last; c += run->step) {
                int32_t other = c + run->shift;
                bool is_turkish = c == 0x130 || c == 0x131; /* these match no other i */
                if (c >= first && c <= last && !is_turkish)
                    list_add(p->op->arena, set, ((CharacterRange){other, other}));
                if (other >= first && other <= last && !is_turkish)
                    list_add(p->op->arena, set, ((CharacterRange){c, c}));
            }
        }
    }
}

static int compare_ranges(const void *a, const void *b)
{
    return ((const CharacterRange *)a)->first - ((const CharacterRange *)b)->first;
}

static void add_set(Arena *arena, Characters *to, Characters set, bool is_negated)
{
    int32_t next = 0;

    if (set.count)
        qsort(set.items, (size_t)set.count, sizeof(CharacterRange), compare_ranges);
    for (int i = 0; i < set.count; i++) {
        if (!is_negated)
            list_add(arena, to, set.items[i]);
        else if (set.items[i].first > next)
            list_add(arena, to, ((CharacterRange){next, set.items[i].first - 1}));
        next = (int32_t)max64(next, set.items[i].last + 1);
    }
    if (is_negated && next <= LAST_CHARACTER)
        list_add(arena, to, ((CharacterRange){next, LAST_CHARACTER}));
}

/* Takes escapes such as \d and \D, and inside brackets also [:alpha:] and [:^alpha:]. */
static bool accept_named_class(Parser *p, Characters *to, bool is_in_brackets)
{
    Arena *arena = p->op->arena;

    for (int i = 0; i < 2 * COUNT_OF(named_classes) && strchr("\\[", p->pattern[p->at]); i++) {
        const char *name = named_classes[i / 2].name;
        bool is_negated = i % 2, is_escape = *name == '\\';
        Characters set = {0};
        const char *spelling = is_escape ? format(arena, "\\%c", name[1] - is_negated * ('a' - 'A'))
                                         : format(arena, "[:%s%s:]", is_negated ? "^" : "", name);
        if ((!is_escape && !is_in_brackets) || !accept(p, spelling))
            continue;
        for (const char *range = named_classes[i / 2].ranges; *range; range += 2)
            add_range(p, &set, range[0], range[1]);
        add_set(arena, to, set, is_negated);
        return true;
    }
    return false;
}

/* Up to `most` digits, or -1 if there are fewer than `fewest`. */
static int32_t parse_number(Parser *p, int base, int fewest, int most)
{
    const char *digits = base == 8    ? "01234567"
                         : base == 10 ? "0123456789"
                                      : "0123456789abcdefABCDEF";
    size_t count = (size_t)min64((int64_t)strspn(p->pattern + p->at, digits), most);
    const char *text = copy_string(p->op->arena, p->pattern + p->at, count);

    p->at += (int)count;
    return (int)count < fewest ? -1 : (int32_t)strtol(text, NULL, base);
}

/* A character, plain or escaped. */
static int32_t parse_character(Parser *p)
{
    static const char letters[] = "afnrtv", meanings[] = "\a\f\n\r\t\v";
    int32_t c;

    if (!accept(p, "\\"))
        return next_character(p);
    if (accept(p, "x{")) {
        c = parse_number(p, 16, 1, 7);
        c = accept(p, "}") ? c : -1;
    } else if (accept(p, "x")) {
        c = parse_number(p, 16, 2, 2);
    } else if (p->pattern[p->at] >= '0' && p->pattern[p->at] <= '7') {
        c = parse_number(p, 8, p->pattern[p->at] == '0' ? 1 : 2, 3); /* \1 is a back-reference */
    } else {
        c = next_character(p);
        const char *letter = c < 0x80 ? strchr(letters, c) : NULL;
        bool is_punctuation = c < 0x80 && (!is_word_character((char)c) || c == '_');
        c = letter ? meanings[letter - letters] : is_punctuation ? c : -1;
    }
    if (c < 0 || c > LAST_CHARACTER)
        reject(p, "an escape that onnxc does not know");
    return c;
}

static void parse_brackets(Parser *p, Characters *to)
{
    bool is_negated = accept(p, "^");
    Characters set = {0};

    do {
        if (accept_named_class(p, &set, true))
            continue;

        int32_t first = parse_character(p), last = first;
        if (!starts_with(p->pattern + p->at, "-]") && accept(p, "-"))
            last = parse_character(p);
        if (last < first)
            reject(p, "a range that runs backward");
        add_range(p, &set, first, last);
    } while (!accept(p, "]"));
    add_set(p->op->arena, to, set, is_negated);
}

static Regex *parse_choice(Parser *p);

/* After "(?". Returns whether a group follows, rather than a closing bracket. */
static bool parse_group_prefix(Parser *p)
{
    static const char letters[] = "imsU";
    bool clears = false;

    if (accept(p, "P<") || accept(p, "<")) {
        while (is_word_character(p->pattern[p->at]))
            p->at++;
        if (!accept(p, ">"))
            reject(p, "a malformed group name");
        return true;
    }
    for (;;) {
        int32_t c = next_character(p);
        const char *letter = c < 0x80 ? strchr(letters, c) : NULL;
        unsigned flag = letter ? 1u << (letter - letters) : 0;
        if (c == ':' || c == ')')
            return c == ':';
        if (!flag && (c != '-' || clears))
            reject(p, "a kind of group that RE2 lacks");
        clears |= c == '-';
        p->flags = clears ? p->flags & ~flag : p->flags | flag;
    }
}

/* After "(". Flags that stand alone last to the end of the enclosing group. */
static Regex *parse_group(Parser *p)
{
    unsigned outer_flags = p->flags;

    if (accept(p, "?") && !parse_group_prefix(p))
        return new_regex(p, REGEX_SEQUENCE);
    if (++p->depth > DEEPEST_GROUP)
        reject(p, "groups nested too deeply");

    Regex *inner = parse_choice(p);
    if (!accept(p, ")"))
        reject(p, "an open bracket");
    p->depth--;
    p->flags = outer_flags;
    return inner;
}

static Regex *parse_assertion(Parser *p)
{
    bool has_lines = p->flags & HAS_LINES;
    const struct {
        const char *spelling;
        RegexKind kind;
    } assertions[] = {{"^", has_lines ? REGEX_LINE_START : REGEX_TEXT_START},
                      {"$", has_lines ? REGEX_LINE_END : REGEX_TEXT_END},
                      {"\\A", REGEX_TEXT_START},
                      {"\\z", REGEX_TEXT_END},
                      {"\\b", REGEX_WORD_EDGE},
                      {"\\B", REGEX_NO_WORD_EDGE}};

    for (int i = 0; i < COUNT_OF(assertions); i++)
        if (accept(p, assertions[i].spelling))
            return new_regex(p, assertions[i].kind);
    return NULL;
}

static Regex *single_character(const Parser *p, int32_t c)
{
    Regex *regex = new_regex(p, REGEX_CHARACTER);

    add_range(p, &regex->characters, c, c);
    return regex;
}

static Regex *parse_atom(Parser *p)
{
    Regex *regex = accept(p, "(") ? parse_group(p) : parse_assertion(p);

    if (regex)
        return regex;
    if (strchr("*+?", p->pattern[p->at]))
        reject(p, "nothing to repeat");
    regex = new_regex(p, REGEX_CHARACTER);
    if (accept(p, ".")) {
        Characters newline = {&(CharacterRange){'\n', '\n'}, !(p->flags & DOT_TAKES_NEWLINE), 1};
        add_set(p->op->arena, &regex->characters, newline, true);
    } else if (accept(p, "[")) {
        parse_brackets(p, &regex->characters);
    } else if (!accept_named_class(p, &regex->characters, false)) {
        return single_character(p, parse_character(p));
    }
    return regex;
}

/* A brace that starts no count is an ordinary character. */
static bool accept_counts(Parser *p, Regex *repeat)
{
    int start = p->at;

    repeat->fewest = repeat->most = accept(p, "{") ? parse_number(p, 10, 1, 9) : -1;
    if (repeat->fewest >= 0 && accept(p, ","))
        repeat->most = parse_number(p, 10, 1, 9);
    if (repeat->fewest < 0 || !accept(p, "}")) {
        p->at = start;
        return false;
    }
    if (max64(repeat->fewest, repeat->most) > MOST_REPEATS ||
        (repeat->most != UNLIMITED && repeat->most < repeat->fewest))
        reject(p, "a count that is out of range");
    return true;
}

static Regex *parse_repeat(Parser *p, Regex *atom)
{
    Regex *repeat = new_regex(p, REGEX_REPEAT);
    char sign = p->pattern[p->at];

    if (accept(p, "*") || accept(p, "+") || accept(p, "?")) {
        repeat->fewest = sign == '+';
        repeat->most = sign == '?' ? 1 : UNLIMITED;
    } else if (!accept_counts(p, repeat)) {
        return atom;
    }
    accept(p, "?");
    list_add(p->op->arena, &repeat->parts, atom);
    return repeat;
}

static Regex *parse_sequence(Parser *p)
{
    Regex *sequence = new_regex(p, REGEX_SEQUENCE);

    while (p->at < p->length && (p->is_quoting || !strchr("|)", p->pattern[p->at]))) {
        if (!p->is_quoting && accept(p, "\\Q")) {
            p->is_quoting = !accept(p, "\\E");
            continue;
        }

        Regex *atom = p->is_quoting ? single_character(p, next_character(p)) : parse_atom(p);
        p->is_quoting = p->is_quoting && !accept(p, "\\E");
        atom = p->is_quoting ? atom : parse_repeat(p, atom);
        list_add(p->op->arena, &sequence->parts, atom);
    }
    return sequence->parts.count == 1 ? sequence->parts.items[0] : sequence;
}

static Regex *parse_choice(Parser *p)
{
    Regex *choice = new_regex(p, REGEX_CHOICE);

    do {
        Regex *option = parse_sequence(p);
        list_add(p->op->arena, &choice->parts, option);
    } while (accept(p, "|"));
    return choice->parts.count == 1 ? choice->parts.items[0] : choice;
}

Regex *parse_regex(Op *op, const char *pattern)
{
    Parser p = {op, pattern, .length = (int)strlen(pattern)};
    Regex *regex = parse_choice(&p);

    if (p.at < p.length)
        reject(&p, "a bracket that closes nothing");
    return regex;
}

Regex *literal_regex(Op *op, const char *text)
{
    Parser p = {op, text, .length = (int)strlen(text)};
    Regex *sequence = new_regex(&p, REGEX_SEQUENCE);

    while (p.at < p.length)
        list_add(op->arena, &sequence->parts, single_character(&p, next_character(&p)));
    return sequence;
}
