#include "decompose/core/size_formula.h"

#include <stdlib.h>
#include <string.h>

/* Reads a product of numbers and at most one name, and moves *text past it. */
static bool read_term(Arena *arena, const char **text, SizeTerm *term)
{
    for (;; ++*text) {
        const char *word = *text + strspn(*text, " ");
        size_t length = strcspn(word, " +-*");
        if (!length)
            return false;
        if (strspn(word, "0123456789") == length)
            term->factor *= min64(strtoll(word, NULL, 10), INT32_MAX);
        else if (term->name)
            return false;
        else
            term->name = copy_string(arena, word, length);
        if (llabs(term->factor) >= INT32_MAX)
            return false;
        *text = word + length + strspn(word + length, " ");
        if (**text != '*')
            return true;
    }
}

SizeTerms parse_size_formula(Arena *arena, const char *text)
{
    SizeTerms terms = {0};

    if (!strpbrk(text, "+-*"))
        return terms;
    for (char sign = '+'; sign; sign = *text++) {
        SizeTerm term = {.factor = sign == '-' ? -1 : 1};
        if (!strchr("+-", sign) || !read_term(arena, &text, &term))
            return (SizeTerms){0};
        list_add(arena, &terms, term);
    }
    return terms;
}
