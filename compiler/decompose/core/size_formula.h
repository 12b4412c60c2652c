/* Exporters name some axes by a formula, such as "past + 1", "past + seq" or "2*frames". */
#ifndef DECOMPOSE_CORE_SIZE_FORMULA_H
#define DECOMPOSE_CORE_SIZE_FORMULA_H

#include "base/text.h"

typedef struct {
    int64_t factor;
    const char *name; /* NULL for a number alone */
} SizeTerm;

typedef LIST(SizeTerm) SizeTerms;

/* The terms to add up. There are none if the text is a plain name, or no such sum. */
SizeTerms parse_size_formula(Arena *arena, const char *text);

#endif
