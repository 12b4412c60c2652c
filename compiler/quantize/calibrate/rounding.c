/* Rounds weights so as to keep a layer's output, and not each weight, close to what it was.
 *
 * Errors e in a filter give its output an error whose mean is e . mean(x), which the bias takes
 * out, and whose variance is e' H e, for H the covariance of x. With H = L L', that is the sum of
 * the squares of L' e. Going from the last weight to the first, each one settles one of those
 * terms, and is rounded to make it least. This is Babai's nearest plane, known for networks as
 * GPTQ. */
#include <math.h>

#include "quantize/calibrate/calibrate.h"

/* One block of a group's taps, in order of rising variance. */
typedef struct {
    int64_t count;
    int64_t taps[TAPS_IN_BLOCK];
    double *lower; /* [count, count] */
} Block;

typedef struct {
    const Layer *layer;
    const Moments *moments; /* or NULL */
    int64_t group, block_count;
    Block *blocks;
    double lowest, highest;  /* of the codes */
    double *weights, *codes; /* of the filter at hand */
} Rounder;

static double mean_of(const Rounder *r, int64_t tap)
{
    return r->moments->sums[r->group * r->layer->taps + tap] / (double)r->moments->rows;
}

static double covariance(const Rounder *r, int64_t a, int64_t b)
{
    int64_t width = block_width(r->layer), row = r->group * r->layer->taps + max64(a, b);

    if (!r->moments)
        return a == b;
    return r->moments->products[row * width + min64(a, b) % width] / (double)r->moments->rows -
           mean_of(r, a) * mean_of(r, b);
}

static void sort_taps(const Rounder *r, Block *block, int64_t first)
{
    for (int64_t i = 0; i < block->count; i++) {
        double variance = covariance(r, first + i, first + i);
        int64_t at = i;
        for (; at > 0 && covariance(r, block->taps[at - 1], block->taps[at - 1]) > variance; at--)
            block->taps[at] = block->taps[at - 1];
        block->taps[at] = first + i;
    }
}

/* Cholesky's method. The fewer the windows that were seen, the less their correlations are trusted.
 */
static void factor_block(const Rounder *r, Block *block)
{
    int64_t n = block->count;
    double distrust = r->moments ? 0.5 * (double)n / (double)r->moments->rows : 0, damping = 1e-30;

    for (int64_t i = 0; r->moments && i < n; i++)
        damping +=
            0.01 *
            (covariance(r, block->taps[i], block->taps[i]) + pow(mean_of(r, block->taps[i]), 2)) /
            (double)n;
    for (int64_t i = 0; i < n; i++) {
        double *row = block->lower + i * n;
        for (int64_t j = 0; j <= i; j++) {
            double sum = covariance(r, block->taps[i], block->taps[j]);
            if (i == j)
                sum += sum * distrust + damping;
            for (int64_t k = 0; k < j; k++)
                sum -= row[k] * block->lower[j * n + k];
            row[j] = i == j ? sqrt(fmax(sum, damping)) : sum / block->lower[j * n + j];
        }
    }
}

static void start_group(Rounder *r, int64_t group)
{
    int64_t width = block_width(r->layer);

    r->group = group;
    for (int64_t b = 0; b < r->block_count; b++) {
        r->blocks[b].count = min64(width, r->layer->taps - b * width);
        sort_taps(r, &r->blocks[b], b * width);
        factor_block(r, &r->blocks[b]);
    }
}

/* Sets the codes, and returns the variance of the output's error. */
static double round_filter(const Rounder *r, double scale)
{
    double variance = 0;

    for (const Block *block = r->blocks; block < r->blocks + r->block_count; block++) {
        double owed[TAPS_IN_BLOCK] = {0};
        for (int64_t i = block->count - 1; i >= 0; i--) {
            const double *row = block->lower + i * block->count;
            double weight = r->weights[block->taps[i]];
            double code =
                fmin(fmax(rint((weight - owed[i] / row[i]) / scale), r->lowest), r->highest);
            double error = code * scale - weight;
            r->codes[block->taps[i]] = code;
            for (int64_t k = 0; k <= i; k++)
                owed[k] += row[k] * error;
            variance += owed[i] * owed[i];
        }
    }
    return variance;
}

/* The scale that clips nothing, or with 4 bits, whichever smaller one does best. */
static float choose_scale(const Rounder *r, Width width, double least)
{
    enum { SHRINKINGS = 16 };
    double full = least, least_variance = INFINITY;
    float best = 0;

    for (int64_t tap = 0; tap < r->layer->taps; tap++)
        full = fmax(full, r->weights[tap] / (r->weights[tap] < 0 ? r->lowest : r->highest));
    for (int k = 0; width == IN_4_BITS && k < SHRINKINGS; k++) {
        float scale = (float)(full * (1 - 0.5 * k / SHRINKINGS));
        double variance = round_filter(r, scale);
        if (variance < least_variance) {
            least_variance = variance;
            best = scale;
        }
    }
    return best ? best : (float)full;
}

/* The compiler gives all of a layer's filters one shift, so their scales can't be far apart. */
static double least_scale(const Layer *l, double highest)
{
    double largest = 0;

    for (int64_t i = 0; i < l->filters * l->taps; i++)
        largest = fmax(largest, fabsf(l->weights[i]));
    return largest > 1e-20 ? largest / highest / 4096 : 1 / highest;
}

static void store_filter(const Rounder *r, int64_t filter, double scale, const Rounded *out)
{
    enum { PRIOR_ROWS = 4 }; /* a mean of few windows is taken only in part */
    double drift = 0;

    set_number(out->scales, filter, scale);
    for (int64_t tap = 0; tap < r->layer->taps; tap++) {
        set_int(out->codes, weight_index(r->layer, filter, tap), (int64_t)r->codes[tap]);
        drift += r->moments ? (r->codes[tap] * scale - r->weights[tap]) * mean_of(r, tap) : 0;
    }
    if (r->moments)
        ((float *)out->bias->data)[filter] -=
            (float)(drift * (double)r->moments->rows / (double)(r->moments->rows + PRIOR_ROWS));
}

Rounded round_weights(Arena *arena, const Weights *weights, Width width)
{
    const Layer *l = &weights->layer;
    Arena *passing = inner_arena(arena);
    Shape shape = onnx_constant(node_input(l->node, LAYER_WEIGHTS))->shape;
    Rounded out = {new_tensor(arena, width == IN_4_BITS ? TYPE_INT4 : TYPE_INT8, shape),
                   new_tensor(arena, TYPE_FLOAT32, SHAPE(dim(l->filters))),
                   tensor_of(arena, TYPE_FLOAT32, l->channels, l->bias)};
    Rounder r = {l,
                 weights->moments && weights->moments->rows ? weights->moments : NULL,
                 .block_count = ceil_div(l->taps, block_width(l)),
                 .lowest = width == IN_4_BITS ? -8 : -127,
                 .highest = width == IN_4_BITS ? 7 : 127,
                 .weights = NEW_ARRAY(passing, double, l->taps),
                 .codes = NEW_ARRAY(passing, double, l->taps)};
    double least = least_scale(l, r.highest);

    r.blocks = NEW_ARRAY(passing, Block, r.block_count);
    for (int64_t b = 0; b < r.block_count; b++)
        r.blocks[b].lower = NEW_ARRAY(passing, double, block_width(l) * block_width(l));
    for (int64_t filter = 0; filter < l->filters; filter++) {
        if (!filter || group_of(l, filter) != r.group)
            start_group(&r, group_of(l, filter));
        for (int64_t tap = 0; tap < l->taps; tap++)
            r.weights[tap] = l->weights[weight_index(l, filter, tap)];

        float scale = choose_scale(&r, width, least);
        round_filter(&r, scale);
        store_filter(&r, filter, scale, &out);
    }
    arena_free(passing);
    return out;
}
