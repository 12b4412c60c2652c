/* Whatever removes the most noise for its cost is widened first, until a simulation of the whole is
 * good enough. What proves needless is narrowed again. The result is then compiled and measured,
 * and if it falls short, the search goes on. */
#include <math.h>
#include <stdlib.h>

#include "quantize/measure/measure.h"
#include "quantize/write.h"

enum { MOST_SAMPLES = 1000, DEFAULT_SNR = 25, DEFAULT_SNR_WITH_4_BITS = 15 };

#define COST_OF_FLOAT 20.0 /* as a multiple of the work in integers */
#define SEGMENT_BYTES 4e3  /* of a function of 16 bits */
#define CODE_BYTES 2e4
#define LEAST_COST 0.002 /* any other kernel takes some flash */
#define BARGAIN 10       /* the share of the noise removed, over the cost */

typedef struct {
    Precision *precision;
    Width before, width;
    double cost, worth;
    int order;
} Widening;

typedef LIST(Widening) Widenings;

typedef LIST(Precision *) Precisions;

double least_snr(const Job *job)
{
    const QuantizeOptions *o = job->options;

    return o->min_snr.count         ? o->min_snr.items[0]
           : has_4_bit_weights(job) ? DEFAULT_SNR_WITH_4_BITS
                                    : DEFAULT_SNR;
}

static double weight_count(const Weights *w)
{
    return (double)tensor_count(w->rounded[IN_8_BITS].codes);
}

/* A layer's products cost little more with 16 bits. Other units go from 32-bit arithmetic to 64. */
static void add_costs(const Job *job, const Unit *unit, double weight_total, Precision *p)
{
    if (!unit || !unit->is_integer)
        return;
    p->cost[IN_16_BITS] += (unit->role == ROLE_LAYER ? 0.5 : 3) * unit->work / job->work;
    if (unit->role == ROLE_FUNCTION)
        p->cost[IN_16_BITS] += SEGMENT_BYTES / (weight_total + CODE_BYTES);
    p->cost[IN_FLOAT] += COST_OF_FLOAT * unit->work / job->work;
}

static void price_grid(const Job *job, Grid *grid, double weight_total)
{
    Precision *p = &grid->precision;

    p->cost[IN_16_BITS] = LEAST_COST;
    for (int i = 0; i < grid->points.count; i++) {
        const Point *point = grid->points.items[i];
        add_costs(job, point->writer, weight_total, p);
        for (int k = 0; k < point->readers.count; k++)
            add_costs(job, point->readers.items[k], weight_total, p);
    }
    p->cost[IN_FLOAT] += COST_OF_FLOAT * LEAST_COST + p->cost[IN_16_BITS];
}

static void price_widths(const Job *job, const Plan *plan)
{
    double total = 0;

    for (int i = 0; i < plan->weights.count; i++)
        total += weight_count(plan->weights.items[i]);
    for (int i = 0; i < plan->grids.count; i++)
        price_grid(job, plan->grids.items[i], total);
    for (int i = 0; i < plan->weights.count; i++) {
        Weights *w = plan->weights.items[i];
        double work = unit_of(plan, w->layer.node)->work;
        w->precision.cost[IN_8_BITS] = weight_count(w) / total;
        w->precision.cost[IN_16_BITS] = INFINITY;
        w->precision.cost[IN_FLOAT] =
            7 * weight_count(w) / total + COST_OF_FLOAT * (LEAST_COST + work / job->work);
    }
}

static Precisions precisions_in_use(Arena *arena, const Plan *plan)
{
    Precisions all = {0};

    for (int i = 0; i < plan->grids.count; i++)
        if (is_grid_live(plan->grids.items[i]))
            list_add(arena, &all, &plan->grids.items[i]->precision);
    for (int i = 0; i < plan->weights.count; i++)
        if (unit_of(plan, plan->weights.items[i]->layer.node)->is_integer)
            list_add(arena, &all, &plan->weights.items[i]->precision);
    return all;
}

static double predicted_noise(Arena *arena, const Plan *plan)
{
    Precisions all = precisions_in_use(arena, plan);
    double sum = 0;

    for (int i = 0; i < all.count; i++)
        sum += all.items[i]->noise[all.items[i]->width];
    return sum;
}

/* Its `precision` is NULL if nothing would gain `least_gain`. */
static Widening best_widening(Arena *arena, const Plan *plan, Width widest, double least_gain)
{
    Precisions all = precisions_in_use(arena, plan);
    Widening best = {0};

    for (int i = 0; i < all.count; i++) {
        Precision *p = all.items[i];
        for (Width width = p->width + 1; width <= p->widest && width <= widest; width++) {
            double gain = p->noise[p->width] - p->noise[width];
            double cost = p->cost[width] - p->cost[p->width];
            if (gain > least_gain && gain / cost > best.worth)
                best = (Widening){p, p->width, width, cost, .worth = gain / cost};
        }
    }
    return best;
}

static void set_width(Plan *plan, Precision *p, Width width)
{
    p->width = width;
    settle_plan(plan);
}

static int by_falling_cost(const void *a, const void *b)
{
    const Widening *first = a, *second = b;

    if (first->cost != second->cost)
        return first->cost < second->cost ? 1 : -1;
    return first->order - second->order;
}

/* Noises do not quite add, and one widening can make an earlier one needless. */
static void undo_needless(Simulation *s, Plan *plan, Widenings done, double goal)
{
    if (done.count)
        qsort(done.items, (size_t)done.count, sizeof *done.items, by_falling_cost);
    for (const Widening *w = done.items; w < LIST_END(done); w++) {
        show_count(s->job, "narrowing again", (int)(w - done.items), done.count);
        if (w->precision->width != w->width)
            continue;
        set_width(plan, w->precision,
                  w->width == IN_FLOAT && isfinite(w->precision->cost[IN_16_BITS]) ? IN_16_BITS
                                                                                   : w->before);
        if (simulated_noise(s) > goal)
            set_width(plan, w->precision, w->width);
    }
}

/* Returns whether anything was widened. */
static bool widen_until(Simulation *s, Plan *plan, double goal)
{
    Widenings done = {0};
    double checked = INFINITY; /* the prediction at the last simulation */

    for (;;) {
        double predicted = predicted_noise(s->arena, plan);
        if (predicted < 0.8 * checked) {
            if (simulated_noise(s) <= goal)
                break;
            checked = predicted;
        }

        Widening w = best_widening(s->arena, plan, IN_FLOAT, 0);
        if (!w.precision)
            break;
        w.order = done.count;
        list_add(s->arena, &done, w);
        set_width(plan, w.precision, w.width);
    }
    undo_needless(s, plan, done, goal);
    return done.count > 0;
}

/* Small tensors, such as the scores, often make much of the noise and cost nothing to widen. */
static void take_bargains(Arena *arena, Plan *plan, double allowed)
{
    for (double noise; (noise = predicted_noise(arena, plan)) > allowed / 100;) {
        Widening w = best_widening(arena, plan, IN_16_BITS, noise / 30);
        if (!w.precision || w.worth < BARGAIN * noise)
            return;
        set_width(plan, w.precision, w.width);
    }
}

static Verdict measure_result(Job *job, const Plan *plan, Traveller *exact, int64_t samples)
{
    Draft *d = write_qdq(job, plan, PORTS_IN_FLOAT);
    Traveller result = new_traveller(job, d->arena, d->model, (double)samples);
    Error *errors = NEW_ARRAY(job->arena, Error, job->judged.count);

    for (Tour t = start_tour(job, FOR_MEASURING, samples, "measuring the result");
         next_sample(&t);) {
        const Datum *wanted = travel(&t, exact, NULL), *got = travel(&t, &result, NULL);
        if (t.counts)
            add_errors(job, errors, wanted, got);
    }
    arena_free(d->arena);
    return (Verdict){errors, samples};
}

/* No widening can help with these. */
static void require_wide_ports(const Job *job, const Plan *plan, double allowed)
{
    for (int i = 0; i < plan->points.count; i++) {
        const Point *point = plan->points.items[i];
        double noise = point->grid->precision.noise[point->grid->precision.width];
        if (point->port_type && noise > allowed)
            fail(
                job->context,
                "as %s, %s %s alone leaves an SNR of %.1f dB, and --min-snr is %g\n"
                "help: %s it in float, or lower --min-snr",
                type_name(point->port_type), point->is_input ? "input" : "output",
                quoted(job->arena, (point->value == job->pixels ? job->image : point->value)->name),
                decibels(noise), least_snr(job),
                point->port_type == TYPE_INT16 ? "leave" : "make it int16, leave");
    }
}

Verdict choose_widths(Job *job, Plan *plan)
{
    enum { MOST_ROUNDS = 8 };
    double allowed = least_snr(job) ? pow(10, -least_snr(job) / 10) : INFINITY, margin = 0.9,
           noise = 0;
    int64_t samples = min64(samples_for(job, FOR_MEASURING), MOST_SAMPLES);
    Traveller exact = new_traveller(job, job->arena, job->original, (double)samples);
    Simulation *s = start_simulation(job, plan);

    measure_noise(s, allowed);
    require_wide_ports(job, plan, allowed);
    price_widths(job, plan);
    widen_until(s, plan, allowed);
    take_bargains(job->arena, plan, allowed);
    share_tables(s, allowed);
    for (int round = 0; round < MOST_ROUNDS; round++, margin *= margin) {
        correct_biases(s);

        Verdict verdict = measure_result(job, plan, &exact, samples);
        if ((noise = worst_share(job, verdict.errors)) <= allowed) {
            end_simulation(s);
            return verdict;
        }
        clear_shifts(plan);
        if (!widen_until(s, plan, simulated_noise(s) * margin * fmax(allowed / noise, 0.1)))
            break;
    }
    fail(job->context,
         "the best that integers give is an SNR of %.1f dB, and --min-snr is %g\n"
         "help: lower --min-snr, or leave the inputs and outputs in float",
         decibels(noise), least_snr(job));
}
