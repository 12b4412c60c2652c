/* Regular expressions in RE2's syntax, which become automata when the model is compiled. */
#ifndef DECOMPOSE_TEXT_REGEX_H
#define DECOMPOSE_TEXT_REGEX_H

#include "decompose/core/op.h"

enum { LAST_CHARACTER = 0x10ffff, UNLIMITED = -1 };

typedef struct {
    int32_t first, last;
} CharacterRange;

typedef LIST(CharacterRange) Characters;

typedef enum {
    REGEX_CHARACTER,
    REGEX_SEQUENCE,
    REGEX_CHOICE,
    REGEX_REPEAT,
    REGEX_TEXT_START,
    REGEX_TEXT_END,
    REGEX_LINE_START,
    REGEX_LINE_END,
    REGEX_WORD_EDGE,
    REGEX_NO_WORD_EDGE,
} RegexKind;

typedef struct Regex {
    RegexKind kind;
    Characters characters;      /* character: any one of these */
    LIST(struct Regex *) parts; /* sequence, choice; a repeat has one */
    int fewest, most;           /* repeat; `most` may be UNLIMITED */
} Regex;

/* regex_syntax.c */
Regex *parse_regex(Op *op, const char *pattern);
/* Matches just this text. */
Regex *literal_regex(Op *op, const char *text);

/* automaton.c. Declares the tables for a kernel that uses library/helpers/longest_match. */
void call_automaton(Op *op, Call *call, const Regex *regex);

#endif
