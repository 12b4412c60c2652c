/* The bounds of expressions, which size memory and prove comparisons.
 *
 * Adding up the terms' intervals loses what ties a factor to its operands: n - 7 * (n / 7) would
 * seem as large as n. So the newest factor is replaced by its operands, where they can cancel
 * against the older terms, and so on for a limited number of steps. */
#include "ir/dim_expr.h"

enum { MOST_STEPS = 96, LARGEST_MULTIPLIER = 1 << 20 };

/* A number up to this, times LARGEST_MULTIPLIER, can't overflow. */
#define LARGEST_TAME ((int64_t)1 << 40)

/* A bound that has saturated stays saturated. */
static int64_t add_bounds(int64_t a, int64_t b)
{
    return is_unbounded(a) ? a : is_unbounded(b) ? b : saturating_add(a, b);
}

void term_bounds(const Term *term, int64_t *low, int64_t *high)
{
    *low = *high = term->coefficient;
    for (int i = 0; i < MOST_FACTORS && term->factors[i]; i++) {
        const Factor *f = term->factors[i];
        int64_t a = saturating_mul(*low, f->low), b = saturating_mul(*low, f->high);
        int64_t c = saturating_mul(*high, f->low), d = saturating_mul(*high, f->high);
        *low = min64(min64(a, b), min64(c, d));
        *high = max64(max64(a, b), max64(c, d));
    }
}

static bool is_within(int64_t a, int64_t limit)
{
    return a >= -limit && a <= limit;
}

static bool has_tame_numbers(const Term *terms, int count, int64_t constant)
{
    for (int i = 0; i < count; i++)
        if (!is_within(terms[i].coefficient, LARGEST_TAME))
            return false;
    return is_within(constant, LARGEST_TAME);
}

static bool fits_into(const Sum *sum, Dim d)
{
    int count = d.expr ? d.expr->count : 0;

    return sum->count + count <= MOST_TERMS &&
           has_tame_numbers(d.expr ? d.expr->terms : NULL, count, d.constant);
}

static bool can_replace(const Sum *sum, const Term *term)
{
    const Factor *f = term->factors[0];

    if (!term->coefficient || term->factors[1] || (f->symbol && !f->a.expr))
        return false;
    if (f->kind == FACTOR_DIV && (f->b.expr || !is_within(f->b.constant, LARGEST_MULTIPLIER)))
        return false;
    return is_within(term->coefficient, LARGEST_MULTIPLIER) && fits_into(sum, f->a) &&
           fits_into(sum, f->b);
}

/* NULL if there is none, or no other term for its operands to cancel against. */
static const Term *term_to_replace(const Sum *sum)
{
    const Term *newest = NULL;
    int live = 0;

    for (int i = 0; i < sum->count; i++) {
        const Term *term = &sum->terms[i];
        live += term->coefficient != 0;
        if (can_replace(sum, term) && (!newest || term->factors[0]->id > newest->factors[0]->id))
            newest = term;
    }
    return live > 1 && has_tame_numbers(sum->terms, sum->count, sum->constant) ? newest : NULL;
}

static void add_terms(Sum *sum, const Term *terms, int count, int64_t times, const Term *but)
{
    for (int i = 0; i < count; i++) {
        Term term = terms[i];
        term.coefficient = saturating_mul(term.coefficient, times);
        if (term.coefficient && &terms[i] != but)
            add_term(sum, term);
    }
}

static int64_t lowest(const Sum *sum, int steps);

/* A lower bound of the sum, with `term`'s factor replaced by `operand` and the rest scaled. */
static int64_t lowest_with(const Sum *sum, int64_t times, const Term *term, Dim operand, int steps)
{
    Sum next;

    next.pool = sum->pool;
    next.count = 0;
    next.constant = sum->constant * times + term->coefficient * operand.constant;
    add_terms(&next, sum->terms, sum->count, times, term);
    if (operand.expr)
        add_terms(&next, operand.expr->terms, operand.expr->count, term->coefficient, NULL);
    return lowest(&next, steps);
}

static int64_t lowest_by_replacing(const Sum *sum, const Term *term, int steps)
{
    const Factor *f = term->factors[0];
    bool is_added = term->coefficient > 0;

    if (f->kind == FACTOR_SYMBOL)
        return lowest_with(sum, 1, term, f->a, steps);
    if (f->kind == FACTOR_DIV) { /* a - b < b * (a / b) <= a */
        int64_t b = f->b.constant;
        int64_t scaled = lowest_with(sum, b, term, dim_plus(f->a, is_added ? 1 - b : 0), steps);
        return is_unbounded(scaled) ? -DIM_UNBOUNDED : -floor_div(-scaled, b);
    }

    int64_t with_a = lowest_with(sum, 1, term, f->a, steps / 2);
    int64_t with_b = lowest_with(sum, 1, term, f->b, steps / 2);
    return is_added == (f->kind == FACTOR_MAX) ? max64(with_a, with_b) : min64(with_a, with_b);
}

static int64_t lowest(const Sum *sum, int steps)
{
    const Term *term = steps > 0 ? term_to_replace(sum) : NULL;
    int64_t total = sum->constant;

    for (int i = 0; i < sum->count; i++) {
        int64_t low, high;
        term_bounds(&sum->terms[i], &low, &high);
        total = add_bounds(total, low);
    }
    return term ? max64(total, lowest_by_replacing(sum, term, steps - 1)) : total;
}

static int64_t lowest_multiple(const DimExpr *expr, int64_t times)
{
    Sum sum;

    sum.pool = expr->pool;
    sum.constant = sum.count = 0;
    add_terms(&sum, expr->terms, expr->count, times, NULL);
    return max64(lowest(&sum, MOST_STEPS), -DIM_UNBOUNDED);
}

void find_bounds(DimExpr *expr)
{
    expr->low = lowest_multiple(expr, 1);
    expr->high = -lowest_multiple(expr, -1);
}

int64_t dim_low(Dim d)
{
    return d.expr ? add_bounds(d.expr->low, d.constant) : d.constant;
}

int64_t dim_high(Dim d)
{
    return d.expr ? add_bounds(d.expr->high, d.constant) : d.constant;
}

bool always_at_most(Dim a, Dim b)
{
    if (dim_high(a) <= dim_low(b))
        return true;
    return dim_low(a) <= dim_high(b) && dim_low(dim_sub(b, a)) >= 0;
}

bool never_equal(Dim a, Dim b)
{
    if (!a.expr && !b.expr)
        return a.constant != b.constant;
    return always_at_most(dim_plus(a, 1), b) || always_at_most(dim_plus(b, 1), a);
}
