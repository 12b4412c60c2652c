#include "kernel/vector/filters.h"

bool is_simd_layer(const Node *n, const void *traits)
{
    (void)traits;
    return n->prim == PRIM_BYTE_CONV || is_integer_layer(n);
}

/* C for where run number `run` starts in a window, given `columns` runs to a row. */
static const char *run_start(const Kernel *k, Runs runs, int64_t columns, Dim row_step,
                             Dim column_step)
{
    if (columns == 1 || columns == runs.count)
        return format(k->arena, "run * %s", size_code(k, columns == 1 ? row_step : column_step));
    return format(k->arena, "run / %" PRId64 " * %s + run %% %" PRId64 " * %s", columns,
                  size_code(k, row_step), columns, size_code(k, column_step));
}

Runs describe_runs(Kernel *k, const Bands *b)
{
    int64_t rows = b->sweep.rows.size, columns = b->sweep.columns.size, length = b->channels;
    Dim row_step = dim_times(b->row_step, b->sweep.rows.dilation);
    Dim column_step = dim_times(b->column_step, b->sweep.columns.dilation);

    if (dim_is(column_step, length)) {
        length *= columns;
        columns = 1;
    }
    if (columns == 1 && dim_is(row_step, length)) {
        length *= rows;
        rows = 1;
    }

    Runs runs = {rows * columns, length};
    kernel_int(k, "RUNS", runs.count);
    kernel_int(k, "RUN", runs.length);
    if (runs.count == 1)
        kernel_int(k, "RUN_START", 0);
    else
        kernel_text(k, "RUN_START", run_start(k, runs, columns, row_step, column_step));
    return runs;
}

/* The bias for inputs that have `offset` added. It may wrap, since the sum then wraps back. */
static int32_t staged_bias(const IntegerLayer *layer, int64_t f, int32_t offset)
{
    int64_t bias = layer->bias[f];

    for (int64_t tap = 0; tap < layer->taps; tap++)
        bias -= (int64_t)offset * layer_weight(layer, f, tap);
    return (int32_t)(uint32_t)bias;
}

void declare_requantization(Kernel *k, const IntegerLayer *layer, const Bands *b)
{
    const Requantization *r = layer->requantization;
    int64_t filters = layer->groups * layer->filters / b->groups;
    int64_t padded = round_up(filters, block_size(k));
    Shape shape = SHAPE(dim(b->groups * padded));
    Tensor *bias = new_tensor(k->arena, TYPE_INT32, shape);
    Tensor *multipliers = new_tensor(k->arena, TYPE_INT32, shape);
    Tensor *shifts = new_tensor(k->arena, TYPE_INT32, shape);

    for (int64_t i = 0; i < b->groups * padded; i++) {
        int64_t f = i / padded * filters + i % padded % filters;
        set_int(bias, i, staged_bias(layer, f, r->multipliers ? staging_offset(b) : 1));
        set_int(multipliers, i, r->multipliers ? r->multipliers[f] : 0);
        set_int(shifts, i, r->weight_zeros ? -r->weight_zeros[f] : 0);
    }
    kernel_constant(k, bias, "bias");
    kernel_constant(k, multipliers, "multipliers");
    kernel_constant(k, shifts, "weight_shifts");
    kernel_int(k, "FILTERS", filters);
    kernel_int(k, "PADDED_FILTERS", padded);
    kernel_int(k, "IS_REQUANTIZED", r->multipliers != NULL);
    kernel_int(k, "HAS_WEIGHT_ZEROS", r->weight_zeros != NULL);
    set_store_variables(k, r->rounding);
    set_block_variables(k);
    name_c_variables(k, "bias multipliers weight_shifts channel f w");
    if (!r->multipliers)
        kernel_vector_result(k);
}

static void render_filters(Kernel *k, Text *out, int64_t first, int64_t end, int64_t width,
                           const char *path)
{
    if (first == end)
        return;
    kernel_int(k, "FIRST", first);
    kernel_int(k, "END", end);
    kernel_int(k, "WIDTH", width);
    kernel_int(k, "VECTORS", ceil_div(width, vector_traits(k->target)->lanes));
    kernel_render_into(k, path, out);
}

void render_panels(const Panels *p, Text *out, const char *path)
{
    int64_t rest = p->filters % p->width;

    render_filters(p->kernel, out, 0, p->filters - rest, p->width, path);
    render_filters(p->kernel, out, p->filters - rest, p->filters, rest, path);
}
