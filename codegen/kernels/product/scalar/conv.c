/* Convolutions and fully connected layers: gather a tile's windows, and multiply by each filter. */
#include <stdlib.h>

#include "kernels/product/scalar/gather.h"

enum { DSP_REGISTERS = 13 }; /* r0 to r12; the sums take the last ones */

bool accepts_conv(const Node *n, const void *traits)
{
    (void)traits;
    /* The sums that stand in for the weights' zero points must fit in a slot. */
    return is_integer_layer(n) &&
           (!n->conv.requantization->weight_zeros || type_bits(n->in[IN_DATA]->type) == 8);
}

/* %call load(pointer, first register, count, words to advance by) */
static void load_registers(void *data, Text *out, const char *const *arguments, int count)
{
    long first = strtol(arguments[1], NULL, 10), registers = strtol(arguments[2], NULL, 10);
    long words = strtol(arguments[3], NULL, 10);

    (void)data, (void)count;
    if (registers == 1)
        text_line(out, "ldr r%ld, [%s], #%ld", first, arguments[0], 4 * words);
    else if (registers < words)
        text_line(out, "ldrd r%ld, r%ld, [%s], #%ld", first, first + 1, arguments[0], 4 * words);
    else
        text_line(out, "ldm %s!, {r%ld-r%ld}", arguments[0], first, first + registers - 1);
}

static void set_product_variables(Kernel *k, const Tiling *t)
{
    const IntegerLayer *layer = t->layer;
    ElemType input = layer->sweep.input_type, panel = t->reads_input ? input : TYPE_INT16;
    const NamedNumber numbers[] = {{"Y_STRIDE", layer->groups * layer->filters},
                                   {"PANEL_PIXELS", t->pixels},
                                   {"FILTERS", t->filters},
                                   {"LAST_FILTERS", layer->filters % t->filters},
                                   {"READS_INPUT", t->reads_input},
                                   {"LANES", t->lanes},
                                   {"HEAD_SLOTS", t->head_slots},
                                   {"PASSES", t->passes},
                                   {"PASS_SLOTS", t->pass_slots},
                                   {"OVERLAYS", t->overlays_filters},
                                   {"SHARES_MULTIPLIER", t->shares_multiplier},
                                   {"PANEL_BYTES", type_bytes(panel, 1)},
                                   {"PANEL_IS_SIGNED", is_signed(panel)},
                                   {"FIRST_SUM", DSP_REGISTERS - t->pixels * t->filters}};

    kernel_numbers(k, numbers, COUNT_OF(numbers));
    kernel_text(k, "extend", is_signed(input) ? "sxtb16" : "uxtb16");
    kernel_text(k, "slot_type", c_type(panel));
    kernel_text(k, "filter", "f");
    name_c_variables(k, "stride i slots");
    kernel_callback(k, "load", load_registers, NULL);
}

static const char *describe_pixels(const Kernel *k, int64_t pixels, int64_t in_panel)
{
    if (in_panel == 1)
        return "one pixel";
    if (pixels == in_panel)
        return format(k->arena, "a panel of %" PRId64 " pixels", pixels);
    return format(k->arena, "%" PRId64 " of a panel's %" PRId64 " pixels", pixels, in_panel);
}

/* The name of a function that multiplies the first `pixels` of a panel. */
static const char *multiplier_of(Kernel *k, const Tiling *t, int64_t pixels)
{
    kernel_int(k, "PIXELS", pixels);
    kernel_text(k, "which_pixels", describe_pixels(k, pixels, t->pixels));
    if (t->core->kind == CORE_ARMV6M)
        kernel_text(k, "accumulate",
                    kernel_helper(k, "accumulate", "isa/armv6m/accumulate_armv6m.c.in"));
    return kernel_helper(k, "multiply", t->core->multiply);
}

/* The C for one group's filters, and for where its next outputs go. */
typedef struct {
    const char *filters, *out;
} Group;

/* The pixels that are too few to fill a tile. */
static void write_last_pixels(Kernel *k, const Tiling *t, const Group *group)
{
    Dim left_over = dim_mod(output_pixels(&t->layer->sweep), dim(t->pixels));

    if (t->pixels == 1 || dim_is(left_over, 0))
        return;
    if (is_fixed(left_over) && k->options->goal != GOAL_FLASH) {
        text_line(&k->body, "%s(panel, %s, %s, &product);", multiplier_of(k, t, left_over.constant),
                  group->filters, group->out);
        return;
    }
    text_line(&k->body, "for (int i = 0; i < filled; i++)");
    text_line(&k->body, "    %s(panel + i * %" PRId64 ", %s, %s + i * product.stride, &product);",
              multiplier_of(k, t, 1), t->lanes, group->filters, group->out);
}

static void write_groups(Kernel *k, const Tiling *t, int64_t group_words)
{
    const IntegerLayer *layer = t->layer;
    Loops groups = open_loops(k, SHAPE(dim(layer->groups)), "group");
    Dim group_step = dim_times(layer->sweep.channel_step, layer->depth);
    Group group = {pointer_code(k, "filters", &groups, dim(group_words)), "y"};

    /* With groups, a pointer would move past the end of y, so an index does instead. */
    if (layer->groups > 1) {
        text_line(&k->body, "int done = %s;",
                  index_code(k, &groups, &(Access){.strides = {dim(layer->filters)}}));
        group.out = "y + done";
    }
    if (t->pixels > 1)
        text_line(&k->body, "int filled = 0;");
    text_add(&k->body, "\n");
    kernel_text(k, "filters", group.filters);
    kernel_text(k, "out", group.out);
    kernel_text(k, "cursor", layer->groups > 1 ? "done" : "y");
    gather_pixels(k, t, pointer_code(k, "x", &groups, group_step));
    write_last_pixels(k, t, &group);
    close_loops(k, &groups);
}

void write_tiled_conv(Kernel *k)
{
    IntegerLayer layer = open_integer_layer(k);
    Tiling t = plan_tiling(core_of(k), &layer, k->options->goal);
    const Tensor *packed = pack_filters(k->arena, &t);

    kernel_constant(k, packed, "filters");
    if (layer.groups == 1)
        overwrite_behind_windows(k, &layer.sweep, t.pixels, !t.reads_input);
    set_up_templates(k);
    set_up_requantization(k);
    set_product_variables(k, &t);
    kernel_text(k, "multiply", multiplier_of(k, &t, t.pixels));

    text_line(&k->body, "static const ox_product product = {");
    text_line(&k->body,
              "    .passes = %" PRId64 ", .filters = %" PRId64 ", .stride = %" PRId64
              ", .zero = %d, .multiplier = %d};",
              t.passes, layer.filters, layer.groups * layer.filters,
              layer.requantization->rounding.zero,
              t.shares_multiplier ? layer.requantization->multipliers[0] : 0);
    begin_gathering(k, &t);
    write_groups(k, &t, tensor_count(packed) / layer.groups);
}
