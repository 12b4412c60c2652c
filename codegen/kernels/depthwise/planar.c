#include "kernel/windows.h"
#include "kernels/depthwise/plane.h"

enum { MOST_UNROLLED_INPUTS = 36 };

/* Armv6-M can load only unsigned bytes at a fixed offset, so its plane holds int8 plus 128. */
static int plane_offset(const Plane *plane)
{
    return plane->type == TYPE_UINT8 && plane->sweep.input_type == TYPE_INT8 ? 128 : 0;
}

bool accepts_depthwise(const Node *n, const void *traits)
{
    (void)traits;
    return is_depthwise(n) && is_integer_layer(n);
}

/* Roughly the instructions that a plane takes, less those that either way round needs. */
static int64_t sliding_cost(const Sweep *s, int64_t tile)
{
    int64_t outputs = dim_high(s->columns.outputs), tiles = ceil_div(outputs, tile);
    int64_t groups = dsp_tap_groups(s), products = min64(s->columns.size, 2) * outputs;

    return dim_high(s->rows.outputs) * (groups * (products + 3 * tiles) + 6 * tiles + 4) +
           3 * dim_high(axis_span(&s->rows));
}

static Plane plan_plane(const Kernel *k, const IntegerLayer *layer)
{
    const Core *core = core_of(k);
    const Sweep *s = &layer->sweep;
    Sweep turned = transposed_sweep(*s);
    int64_t tile = k->options->goal == GOAL_FLASH ? 2 : core->plane_outputs;
    Dim pixel_step = dim(layer->groups * layer->filters);
    Dim row_step = dim_mul(pixel_step, s->columns.outputs);
    bool turns = sliding_cost(&turned, tile) < sliding_cost(s, tile);
    Plane plane = {.sweep = turns ? turned : *s,
                   .is_transposed = turns,
                   .y_row_step = turns ? pixel_step : row_step,
                   .y_column_step = turns ? row_step : pixel_step};

    plane.type = core->kind == CORE_DSP ? TYPE_INT16 : s->input_type;
    if (core->kind == CORE_ARMV6M && plane.type == TYPE_INT8)
        plane.type = TYPE_UINT8;
    plane.weight_type = layer->requantization->weight_zeros ? TYPE_INT16 : TYPE_INT8;
    plane.pitch = round_up(dim_high(axis_span(&plane.sweep.columns)), 2);
    plane.outputs = min64(tile, dim_high(plane.sweep.columns.outputs));
    return plane;
}

/* Weights in the plane's order, and for each filter its bias and its multiplier. */
static void pack_planar_filters(Kernel *k, const IntegerLayer *layer, const Plane *plane)
{
    int64_t filters = layer->groups * layer->filters, taps = layer->taps;
    int64_t rows = plane->sweep.rows.size, columns = plane->sweep.columns.size;
    Tensor *weights = new_tensor(k->arena, plane->weight_type, SHAPE(dim(filters * taps)));
    Tensor *scaling = new_tensor(k->arena, TYPE_INT32, SHAPE(dim(filters * 2)));

    for (int64_t f = 0; f < filters; f++) {
        int64_t bias = layer->bias[f];
        for (int64_t i = 0; i < taps; i++) {
            int64_t tap = plane->is_transposed ? i % columns * rows + i / columns : i;
            set_int(weights, f * taps + i, layer_weight(layer, f, tap));
            bias -= (int64_t)plane_offset(plane) * layer_weight(layer, f, tap);
        }
        set_int(scaling, 2 * f, bias);
        set_int(scaling, 2 * f + 1, layer->requantization->multipliers[f]);
    }
    kernel_constant(k, weights, "weights");
    kernel_constant(k, scaling, "scaling");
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
    bool has_assembly = core_of(k)->kind == CORE_DSP && has_dsp_filter(plane);
    Dim outputs = plane->sweep.columns.outputs;

    pass_sizes(k, plane);
    kernel_int(k, "OUTPUTS", plane->outputs);
    kernel_int(k, "HAS_REST", !is_fixed(outputs) || outputs.constant % plane->outputs);
    kernel_int(k, "HAS_ASSEMBLY", has_assembly);
    if (has_assembly)
        set_up_dsp_filter(k, plane);
    return kernel_helper(k, "filter_plane", "kernels/depthwise/filter_plane.c.in");
}

/* Whether each channel's outputs would land only on inputs that are already in a plane. */
static bool keeps_layout(const Node *n)
{
    const Value *x = n->in[IN_DATA], *y = n->out[0];

    return spread_of(x) == SPREAD_DENSE && type_bits(x->type) == type_bits(y->type) &&
           dim_equal(dim_at(x->shape, -1), dim_at(y->shape, -1)) &&
           (dim_is(x->shape.dims[0], 1) ||
            always_at_most(element_count(y->shape), element_count(x->shape)));
}

void write_planar_depthwise(Kernel *k)
{
    IntegerLayer layer = open_integer_layer(k);
    Plane plane = plan_plane(k, &layer);
    const Sweep *s = &plane.sweep;
    Dim rows = inputs_used(&s->rows), columns = inputs_used(&s->columns);
    Dim inputs = dim_mul(rows, columns);
    bool is_small = is_fixed(inputs) && inputs.constant <= MOST_UNROLLED_INPUTS;
    int64_t elements = dim_high(axis_span(&s->rows)) * plane.pitch;

    pack_planar_filters(k, &layer, &plane);
    kernel_scratch(k, plane.type, elements, "plane");
    if (keeps_layout(k->node))
        kernel_may_replace(k, "x");
    set_up_templates(k);
    set_up_requantization(k);
    set_sweep_variables(k, s);
    kernel_int(k, "CHANNELS", layer.groups);
    kernel_int(k, "FILTERS", layer.filters);
    kernel_int(k, "TAPS", layer.taps);
    kernel_int(k, "PITCH", plane.pitch);
    kernel_int(k, "PLANE_OFFSET", plane_offset(&plane));
    kernel_int(k, "ROW_UNROLLING", is_small ? MOST_UNROLLED_INPUTS : 1);
    kernel_size(k, "ROWS_USED", rows);
    kernel_size(k, "COLUMNS_USED", columns);
    name_c_variables(k, "plane y in row column i j c f");
    kernel_text(k, "filter", filtering_function(k, &plane));
    if (is_padded(s))
        fill_buffer(k, "plane", plane.type, elements,
                    layer.requantization->input_zero + plane_offset(&plane));

    Loops images = open_loops(k, SHAPE(s->batch), "n");
    Dim image_step = dense_access(k->node->out[0]->shape).strides[0];
    kernel_code(k, "image", index_code(k, &images, &(Access){.strides = {s->batch_step}}));
    kernel_text(k, "output", pointer_code(k, "y", &images, image_step));
    kernel_render(k, "kernels/depthwise/planar.c.in");
    close_loops(k, &images);
}
