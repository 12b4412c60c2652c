#include "kernels/product/scalar/wide_strip.h"

enum { LARGEST_STRIP = 4096, LONGEST_STEP = 2048 }; /* in bytes; a load must reach past a step */

int64_t column_slots(const Tiling *t)
{
    return round_up(t->sweep.rows.size * t->layer->depth, 2);
}

/* The last pass of the last window may read past it. */
int64_t wide_strip_slots(const Tiling *t)
{
    const SweepAxis *columns = &t->sweep.columns;

    return (dim_high(axis_span(columns)) - columns->size) * column_slots(t) + t->slots;
}

bool use_wide_strip(Tiling *t)
{
    const IntegerLayer *layer = t->layer;
    const SweepAxis *columns = &t->sweep.columns;

    t->source = FROM_WIDE_STRIP;
    t->sweep = sweep_along_columns(layer->sweep);
    t->slots = columns->size * column_slots(t);
    t->quads =
        is_byte(t->sweep.input_type) && dim_is(t->sweep.channel_step, 1) ? layer->depth / 4 : 0;
    return !layer->weight_zeros &&
           shape_is_fixed(SHAPE(columns->inputs, columns->before, columns->outputs)) &&
           columns->outputs.constant > 1 && dim_high(inputs_used(columns)) > 0 &&
           2 * wide_strip_slots(t) <= LARGEST_STRIP &&
           2 * column_slots(t) * max64(columns->stride, columns->dilation) <= LONGEST_STEP;
}

int64_t tap_in_wide_strip(const Tiling *t, int64_t slot)
{
    const Sweep *s = &t->sweep;
    int64_t depth = t->layer->depth, column = slot / column_slots(t);
    int64_t row = slot % column_slots(t) / depth, channel = slot % column_slots(t) % depth;

    if (column >= s->columns.size || row >= s->rows.size)
        return -1;
    return (row * s->columns.size + column) * depth +
           (channel < 4 * t->quads ? widened_place(channel) : channel);
}

void sweep_wide_strips(Kernel *k, const Tiling *t, const char *x)
{
    PixelLoops loops = open_rows(k, &t->sweep, x);

    kernel_int(k, "COLUMN_SLOTS", column_slots(t));
    kernel_render(k, "kernels/product/scalar/wide_strip.c.in");
    close_pixels(k, &loops);
}
