/* Tiles whose every step spreads four bytes of a pixel's window across a vector, and takes its dot
 * product with each filter's weights. */
#include "kernels/product/nibbles/nibbles.h"
#include "kernels/product/simd/tiles.h"

static int64_t step_inputs(const DotTiling *t)
{
    return 32 / type_bits(t->bands.type);
}

static int64_t padded_taps(const DotTiling *t)
{
    return t->runs.count * round_up(t->runs.length, step_inputs(t));
}

/* Weights that one tile reads once come no faster than memory gives them. Each stream then holds
 * some vectors of every whole panel. */
static int64_t stream_count(const KernelPlan *p)
{
    const DotTiling *t = p->choices;
    const IntegerLayer *layer = &t->bands.layer;
    bool is_read_once = dim_high(output_pixels(&t->bands.sweep)) <= t->pixels &&
                        layer->filters * layer->taps >= p->isa->l1_bytes;

    return is_read_once && layer->groups == 1 && !layer->has_nibbles &&
                   t->vectors % MEMORY_STREAMS == 0
               ? MEMORY_STREAMS
               : 1;
}

static int64_t stream_bytes(const KernelPlan *p)
{
    const DotTiling *t = p->choices;
    int64_t filters = t->bands.layer.filters;

    return (filters - filters % (t->vectors * p->isa->lanes)) / stream_count(p) * padded_taps(t);
}

/* A group's last panel may be narrower. */
static const Tensor *pack_panels(const KernelPlan *p)
{
    const DotTiling *t = p->choices;
    const IntegerLayer *layer = &t->bands.layer;
    int64_t padded = round_up(layer->filters, p->isa->lanes), panel = t->vectors * p->isa->lanes;
    int64_t step = step_inputs(t), run = t->runs.length, padded_run = round_up(run, step);
    Tensor *packed =
        new_tensor(p->arena, TYPE_INT8, SHAPE(dim(layer->groups * padded * padded_taps(t))));

    for (int64_t f = 0; f < layer->groups * layer->filters; f++) {
        int64_t place = f % layer->filters, first = place - place % panel;
        int64_t split = first + panel <= layer->filters ? stream_count(p) : 1;
        int64_t width = min64(panel, padded - first) / split;
        int8_t *to = (int8_t *)packed->data + (place - first) / width * stream_bytes(p) +
                     (place - first) % width * step +
                     (f / layer->filters * padded + first / split) * padded_taps(t);
        for (int64_t tap = 0; tap < layer->taps; tap++) {
            int64_t at = tap / run * padded_run + tap % run;
            to[(at - at % step) * width + at % step] = layer->weights[f * layer->taps + tap];
        }
    }
    return as_planned(p, packed);
}

static bool plan_dots(KernelPlan *p)
{
    DotTiling *t = PLAN_CHOICES(p, DotTiling);

    if (!describe_dot_tiles(p, t, p->isa->simd.dot_type, p->isa->simd.panel_vectors))
        return false;

    const IntegerLayer *layer = &t->bands.layer;
    int64_t panel = t->vectors * p->isa->lanes, steps = padded_taps(t) / step_inputs(t);
    plan_integer_weights(
        p, layer, layer->groups * round_up(layer->filters, p->isa->lanes) * padded_taps(t),
        panel * padded_taps(t), pack_panels,
        format(p->arena, "[%s][panel of %" PRId64 " filters][step][filter][%" PRId64 " taps]",
               stream_count(p) > 1 ? "stream" : "group", panel / stream_count(p), step_inputs(t)));
    plan_dot_tiles(p, t, (double)(steps * (2 * t->pixels * t->vectors + t->pixels + t->vectors)));
    return true;
}

static void write_dots(Kernel *k)
{
    const DotTiling *t = k->plan->choices;

    kernel_text(k, "DOT", t->bands.type == TYPE_INT16 ? "ox_vi_dot_words" : "ox_vi_dot_bytes");
    kernel_int(k, "STEP", step_inputs(t));
    kernel_int(k, "STREAMS", stream_count(k->plan));
    kernel_int(k, "STREAM_BYTES", stream_bytes(k->plan));
    kernel_int(k, "PADDED_TAPS", padded_taps(t));
    kernel_int(k, "GROUP_FILTERS", round_up(t->bands.layer.filters, k->isa->lanes));
    write_dot_tiles(k, t, "kernels/product/simd/dots.c.in");
}

const KernelRow simd_conv_kernels[] = {
    {"conv", PRIM_CONV, plan_dots, write_dots},
    {0},
};
