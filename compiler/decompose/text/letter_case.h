/* Unicode's simple case mappings, which are the same in every locale. */
#ifndef DECOMPOSE_TEXT_LETTER_CASE_H
#define DECOMPOSE_TEXT_LETTER_CASE_H

#include "decompose/core/op.h"

typedef enum { TO_LOWER, TO_UPPER } CaseChange;

/* Every `step`-th character from `first` to `last` moves by `shift`. */
typedef struct {
    int32_t first, last, step, shift;
} CaseRun;

/* In ascending order. */
const CaseRun *case_runs(CaseChange change, int *count);
Value *change_case(Value *strings, CaseChange change);

#endif
