#include "kernel/vector/bands.h"

enum { LEAST_THREADED_MACS = 1 << 20 };

static bool is_pointwise(const LayerAxis *axis)
{
    return axis->size == 1 && !axis->is_padded;
}

/* A window of one input can step over those that it skips. */
static void fold_stride(LayerAxis *axis)
{
    if (!is_pointwise(axis))
        return;
    axis->step = dim_times(axis->step, axis->stride);
    axis->stride = 1;
    axis->inputs = axis->outputs;
}

/* Makes `rows` run through `count` stretches that are `step` apart, if they follow on evenly. */
static bool extend_rows(LayerAxis *rows, Dim count, Dim step)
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
    const LayerAxis single = {
        .size = 1, .stride = 1, .dilation = 1, .inputs = dim(1), .outputs = dim(1)};

    fold_stride(&s.rows);
    fold_stride(&s.columns);

    LayerAxis line = s.columns;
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

Bands describe_bands(Kernel *k, const IntegerLayer *layer, ElemType type)
{
    Bands b = {.sweep = simplified(layer->sweep),
               .type = is_byte(layer->sweep.input_type) ? type : TYPE_INT16,
               .input_zero = layer->requantization->input_zero,
               .groups = layer->groups,
               .channels = layer->depth,
               .repeats = 1,
               .is_staged = true,
               .is_threaded = k->options->threads > 1 && node_macs(k->node) >= LEAST_THREADED_MACS,
               .rows = 1};

    b.zero_code = k->node->prim == PRIM_BYTE_CONV
                      ? format(k->arena, "*%s", kernel_input(k, k->node->in[IN_ZERO], "zero").name)
                      : size_code(k, dim(b.input_zero));
    if (is_depthwise(k->node)) {
        b.groups = 1;
        b.channels = layer->groups * layer->filters;
        b.repeats = layer->filters;
    }
    b.column_step = dim(b.channels);
    b.row_step = dim(max64(dim_high(axis_span(&b.sweep.columns)), 1) * b.channels);
    return b;
}

static bool has_channels_together(const Bands *b)
{
    return b->repeats == 1 && (b->channels == 1 || dim_is(b->sweep.channel_step, 1));
}

static bool is_padded(const Bands *b)
{
    return b->sweep.rows.is_padded || b->sweep.columns.is_padded;
}

void read_in_place(Bands *b)
{
    if (is_padded(b) || !has_channels_together(b))
        return;
    b->is_staged = false;
    b->row_step = b->sweep.rows.step;
    b->column_step = b->sweep.columns.step;
}

static int64_t window_rows(const Bands *b)
{
    return (b->sweep.rows.size - 1) * b->sweep.rows.dilation + 1;
}

void choose_band_rows(const Kernel *k, Bands *b, int64_t least, int64_t tile)
{
    const SimdTraits *traits = k->traits;
    int64_t all = max64(dim_high(b->sweep.rows.outputs), 1), unit = 1;
    int64_t columns = max64(dim_high(b->sweep.columns.outputs), 1);

    if (!b->is_staged || b->is_threaded) {
        b->rows = all;
        return;
    }
    if (k->options->goal == GOAL_RAM) {
        b->rows = min64(ceil_div(tile, columns), all);
        return;
    }
    while (unit * columns % tile)
        unit++;

    int64_t room = traits->band_bytes / type_bytes(b->type, b->row_step.constant);
    int64_t rows = max64((room - window_rows(b)) / b->sweep.rows.stride + 1, 1);
    rows = max64(rows, ceil_div(least, columns));
    b->rows = min64(round_up(ceil_div(all, ceil_div(all, rows)), unit), all);
}

int32_t staging_offset(const Bands *b)
{
    if (b->type == b->sweep.input_type)
        return 0;
    return b->type == TYPE_INT16
               ? -b->input_zero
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

static void call_window(void *kernel, Text *out, const char *const *arguments, int count)
{
    Kernel *k = kernel;

    (void)count;
    kernel_text(k, "pointer", arguments[0]);
    kernel_text(k, "pixel", arguments[1]);
    kernel_render_into(k, "kernel/vector/window.c.in", out);
}

static void call_copy(void *bands, Text *out, const char *const *arguments, int count)
{
    const Bands *b = bands;

    (void)count;
    if (b->sweep.input_type == TYPE_INT16)
        text_line(out, "ox_copy_bytes(%s, %s, 2 * %s, 0);", arguments[0], arguments[1],
                  arguments[2]);
    else if (b->type == TYPE_INT16)
        text_line(out, "ox_widen_bytes(%s, %s, %s, %d, %s);", arguments[0], arguments[1],
                  arguments[2], is_signed(b->sweep.input_type), b->zero_code);
    else
        text_line(out, "ox_copy_bytes(%s, %s, %s, %s);", arguments[0], arguments[1], arguments[2],
                  staging_offset(b) ? "0x80" : "0");
}

static void call_parallel(void *kernel, Text *out, const char *const *arguments, int count)
{
    const Kernel *k = kernel;

    (void)count;
    text_printf(out,
                "#ifdef _OPENMP\n#pragma omp parallel for collapse(%s) num_threads(%" PRId64
                ")\n#endif\n",
                arguments[0], k->options->threads);
}

static void call_nothing(void *data, Text *out, const char *const *arguments, int count)
{
    (void)data, (void)out, (void)arguments, (void)count;
}

/* ${plus_offset} stages an input, and ${PADDING} is what that makes of the zero point. */
static void set_zero_variables(Kernel *k, const Bands *b)
{
    kernel_text(k, "plus_offset", plus_number(k, staging_offset(b)));
    kernel_int(k, "PADDING", b->input_zero + staging_offset(b));
    kernel_int(k, "HAS_STAGED_ZERO", b->type != TYPE_INT16);
    if (k->node->prim != PRIM_BYTE_CONV)
        return;
    if (b->type == TYPE_INT16)
        kernel_text(k, "plus_offset", format(k->arena, " - %s", b->zero_code));
    else
        kernel_text(k, "PADDING",
                    format(k->arena, "%s%s", b->zero_code, plus_number(k, staging_offset(b))));
}

static void set_band_variables(Kernel *k, Bands *b)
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
    kernel_callback(k, "copy", call_copy, b);
    kernel_callback(k, "parallel", b->is_threaded ? call_parallel : call_nothing, k);
}

static void stage_band(Kernel *k, const Bands *b)
{
    const LayerAxis *columns = &b->sweep.columns;
    Dim span = dim_max(axis_span(columns), dim(0)), left = dim_min(columns->before, span);
    Dim copied = dim_min(columns->inputs, dim_sub(span, left));
    Dim right = dim_sub(span, dim_add(left, copied));
    int64_t staged_rows = (b->rows - 1) * b->sweep.rows.stride + window_rows(b);
    bool has_pixels_together =
        has_channels_together(b) && (dim_is(copied, 1) || dim_is(columns->step, b->channels));

    kernel_scratch(k, b->type, staged_rows * b->row_step.constant + block_size(k), "band");
    kernel_int(k, "WINDOW_ROWS", window_rows(b));
    kernel_int(k, "USES_ROW", b->sweep.rows.is_padded || !dim_is(b->sweep.rows.step, 0));
    kernel_size(k, "LEFT", left);
    kernel_size(k, "COPIED", copied);
    kernel_size(k, "RIGHT", right);
    kernel_int(k, "HAS_LEFT", !dim_is(left, 0));
    kernel_int(k, "HAS_RIGHT", !dim_is(right, 0));
    kernel_int(k, "REPEATS", b->repeats);
    kernel_text(k, "FILL", b->type == TYPE_INT16 ? "ox_fill_words" : "ox_fill_bytes");
    kernel_int(k, "IS_PLANAR", dim_is(columns->step, 1));
    kernel_int(k, "HAS_CHANNELS_TOGETHER", has_channels_together(b));
    kernel_int(k, "HAS_PIXELS_TOGETHER", has_pixels_together);
    kernel_int(k, "HAS_ROWS_TOGETHER",
               has_pixels_together && !is_padded(b) && is_fixed(span) &&
                   dim_equal(b->sweep.rows.step, b->row_step));
    kernel_render(k, "kernel/vector/stage.c.in");
}

/* Sets ${name} to the variable of a new loop, or to 0 if one turn would do. Returns how many. */
static int open_loop(Kernel *k, const char *name, Dim end, int64_t step)
{
    if (is_fixed(end) && end.constant <= step) {
        kernel_int(k, name, 0);
        return 0;
    }
    kernel_text(k, name, name);
    text_open(&k->body, "for (int %s = 0; %s < %s; %s%s)", name, name, size_code(k, end), name,
              step == 1 ? "++" : format(k->arena, " += %" PRId64, step));
    return 1;
}

/* A group writes its channels while the other groups have yet to read theirs. */
static void allow_overwriting(Kernel *k, const Bands *b)
{
    const Sweep *s = &b->sweep;
    bool is_regular = dim_is(s->batch, 1) || dim_is(dim_mod(s->rows.outputs, dim(b->rows)), 0);

    if (b->is_staged && is_regular)
        overwrite_behind_bands(k, s, b->rows, b->groups == 1);
    else if (b->groups == 1)
        overwrite_behind_windows(k, s, 1, true);
}

int open_bands(Kernel *k, Bands *b)
{
    int blocks = open_loop(k, "image", b->sweep.batch, 1);

    blocks += open_loop(k, "top", b->sweep.rows.outputs, b->rows);
    blocks += open_loop(k, "group", dim(b->groups), 1);
    set_band_variables(k, b);
    kernel_int(k, "BAND_ROWS", b->rows);
    kernel_int(k, "GROUPS", b->groups);
    kernel_int(k, "IS_STAGED", b->is_staged);

    bool is_even = dim_is(dim_mod(b->sweep.rows.outputs, dim(b->rows)), 0);
    kernel_int(k, "IS_EVEN", is_even);
    kernel_render(k, "kernel/vector/band.c.in");
    if (is_even)
        kernel_int(k, "rows", b->rows);
    else
        kernel_text(k, "rows", "rows");
    kernel_text(k, "source", b->is_staged ? "band" : "input");
    if (b->is_staged)
        stage_band(k, b);
    allow_overwriting(k, b);
    return blocks;
}

void close_bands(Kernel *k, int blocks)
{
    while (blocks--)
        text_close(&k->body);
}
