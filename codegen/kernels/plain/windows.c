/* Convolutions and pools of any rank. */
#include "ir/window.h"
#include "kernel/sums.h"

typedef struct {
    Loops taps;
    Loops positions; /* the input position of the current tap, as indices */
} WindowLoops;

/* Opens the loops over a window, declaring p1, p2 ... as the positions that it reads. Returns the
 * test for whether those are inside the input, or NULL if they always are. */
static const char *open_window(Kernel *k, const Window *window, const Operand *x,
                               const Loops *output, WindowLoops *w)
{
    Shape input = k->node->in[0]->shape, taps = {.rank = input.rank};
    Text is_inside = new_text(k->arena);

    for (int axis = 0; axis < input.rank; axis++)
        taps.dims[axis] = dim(axis && axis <= window->rank ? window->axes[axis - 1].size : 1);
    w->taps = open_loops(k, taps, "k");
    w->positions = (Loops){.shape = input, .index = {output->index[0]}};
    for (int axis = 1; axis <= window->rank; axis++) {
        const WindowAxis *a = &window->axes[axis - 1];
        Loops pair = {.shape.rank = 2, .index = {output->index[axis], w->taps.index[axis]}};
        Access steps = {dim_times(a->before, -1), {dim(a->stride), dim(a->dilation)}};
        const char *position = index_code(k, &pair, &steps);
        bool is_tested = reads_padding(a, input.dims[axis]);
        if (!is_tested && (dim_is(input.dims[axis], 1) || dim_is(x->access.strides[axis], 0)))
            continue;

        w->positions.index[axis] = format(k->arena, "p%d", axis);
        text_line(&k->body, "int p%d = %s;", axis, position);
        if (is_tested)
            text_join(&is_inside, " && ",
                      format(k->arena, "p%d >= 0 && p%d < %s", axis, axis,
                             size_code(k, input.dims[axis])));
    }
    return is_inside.data;
}

static const char *channel_of(const Loops *output)
{
    return output->index[output->shape.rank - 1] ? output->index[output->shape.rank - 1] : "0";
}

static bool plan_conv(KernelPlan *p)
{
    const Node *n = p->node;

    plan_strided(p, n->in[IN_DATA], "x");
    plan_strided(p, n->in[IN_WEIGHTS], "weights");
    plan_input(p, n->in[IN_BIAS], "bias");
    if (is_quantized_product(n)) {
        plan_input(p, n->in[IN_ZERO], "zero_point");
        plan_input(p, n->in[IN_WEIGHT_ZEROS], "weight_zeros");
        p->cycles = 2.5 * p->cycles + 40 * (double)most_elements(n->out[0]->shape);
    }
    plan_result(p);
    return true;
}

static void write_conv(Kernel *k)
{
    const Node *n = k->node;
    const Value *bias = n->in[IN_BIAS];
    Shape shape = n->out[0]->shape;
    int last = shape.rank - 1;
    int64_t depth = dim_at(n->in[IN_WEIGHTS]->shape, -1).constant;
    Operand x = kernel_operand(k, "x"), w = kernel_operand(k, "weights");
    Access dense = dense_access(shape);
    WindowLoops window;

    Loops output = open_loops(k, shape, "o");
    const char *filter = channel_of(&output);
    const Total *sum = kernel_total(k, S_ADD, result_type(n), window_size(n->conv.window) * depth);
    start_total(sum, &k->body, "sum", bias ? format(k->arena, "bias[%s]", filter) : NULL);

    write_poll(k, &k->body, 1);

    const char *is_inside = open_window(k, n->conv.window, &x, &output, &window);
    window.taps.index[0] = filter;
    window.taps.index[last] = window.positions.index[last] = "c";
    if (n->conv.groups > 1)
        window.positions.index[last] =
            format(k->arena, "(%s / %" PRId64 " * %" PRId64 " + c)", filter,
                   shape.dims[last].constant / n->conv.groups, depth);

    const char *value = element(k, &x, index_code(k, &window.positions, &x.access));
    const char *weight = element_at(k, &window.taps, &w);
    if (is_quantized_product(n))
        value = format(k->arena, "(%s - *zero_point)", value);
    if (is_quantized_product(n) && n->in[IN_WEIGHT_ZEROS])
        weight = format(k->arena, "(%s - weight_zeros[%s])", weight, filter);
    if (is_inside)
        value = format(k->arena, "(%s ? %s : 0)", is_inside, value);
    text_open(&k->body, "for (int c = 0; c < %" PRId64 "; c++)", depth);
    text_line(&k->body, "%s",
              total_step(sum, "sum", scalar_code(k, S_MUL, sum->type, value, weight)));
    text_close(&k->body);
    close_loops(k, &window.taps);
    end_total(sum, &k->body, "sum");
    store_result(k, &k->body, index_code(k, &output, &dense), "sum", filter);
    close_loops(k, &output);
}

/* An average counts padding only as far as it was asked for; ceil_mode may reach beyond. */
static const char *is_within_padding(Kernel *k, const WindowLoops *w)
{
    const Window *window = k->node->pool.window;
    Text test = new_text(k->arena);

    for (int axis = 1; axis <= window->rank; axis++)
        if (w->positions.index[axis])
            text_join(&test, " && ",
                      format(k->arena, "p%d < %s", axis,
                             size_code(k, dim_add(k->node->in[0]->shape.dims[axis],
                                                  window->axes[axis - 1].after))));
    return test.data;
}

static void write_if_holds(Kernel *k, const char *test, const char *statement)
{
    if (test)
        text_line(&k->body, "if (%s)", test);
    text_line(&k->body, "%s%s", test ? "    " : "", statement);
}

static bool plan_pool(KernelPlan *p)
{
    plan_input(p, p->node->in[0], "x");
    plan_result(p);
    return true;
}

static void write_pool(Kernel *k)
{
    const Node *n = k->node;
    const Pooling *p = &n->pool;
    ElemType type = n->in[0]->type;
    bool averages = p->kind == POOL_AVERAGE, rounds = averages && !is_float(type);
    ScalarOp op = p->kind == POOL_MAX ? S_MAX : S_ADD;
    Operand x = kernel_operand(k, "x");
    Access dense = dense_access(n->out[0]->shape);
    WindowLoops window;

    Loops output = open_loops(k, n->out[0]->shape, "o");
    const Total *total = kernel_total(k, op, rounds ? TYPE_INT32 : type, window_size(p->window));
    start_total(total, &k->body, "total", NULL);
    if (averages)
        text_line(&k->body, "int count = 0;");

    const char *is_inside = open_window(k, p->window, &x, &output, &window);
    window.positions.index[output.shape.rank - 1] = channel_of(&output);

    const char *value = element(k, &x, index_code(k, &window.positions, &x.access));
    write_if_holds(k, is_inside,
                   rounds ? format(k->arena, "total += %s - (%d);", value, p->zero)
                          : total_step(total, "total", value));
    if (averages)
        write_if_holds(k,
                       is_inside && p->counts_padding ? is_within_padding(k, &window) : is_inside,
                       "count++;");
    close_loops(k, &window.taps);
    end_total(total, &k->body, "total");

    const char *result = averages ? average_code(k, p, type) : "total";
    store_result(k, &k->body, index_code(k, &output, &dense), result, channel_of(&output));
    close_loops(k, &output);
}

const KernelRow window_kernels[] = {
    {"conv", PRIM_CONV, plan_conv, write_conv},
    {"pool", PRIM_POOL, plan_pool, write_pool},
    {0},
};
