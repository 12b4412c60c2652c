#include "kernel/windows.h"

#include "plan/lead.h"

Dim axis_span(const SweepAxis *axis)
{
    return window_span(
        &(WindowAxis){axis->size, axis->stride, axis->dilation, .outputs = axis->outputs});
}

static SweepAxis describe_axis(const WindowAxis *w, Dim inputs, Dim step)
{
    return (SweepAxis){w->size,    w->stride, w->dilation,
                       w->before,  w->after,  inputs,
                       w->outputs, step,      reads_padding(w, inputs)};
}

Sweep sweep_through(const Node *n, Access x)
{
    const WindowAxis single = {.size = 1, .stride = 1, .dilation = 1, .outputs = dim(1)};
    const Window *window = window_of(n);
    const Dim *sizes = n->in[0]->shape.dims;

    return (Sweep){.input_type = n->in[0]->type,
                   .output_type = n->out[0]->type,
                   .batch = sizes[0],
                   .batch_step = x.strides[0],
                   .channel_step = x.strides[window->rank + 1],
                   .rows = describe_axis(&window->axes[0], sizes[1], x.strides[1]),
                   .columns = window->rank == 2
                                  ? describe_axis(&window->axes[1], sizes[2], x.strides[2])
                                  : describe_axis(&single, dim(1), dim(0))};
}

Sweep describe_sweep(const Node *n)
{
    return sweep_through(n, operand_of(n->in[0]).access);
}

Sweep transposed_sweep(Sweep s)
{
    SweepAxis rows = s.rows;

    s.rows = s.columns;
    s.columns = rows;
    return s;
}

Dim inputs_used(const SweepAxis *axis)
{
    return dim_max(dim_min(axis->inputs, dim_sub(axis_span(axis), axis->before)), dim(0));
}

Dim output_pixels(const Sweep *sweep)
{
    return dim_mul(sweep->batch, dim_mul(sweep->rows.outputs, sweep->columns.outputs));
}

static bool is_fixed_and_forward(Dim step)
{
    return is_fixed(step) && step.constant >= 0;
}

static bool has_fixed_layout(const SweepAxis *axis)
{
    return is_fixed(axis->before) && is_fixed_and_forward(axis->step);
}

static WalkAxis walk_along(const Sweep *s, const SweepAxis *axis, int64_t outputs_a_step)
{
    return (WalkAxis){ceil_div(dim_high(axis->outputs), outputs_a_step),
                      axis->stride * outputs_a_step, axis->before.constant,
                      bytes_apart(s->input_type, axis->step)};
}

/* A step is `rows` by `columns` output pixels. */
static void overwrite_behind_steps(KernelPlan *p, const Sweep *s, int64_t rows, int64_t columns,
                                   int64_t tile, int64_t ahead)
{
    /* Only the outermost size may be left to run time, so that its bound is the worst case. */
    if (!has_fixed_layout(&s->rows) || !has_fixed_layout(&s->columns) ||
        !is_fixed_and_forward(s->batch_step) || !is_fixed_and_forward(s->channel_step) ||
        !is_fixed(s->columns.outputs) || !(is_fixed(s->rows.outputs) || dim_is(s->batch, 1)))
        return;

    int64_t pixel_bytes = type_bytes(s->output_type, dim_at(p->node->out[0]->shape, -1).constant);
    Walk walk = {.rank = 3,
                 .axes = {{dim_high(s->batch), 1, 0, bytes_apart(s->input_type, s->batch_step)},
                          walk_along(s, &s->rows, rows),
                          walk_along(s, &s->columns, columns)},
                 .step_bytes = rows * columns * pixel_bytes,
                 .output_bytes = dim_high(output_pixels(s)) * pixel_bytes,
                 .tile = tile,
                 .ahead = ahead};
    plan_overwrite(p, "x", least_lead(&walk));
}

void overwrite_behind_windows(KernelPlan *p, const Sweep *s, int64_t tile, bool reads_first)
{
    overwrite_behind_steps(p, s, 1, 1, tile, reads_first ? 0 : tile);
}

void overwrite_behind_strips(KernelPlan *p, const Sweep *s, int64_t ahead)
{
    if (p->threads == 1 && shape_is_fixed(p->node->out[0]->shape))
        overwrite_behind_steps(p, s, 1, 1, 1, ahead);
}

void overwrite_behind_bands(KernelPlan *p, const Sweep *s, int64_t rows, bool reads_first)
{
    overwrite_behind_steps(p, s, rows, max64(dim_high(s->columns.outputs), 1), 1, !reads_first);
}

static const char *taps_before(const Kernel *k, const SweepAxis *axis, const char *start, Dim limit)
{
    return format(k->arena, "ox_taps_before(%s, %" PRId64 ", %" PRId64 ", %s)", start,
                  axis->dilation, axis->size, size_code(k, limit));
}

const char *first_tap_code(const Kernel *k, const SweepAxis *axis, const char *start)
{
    return dim_is(axis->before, 0) ? "0" : taps_before(k, axis, start, dim(0));
}

static const char *end_before(const Kernel *k, const SweepAxis *axis, const char *start, Dim limit)
{
    return always_at_most(axis_span(axis), dim_add(axis->before, limit))
               ? size_code(k, dim(axis->size))
               : taps_before(k, axis, start, limit);
}

const char *end_tap_code(const Kernel *k, const SweepAxis *axis, const char *start)
{
    return end_before(k, axis, start, axis->inputs);
}

const char *tap_count_code(const Kernel *k, const SweepAxis *axis, const char *start,
                           bool has_padding)
{
    if (has_padding || dim_is(axis->before, 0))
        return end_before(k, axis, start,
                          dim_add(axis->inputs, has_padding ? axis->after : dim(0)));
    return format(k->arena, "(%s - %s)", end_tap_code(k, axis, start),
                  first_tap_code(k, axis, start));
}

static void set_axis_variables(Kernel *k, const char *stem, const SweepAxis *axis)
{
    const struct {
        const char *name;
        Dim value;
    } variables[] = {{"SIZE", dim(axis->size)},
                     {"STRIDE", dim(axis->stride)},
                     {"DILATION", dim(axis->dilation)},
                     {"BEFORE", axis->before},
                     {"INPUTS", axis->inputs},
                     {"OUTPUTS", axis->outputs},
                     {"STEP", axis->step},
                     {"IS_PADDED", dim(axis->is_padded)}};

    for (int i = 0; i < COUNT_OF(variables); i++)
        kernel_size(k, format(k->arena, "%s_%s", stem, variables[i].name), variables[i].value);
}

void set_sweep_variables(Kernel *k, const Sweep *sweep)
{
    set_axis_variables(k, "ROW", &sweep->rows);
    set_axis_variables(k, "COLUMN", &sweep->columns);
    kernel_size(k, "BATCH_STEP", sweep->batch_step);
    kernel_size(k, "CHANNEL_STEP", sweep->channel_step);
}

/* Only where windows may leave the input is their start worth a variable. */
static void set_start(Kernel *k, const char *name, const Loops *loop, const SweepAxis *axis)
{
    const char *start = index_code(k, loop, &(Access){.strides = {dim(axis->stride)}});

    if (!axis->is_padded) {
        kernel_text(k, name, start);
        return;
    }
    if (!dim_is(axis->before, 0))
        start = format(k->arena, "%s - %s", start, size_code(k, axis->before));
    text_line(&k->body, "int %s = %s;", name, start);
    kernel_text(k, name, name);
}

/* The last start from which a window ends inside the input. */
static Dim last_inside(const SweepAxis *axis)
{
    return dim_plus(axis->inputs, -1 - (axis->size - 1) * axis->dilation);
}

static bool is_never_inside(const SweepAxis *axis)
{
    return axis->is_padded && dim_high(last_inside(axis)) < 0;
}

static void add_inside_test(const Kernel *k, Text *test, const char *start, const SweepAxis *axis)
{
    Dim last = last_inside(axis);

    if (axis->is_padded)
        text_join(test, " && ",
                  format(k->arena, "%s >= 0 && %s <= %s", start, start, size_code(k, last)));
}

PixelLoops open_rows(Kernel *k, const Sweep *s, const char *x)
{
    PixelLoops loops = {.images = open_loops(k, SHAPE(s->batch), "n")};

    loops.rows = open_loops(k, SHAPE(s->rows.outputs), "row");
    set_sweep_variables(k, s);
    set_start(k, "top", &loops.rows, &s->rows);
    kernel_text(k, "image", pointer_code(k, x, &loops.images, s->batch_step));
    return loops;
}

void open_columns(Kernel *k, const Sweep *s, PixelLoops *loops)
{
    Text is_inside = new_text(k->arena);

    loops->columns = open_loops(k, SHAPE(s->columns.outputs), "column");
    set_start(k, "left", &loops->columns, &s->columns);
    add_inside_test(k, &is_inside, "top", &s->rows);
    add_inside_test(k, &is_inside, "left", &s->columns);
    kernel_text(k, "is_inside", text_string(&is_inside));
    kernel_int(k, "IS_NEVER_INSIDE", is_never_inside(&s->rows) || is_never_inside(&s->columns));
    kernel_int(k, "IS_PADDED", is_padded(s));
    kernel_int(k, "HAS_MORE_PIXELS", !dim_is(output_pixels(s), 1));
}

void close_pixels(Kernel *k, const PixelLoops *loops)
{
    close_loops(k, &loops->columns);
    close_loops(k, &loops->rows);
    close_loops(k, &loops->images);
}

const char *pointer_code(const Kernel *k, const char *base, const Loops *loop, Dim step)
{
    return sum_of(k, base, index_code(k, loop, &(Access){.strides = {step}}));
}

void fill_buffer(Kernel *k, const char *name, const char *value)
{
    const Parameter *buffer = find_parameter(k->plan, name);

    if (type_bits(buffer->operand.type) == 8) {
        text_line(&k->body, "memset(%s, %s, %" PRId64 ");", name, value, buffer->count);
        return;
    }
    text_line(&k->body, "for (int i = 0; i < %" PRId64 "; i++)", buffer->count);
    text_line(&k->body, "    %s[i] = %s;", name, value);
}
