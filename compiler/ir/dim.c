#include <stdlib.h>

#include "ir/dim_expr.h"

static int compare_terms(const void *left, const void *right)
{
    const Term *a = left, *b = right;

    for (int i = 0; i < MOST_FACTORS; i++)
        if (a->factors[i] != b->factors[i])
            return (a->factors[i] ? a->factors[i]->id : 0) -
                   (b->factors[i] ? b->factors[i]->id : 0);
    return 0;
}

_Noreturn static void too_complex(DimPool *pool)
{
    fail(pool->context, "a size depends on too many run-time dimensions\n"
                        "help: fix some of them, as in --dim NAME=16");
}

void add_term(Sum *sum, Term term)
{
    if (!term.factors[0]) {
        sum->constant = saturating_add(sum->constant, term.coefficient);
        return;
    }
    for (int i = 0; i < sum->count; i++) {
        if (!compare_terms(&sum->terms[i], &term)) {
            sum->terms[i].coefficient = saturating_add(sum->terms[i].coefficient, term.coefficient);
            return;
        }
    }
    if (sum->count == MOST_TERMS)
        too_complex(sum->pool);
    sum->terms[sum->count++] = term;
}

/* The terms of a dimension, with the constant as the last. */
static int term_count(Dim d)
{
    return (d.expr ? d.expr->count : 0) + 1;
}

static Term term_at(Dim d, int i)
{
    return d.expr && i < d.expr->count ? d.expr->terms[i] : (Term){.coefficient = d.constant};
}

static int64_t length_of(const Factor *f)
{
    return f->symbol ? 1 : saturating_add(saturating_add(dim_length(f->a), dim_length(f->b)), 1);
}

int64_t dim_length(Dim d)
{
    return d.expr ? d.expr->length : 0;
}

bool dim_is_long(Dim d, int64_t most)
{
    bool has_product = false;

    for (int i = 0; i + 1 < term_count(d); i++) {
        const Term *term = &d.expr->terms[i];
        has_product |= term->factors[1] != NULL;
        for (int j = 0; j < MOST_FACTORS && term->factors[j]; j++)
            if (length_of(term->factors[j]) > most)
                return true;
    }
    return !has_product && dim_length(d) > most;
}

static Dim finish(Sum *sum)
{
    DimPool *pool = sum->pool;
    int count = 0;

    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].coefficient)
            sum->terms[count++] = sum->terms[i];
    if (!count)
        return dim(sum->constant);
    qsort(sum->terms, (size_t)count, sizeof(Term), compare_terms);

    size_t bytes = (size_t)count * sizeof(Term);
    DimExpr *expr = table_find(&pool->interned, sum->terms, bytes);
    if (!expr) {
        Arena *arena = pool->context->arena;
        expr = NEW(arena, DimExpr);
        *expr = (DimExpr){pool, count, .terms = arena_copy(arena, sum->terms, 1, bytes)};
        for (int i = 0; i < count; i++)
            for (int j = 0; j < MOST_FACTORS && expr->terms[i].factors[j]; j++)
                expr->length = saturating_add(expr->length, length_of(expr->terms[i].factors[j]));
        find_bounds(expr);
        table_insert(arena, &pool->interned, expr->terms, bytes, expr);
    }
    return (Dim){sum->constant, expr};
}

static void start_sum(Sum *sum, Dim a, Dim b)
{
    sum->pool = a.expr ? a.expr->pool : b.expr ? b.expr->pool : NULL;
    sum->constant = sum->count = 0;
}

static Dim dim_of_term(DimPool *pool, Term term)
{
    Sum sum;

    start_sum(&sum, dim(0), dim(0));
    sum.pool = pool;
    add_term(&sum, term);
    return finish(&sum);
}

static Dim dim_of_factor(DimPool *pool, Factor wanted)
{
    if (wanted.low == wanted.high && wanted.kind != FACTOR_SYMBOL)
        return dim(wanted.low);

    Arena *arena = pool->context->arena;
    Dim key[] = {dim(wanted.kind), wanted.a, wanted.b};
    Factor *factor = wanted.symbol ? NULL : table_find(&pool->interned, key, sizeof key);
    if (!factor) {
        factor = arena_copy(arena, &wanted, 1, sizeof wanted);
        factor->id = ++pool->factor_count;
        table_insert(arena, &pool->interned, arena_copy(arena, key, 1, sizeof key), sizeof key,
                     factor);
    }
    return dim_of_term(pool, (Term){1, {factor}});
}

static Dim add_symbol(DimPool *pool, const char *name, int64_t low, int64_t high, Dim meaning)
{
    Symbol *symbol = NEW(pool->context->arena, Symbol);

    *symbol = (Symbol){.name = name, .index = pool->symbols.count, .low = low, .high = high};
    list_add(pool->context->arena, &pool->symbols, symbol);
    return dim_of_factor(
        pool, (Factor){FACTOR_SYMBOL, .symbol = symbol, .a = meaning, .low = low, .high = high});
}

Dim new_symbol(DimPool *pool, const char *name, int64_t low, int64_t high)
{
    return add_symbol(pool, name, low, high, dim(0));
}

Dim new_symbol_for(Dim d, const char *name)
{
    return add_symbol(d.expr->pool, name, dim_low(d), dim_high(d), d);
}

/* The f of d = f + constant, or NULL. */
static const Factor *sole_factor(Dim d)
{
    const Term *term = d.expr && d.expr->count == 1 ? d.expr->terms : NULL;

    return term && term->coefficient == 1 && !term->factors[1] ? term->factors[0] : NULL;
}

Symbol *dim_symbol(Dim d)
{
    const Factor *f = d.constant ? NULL : sole_factor(d);

    return f ? f->symbol : NULL;
}

int64_t dim_spacing(Dim d)
{
    int64_t common = 0;

    for (int i = 0; i + 1 < term_count(d); i++)
        common = common_divisor(common, llabs(max64(d.expr->terms[i].coefficient, -DIM_UNBOUNDED)));
    return common;
}

Dim dim_add(Dim a, Dim b)
{
    if (!a.expr || !b.expr)
        return (Dim){saturating_add(a.constant, b.constant), a.expr ? a.expr : b.expr};

    Sum sum;
    start_sum(&sum, a, b);
    for (int i = 0; i < term_count(a); i++)
        add_term(&sum, term_at(a, i));
    for (int i = 0; i < term_count(b); i++)
        add_term(&sum, term_at(b, i));
    return finish(&sum);
}

Dim dim_sub(Dim a, Dim b)
{
    return dim_add(a, dim_times(b, -1));
}

static Term multiply_terms(DimPool *pool, Term a, Term b)
{
    Term product = {.coefficient = saturating_mul(a.coefficient, b.coefficient)};

    for (int i = 0, j = 0;;) {
        const Factor *f = i < MOST_FACTORS ? a.factors[i] : NULL;
        const Factor *g = j < MOST_FACTORS ? b.factors[j] : NULL;
        if (!f && !g)
            return product;
        if (i + j == MOST_FACTORS)
            too_complex(pool);

        bool f_is_first = f && (!g || f->id <= g->id);
        product.factors[i + j] = f_is_first ? f : g;
        i += f_is_first;
        j += !f_is_first;
    }
}

Dim dim_mul(Dim a, Dim b)
{
    if (!a.expr && !b.expr)
        return dim(saturating_mul(a.constant, b.constant));

    Sum sum;
    start_sum(&sum, a, b);
    for (int i = 0; i < term_count(a); i++)
        for (int j = 0; j < term_count(b); j++)
            if (term_at(a, i).coefficient && term_at(b, j).coefficient)
                add_term(&sum, multiply_terms(sum.pool, term_at(a, i), term_at(b, j)));
    return finish(&sum);
}

Dim dim_plus(Dim a, int64_t b)
{
    return dim_add(a, dim(b));
}

Dim dim_times(Dim a, int64_t b)
{
    return dim_mul(a, dim(b));
}

static bool divide_terms(Term a, Term b, Term *quotient)
{
    int kept = 0, matched = 0;

    if (!b.coefficient || is_unbounded(a.coefficient) || a.coefficient % b.coefficient)
        return false;
    *quotient = (Term){.coefficient = a.coefficient / b.coefficient};
    for (int i = 0; i < MOST_FACTORS && a.factors[i]; i++) {
        if (a.factors[i] == b.factors[matched])
            matched++;
        else
            quotient->factors[kept++] = a.factors[i];
    }
    return matched == MOST_FACTORS || !b.factors[matched];
}

/* The greatest term, by degree and then by factors, which multiplication keeps the greatest. */
static Term leading_term(Dim d)
{
    Term best = {.coefficient = d.constant};

    for (int i = 0, best_degree = 0; i + 1 < term_count(d); i++) {
        int degree = 0;
        while (degree < MOST_FACTORS && d.expr->terms[i].factors[degree])
            degree++;
        if (degree > best_degree) {
            best = d.expr->terms[i];
            best_degree = degree;
        }
    }
    return best;
}

bool dim_divides(Dim a, Dim b, Dim *quotient)
{
    *quotient = dim(0);
    for (int step = 0; step <= MOST_TERMS && !dim_is(a, 0); step++) {
        Term term;
        if (!divide_terms(leading_term(a), leading_term(b), &term))
            return false;

        Dim part = a.expr ? dim_of_term(a.expr->pool, term) : dim(term.coefficient);
        *quotient = dim_add(*quotient, part);
        a = dim_sub(a, dim_mul(part, b));
    }
    return dim_is(a, 0);
}

static Dim opaque_quotient(Dim a, Dim b)
{
    int64_t low = dim_low(a), high = dim_high(a);

    if (!a.expr && !b.expr)
        return dim(floor_div(a.constant, b.constant));
    return dim_of_factor(a.expr ? a.expr->pool : b.expr->pool,
                         (Factor){FACTOR_DIV, .a = a, .b = b,
                                  .low = floor_div(low, low < 0 ? dim_low(b) : dim_high(b)),
                                  .high = floor_div(high, high < 0 ? dim_high(b) : dim_low(b))});
}

Dim dim_div(Dim a, Dim b)
{
    Dim whole;

    if (dim_high(b) <= 1)
        return a;
    if (!a.expr && !b.expr)
        return opaque_quotient(a, b);
    if (dim_divides(a, b, &whole))
        return whole;
    if (b.expr)
        return opaque_quotient(a, b);

    /* (b * whole + rest) / b = whole + rest / b */
    whole = dim(floor_div(a.constant, b.constant));
    for (int i = 0; i < a.expr->count; i++) {
        Term term;
        if (divide_terms(a.expr->terms[i], (Term){.coefficient = b.constant}, &term))
            whole = dim_add(whole, dim_of_term(a.expr->pool, term));
    }
    return dim_add(whole, opaque_quotient(dim_sub(a, dim_mul(whole, b)), b));
}

Dim dim_ceil_div(Dim a, Dim b)
{
    return dim_plus(dim_div(dim_plus(a, -1), b), 1);
}

Dim dim_mod(Dim a, Dim b)
{
    return dim_sub(a, dim_mul(dim_div(a, b), b));
}

static Dim extreme(FactorKind kind, Dim a, Dim b)
{
    int64_t (*pick)(int64_t, int64_t) = kind == FACTOR_MIN ? min64 : max64;

    if (!a.expr && !b.expr)
        return dim(pick(a.constant, b.constant));
    if (always_at_most(a, b))
        return kind == FACTOR_MIN ? a : b;
    if (always_at_most(b, a))
        return kind == FACTOR_MIN ? b : a;

    /* max(max(x, j) + c, k) = max(x + c, k) if k >= j + c, and likewise for min. */
    const Factor *inner = b.expr ? NULL : sole_factor(a);
    if (inner && inner->kind == kind && !inner->b.expr &&
        pick(saturating_add(inner->b.constant, a.constant), b.constant) == b.constant)
        return extreme(kind, dim_plus(inner->a, a.constant), b);
    return dim_of_factor(a.expr ? a.expr->pool : b.expr->pool,
                         (Factor){kind, .a = a.expr ? a : b, .b = a.expr ? b : a,
                                  .low = pick(dim_low(a), dim_low(b)),
                                  .high = pick(dim_high(a), dim_high(b))});
}

Dim dim_min(Dim a, Dim b)
{
    return extreme(FACTOR_MIN, a, b);
}

Dim dim_max(Dim a, Dim b)
{
    return extreme(FACTOR_MAX, a, b);
}

bool dim_uses_symbols(Dim d, int first, int end)
{
    for (int i = 0; i + 1 < term_count(d); i++) {
        for (int j = 0; j < MOST_FACTORS && d.expr->terms[i].factors[j]; j++) {
            const Factor *f = d.expr->terms[i].factors[j];
            if (f->symbol
                    ? f->symbol->index >= first && f->symbol->index < end
                    : dim_uses_symbols(f->a, first, end) || dim_uses_symbols(f->b, first, end))
                return true;
        }
    }
    return false;
}

static int64_t evaluate_factor(const Factor *f, const int64_t *symbols)
{
    if (f->kind == FACTOR_SYMBOL)
        return symbols[f->symbol->index];

    int64_t a = dim_evaluate(f->a, symbols), b = dim_evaluate(f->b, symbols);
    return f->kind == FACTOR_DIV   ? floor_div(a, b)
           : f->kind == FACTOR_MIN ? min64(a, b)
                                   : max64(a, b);
}

int64_t dim_evaluate(Dim d, const int64_t *symbols)
{
    int64_t total = 0;

    for (int i = 0; i < term_count(d); i++) {
        Term term = term_at(d, i);
        for (int j = 0; j < MOST_FACTORS && term.factors[j]; j++)
            term.coefficient =
                saturating_mul(term.coefficient, evaluate_factor(term.factors[j], symbols));
        total = saturating_add(total, term.coefficient);
    }
    return total;
}
