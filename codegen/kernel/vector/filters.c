#include "kernel/vector/filters.h"

#include <stdlib.h>

static Dim run_step(const Bands *b, bool is_down)
{
    return is_down ? dim_times(b->row_step, b->sweep.rows.dilation)
                   : dim_times(b->column_step, b->sweep.columns.dilation);
}

Runs describe_runs(const Bands *b)
{
    int64_t rows = b->sweep.rows.size, columns = b->sweep.columns.size, length = b->channels;

    if (dim_is(run_step(b, false), length)) {
        length *= columns;
        columns = 1;
    }
    if (columns == 1 && dim_is(run_step(b, true), length)) {
        length *= rows;
        rows = 1;
    }
    return (Runs){rows * columns, length, columns};
}

Dim run_start(const Bands *b, int64_t run)
{
    int64_t columns = describe_runs(b).columns;

    return dim_add(dim_times(run_step(b, true), run / columns),
                   dim_times(run_step(b, false), run % columns));
}

void set_run_variables(Kernel *k, const Bands *b)
{
    Runs runs = describe_runs(b);
    const char *row = runs.columns == runs.count ? "0"
                      : runs.columns == 1        ? "run"
                                                 : format(k->arena, "run / %" PRId64, runs.columns);
    const char *column = runs.columns == 1 ? "0"
                         : runs.columns == runs.count
                             ? "run"
                             : format(k->arena, "run %% %" PRId64, runs.columns);

    kernel_int(k, "RUNS", runs.count);
    kernel_int(k, "RUN", runs.length);
    kernel_text(k, "RUN_START",
                sum_of(k, times(k, row, run_step(b, true)), times(k, column, run_step(b, false))));
}

static int64_t group_filters(const Bands *b)
{
    return b->layer.groups * b->layer.filters / b->groups;
}

/* values[f] + factor * more[f]. It may wrap, since a sum then wraps back. */
static void plan_by_filter(KernelPlan *p, const Bands *b, const int32_t *values, int64_t factor,
                           const int32_t *more, const char *name)
{
    int64_t filters = group_filters(b), padded = round_up(filters, block_size(p->isa));
    /* ox_vs_scale reads one past the end. */
    Tensor *t =
        new_tensor(p->arena, TYPE_INT32, SHAPE(dim(b->groups * padded + b->doubles_multipliers)));

    for (int64_t i = 0; i < b->groups * padded; i++) {
        int64_t f = i / padded * filters + i % padded % filters;
        set_int(t, i, (int32_t)(uint32_t)((values ? values[f] : 0) + factor * more[f]));
    }
    plan_constant(p, t, name, "[group][filter], with the filters repeated to fill a block");
}

void double_multipliers(Bands *b)
{
    const IntegerLayer *layer = &b->layer;
    const Rounding *r = layer->rounding;

    b->doubles_multipliers = r && r->shift == 32 && !r->has_ties && is_byte(b->sweep.output_type);
    for (int64_t f = 0; b->doubles_multipliers && f < layer->groups * layer->filters; f++)
        b->doubles_multipliers = llabs(layer->multipliers[f]) <= INT32_MAX / 2;
}

void plan_filter_constants(KernelPlan *p, const Bands *b)
{
    const IntegerLayer *layer = &b->layer;

    if (layer->rounding || b->type != TYPE_INT16)
        plan_by_filter(p, b, layer->bias, layer->rounding ? staging_offset(b) : 1,
                       layer->corrections, "bias");
    if (layer->rounding)
        plan_by_filter(p, b, NULL, 1 + b->doubles_multipliers, layer->multipliers, "multipliers");
    if (layer->weight_zeros && !is_depthwise(p->node))
        plan_by_filter(p, b, NULL, -1, layer->weight_zeros, "weight_shifts");
}

void set_filter_variables(Kernel *k, const Bands *b)
{
    const Rounding *r = b->layer.rounding;

    kernel_int(k, "FILTERS", group_filters(b));
    kernel_int(k, "PADDED_FILTERS", round_up(group_filters(b), block_size(k->isa)));
    kernel_int(k, "IS_REQUANTIZED", r != NULL);
    kernel_int(k, "HAS_WEIGHT_ZEROS", b->layer.weight_zeros != NULL);
    kernel_int(k, "DOUBLES_MULTIPLIERS", b->doubles_multipliers);
    set_block_variables(k, r ? *r : (Rounding){0});
    name_c_variables(k, "bias multipliers weight_shifts channel f w raw");
}
