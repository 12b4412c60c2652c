#include "driver/refused_sizes.h"

#include <inttypes.h>

typedef LIST(const Node *) Checks;

/* The main graph's checks of sizes that need only the symbols with a value, which is not negative.
 */
static Checks decided_checks(Arena *arena, const Graph *g, const int64_t *symbols)
{
    Checks checks = {0};

    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        bool is_decided = n->prim == PRIM_CHECK && !n->in_count && n->origins.count &&
                          n->requirement.status == STATUS_BAD_DIMENSION;
        for (int k = 0; is_decided && k < g->module->dims.symbols.count; k++)
            is_decided = symbols[k] >= 0 || !dim_uses_symbols(n->requirement.size, k, k + 1);
        if (is_decided)
            list_add(arena, &checks, n);
    }
    return checks;
}

static const Node *failing_check(const Checks *checks, const int64_t *symbols)
{
    for (int i = 0; i < checks->count; i++)
        if (dim_evaluate(checks->items[i]->requirement.size, symbols) < 0)
            return checks->items[i];
    return NULL;
}

static const char *describe_check(Arena *arena, const Node *check)
{
    return format(arena, "at %s, %s", describe_origin(arena, check->origins.items[0]),
                  check->requirement.meaning);
}

static int64_t *unset_symbols(Arena *arena, const Graph *g)
{
    int64_t *symbols = NEW_ARRAY(arena, int64_t, g->module->dims.symbols.count);

    for (int i = 0; i < g->module->dims.symbols.count; i++)
        symbols[i] = -1;
    return symbols;
}

static void note_symbol(Context *context, const Graph *g, const Symbol *symbol)
{
    enum { MOST_TRIED = 1 << 16, MOST_LISTED = 3 };
    Arena *arena = context->arena;
    int64_t *symbols = unset_symbols(arena, g), *size = &symbols[symbol->index], refused = 0;
    Text accepted = new_text(arena);
    const Node *cause = NULL;
    int listed = 0;

    *size = symbol->low;

    Checks checks = decided_checks(arena, g, symbols);
    for (; *size <= min64(symbol->high, symbol->low + MOST_TRIED); ++*size) {
        const Node *check = failing_check(&checks, symbols);
        if (check && !cause) {
            cause = check;
            refused = *size;
        }
        if (!check && listed++ < MOST_LISTED)
            text_join(&accepted, ", ", format(arena, "%" PRId64, *size));
        if (cause && listed >= MOST_LISTED)
            break;
    }
    if (cause)
        report(context, SEVERITY_NOTE,
               "some sizes of %s return ERROR_DIMENSION, such as %" PRId64 "\n%s\nhelp: %s%s",
               quoted(arena, symbol->name), refused, describe_check(arena, cause),
               listed ? "the smallest that pass are " : "try other bounds with --dim",
               text_string(&accepted));
}

void note_refused_sizes(Context *context, const Program *program)
{
    for (int i = 0; i < program->dim_fields.count; i++)
        if (program->dim_fields.items[i].symbol)
            note_symbol(context, program->interface.graph, program->dim_fields.items[i].symbol);
}

const char *describe_refused_sizes(Arena *arena, const Program *program, const int32_t *dims)
{
    const Graph *g = program->interface.graph;
    int64_t *symbols = unset_symbols(arena, g);
    Text text = new_text(arena);

    for (int i = 0; i < program->dim_fields.count; i++) {
        const Symbol *symbol = program->dim_fields.items[i].symbol;
        if (!symbol)
            continue;
        symbols[symbol->index] = dims[i];
        text_join(&text, ", ", format(arena, "%s is %d", quoted(arena, symbol->name), dims[i]));
    }

    Checks checks = decided_checks(arena, g, symbols);
    const Node *check = failing_check(&checks, symbols);
    if (check)
        text_join(&text, "\n", describe_check(arena, check));
    return text_string(&text);
}
