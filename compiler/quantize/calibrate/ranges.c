/* The range for 8 bits is the one with the least squared error, from rounding and from clipping.
 * Where only an activation function reads a tensor, the error is taken after that function, so the
 * parts that it flattens are cut off. The function is known from the values that were seen. */
#include <math.h>

#include "quantize/calibrate/calibrate.h"

enum { BINS = 2048, CANDIDATES = 128, STEPS = 255, ENOUGH_VALUES = 20000 };

#define LARGEST 1e30         /* stands for infinity */
#define CLIPPING_WEIGHT 2    /* new inputs go further out than the samples */
#define MASKED_LOGIT (-5e3f) /* a row of these is hidden whole, and saturating keeps it level */
#define RESULT_HEADROOM 1.25
#define LOGIT_HEADROOM 0.15
#define NEGLIGIBLE_LOGIT 9 /* below its row's total, a logit counts for a ten-thousandth */

typedef struct {
    double count, x, y; /* the last two are sums */
} Bin;

struct RangeFinder {
    Grid *grid;
    const Point *watched;
    const OnnxValue *function, *softmax; /* the result of the one that reads it, or NULL */
    double least_total;                  /* the logarithm of a softmax's denominator */
    Bin *bins;                           /* NULL where nothing may be clipped */
    double count;                        /* of the values seen */
    int64_t at_low, at_high;             /* how many samples reach each extreme */
};

static const Unit *sole_reader(const Point *point)
{
    const Unit *reader =
        point->readers.count == 1 && !point->is_output ? point->readers.items[0] : NULL;

    return reader && reader->outputs.count == 1 ? reader : NULL;
}

static bool has_port_or_constant(const Grid *grid)
{
    for (int i = 0; i < grid->points.count; i++) {
        const Point *point = grid->points.items[i];
        if (point->is_input || point->port_type || onnx_constant(point->value))
            return true;
    }
    return false;
}

static bool is_written_by(const Grid *grid, const char *op_types)
{
    const Unit *writer = grid->points.items[0]->writer;

    return writer && is_operator(writer->nodes.items[writer->nodes.count - 1], op_types);
}

/* Whether it is a result that no later layer refines. */
static bool is_final(const Point *point)
{
    for (int i = 0; i < point->readers.count; i++) {
        const Unit *reader = point->readers.items[i];
        if (reader->role == ROLE_LAYER || reader->role == ROLE_PRODUCT ||
            (reader->is_integer && !passes_integers(reader)))
            return false;
        for (int k = 0; reader->is_integer && k < reader->outputs.count; k++)
            if (!is_final(reader->outputs.items[k]))
                return false;
    }
    return true;
}

static bool holds_final_result(const Grid *grid)
{
    for (int i = 0; i < grid->points.count; i++)
        if (grid->points.items[i]->twin)
            return false;
    return is_final(grid->points.items[0]);
}

RangeFinder *new_range_finder(Arena *arena, Grid *grid, OnnxValues *wanted)
{
    RangeFinder *f = NEW(arena, RangeFinder);
    const Unit *reader;

    *f = (RangeFinder){grid, grid->points.items[0], .least_total = LARGEST};
    while ((reader = sole_reader(f->watched)) && reader->outputs.items[0]->parent == f->watched &&
           passes_integers(reader) && !is_operator(reader->nodes.items[0], "Gather"))
        f->watched = reader->outputs.items[0];
    if (reader && reader->role == ROLE_FUNCTION)
        f->function = reader->outputs.items[0]->value;
    if (reader && is_operator(reader->nodes.items[0], "Softmax") && reader->nodes.count == 1)
        f->softmax = reader->outputs.items[0]->value;
    grid->may_clip = !f->softmax && !has_port_or_constant(grid) &&
                     !is_written_by(grid, "Softmax") && !holds_final_result(grid);
    if (grid->may_clip)
        f->bins = NEW_ARRAY(arena, Bin, BINS);
    grid->is_whole = grid->points.items[0]->is_input;
    list_add(arena, wanted, f->watched->value);
    if (f->function || f->softmax)
        list_add(arena, wanted, reader->outputs.items[0]->value);
    for (int i = 0; i < grid->points.count; i++)
        if (grid->points.items[i]->is_state)
            list_add(arena, wanted, grid->points.items[i]->value);
    return f;
}

static void widen_range(Grid *grid, const Tensor *t, double factor)
{
    const float *x = t->data;
    int64_t count = tensor_count(t);
    float low = 0, high = 0;

    for (int64_t i = 0; i < count; i++) {
        low = x[i] < low ? x[i] : low;
        high = x[i] > high ? x[i] : high;
    }
    for (int64_t i = 0; grid->is_whole && i < count; i++)
        grid->is_whole = x[i] / factor == rint(x[i] / factor);
    grid->seen.low = fmax(fmin(grid->seen.low, low / factor), -LARGEST);
    grid->seen.high = fmin(fmax(grid->seen.high, high / factor), LARGEST);
}

void see_extremes(RangeFinder *f, const Probe *probe, const Datum *outputs)
{
    const Tensor *t = probed(probe, outputs, f->watched->value);
    const float *x = t->data, *y = f->softmax ? probed(probe, outputs, f->softmax)->data : NULL;

    widen_range(f->grid, t, f->watched->factor);
    for (int i = 0; i < f->grid->points.count; i++) {
        const Point *point = f->grid->points.items[i];
        if (point->is_state)
            widen_range(f->grid, probed(probe, outputs, point->value), point->factor);
    }
    for (int64_t i = 0, count = y ? tensor_count(t) : 0; i < count; i++)
        if (y[i] > 1e-4f && x[i] > MASKED_LOGIT)
            f->least_total = fmin(f->least_total, x[i] - logf(y[i]));
}

static void count_extremes(RangeFinder *f, const Tensor *t)
{
    const float *x = t->data;
    float low = (float)(f->grid->seen.low * f->watched->factor),
          high = (float)(f->grid->seen.high * f->watched->factor);

    bool has_low = false, has_high = false;

    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        has_low |= x[i] == low;
        has_high |= x[i] == high;
    }
    f->at_low += has_low;
    f->at_high += has_high;
    f->count += (double)tensor_count(t);
}

void see_distribution(RangeFinder *f, const Probe *probe, const Datum *outputs)
{
    const Tensor *t = probed(probe, outputs, f->watched->value);
    const float *x = t->data, *y = f->function ? probed(probe, outputs, f->function)->data : x;
    Range seen = f->grid->seen;
    double per_unit = BINS / (seen.high - seen.low), inverse = 1 / f->watched->factor;

    count_extremes(f, t);
    for (int64_t i = 0, count = f->bins ? tensor_count(t) : 0; i < count; i++) {
        double at = (x[i] * inverse - seen.low) * per_unit;
        if (x[i] == 0 || !(at >= 0 && at < BINS + 1) || !isfinite(y[i])) /* 0 is always exact */
            continue;

        Bin *bin = &f->bins[at < BINS ? (int)at : BINS - 1];
        bin->count++;
        bin->x += x[i] * inverse;
        bin->y += y[i];
    }
}

/* The bins that are not empty, with means in place of sums. */
typedef struct {
    Bin bins[BINS];
    double slopes[BINS];
    int count;
} Curve;

static void trace_curve(const Bin *bins, Curve *c)
{
    for (const Bin *bin = bins; bin < bins + BINS; bin++)
        if (bin->count)
            c->bins[c->count++] = (Bin){bin->count, bin->x / bin->count, bin->y / bin->count};
    for (int i = 0; i < c->count && c->count > 1; i++) {
        const Bin *left = &c->bins[i - (i > 0)], *right = &c->bins[i + (i < c->count - 1)];
        c->slopes[i] = (right->y - left->y) / (right->x - left->x);
    }
}

static double curve_at(const Curve *c, double x)
{
    int i = 1;

    while (i < c->count - 1 && c->bins[i].x < x)
        i++;

    const Bin *left = &c->bins[i - 1], *right = &c->bins[i];
    return left->y + (right->y - left->y) * (x - left->x) / (right->x - left->x);
}

static double error_of(const Curve *c, Range r)
{
    double step = (r.high - r.low) / STEPS, at_low = curve_at(c, r.low),
           at_high = curve_at(c, r.high), error = 0;

    for (int i = 0; i < c->count; i++) {
        const Bin *bin = &c->bins[i];
        double clipped = bin->x < r.low ? bin->y - at_low : bin->x > r.high ? bin->y - at_high : 0;
        double rounded = c->slopes[i] * step;
        error += bin->count * (CLIPPING_WEIGHT * clipped * clipped + rounded * rounded / 12);
    }
    return error;
}

static Range symmetric(Range r)
{
    return (Range){-fmax(-r.low, r.high), fmax(-r.low, r.high)};
}

/* Moves each end in turn. */
static Range least_error_range(const Curve *c, Range seen, bool is_symmetric)
{
    enum { TURNS = 4 };
    Range best = seen = is_symmetric ? symmetric(seen) : seen;
    double least = error_of(c, best);

    for (int turn = 0; turn < (is_symmetric ? 1 : TURNS); turn++) {
        for (int k = 0; k < CANDIDATES; k++) {
            double share = pow(1.0 / 64, (double)k / CANDIDATES);
            Range r = {turn % 2 || is_symmetric ? seen.low * share : best.low,
                       turn % 2 ? best.high : seen.high * share};
            double error = error_of(c, r);
            if (error < least) {
                least = error;
                best = r;
            }
        }
    }
    return best;
}

/* The extremes of few values fall short of those to come, as they would for a normal distribution.
 * An extreme that recurs is a bound, and an end that was cut is no guess. */
static void add_headroom(const RangeFinder *f)
{
    Grid *grid = f->grid;
    double factor = sqrt(log(ENOUGH_VALUES) / log(fmax(f->count, 10)));

    if (holds_final_result(grid)) /* a clipped result is plainly wrong */
        factor = fmax(factor, RESULT_HEADROOM);
    if (factor <= 1 || grid->is_whole || onnx_constant(grid->points.items[0]->value) ||
        is_written_by(grid, "Softmax Sigmoid HardSigmoid Tanh"))
        return;
    if (f->at_low < 2 && grid->best.low < 0.9 * grid->seen.low)
        grid->best.low *= factor;
    if (f->at_high < 2 && grid->best.high > 0.9 * grid->seen.high)
        grid->best.high *= factor;
}

void choose_range(const RangeFinder *f)
{
    Grid *grid = f->grid;
    Curve curve = {0};

    if (f->softmax && f->least_total < LARGEST)
        grid->seen.low =
            fmin(fmax(grid->seen.low, (f->least_total - NEGLIGIBLE_LOGIT) / f->watched->factor), 0);
    /* The highest logits decide the result, so these must not be clipped. */
    if (f->softmax)
        grid->seen.high += LOGIT_HEADROOM * (grid->seen.high - grid->seen.low);
    /* The samples may hold no confident case. The compiler's softmax needs an eighth of the range.
     */
    if (is_written_by(grid, "Softmax Sigmoid") && holds_final_result(grid))
        grid->seen.high = 1;
    else if (is_written_by(grid, "Softmax"))
        grid->seen.high = fmax(grid->seen.high, 0.125);
    grid->best = grid->seen;
    if (f->bins)
        trace_curve(f->bins, &curve);
    if (curve.count > 1)
        grid->best = least_error_range(&curve, grid->seen, grid->is_symmetric);
    add_headroom(f);
}

/* How low a term must go to take each of its sums to the bottom of that sum's range. */
static double lowest_needed(const Point *term)
{
    double lowest = 0;

    for (int i = 0; i < term->readers.count; i++) {
        const Unit *unit = term->readers.items[i];
        if (!unit->is_integer || unit->nodes.count > 1 ||
            !is_operator(unit->nodes.items[0], "Add") || unit->inputs.count != 2)
            return -LARGEST;

        const Point *sum = unit->outputs.items[0],
                    *other = unit->inputs.items[unit->inputs.items[0] == term];
        lowest = fmin(lowest,
                      sum->grid->seen.low * sum->factor - other->grid->seen.high * other->factor);
    }
    return lowest;
}

/* An attention mask is far below anything that matters to the softmax after it. */
void cut_masks(const Plan *plan)
{
    for (int i = plan->grids.count - 1; i >= 0; i--) {
        Grid *grid = plan->grids.items[i];
        const Point *term = grid->points.items[0];
        double needed =
            grid->points.count == 1 && !term->is_output ? lowest_needed(term) : -LARGEST;
        if (grid->seen.low < 4 * needed)
            grid->seen = grid->best = (Range){needed, grid->seen.high};
    }
}
