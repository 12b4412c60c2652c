/* How a dimension's expression is stored; for the dim*.c files alone. */
#ifndef IR_DIM_EXPR_H
#define IR_DIM_EXPR_H

#include "ir/dim.h"

enum { MOST_FACTORS = 8, MOST_TERMS = 64 };

typedef enum { FACTOR_SYMBOL, FACTOR_DIV, FACTOR_MIN, FACTOR_MAX } FactorKind;

typedef struct {
    FactorKind kind;
    int id; /* orders factors, and does not depend on addresses */
    Symbol *symbol;
    Dim a, b; /* a symbol that names an expression has that in `a` */
    int64_t low, high;
} Factor;

/* A coefficient times a product. Factors are sorted by id, and unused places are NULL. */
typedef struct {
    int64_t coefficient;
    const Factor *factors[MOST_FACTORS];
} Term;

struct DimExpr {
    DimPool *pool;
    int count;
    const Term *terms; /* sorted by their factors */
    int64_t low, high;
    int64_t length; /* the factors that it takes to write it out */
};

/* A polynomial being built. */
typedef struct {
    DimPool *pool;
    int64_t constant;
    int count;
    Term terms[MOST_TERMS];
} Sum;

void add_term(Sum *sum, Term term);
void term_bounds(const Term *term, int64_t *low, int64_t *high);
/* Sets `low` and `high` from the terms. */
void find_bounds(DimExpr *expr);

static inline bool is_unbounded(int64_t a)
{
    return a == DIM_UNBOUNDED || a <= -DIM_UNBOUNDED;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;

    if (__builtin_add_overflow(a, b, &sum))
        return a > 0 ? DIM_UNBOUNDED : -DIM_UNBOUNDED;
    return sum;
}

static inline int64_t saturating_mul(int64_t a, int64_t b)
{
    int64_t product;

    if (__builtin_mul_overflow(a, b, &product))
        return (a > 0) == (b > 0) ? DIM_UNBOUNDED : -DIM_UNBOUNDED;
    return product;
}

static inline int64_t floor_div(int64_t a, int64_t b)
{
    b = max64(b, 1);
    return a / b - (a % b < 0);
}

#endif
