#include "kernel/vector/bands.h"

#include "kernel/threads.h"

enum { MOST_INTERLEAVED = 4 }; /* planes, which compilers then interleave in vectors */

static bool is_pointwise(const SweepAxis *axis)
{
    return axis->size == 1 && !axis->is_padded;
}

/* A window of one input can step over those that it skips. */
static void fold_stride(SweepAxis *axis)
{
    if (!is_pointwise(axis))
        return;
    axis->step = dim_times(axis->step, axis->stride);
    axis->stride = 1;
    axis->inputs = axis->outputs;
}

/* Makes `rows` run through `count` stretches that are `step` apart, if they follow on evenly. */
static bool extend_rows(SweepAxis *rows, Dim count, Dim step)
{
    if (dim_is(rows->outputs, 1))
        rows->step = step;
    else if (!dim_is(count, 1) && !dim_equal(step, dim_mul(rows->step, rows->outputs)))
        return false;
    rows->inputs = rows->outputs = dim_mul(rows->outputs, count);
    return true;
}

/* The same reads with as much as possible along the rows, since bands divide only those. */
static Sweep simplified(Sweep s)
{
    const SweepAxis single = {
        .size = 1, .stride = 1, .dilation = 1, .inputs = dim(1), .outputs = dim(1)};

    fold_stride(&s.rows);
    fold_stride(&s.columns);

    SweepAxis line = s.columns;
    if (is_pointwise(&s.rows) &&
        (dim_is(s.rows.outputs, 1) ||
         (is_pointwise(&line) && extend_rows(&line, s.rows.outputs, s.rows.step)))) {
        s.rows = line;
        s.columns = single;
    }
    if (is_pointwise(&s.rows) && extend_rows(&s.rows, s.batch, s.batch_step))
        s.batch = dim(1);
    return s;
}

static Dim staged_row(const Bands *b)
{
    return dim(max64(dim_high(axis_span(&b->sweep.columns)), 1) * b->channels);
}

bool describe_bands(KernelPlan *p, Bands *b, ElemType type)
{
    const IntegerLayer *layer = &b->layer;
    bool by_channel = is_depthwise(p->node);

    if (!has_simd(p->isa) || !plan_integer_layer(p, &b->layer))
        return false;
    b->sweep = simplified(layer->sweep);
    b->type = is_byte(layer->sweep.input_type) ? type : TYPE_INT16;
    b->groups = by_channel ? 1 : layer->groups;
    b->channels = by_channel ? layer->groups * layer->filters : layer->depth;
    b->repeats = by_channel ? layer->filters : 1;
    b->is_staged = true;
    b->rows = 1;
    b->column_step = dim(b->channels);
    b->row_step = staged_row(b);
    return true;
}

void set_band_axes(Bands *b, SweepAxis rows, SweepAxis columns)
{
    b->sweep.rows = rows;
    b->sweep.columns = columns;
    b->row_step = staged_row(b);
    b->has_own_axes = true;
}

static bool has_channels_together(const Bands *b)
{
    return b->repeats == 1 && (b->channels == 1 || dim_is(b->sweep.channel_step, 1));
}

void read_in_place(Bands *b)
{
    if (is_padded(&b->sweep) || !has_channels_together(b))
        return;
    b->is_staged = false;
    b->row_step = b->sweep.rows.step;
    b->column_step = b->sweep.columns.step;
}

static int64_t window_rows(const Bands *b)
{
    return (b->sweep.rows.size - 1) * b->sweep.rows.dilation + 1;
}

static int64_t band_rows(const KernelPlan *p, const Bands *b, int64_t least, int64_t tile)
{
    int64_t all = max64(dim_high(b->sweep.rows.outputs), 1), unit = 1;
    int64_t columns = max64(dim_high(b->sweep.columns.outputs), 1);

    if (!b->is_staged || (p->threads > 1 && !p->has_shares))
        return all;
    if (p->goal == GOAL_RAM)
        return min64(ceil_div(tile, columns), all);
    while (unit * columns % tile)
        unit++;

    int64_t room = p->isa->simd.band_bytes / type_bytes(b->type, b->row_step.constant);
    int64_t rows = max64((room - window_rows(b)) / b->sweep.rows.stride + 1, 1);
    rows = max64(rows, ceil_div(least, columns));
    if (p->has_shares)
        return ceil_div(all, round_up(ceil_div(all, rows), p->threads));
    return min64(round_up(ceil_div(all, ceil_div(all, rows)), unit), all);
}

static bool has_even_bands(const Bands *b)
{
    return dim_is(dim_mod(b->sweep.rows.outputs, dim(b->rows)), 0);
}

void plan_staging(KernelPlan *p, Bands *b, int64_t least, int64_t tile)
{
    p->has_shares = p->threads > 1 && b->is_staged && is_fixed(b->sweep.rows.outputs);
    b->rows = band_rows(p, b, least, tile);
    /* Where bands would be few or short, all the threads work on one. */
    if (p->has_shares && (2 * b->rows * dim_high(b->sweep.columns.outputs) < least ||
                          !shares_evenly(p, b->sweep.rows.outputs.constant, b->rows))) {
        p->has_shares = false;
        b->rows = band_rows(p, b, least, tile);
    }

    int64_t staged_rows = (b->rows - 1) * b->sweep.rows.stride + window_rows(b);
    int64_t spare =
        block_size(p->isa) + (is_one_line(b) ? b->spare_pixels * pixel_step(b).constant : 0);
    if (b->is_staged)
        plan_own_scratch(p, b->type, staged_rows * b->row_step.constant + spare, "band");
}

void plan_bands(KernelPlan *p, Bands *b, int64_t least, int64_t tile)
{
    plan_staging(p, b, least, tile);
    if (p->has_shares)
        return;
    /* A group writes its channels while the other groups have yet to read theirs. */
    if (b->is_staged && (dim_is(b->sweep.batch, 1) || has_even_bands(b)))
        overwrite_behind_bands(p, &b->sweep, b->rows, b->groups == 1);
    else if (b->groups == 1)
        overwrite_behind_windows(p, &b->sweep, 1, true);
}

int32_t staging_offset(const Bands *b)
{
    if (b->type == b->sweep.input_type)
        return 0;
    return b->type == TYPE_INT16
               ? -b->layer.input_zero
               : (int32_t)(type_lowest(b->type) - type_lowest(b->sweep.input_type));
}

static Dim output_row_step(const Bands *b)
{
    return dim_times(b->row_step, b->sweep.rows.stride);
}

Dim pixel_step(const Bands *b)
{
    return dim_is(b->sweep.columns.outputs, 1) ? output_row_step(b)
                                               : dim_times(b->column_step, b->sweep.columns.stride);
}

/* What the end of a row adds to the step from one window to the next. */
static Dim row_jump(const Bands *b)
{
    return dim_sub(output_row_step(b), dim_mul(pixel_step(b), b->sweep.columns.outputs));
}

bool is_one_line(const Bands *b)
{
    return b->rows == 1 || dim_is(row_jump(b), 0);
}

bool has_whole_tiles(const Bands *b, int64_t tile)
{
    Dim columns = b->sweep.columns.outputs, all = dim_mul(b->sweep.rows.outputs, columns), tiles;

    return dim_divides(dim_times(columns, b->rows), dim(tile), &tiles) &&
           dim_divides(all, dim(tile), &tiles);
}

static void call_window(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;

    kernel_text(k, "pointer", arguments[0]);
    kernel_text(k, "pixel", arguments[1]);
    kernel_render_into(k, "kernel/vector/window.c.in", out);
}

static void call_copy(void *kernel, Text *out, const char *const *arguments)
{
    const Kernel *k = kernel;
    const Bands *b = k->plan->choices;

    if (b->sweep.input_type == TYPE_INT16)
        text_line(out, "ox_copy_bytes(%s, %s, 2 * %s, 0);", arguments[0], arguments[1],
                  arguments[2]);
    else if (b->type == TYPE_INT16)
        text_line(out, "ox_widen_bytes(%s, %s, %s, %d, %s);", arguments[0], arguments[1],
                  arguments[2], is_signed(b->sweep.input_type), input_zero_code(k, &b->layer));
    else
        text_line(out, "ox_copy_bytes(%s, %s, %s, %s);", arguments[0], arguments[1], arguments[2],
                  staging_offset(b) ? "0x80" : "0");
}

/* ${plus_offset} stages an input, and ${PADDING} is what that makes of the zero point. Widening
 * takes the zero point off. */
static void set_zero_variables(Kernel *k, const Bands *b)
{
    const char *offset = size_code(k, dim(staging_offset(b)));
    bool takes_zero_off = !b->layer.rounding && b->type == TYPE_INT16;

    kernel_text(k, "plus_offset", takes_zero_off ? " - *zero" : plus_number(k, staging_offset(b)));
    kernel_text(k, "PADDING",
                takes_zero_off ? "0" : sum_of(k, input_zero_code(k, &b->layer), offset));
    kernel_int(k, "HAS_STAGED_ZERO", b->type != TYPE_INT16);
}

static void set_band_variables(Kernel *k, const Bands *b)
{
    set_zero_variables(k, b);
    set_sweep_variables(k, &b->sweep);
    name_c_variables(k, "band input output row i j c");
    kernel_text(k, "source_type", c_type(b->is_staged ? b->type : b->sweep.input_type));
    kernel_size(k, "SOURCE_ROW", b->row_step);
    kernel_size(k, "SOURCE_COLUMN", b->column_step);
    kernel_size(k, "PIXEL_STEP", pixel_step(b));
    kernel_size(k, "ROW_JUMP", row_jump(b));
    kernel_int(k, "IS_ONE_LINE", is_one_line(b));
    kernel_size(k, "OUTPUT_STEP", dim_at(k->node->out[0]->shape, -1));
    kernel_int(k, "CHANNELS", b->channels);
    kernel_callback(k, "window", call_window, k);
    kernel_callback(k, "copy", call_copy, k);
}

static void set_staging_variables(Kernel *k, const Bands *b)
{
    const SweepAxis *columns = &b->sweep.columns;
    Dim span = dim_max(axis_span(columns), dim(0)), left = dim_min(columns->before, span);
    Dim copied = dim_min(columns->inputs, dim_sub(span, left));
    Dim right = dim_sub(span, dim_add(left, copied));
    bool has_pixels_together =
        has_channels_together(b) && (dim_is(copied, 1) || dim_is(columns->step, b->channels));

    kernel_int(k, "WINDOW_ROWS", window_rows(b));
    kernel_int(k, "USES_ROW", b->sweep.rows.is_padded || !dim_is(b->sweep.rows.step, 0));
    kernel_size(k, "LEFT", left);
    kernel_size(k, "COPIED", copied);
    kernel_size(k, "RIGHT", right);
    kernel_int(k, "HAS_LEFT", !dim_is(left, 0));
    kernel_int(k, "HAS_RIGHT", !dim_is(right, 0));
    kernel_int(k, "REPEATS", b->repeats);
    kernel_text(k, "FILL", b->type == TYPE_INT16 ? "ox_fill_words" : "ox_fill_bytes");
    kernel_int(k, "IS_PLANAR",
               dim_is(columns->step, 1) &&
                   !(is_application_core(k->isa) && b->channels <= MOST_INTERLEAVED));
    kernel_int(k, "HAS_CHANNELS_TOGETHER", has_channels_together(b));
    kernel_int(k, "HAS_PIXELS_TOGETHER", has_pixels_together);
    kernel_int(k, "HAS_ROWS_TOGETHER",
               has_pixels_together && !is_padded(&b->sweep) && is_fixed(span) &&
                   dim_equal(b->sweep.rows.step, b->row_step));
}

void write_bands(Kernel *k, const Bands *b, const char *path)
{
    set_band_variables(k, b);
    set_staging_variables(k, b);
    kernel_size(k, "BATCH", b->sweep.batch);
    kernel_int(k, "BAND_ROWS", b->rows);
    kernel_int(k, "GROUPS", b->groups);
    kernel_int(k, "HAS_OWN_AXES", b->has_own_axes);
    kernel_int(k, "IS_STAGED", b->is_staged);
    kernel_int(k, "IS_EVEN", has_even_bands(b));
    kernel_text(k, "rows", has_even_bands(b) ? size_code(k, dim(b->rows)) : "rows");
    kernel_text(k, "source", b->is_staged ? "band" : "input");
    kernel_text(k, "work", path);
    open_shares(k, b->sweep.rows.outputs, b->rows);
    kernel_render(k, "kernel/vector/bands.c.in");
    close_shares(k);
}
