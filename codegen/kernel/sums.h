/* Running totals in plain kernels. Long sums of floats go through partial sums. */
#ifndef KERNEL_SUMS_H
#define KERNEL_SUMS_H

#include "kernel/writer.h"

typedef struct {
    Kernel *kernel;
    ScalarOp op;
    ElemType type;
    bool is_long;
} Total;

/* Also sets up %call start(name), %call add(name, term) and %call end(name). */
const Total *kernel_total(Kernel *k, ScalarOp op, ElemType type, int64_t most_terms);
/* Declares the variable `name`. A NULL `first` term is the operation's identity. */
void start_total(const Total *t, Text *out, const char *name, const char *first);
/* The statement that takes in a term. */
const char *total_step(const Total *t, const char *name, const char *term);
/* After this, `name` holds the total so far. */
void end_total(const Total *t, Text *out, const char *name);
/* A pool's result, from the C variables `total` and `count`. Elements of an integer `type` were
 * summed less their zero point. */
const char *average_code(const Kernel *k, const Pooling *pooling, ElemType type);

#endif
