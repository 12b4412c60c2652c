/* Each activation compiles to a table, and equal tables are stored once. In a small model they are
 * a fair part of the flash, so activations take one another's grids where that costs next to
 * nothing. */
#include <stdlib.h>

#include "quantize/measure/measure.h"

enum { TABLE_BYTES = 256, MOST_TRIES = 3 };

#define LEAST_SHARE 0.1 /* of the weights' bytes, that the tables must be */
#define MOST_LOSS 1.05  /* as a factor on the noise, for all of them together */

typedef struct {
    const Unit *unit;
    Grid *from, *to;
    bool is_shared; /* it has taken another's grids */
} LookUp;

typedef LIST(LookUp) LookUps;

static bool is_free(const Point *point)
{
    return point->grid->may_clip && !point->grid->is_symmetric && point->factor == 1 &&
           point->grid->precision.width == IN_8_BITS;
}

static int by_falling_range(const void *a, const void *b)
{
    const Grid *first = ((const LookUp *)a)->from, *second = ((const LookUp *)b)->from;

    if (first->best.high != second->best.high)
        return first->best.high < second->best.high ? 1 : -1;
    return first->index - second->index;
}

static LookUps find_look_ups(const Simulation *s)
{
    LookUps all = {0};

    for (int i = 0; i < s->plan->units.count; i++) {
        const Unit *u = s->plan->units.items[i];
        if (u->role == ROLE_FUNCTION && u->is_integer && u->inputs.count == 1 &&
            u->outputs.count == 1 && is_free(u->inputs.items[0]) && is_free(u->outputs.items[0]))
            list_add(s->arena, &all,
                     ((LookUp){u, u->inputs.items[0]->grid, .to = u->outputs.items[0]->grid}));
    }
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_falling_range);
    return all;
}

static double weight_bytes(const Plan *plan)
{
    double bytes = 0;

    for (int i = 0; i < plan->weights.count; i++) {
        const Weights *w = plan->weights.items[i];
        bytes += (double)tensor_bytes(w->rounded[w->precision.narrowest].codes);
    }
    return bytes;
}

static bool nearly_covers(Range outer, Range inner)
{
    double slack = 0.05 * (inner.high - inner.low);

    return outer.low <= inner.low + slack && outer.high >= inner.high - slack;
}

static bool could_serve(const LookUp *giver, const LookUp *taker)
{
    const OnnxNodes *a = &giver->unit->nodes, *b = &taker->unit->nodes;

    for (int i = 0; i < a->count && a->count == b->count; i++)
        if (!streq(a->items[i]->origin.op_type, b->items[i]->origin.op_type))
            return false;
    return a->count == b->count && !giver->is_shared &&
           nearly_covers(giver->from->best, taker->from->best) &&
           nearly_covers(giver->to->best, taker->to->best);
}

static bool try_sharing(Simulation *s, const LookUp *giver, const LookUp *taker, double most_noise)
{
    Range from = taker->from->best, to = taker->to->best;

    taker->from->best = giver->from->best;
    taker->to->best = giver->to->best;
    if (simulated_noise(s) > most_noise) {
        taker->from->best = from;
        taker->to->best = to;
        return false;
    }
    measure_grid(s, taker->from, IN_8_BITS);
    measure_grid(s, taker->to, IN_8_BITS);
    return true;
}

void share_tables(Simulation *s, double allowed)
{
    LookUps all = find_look_ups(s);

    if ((all.count - 1) * TABLE_BYTES < LEAST_SHARE * weight_bytes(s->plan) ||
        !holds_samples_out(s->job))
        return;

    double most_noise = MOST_LOSS * simulated_noise(s);
    for (int i = 1; i < all.count && most_noise < allowed; i++) {
        LookUp *taker = &all.items[i];
        show_count(s->job, "sharing tables", i, all.count);
        for (int k = i - 1, tries = 0; k >= 0 && tries < MOST_TRIES && !taker->is_shared; k--) {
            tries += could_serve(&all.items[k], taker);
            taker->is_shared = could_serve(&all.items[k], taker) &&
                               try_sharing(s, &all.items[k], taker, most_noise);
        }
    }
}
