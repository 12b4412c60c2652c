/* Growing text, and strings in an arena. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdarg.h>

#include "base/arena.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    Arena *arena;
    char *data; /* NUL-terminated once anything is written; read it with text_string */
    size_t length, capacity;
    int indent; /* in columns, for text_line, text_open and text_close */
} Text;

typedef LIST(const char *) Words;

static inline Text new_text(Arena *arena)
{
    return (Text){.arena = arena};
}

const char *text_string(const Text *text);
void text_write(Text *text, const char *data, size_t length);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(Text *text, const char *format, va_list arguments);
/* Inside a variadic function, prints the arguments that follow `format`. */
#define PRINT_ARGUMENTS(text, format)          \
    do {                                       \
        va_list arguments;                     \
        va_start(arguments, format);           \
        text_vprintf(text, format, arguments); \
        va_end(arguments);                     \
    } while (0)
/* Adds `separator` first, unless the text is empty. */
void text_join(Text *text, const char *separator, const char *item);

void text_indent(Text *text, int columns);
/* Lines of C. text_open adds " {" and indents; text_close undoes it. */
void text_line(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_open(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_close(Text *text);
/* Closes the block of an `if`, and opens that of its `else`. */
void text_else(Text *text);

char *format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *copy_string(Arena *arena, const char *start, size_t length);
bool streq(const char *a, const char *b);
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
bool is_word_character(char c);
/* Whether `word` occurs in `code` as a whole identifier. */
bool mentions(const char *code, const char *word);
/* These take lists that spaces separate. The position of a word that is not there is -1. */
int position_among(const char *word, const char *list);
bool is_one_of(const char *word, const char *list);
void add_words(Arena *arena, Words *words, const char *text);
/* Adds the string with control codes and broken UTF-8 spelled as \xNN. */
void text_add_printable(Text *text, const char *string, size_t length);
const char *printable(Arena *arena, const char *string);
/* A name from a model in double quotes, safe to print on a terminal and cut if very long. */
const char *quoted(Arena *arena, const char *name);

#endif
