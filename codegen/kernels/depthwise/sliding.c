/* Cuts the lines of a sliding window's output into strips. Where the width is known, they are
 * unrolled. Otherwise the outputs that reach the padding go one by one. */
#include "kernels/depthwise/sliding.h"

#include "kernels/product/float/product.h"

enum { WIDEST_UNROLLED = 7, WIDEST_STRIP = 12, ROLLED_STRIP = 6, VECTORS_PER_PIXEL = 4 };

bool is_float_depthwise(const Node *n, const void *traits)
{
    return is_float_layer(n, traits) && n->conv.window->rank == 2 && n->conv.groups > 1 &&
           dim_is(dim_at(n->in[IN_WEIGHTS]->shape, -1), 1);
}

bool is_float_pool(const Node *n, const void *traits)
{
    (void)traits;
    return n->in[0]->type == TYPE_FLOAT32 && n->pool.window->rank == 2 &&
           most_elements(n->in[0]->shape) &&
           (n->pool.kind == POOL_MAX || window_size(n->pool.window) <= LONGEST_PLAIN_SUM);
}

/* A signal that lies along the rows is taken as one long row. */
static Sliding describe(Kernel *k, const Window *window)
{
    Shape shape = k->node->in[0]->shape;
    const WindowAxis *columns = &window->axes[1];
    bool is_signal = dim_is(shape.dims[2], 1) && columns->size == 1 &&
                     dim_is(columns->outputs, 1) && dim_is(columns->before, 0);

    return (Sliding){.kernel = k,
                     .down = window->axes[is_signal ? 1 : 0],
                     .across = window->axes[is_signal ? 0 : 1],
                     .images = shape.dims[0],
                     .height = shape.dims[is_signal ? 2 : 1],
                     .width = shape.dims[is_signal ? 1 : 2],
                     .channels = shape.dims[3],
                     .multiplier = 1};
}

const char *window_start(const Kernel *k, const WindowAxis *axis, const char *position)
{
    return plus(k, times(k, position, dim(axis->stride)), dim_times(axis->before, -1));
}

static int64_t strip_extent(const WindowAxis *a, int64_t outputs)
{
    return (outputs - 1) * a->stride + (a->size - 1) * a->dilation + 1;
}

static int64_t widest_strip(const Sliding *s)
{
    int spare =
        vector_traits(s->kernel->target)->registers - (s->weights ? (int)s->across.size : 0) - 2;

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
                       min64(s->width.constant - left, strip_extent(&s->across, outputs))};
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
    const WindowAxis *a = &s->across;
    const Strip single = {1, .vectors = k->options->goal == GOAL_FLASH ? 1 : VECTORS_PER_PIXEL};

    text_open(&k->body, "for (int ox = 0; ox < %s; ox++)", size_code(k, a->outputs));
    if (width > 1) {
        const char *left = window_start(k, a, "ox");
        text_open(&k->body, "if (%s >= 0 && %s <= %s && ox + %" PRId64 " <= %s)", left, left,
                  size_code(k, dim_plus(s->width, -strip_extent(a, width))), width,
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
    const WindowAxis *a = &s->across;
    int64_t widest = widest_strip(s);
    int64_t overhang = max64(a->before.constant, window_reach(a).constant - s->width.constant);

    return is_fixed(s->width) && is_fixed(a->before) && is_fixed(a->outputs) && widest > 1 &&
           a->size <= WIDEST_UNROLLED && a->stride <= WIDEST_UNROLLED && a->dilation <= widest &&
           overhang <= widest && overhang < strip_extent(a, 1) &&
           s->width.constant >= a->dilation && s->kernel->options->goal != GOAL_FLASH;
}

static void write_lines(Sliding *s, const Window *window)
{
    Kernel *k = s->kernel;
    Operand x = kernel_input(k, k->node->in[0], "x");
    const Span lines = {dim(0), dim_mul(s->images, s->down.outputs), .step = 1};
    bool has_strips = k->options->goal != GOAL_FLASH && dim_high(s->across.outputs) >= ROLLED_STRIP;

    kernel_vector_result(k);
    s->line = open_shared_span(k, "line", lines);

    const char *oy = dim_is(s->images, 1)
                         ? s->line
                         : format(k->arena, "%s %% %s", s->line, size_code(k, s->down.outputs));
    text_line(&k->body, "int top = %s;", window_start(k, &s->down, oy));
    if (can_unroll(s))
        write_unrolled_strips(s);
    else
        write_rolled_strips(s, has_strips ? ROLLED_STRIP : 1);
    close_span(k, lines);
    allow_overwriting(k, &x, window, WIDEST_STRIP);
}

void write_float_depthwise(Kernel *k)
{
    const Node *n = k->node;
    Sliding s = describe(k, n->conv.window);
    Weights weights = filter_weights(k, 1, 1);
    int64_t filters = dim_at(n->out[0]->shape, -1).constant;

    s.multiplier = filters / n->conv.groups;
    s.weights = &weights;
    if (weights.is_packed)
        pack_weights(k, &weights, (int)ceil_div(filters, lanes_of(k)));
    if (n->in[IN_BIAS])
        kernel_input(k, n->in[IN_BIAS], "bias");
    write_lines(&s, n->conv.window);
}

void write_float_pool(Kernel *k)
{
    Sliding s = describe(k, k->node->pool.window);

    write_lines(&s, k->node->pool.window);
}
