/* Convolutions and fully connected layers: gather a tile's windows, and multiply by each filter. */
#include <stdlib.h>

#include "kernel/rounding.h"
#include "kernels/product/nibbles/tiles.h"
#include "kernels/product/scalar/gather.h"
#include "kernels/product/scalar/wide_strip.h"

static const char *describe_packing(Arena *arena, const Tiling *t)
{
    const char *weights = t->chains_filters ? "chained weights" : "bytes of each";

    return format(arena, "For each %" PRId64 " filters: biases, %" PRId64 " %s in reading order%s",
                  t->filters, t->slots, weights, t->shares_multiplier ? "" : ", multipliers");
}

static bool unpacks_nibbles(const Tiling *t)
{
    return t->layer->has_nibbles && !t->core->reads_nibbles;
}

/* Each tile of filters is unpacked again for each tile of pixels. */
static double unpacking_cycles(const Tiling *t)
{
    const IntegerLayer *layer = t->layer;
    int64_t tiles = layer->groups * ceil_div(layer->filters, t->filters) *
                    ceil_div(dim_high(output_pixels(&layer->sweep)), t->pixels);

    return unpacks_nibbles(t) ? (double)tiles * (60 + 0.8 * (double)(t->filters * t->slots)) : 0;
}

static bool plan_conv(KernelPlan *p)
{
    IntegerLayer *layer = NEW(p->arena, IntegerLayer);

    /* The sums that stand in for the weights' zero points must fit in a slot. */
    if (!plan_integer_layer(p, layer) || (layer->weight_zeros && !is_byte(layer->sweep.input_type)))
        return false;

    Tiling *t = PLAN_CHOICES(p, Tiling);
    *t = fastest_tiling(p, layer);
    if (layer->has_nibbles)
        plan_nibble_tiles(p, t);
    else
        plan_packed(p, TYPE_INT32, layer->groups * group_words(t), pack_filters, "filters",
                    describe_packing(p->arena, t));
    if (t->stages_filters)
        plan_scratch(p, TYPE_INT32, layer->groups * group_words(t), "staged");
    plan_gathering(p, t);
    if (!layer->rounding) {
        plan_constant(
            p, tensor_of(p->arena, TYPE_INT32, layer->groups * layer->filters, layer->corrections),
            "corrections", "Minus the sum of each filter");
        plan_scratch(p, TYPE_INT32, t->pixels * layer->filters, "sums");
    }
    if (layer->groups == 1)
        overwrite_behind_windows(p, &layer->sweep, t->source == FROM_WIDE_STRIP ? 1 : t->pixels,
                                 !t->reads_input);
    p->cycles =
        is_application_core(p->isa) ? p->cycles / 4 : tiling_cycles(p, t) + unpacking_cycles(t);
    p->code_bytes += p->goal == GOAL_FLASH ? 200 : 900;
    return true;
}

/* The most filters that are multiplied between two polls. */
static int64_t part_filters(const Tiling *t)
{
    return max64(MOST_MACS_BETWEEN_POLLS / (t->pixels * t->layer->taps * t->filters), 1) *
           t->filters;
}

static void set_product_variables(Kernel *k, const Tiling *t)
{
    const IntegerLayer *layer = t->layer;
    ElemType panel = t->reads_input ? layer->sweep.input_type : TYPE_INT16;

    kernel_int(k, "Y_STRIDE", layer->groups * layer->filters);
    kernel_int(k, "GROUP_FILTERS", layer->filters);
    kernel_int(k, "PANEL_PIXELS", t->pixels);
    kernel_int(k, "FILTERS", t->filters);
    kernel_int(k, "PART_FILTERS", part_filters(t));
    kernel_int(k, "WHOLE_PARTS", (layer->filters - 1) / part_filters(t));
    kernel_int(k, "READS_INPUT", t->reads_input);
    kernel_int(k, "LANES", t->lanes);
    kernel_int(k, "HEAD_SLOTS", t->head_slots);
    kernel_int(k, "PASSES", t->passes);
    kernel_int(k, "PASS_SLOTS", t->pass_slots);
    kernel_int(k, "OVERLAYS", t->overlays_filters);
    kernel_int(k, "SHARES_MULTIPLIER", t->shares_multiplier);
    kernel_int(k, "PANEL_BYTES", type_bytes(panel, 1));
    kernel_int(k, "PANEL_IS_SIGNED", is_signed(panel));
    kernel_text(k, "slot_type", c_type(panel));
    kernel_text(k, "filter", "f");
    name_c_variables(k, "stride i slots sums done");
}

/* The name of a function that multiplies the first `pixels` of a panel. */
static const char *multiplier_of(Kernel *k, const Tiling *t, int64_t pixels)
{
    kernel_int(k, "PIXELS", pixels);
    if (t->pixels == 1)
        kernel_text(k, "which_pixels", "one pixel");
    else
        kernel_text(
            k, "which_pixels",
            format(k->arena, "%" PRId64 " of a panel's %" PRId64 " pixels", pixels, t->pixels));
    if (t->chains_filters)
        return t->core->write_chained_multiply(k, pixels);
    return t->core->write_multiply
               ? t->core->write_multiply(k)
               : kernel_helper(k, "multiply", "kernels/product/scalar/multiply.c.in");
}

/* The same, for filters of which `last` are left over from whole tiles. */
static const char *multiplier_up_to(Kernel *k, const Tiling *t, int64_t pixels, int64_t last)
{
    kernel_int(k, "LAST_FILTERS", last);

    const char *multiplier = multiplier_of(k, t, pixels);
    return unpacks_nibbles(t) ? unpacking_multiplier(k, t, multiplier) : multiplier;
}

/* %call multiply(pixels, source) */
static void call_multiply(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;
    const Tiling *t = k->plan->choices;
    int64_t pixels = strtoll(arguments[0], NULL, 10), filters = t->layer->filters;

    if (filters > part_filters(t))
        kernel_text(k, "part_multiplier", multiplier_up_to(k, t, pixels, 0));
    kernel_text(k, "multiplier", multiplier_up_to(k, t, pixels, filters % t->filters));
    kernel_text(k, "and_scratch", unpacks_nibbles(t) ? ", unpacked" : "");
    kernel_text(k, "source", arguments[1]);
    kernel_render_into(k, "kernels/product/scalar/tile.c.in", out);
}

/* The pixels that are too few to fill a tile. */
static void write_last_pixels(Kernel *k, const Tiling *t, const char *cursor)
{
    Dim left_over = dim_mod(output_pixels(&t->layer->sweep), dim(t->pixels));

    if (t->pixels == 1 || dim_is(left_over, 0))
        return;
    if (is_fixed(left_over) && k->plan->goal != GOAL_FLASH) {
        call_multiply(k, &k->body, (const char *[]){size_code(k, left_over), "panel"});
        return;
    }
    text_open(&k->body, "for (int i = 0; i < filled; i++, %s += %" PRId64 ")", cursor,
              t->layer->groups * t->layer->filters);
    call_multiply(k, &k->body,
                  (const char *[]){"1", sum_of(k, "panel", times(k, "i", dim(t->lanes)))});
    text_close(&k->body);
}

static void write_groups(Kernel *k, const Tiling *t)
{
    const IntegerLayer *layer = t->layer;
    Loops groups = open_loops(k, SHAPE(dim(layer->groups)), "group");
    /* With groups, a pointer would move past the end of y, so an index does instead. */
    bool counts = layer->groups > 1 || !layer->rounding;
    int64_t words = layer->has_nibbles ? nibble_group_words(t) : group_words(t);
    const char *first = index_code(k, &groups, &(Access){.strides = {dim(layer->filters)}});

    if (counts)
        text_line(&k->body, "int done = %s;", first);
    if (t->pixels > 1 && t->source != FROM_WIDE_STRIP)
        text_line(&k->body, "int filled = 0;");
    text_add(&k->body, "\n");
    kernel_text(k, "first_filter", first);
    kernel_text(k, "filters",
                pointer_code(k, t->stages_filters ? "staged" : "filters", &groups, dim(words)));
    kernel_int(k, "TILE_WORDS", words / ceil_div(layer->filters, t->filters));
    kernel_text(k, "out", counts ? "y + done" : "y");
    kernel_text(k, "cursor", counts ? "done" : "y");

    const char *x =
        pointer_code(k, "x", &groups, dim_times(layer->sweep.channel_step, layer->depth));
    if (t->source == FROM_WIDE_STRIP) {
        sweep_wide_strips(k, t, x);
    } else {
        gather_pixels(k, t, x);
        write_last_pixels(k, t, counts ? "done" : "y");
    }
    close_loops(k, &groups);
}

static void write_conv(Kernel *k)
{
    const Tiling *t = k->plan->choices;
    const IntegerLayer *layer = t->layer;
    const Rounding *r = layer->rounding;

    set_up_rounding(k, r);
    set_product_variables(k, t);
    kernel_callback(k, "multiply", call_multiply, k);
    text_line(&k->body, "static const ox_product product = {");
    text_line(&k->body,
              "    .passes = %" PRId64 ", .filters = %" PRId64 ", .stride = %" PRId64
              ", .zero_point = %d, .multiplier = %d};",
              t->passes, (layer->filters - 1) % part_filters(t) + 1,
              (r ? layer->groups : 1) * layer->filters, r ? r->zero : 0,
              r && t->shares_multiplier ? layer->multipliers[0] : 0);
    if (t->stages_filters)
        text_line(&k->body, "ox_stage_words(staged, filters, %" PRId64 ");",
                  layer->groups * group_words(t));
    begin_gathering(k, t);
    write_groups(k, t);
}

const KernelRow scalar_conv_kernels[] = {
    {"conv", PRIM_CONV, plan_conv, write_conv},
    {0},
};
