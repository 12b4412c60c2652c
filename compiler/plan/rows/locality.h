/* Which nodes can run a row at a time. Rows lie along the first axis that is longer than 1. */
#ifndef PLAN_ROWS_LOCALITY_H
#define PLAN_ROWS_LOCALITY_H

#include "ir/graph.h"

/* Output row r reads `extent` rows, from r * stride - before on. */
typedef struct {
    int64_t stride, extent, before;
    bool is_padded;
} Reach;

int row_axis(const Value *v);
int64_t row_count(const Value *v);
int64_t row_elements(const Value *v);
/* Whether each row of v lies within the same row of its storage. */
bool keeps_rows(const Value *v);

/* Whether each output row needs only a few rows of the operands. */
bool works_by_rows(const Node *n);
/* The other operands are constants. */
bool is_read_by_rows(const Node *n, int operand);
Reach reach_of(const Node *n, int operand);
/* Whether it only combines its operand into a total for each channel, as a global pool does. */
bool takes_totals(const Node *n);
Totals totals_of(const Node *n);

#endif
