/* Cuts the lines of a sliding window's output into strips. Where the width is known, they are
 * unrolled. Otherwise the outputs that reach the padding go one by one. */
#include "kernels/depthwise/sliding.h"

#include <math.h>

#include "kernel/integer_layer.h"
#include "kernel/vector/tile_sums.h"

enum { WIDEST_UNROLLED = 7, WIDEST_STRIP = 12, ROLLED_STRIP = 6, VECTORS_PER_PIXEL = 4 };

/* The share of an axis's taps that miss the padding, roughly. */
static double share_inside(const SweepAxis *a)
{
    double outside = (double)max64(dim_high(axis_span(a)) - dim_high(a->inputs), 0);

    return 1 /
           (1 + outside * outside / (double)(2 * a->size * a->stride * dim_high(a->outputs) + 1));
}

/* For one output, on a core without vectors. A strip shares its loads and its loops. Each weight
 * lies apart from the last, so is a read of flash. */
static double output_cycles(const KernelPlan *plan, const Sliding *s)
{
    bool is_conv = plan->node->prim == PRIM_CONV, is_rolled = plan->goal == GOAL_FLASH;
    double width =
        is_rolled ? 1 : (double)min64(max64(dim_high(s->across.outputs), 1), WIDEST_STRIP);
    double taps = (double)s->across.size * share_inside(&s->across);
    double tap =
        is_conv ? product_cycles(plan) + (1 + flash_waits(plan, FLASH_READ_BYTES)) / width
                : (plan->node->pool.kind == POOL_MAX ? 8 : 2) + plan->isa->soft_float_cycles / 2.0;
    double row = taps * (tap + 10 * is_rolled) + (taps + 8) / width + (double)s->across.stride;

    return (double)s->down.size * share_inside(&s->down) * row + finishing_cycles(plan) +
           12 / width;
}

static bool plan_sliding(KernelPlan *plan, Sliding *s)
{
    const Node *n = plan->node;
    const Value *x = n->in[0];
    bool is_sum = n->prim == PRIM_CONV || n->pool.kind != POOL_MAX;

    if (x->type != TYPE_FLOAT32 || window_of(n)->rank != 2 || !most_elements(x->shape) ||
        (is_sum && window_size(window_of(n)) > LONGEST_PLAIN_SUM))
        return false;

    Sweep sweep = sweep_through(n, plan_input(plan, x, "x").access);
    const SweepAxis *columns = &sweep.columns;
    /* A signal that lies along the rows is taken as one long row. */
    bool is_signal = dim_is(columns->inputs, 1) && columns->size == 1 &&
                     dim_is(columns->outputs, 1) && dim_is(columns->before, 0);
    *s = (Sliding){.down = is_signal ? sweep.columns : sweep.rows,
                   .across = is_signal ? sweep.rows : sweep.columns,
                   .images = sweep.batch,
                   .channels = dim_at(x->shape, -1),
                   .multiplier = 1};
    plan_result(plan);
    overwrite_behind_strips(plan, &sweep, WIDEST_STRIP);
    if (plan->isa->lanes == 1)
        plan->cycles = fmin((double)most_elements(n->out[0]->shape) * output_cycles(plan, s),
                            0.99 * plan->cycles);
    return plan_gain(plan, plan->isa->lanes == 1 ? 1 : 2.0 * plan->isa->lanes,
                     plan->goal == GOAL_FLASH ? 0 : 800);
}

static bool plan_pool(KernelPlan *plan)
{
    return plan_sliding(plan, PLAN_CHOICES(plan, Sliding));
}

static const Tensor *pack_taps(const KernelPlan *plan)
{
    return pack_codes(plan, ((const Sliding *)plan->choices)->weights);
}

static bool plan_depthwise(KernelPlan *plan)
{
    const Node *n = plan->node;
    Sliding *s = PLAN_CHOICES(plan, Sliding);
    int64_t filters = dim_at(n->out[0]->shape, -1).constant;

    if (!is_depthwise(n) || !filters || !plan_sliding(plan, s))
        return false;

    Weights *weights = NEW(plan->arena, Weights);
    *weights = plan_filters(plan, 1, 1);
    s->weights = weights;
    s->multiplier = filters / n->conv.groups;
    plan_weights(plan, weights, (int)ceil_div(filters, plan->isa->lanes), pack_taps);
    plan_input(plan, n->in[IN_BIAS], "bias");
    return true;
}

const char *window_start(const Kernel *k, const SweepAxis *axis, const char *position)
{
    return plus(k, times(k, position, dim(axis->stride)), dim_times(axis->before, -1));
}

static int64_t strip_extent(const SweepAxis *a, int64_t outputs)
{
    return (outputs - 1) * a->stride + (a->size - 1) * a->dilation + 1;
}

static int64_t widest_strip(const Sliding *s)
{
    int spare = s->kernel->isa->registers - (s->weights ? (int)s->across.size : 0) - 2 -
                2 * pairs_products(s->kernel->plan);

    return min64(spare, WIDEST_STRIP);
}

static Strip unrolled_strip(const Sliding *s, int64_t first, int64_t outputs)
{
    int64_t left = first * s->across.stride - s->across.before.constant;

    return (Strip){.outputs = outputs,
                   .vectors = 1,
                   .is_unrolled = true,
                   .first_inside = max64(-left, 0),
                   .end_inside =
                       min64(s->across.inputs.constant - left, strip_extent(&s->across, outputs))};
}

/* Strips differ in width by at most one. Neighbours that have the same text share a loop. */
static void write_unrolled_strips(const Sliding *s)
{
    int64_t outputs = s->across.outputs.constant, count = ceil_div(outputs, widest_strip(s));
    int64_t width = outputs / count, narrow_end = (count - outputs % count) * width;

    for (int64_t first = 0, end = 0; first < outputs; first = end) {
        Strip strip = unrolled_strip(s, first, width + (first >= narrow_end)), next = strip;
        while (end < outputs && next.outputs == strip.outputs &&
               next.first_inside == strip.first_inside && next.end_inside == strip.end_inside) {
            end += strip.outputs;
            next = unrolled_strip(s, end, width + (end >= narrow_end));
        }
        const Span span = {dim(first), dim(end), strip.outputs, .has_siblings = count > 1};
        write_strip(s, strip, open_span(s->kernel, "ox", span));
        close_span(s->kernel, span);
    }
}

static void write_rolled_strips(const Sliding *s, int64_t width)
{
    Kernel *k = s->kernel;
    const SweepAxis *a = &s->across;
    const Strip single = {1, .vectors = k->plan->goal == GOAL_FLASH ? 1 : VECTORS_PER_PIXEL};

    text_open(&k->body, "for (int ox = 0; ox < %s; ox++)", size_code(k, a->outputs));
    if (width > 1) {
        const char *left = window_start(k, a, "ox");
        text_open(&k->body, "if (%s >= 0 && %s <= %s && ox + %" PRId64 " <= %s)", left, left,
                  size_code(k, dim_plus(s->across.inputs, -strip_extent(a, width))), width,
                  size_code(k, a->outputs));
        write_strip(s, (Strip){width, .vectors = 1}, "ox");
        text_line(&k->body, "ox += %" PRId64 ";", width - 1);
        text_line(&k->body, "continue;");
        text_close(&k->body);
    }
    write_strip(s, single, "ox");
    text_close(&k->body);
}

/* Every window must reach the input, and few strips the padding. */
static bool can_unroll(const Sliding *s)
{
    const SweepAxis *a = &s->across;
    int64_t widest = widest_strip(s);
    int64_t overhang =
        max64(a->before.constant, axis_span(a).constant - a->before.constant - a->inputs.constant);

    return is_fixed(s->across.inputs) && is_fixed(a->before) && is_fixed(a->outputs) &&
           widest > 1 && a->size <= WIDEST_UNROLLED && a->stride <= WIDEST_UNROLLED &&
           a->dilation <= widest && overhang <= widest && overhang < strip_extent(a, 1) &&
           s->across.inputs.constant >= a->dilation && s->kernel->plan->goal != GOAL_FLASH;
}

static void write_lines(Kernel *k)
{
    Sliding sliding = *(const Sliding *)k->plan->choices, *s = &sliding;
    const Span lines = {dim(0), dim_mul(s->images, s->down.outputs), .step = 1};
    bool has_strips = k->plan->goal != GOAL_FLASH && dim_high(s->across.outputs) >= ROLLED_STRIP;

    s->kernel = k;
    if (s->weights)
        write_filters(k, s->weights);
    s->line = open_shared_span(k, "line", lines);

    const char *oy = dim_is(s->images, 1) ? s->line : remainder_of(k, s->line, s->down.outputs);
    text_line(&k->body, "int top = %s;", window_start(k, &s->down, oy));
    write_poll(k, &k->body,
               dim_high(dim_mul(s->across.outputs, dim_at(k->node->out[0]->shape, -1))));
    if (can_unroll(s))
        write_unrolled_strips(s);
    else
        write_rolled_strips(s, has_strips ? ROLLED_STRIP : 1);
    close_span(k, lines);
}

const KernelRow sliding_kernels[] = {
    {"depthwise", PRIM_CONV, plan_depthwise, write_lines},
    {"pool", PRIM_POOL, plan_pool, write_lines},
    {0},
};
