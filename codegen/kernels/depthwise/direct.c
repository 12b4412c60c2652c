/* A depthwise convolution with so few outputs that a plane would not repay its copying, as in one
 * hop of a streaming model. Each channel's window is read where it lies. */
#include "kernel/rounding.h"
#include "kernels/depthwise/plane.h"

enum { MOST_PIXELS = 4, UNROLLED_TAPS = 32, TAP_BYTES = 12 };

static double estimate_cycles(const KernelPlan *p, const IntegerLayer *layer)
{
    const ScalarTraits *core = p->isa->scalars;
    bool is_rolled = p->goal == GOAL_FLASH || layer->taps > UNROLLED_TAPS;
    double tap = 2 * core->load_cycles + core->mac_cycles + (is_rolled ? 4 : 0.5);
    double outputs = (double)(layer->groups * dim_high(output_pixels(&layer->sweep)));

    return outputs * (tap * (double)layer->taps + core->output_cycles + 10) +
           flash_waits(p, outputs * (double)(layer->taps + 8));
}

static bool plan_direct(KernelPlan *p)
{
    IntegerLayer *layer = PLAN_CHOICES(p, IntegerLayer);

    if (is_application_core(p->isa) || !is_depthwise(p->node) || !plan_integer_layer(p, layer) ||
        !layer->rounding || layer->filters > 1 || is_padded(&layer->sweep) ||
        dim_high(output_pixels(&layer->sweep)) > MOST_PIXELS)
        return false;
    plan_channel_filters(p, layer, false, 0);
    if (keeps_channel_layout(p->node))
        plan_replace(p, "x");
    p->cycles = estimate_cycles(p, layer);
    p->code_bytes += p->goal == GOAL_FLASH ? 0 : TAP_BYTES * min64(layer->taps, UNROLLED_TAPS);
    return true;
}

static void write_direct(Kernel *k)
{
    const IntegerLayer *layer = k->plan->choices;
    const Sweep *s = &layer->sweep;
    PixelLoops pixels = open_rows(k, s, "x");

    open_columns(k, s, &pixels);
    set_up_rounding(k, layer->rounding);
    kernel_int(k, "CHANNELS", layer->groups);
    kernel_int(k, "TAPS", layer->taps);
    kernel_int(k, "ROW_UNROLLING", UNROLLED_TAPS / s->columns.size);
    kernel_int(k, "COLUMN_UNROLLING", UNROLLED_TAPS);
    name_c_variables(k, "c");
    kernel_render(k, "kernels/depthwise/direct.c.in");
    close_pixels(k, &pixels);
}

const KernelRow direct_depthwise_kernels[] = {
    {"depthwise", PRIM_CONV, plan_direct, write_direct},
    {0},
};
