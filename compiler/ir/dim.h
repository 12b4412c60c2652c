/* Dimensions: integers that are known now, or expressions over run-time symbols with bounds.
 *
 * An expression is a polynomial over symbols and over quotients, minima and maxima of other
 * expressions. Each is stored once, so equal polynomials are equal pointers. Arithmetic on
 * constants and bounds saturates at DIM_UNBOUNDED. */
#ifndef IR_DIM_H
#define IR_DIM_H

#include "base/context.h"
#include "base/table.h"

#define DIM_UNBOUNDED INT64_MAX

typedef struct DimExpr DimExpr;

typedef struct {
    int64_t constant;    /* the whole value if `expr` is NULL, else added to it */
    const DimExpr *expr; /* has no constant term */
} Dim;

typedef struct {
    const char *name; /* as the model or its user knows it */
    int index;        /* in DimPool.symbols */
    int64_t low, high;
    bool is_input; /* set by the caller; other symbols are set by a node */
} Symbol;

typedef struct {
    Context *context;
    Table interned;
    int factor_count;
    LIST(Symbol *) symbols;
} DimPool;

static inline Dim dim(int64_t constant)
{
    return (Dim){constant, NULL};
}

static inline bool is_fixed(Dim d)
{
    return !d.expr;
}

static inline bool dim_equal(Dim a, Dim b)
{
    return a.constant == b.constant && a.expr == b.expr;
}

static inline bool dim_is(Dim d, int64_t constant)
{
    return dim_equal(d, dim(constant));
}

Dim new_symbol(DimPool *pool, const char *name, int64_t low, int64_t high);
/* A symbol that stands for `d`, which is not fixed. The caller sets it, and proofs see through it.
 */
Dim new_symbol_for(Dim d, const char *name);
/* The symbol that `d` is, or NULL if it is anything else. */
Symbol *dim_symbol(Dim d);

Dim dim_add(Dim a, Dim b);
Dim dim_sub(Dim a, Dim b);
Dim dim_mul(Dim a, Dim b);
Dim dim_plus(Dim a, int64_t b);
Dim dim_times(Dim a, int64_t b);
/* These round down or up. A divisor below 1 counts as 1. */
Dim dim_div(Dim a, Dim b);
Dim dim_ceil_div(Dim a, Dim b);
/* a - b * dim_div(a, b) */
Dim dim_mod(Dim a, Dim b);
Dim dim_min(Dim a, Dim b);
Dim dim_max(Dim a, Dim b);
/* Whether a is b times a polynomial, and if so that polynomial. */
bool dim_divides(Dim a, Dim b, Dim *quotient);

int64_t dim_low(Dim d);
int64_t dim_high(Dim d);
/* True only if it holds for every value of the symbols. */
bool always_at_most(Dim a, Dim b);
bool never_equal(Dim a, Dim b);

/* The greatest common divisor of the coefficients: its values lie a multiple of that apart. */
int64_t dim_spacing(Dim d);
/* How many symbols and operations it takes to write it out. */
int64_t dim_length(Dim d);
/* Whether it is longer than `most`. A product is judged by its longest factor. */
bool dim_is_long(Dim d, int64_t most);
/* Whether it involves a symbol whose index is in [first, end). */
bool dim_uses_symbols(Dim d, int first, int end);
/* The value, given each symbol's by its index. */
int64_t dim_evaluate(Dim d, const int64_t *symbols);
/* For messages, as in "2 * seq + 1". A long one is given by its bounds, as in "0..40". */
const char *dim_text(Arena *arena, Dim d);
/* As a C expression that is safe inside any other, given each symbol's by its index. */
const char *dim_code(Arena *arena, Dim d, const char *const *symbols);

#endif
