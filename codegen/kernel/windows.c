#include "kernel/windows.h"

/* Only where windows may leave the input is their start worth a variable. */
static void set_start(Kernel *k, const char *name, const Loops *loop, const LayerAxis *axis)
{
    const char *start = index_code(k, loop, &(Access){.strides = {dim(axis->stride)}});

    if (!axis->is_padded) {
        kernel_code(k, name, start);
        return;
    }
    if (!dim_is(axis->before, 0))
        start = format(k->arena, "%s - %s", start, size_code(k, axis->before));
    text_line(&k->body, "int %s = %s;", name, start);
    kernel_text(k, name, name);
}

/* The last start from which a window ends inside the input. */
static Dim last_inside(const LayerAxis *axis)
{
    return dim_plus(axis->inputs, -1 - (axis->size - 1) * axis->dilation);
}

static bool is_never_inside(const LayerAxis *axis)
{
    return axis->is_padded && dim_high(last_inside(axis)) < 0;
}

static void add_inside_test(const Kernel *k, Text *test, const char *start, const LayerAxis *axis)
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
    kernel_text(k, "input_type", type_name(s->input_type));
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

Sweep transposed_sweep(Sweep s)
{
    LayerAxis rows = s.rows;

    s.rows = s.columns;
    s.columns = rows;
    return s;
}

Dim inputs_used(const LayerAxis *axis)
{
    return dim_max(dim_min(axis->inputs, dim_sub(axis_span(axis), axis->before)), dim(0));
}

void fill_buffer(Kernel *k, const char *name, ElemType type, int64_t count, int32_t value)
{
    if (type_bits(type) == 8) {
        text_line(&k->body, "memset(%s, %d, %" PRId64 ");", name, value, count);
        return;
    }
    text_line(&k->body, "for (int i = 0; i < %" PRId64 "; i++)", count);
    text_line(&k->body, "    %s[i] = %d;", name, value);
}
