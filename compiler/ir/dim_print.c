#include <inttypes.h>

#include "ir/dim_expr.h"

/* `symbols` is NULL for messages. */
static void print_dim(Text *text, Dim d, const char *const *symbols, bool as_operand);

static void print_factor(Text *text, const Factor *f, const char *const *symbols)
{
    if (f->kind == FACTOR_SYMBOL) {
        text_add(text,
                 symbols ? symbols[f->symbol->index] : printable(text->arena, f->symbol->name));
    } else if (f->kind == FACTOR_DIV && dim_low(f->a) >= 0 && dim_low(f->b) > 0) {
        text_add(text, "(");
        print_dim(text, f->a, symbols, true);
        text_add(text, " / ");
        print_dim(text, f->b, symbols, true);
        text_add(text, ")");
    } else {
        const char *name = f->kind == FACTOR_DIV ? "div" : f->kind == FACTOR_MIN ? "min" : "max";
        text_printf(text, "%s%s(", symbols ? "ox_size_" : "", name);
        print_dim(text, f->a, symbols, false);
        text_add(text, ", ");
        print_dim(text, f->b, symbols, false);
        text_add(text, ")");
    }
}

static void print_signed(Text *text, int64_t number, bool is_first, bool is_factor)
{
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;

    text_add(text, is_first ? (number < 0 ? "-" : "") : (number < 0 ? " - " : " + "));
    if (!is_factor || magnitude != 1)
        text_printf(text, "%" PRIu64 "%s", magnitude, is_factor ? " * " : "");
}

static bool may_overflow_int32(Dim d)
{
    double reach = d.constant < 0 ? -(double)d.constant : (double)d.constant;

    for (int i = 0; i < d.expr->count; i++) {
        int64_t low, high;
        term_bounds(&d.expr->terms[i], &low, &high);
        reach += -(double)low > (double)high ? -(double)low : (double)high;
    }
    return reach > INT32_MAX;
}

static void print_dim(Text *text, Dim d, const char *const *symbols, bool as_operand)
{
    if (!d.expr) {
        print_signed(text, d.constant, true, false);
        return;
    }

    bool needs_brackets = as_operand && !dim_symbol(d);
    text_add(text, needs_brackets ? "(" : "");
    for (int i = 0; i < d.expr->count; i++) {
        const Term *term = &d.expr->terms[i];
        print_signed(text, term->coefficient, i == 0, true);
        text_add(text, symbols && may_overflow_int32(d) ? "(int64_t)" : "");
        for (int j = 0; j < MOST_FACTORS && term->factors[j]; j++) {
            text_add(text, j ? " * " : "");
            print_factor(text, term->factors[j], symbols);
        }
    }
    if (d.constant)
        print_signed(text, d.constant, false, false);
    text_add(text, needs_brackets ? ")" : "");
}

const char *dim_text(Arena *arena, Dim d)
{
    enum { LONGEST = 8 };
    Text text = new_text(arena);

    if (dim_length(d) > LONGEST)
        return format(arena, "%" PRId64 "..%" PRId64, dim_low(d), dim_high(d));
    print_dim(&text, d, NULL, false);
    return text.data;
}

const char *dim_code(Arena *arena, Dim d, const char *const *symbols)
{
    Text text = new_text(arena);

    print_dim(&text, d, symbols, true);
    return text.data;
}
