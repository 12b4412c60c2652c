#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { INDENT = 4, LONGEST_QUOTED_NAME = 200 };

const char *text_string(const Text *text)
{
    return text->data ? text->data : "";
}

/* Room for `extra` more characters and a NUL. */
static char *reserve(Text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;

    if (needed > text->capacity) {
        size_t capacity = text->capacity ? needed + needed / 2 : needed; /* most never grow */
        text->data = arena_resize(text->arena, text->data, text->capacity, capacity);
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void text_write(Text *text, const char *data, size_t length)
{
    char *end = reserve(text, length);

    memcpy(end, data, length);
    end[length] = '\0';
    text->length += length;
}

void text_add(Text *text, const char *string)
{
    text_write(text, string, strlen(string));
}

void text_vprintf(Text *text, const char *format, va_list arguments)
{
    char small[256];
    va_list again;

    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(small, sizeof small, format, arguments);
    if (length < sizeof small) {
        text_write(text, small, length);
    } else {
        vsnprintf(reserve(text, length), length + 1, format, again);
        text->length += length;
    }
    va_end(again);
}

void text_printf(Text *text, const char *format, ...)
{
    PRINT_ARGUMENTS(text, format);
}

void text_join(Text *text, const char *separator, const char *item)
{
    if (text->length)
        text_add(text, separator);
    text_add(text, item);
}

void text_indent(Text *text, int columns)
{
    columns = columns < 0 ? 0 : columns;

    char *end = reserve(text, (size_t)columns);

    memset(end, ' ', (size_t)columns);
    end[columns] = '\0';
    text->length += (size_t)columns;
}

void text_line(Text *text, const char *format, ...)
{
    text_indent(text, text->indent);
    PRINT_ARGUMENTS(text, format);
    text_add(text, "\n");
}

void text_open(Text *text, const char *format, ...)
{
    text_indent(text, text->indent);
    PRINT_ARGUMENTS(text, format);
    text_add(text, " {\n");
    text->indent += INDENT;
}

void text_else(Text *text)
{
    text->indent -= INDENT;
    text_open(text, "} else");
}

void text_close(Text *text)
{
    text->indent -= INDENT;
    text_line(text, "}");
}

char *format(Arena *arena, const char *format, ...)
{
    Text text = new_text(arena);

    PRINT_ARGUMENTS(&text, format);
    return text.data;
}

char *copy_string(Arena *arena, const char *start, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);

    if (length)
        memcpy(copy, start, length);
    return copy;
}

bool streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool starts_with(const char *string, const char *prefix)
{
    while (*prefix && *string == *prefix)
        string++, prefix++;
    return !*prefix;
}

bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), tail = strlen(suffix);

    return length >= tail && streq(string + length - tail, suffix);
}

bool is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool mentions(const char *code, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = code; length && (at = strstr(at, word)); at++)
        if ((at == code || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return true;
    return false;
}

int position_among(const char *word, const char *list)
{
    size_t length = strlen(word);

    for (int position = 0; *list; position++) {
        size_t entry = strcspn(list, " ");
        if (entry == length && !strncmp(list, word, length))
            return position;
        list += entry + (list[entry] == ' ');
    }
    return -1;
}

bool is_one_of(const char *word, const char *list)
{
    return position_among(word, list) >= 0;
}

void add_words(Arena *arena, Words *words, const char *text)
{
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        list_add(arena, words, copy_string(arena, text, length));
        text += length;
    }
}

/* The length of the printable character at `p`, or 0 for a control code or broken UTF-8. */
static int printable_length(const unsigned char *p)
{
    if (*p < 0x80)
        return *p >= ' ' && *p != 0x7f;
    if (*p < 0xc2 || *p > 0xf4)
        return 0;

    int length = *p < 0xe0 ? 2 : *p < 0xf0 ? 3 : 4;
    uint32_t code = *p & (0x7fu >> length);
    for (int i = 1; i < length; i++) {
        if ((p[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (p[i] & 0x3fu);
    }
    bool is_overlong = code < (length == 4 ? 0x10000u : length == 3 ? 0x800u : 0x80u);
    if (is_overlong || (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff)
        return 0;

    bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0xa0 || reorders_text ? 0 : length;
}

void text_add_printable(Text *text, const char *string, size_t length)
{
    for (const char *p = string; p < string + length;) {
        int character = printable_length((const unsigned char *)p);
        if (character)
            text_write(text, p, (size_t)character);
        else
            text_printf(text, "\\x%02x", (unsigned char)*p);
        p += character ? character : 1;
    }
}

const char *printable(Arena *arena, const char *string)
{
    Text text = new_text(arena);

    text_add_printable(&text, string, strlen(string));
    return text_string(&text);
}

const char *quoted(Arena *arena, const char *name)
{
    Text text = new_text(arena);
    size_t length = strnlen(name, LONGEST_QUOTED_NAME);

    text_add(&text, "\"");
    text_add_printable(&text, name, length);
    text_add(&text, name[length] ? "...\"" : "\"");
    return text.data;
}
