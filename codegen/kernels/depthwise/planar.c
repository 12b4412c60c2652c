#include "kernel/rounding.h"
#include "kernels/depthwise/plane.h"

enum { MOST_UNROLLED_INPUTS = 36, MOST_UNROLLED_TAPS = 15, COPIED_AT_ONCE = 6 };

/* A core that loads only unsigned bytes has int8 plus 128 in its plane. */
static int plane_offset(const Plane *plane)
{
    return plane->type == TYPE_UINT8 && plane->sweep.input_type == TYPE_INT8 ? 128 : 0;
}

static void lay_out_plane(const ScalarTraits *core, Plane *plane, bool turns, int64_t tile)
{
    const IntegerLayer *layer = &plane->layer;
    const Sweep *s = &layer->sweep;
    Dim pixel_step = dim(layer->groups * layer->filters);
    Dim row_step = dim_mul(pixel_step, s->columns.outputs);

    plane->is_transposed = turns;
    plane->sweep = turns ? transposed_sweep(*s) : *s;
    plane->y_row_step = turns ? pixel_step : row_step;
    plane->y_column_step = turns ? row_step : pixel_step;
    plane->type = core->grouping == SLOTS_IN_PAIRS ? TYPE_INT16 : s->input_type;
    if (core->loads_only_unsigned && plane->type == TYPE_INT8)
        plane->type = TYPE_UINT8;
    plane->pitch = round_up(dim_high(axis_span(&plane->sweep.columns)), 2);
    plane->outputs = min64(tile, dim_high(plane->sweep.columns.outputs));
}

/* Roughly the instructions that a plane takes, less those that either way round needs. */
static int64_t sliding_cost(const Sweep *s, int64_t tile)
{
    int64_t outputs = dim_high(s->columns.outputs), tiles = ceil_div(outputs, tile);
    int64_t groups = tap_groups(s), products = min64(s->columns.size, 2) * outputs;

    return dim_high(s->rows.outputs) * (groups * (products + 3 * tiles) + 6 * tiles + 4) +
           3 * dim_high(axis_span(&s->rows));
}

/* The widest tile is the fastest, unless its code outgrows the cache. Each must start on a word. */
static void choose_layout(const KernelPlan *p, Plane *plane)
{
    const ScalarTraits *core = p->isa->scalars;
    const Sweep *s = &plane->layer.sweep;
    Sweep turned = transposed_sweep(*s);
    int64_t widest = p->goal == GOAL_FLASH ? 2 : core->plane_outputs;
    bool turns = sliding_cost(&turned, widest) < sliding_cost(s, widest);

    lay_out_plane(core, plane, turns, widest);
    for (int64_t tile = widest - 2; p->wait_states && tile > 1; tile -= 2) {
        Plane narrower = *plane;
        lay_out_plane(core, &narrower, turns, tile);
        if (planar_cycles(p, &narrower) < planar_cycles(p, plane))
            *plane = narrower;
    }
}

void plan_channel_filters(KernelPlan *p, const IntegerLayer *layer, bool is_transposed, int offset)
{
    int64_t filters = layer->groups * layer->filters, taps = layer->taps;
    int64_t rows = layer->sweep.rows.size, columns = layer->sweep.columns.size;
    Tensor *weights = new_tensor(p->arena, channel_weight_type(layer), SHAPE(dim(filters * taps)));
    Tensor *scaling = new_tensor(p->arena, TYPE_INT32, SHAPE(dim(filters * 2)));

    for (int64_t f = 0; f < filters; f++) {
        for (int64_t i = 0; i < taps; i++)
            set_int(weights, f * taps + i,
                    layer_weight(layer, f, is_transposed ? i % rows * columns + i / rows : i));
        set_int(scaling, 2 * f, layer->bias[f] + (int64_t)offset * layer->corrections[f]);
        set_int(scaling, 2 * f + 1, layer->multipliers[f]);
    }
    plan_constant(p, weights, "weights",
                  is_transposed ? "[filter][column][row]" : "[filter][row][column]");
    plan_constant(p, scaling, "scaling", "For each filter, its bias and its multiplier");
}

/* Sizes that are left to run time become parameters of the filtering function. */
static void pass_sizes(Kernel *k, const Plane *plane)
{
    const struct {
        const char *variable, *parameter;
        Dim size;
    } sizes[] = {{"ROW_OUTPUTS", "rows", plane->sweep.rows.outputs},
                 {"COLUMN_OUTPUTS", "columns", plane->sweep.columns.outputs},
                 {"Y_ROW_STEP", "row_step", plane->y_row_step},
                 {"Y_COLUMN_STEP", "column_step", plane->y_column_step}};
    Text parameters = new_text(k->arena), arguments = new_text(k->arena);

    for (int i = 0; i < COUNT_OF(sizes); i++) {
        kernel_size(k, sizes[i].variable, sizes[i].size);
        if (is_fixed(sizes[i].size))
            continue;
        kernel_text(k, sizes[i].variable, sizes[i].parameter);
        text_printf(&parameters, ", int %s", sizes[i].parameter);
        text_printf(&arguments, ", %s", size_code(k, sizes[i].size));
    }
    kernel_text(k, "size_parameters", text_string(&parameters));
    kernel_text(k, "sizes", text_string(&arguments));
}

static const char *filtering_function(Kernel *k, const Plane *plane)
{
    const ScalarTraits *core = k->isa->scalars;
    const Sweep *s = &plane->sweep;

    pass_sizes(k, plane);
    kernel_int(k, "UNROLLED_ROWS",
               s->rows.size * s->columns.size <= MOST_UNROLLED_TAPS ? s->rows.size : 1);

    const char *name = core->write_plane_filter ? core->write_plane_filter(k, plane) : NULL;
    if (name)
        return name;
    kernel_int(k, "OUTPUTS", plane->outputs);
    kernel_int(k, "HAS_REST",
               !is_fixed(s->columns.outputs) || s->columns.outputs.constant % plane->outputs);
    return kernel_helper(k, "filter_plane", "kernels/depthwise/filter_plane.c.in");
}

bool keeps_channel_layout(const Node *n)
{
    const Value *x = n->in[IN_DATA], *y = n->out[0];

    return spread_of(x) == SPREAD_DENSE && type_bits(x->type) == type_bits(y->type) &&
           dim_equal(dim_at(x->shape, -1), dim_at(y->shape, -1)) &&
           (dim_is(x->shape.dims[0], 1) ||
            always_at_most(element_count(y->shape), element_count(x->shape)));
}

static bool plan_depthwise(KernelPlan *p)
{
    Plane *plane = PLAN_CHOICES(p, Plane);

    if (!is_depthwise(p->node) || !plan_integer_layer(p, &plane->layer) || !plane->layer.rounding)
        return false;
    choose_layout(p, plane);
    if (dim_is(dim_mul(inputs_used(&plane->sweep.rows), inputs_used(&plane->sweep.columns)), 0))
        return false; /* every window lies in the padding */
    plan_channel_filters(p, &plane->layer, plane->is_transposed, plane_offset(plane));
    plan_scratch(p, plane->type, dim_high(axis_span(&plane->sweep.rows)) * plane->pitch, "plane");
    if (keeps_channel_layout(p->node))
        plan_replace(p, "x");
    p->cycles = is_application_core(p->isa) ? p->cycles / 6 : planar_cycles(p, plane);
    p->code_bytes += p->goal == GOAL_FLASH ? 250 : 600;
    return true;
}

/* Where loads that follow each other take a cycle each, several go before their stores. */
static void set_copying(Kernel *k, Dim columns)
{
    bool batches = k->isa->scalars->grouping == SLOTS_IN_PAIRS && is_fixed(columns) &&
                   k->plan->goal == GOAL_SPEED;
    int64_t batch = batches ? min64(columns.constant, COPIED_AT_ONCE) : 1;

    kernel_int(k, "BATCH", batch);
    kernel_int(k, "UNBATCHED", batches ? columns.constant % batch : 0);
}

static void write_depthwise(Kernel *k)
{
    const Plane *plane = k->plan->choices;
    const IntegerLayer *layer = &plane->layer;
    const Sweep *s = &plane->sweep;
    Dim rows = inputs_used(&s->rows), columns = inputs_used(&s->columns);
    Dim inputs = dim_mul(rows, columns);
    bool is_small = is_fixed(inputs) && inputs.constant <= MOST_UNROLLED_INPUTS;

    set_up_rounding(k, layer->rounding);
    set_sweep_variables(k, s);
    kernel_int(k, "CHANNELS", layer->groups);
    kernel_int(k, "FILTERS", layer->filters);
    kernel_int(k, "TAPS", layer->taps);
    kernel_int(k, "PITCH", plane->pitch);
    kernel_int(k, "PLANE_OFFSET", plane_offset(plane));
    kernel_int(k, "ROW_UNROLLING", is_small ? MOST_UNROLLED_INPUTS : 1);
    kernel_size(k, "ROWS_USED", rows);
    kernel_size(k, "COLUMNS_USED", columns);
    set_copying(k, columns);
    name_c_variables(k, "plane y in row column i j c f");
    kernel_text(k, "filter", filtering_function(k, plane));
    if (is_padded(s))
        fill_buffer(k, "plane", size_code(k, dim(layer->input_zero + plane_offset(plane))));

    Loops images = open_loops(k, SHAPE(s->batch), "n");
    Dim image_step = dense_access(k->node->out[0]->shape).strides[0];
    kernel_text(k, "image", index_code(k, &images, &(Access){.strides = {s->batch_step}}));
    kernel_text(k, "output", pointer_code(k, "y", &images, image_step));
    kernel_render(k, "kernels/depthwise/planar.c.in");
    close_loops(k, &images);
}

const KernelRow planar_depthwise_kernels[] = {
    {"depthwise", PRIM_CONV, plan_depthwise, write_depthwise},
    {0},
};
