/* Exact products of bytes without VNNI, in three instructions where 16-bit inputs take four.
 *
 * A step spreads 16 bytes of a pixel's window across a vector, and a shuffle gives each lane the
 * four that it wants: two pairs that are safe for all the panel's filters in that lane. Sixteen
 * inputs mostly take four steps, and more where no such pairs cover them. */
#include "isa/x86/kernels.h"
#include "isa/x86/matching.h"
#include "kernels/product/simd/tiles.h"

enum { STEP_INPUTS = 4, PANEL_VECTORS = 4, MOST_LANES = 16 };

typedef struct {
    LIST(int8_t) bytes;    /* for each step, its shuffle and then its weights */
    LIST(int32_t) offsets; /* of each step's 16 inputs in the window */
    LIST(int32_t) starts;  /* each panel's first step and first byte, and then the ends */
} Steps;

typedef struct {
    DotTiling tiling;
    Steps *steps; /* empty until the plan is selected */
} MatchedConv;

/* Some inputs of a window that lie side by side, for one panel. */
typedef struct {
    const int8_t *weights; /* of the first input and the first filter */
    int inputs, filters;
    int32_t offset;
} Stretch;

/* The step that takes each lane's inputs from place `first` on. */
static void append_step(const KernelPlan *p, Steps *steps, const Stretch *s, const Matching *lanes,
                        int first)
{
    const DotTiling *t = p->choices;
    int bytes = STEP_INPUTS * p->isa->lanes;
    int8_t picks[STEP_INPUTS * MOST_LANES] = {0};

    list_add(p->arena, &steps->offsets, s->offset);
    for (int i = 0; i < bytes; i++) {
        const Matching *m = &lanes[i / STEP_INPUTS];
        int place = first + i % STEP_INPUTS;
        picks[i] = (int8_t)(place < m->count ? m->places[place] : UNMATCHED);
        list_add(p->arena, &steps->bytes, picks[i]);
    }
    for (int i = 0; i < round_up((int64_t)STEP_INPUTS * s->filters, bytes); i++) {
        int f = i / STEP_INPUTS;
        int8_t input = picks[i % bytes];
        bool is_used = input != UNMATCHED && f < s->filters;
        list_add(p->arena, &steps->bytes,
                 (int8_t)(is_used ? s->weights[f * t->bands.layer.taps + input] : 0));
    }
}

static void add_stretch(const KernelPlan *p, Steps *steps, const Stretch *s)
{
    const DotTiling *t = p->choices;
    int64_t taps = t->bands.layer.taps;
    int count = p->isa->lanes, places = 0;
    Matching lanes[MOST_LANES] = {0};

    for (int lane = 0; lane < min64(count, s->filters); lane++) {
        lanes[lane] = match_inputs(s->weights + lane * taps, s->inputs,
                                   (int)ceil_div(s->filters - lane, count), count * taps);
        places = (int)max64(places, lanes[lane].count);
    }
    for (int first = 0; first < places; first += STEP_INPUTS)
        append_step(p, steps, s, lanes, first);
}

static void add_panel(const KernelPlan *p, Steps *steps, int64_t first_filter, int64_t filters)
{
    const DotTiling *t = p->choices;
    const IntegerLayer *layer = &t->bands.layer;
    int steps_before = steps->offsets.count;

    for (int64_t run = 0; run < t->runs.count; run++) {
        for (int64_t i = 0; i < t->runs.length; i += MOST_MATCHED) {
            Stretch s = {layer->weights + first_filter * layer->taps + run * t->runs.length + i,
                         (int)min64(t->runs.length - i, MOST_MATCHED), (int)filters,
                         (int32_t)(run_start(&t->bands, run).constant + i)};
            add_stretch(p, steps, &s);
        }
    }
    /* The kernel takes at least one step. */
    if (steps->offsets.count == steps_before)
        append_step(p, steps, &(Stretch){layer->weights, .filters = (int)filters},
                    (Matching[MOST_LANES]){0}, 0);
}

static void mark_start(const KernelPlan *p, Steps *steps)
{
    list_add(p->arena, &steps->starts, steps->offsets.count);
    list_add(p->arena, &steps->starts, steps->bytes.count);
}

static const Steps *all_steps(const KernelPlan *p)
{
    const MatchedConv *c = p->choices;
    const IntegerLayer *layer = &c->tiling.bands.layer;
    int64_t panel = c->tiling.vectors * p->isa->lanes;

    if (c->steps->starts.count)
        return c->steps;
    for (int64_t group = 0; group < layer->groups; group++) {
        for (int64_t f = 0; f < layer->filters; f += panel) {
            mark_start(p, c->steps);
            add_panel(p, c->steps, group * layer->filters + f, min64(layer->filters - f, panel));
        }
    }
    mark_start(p, c->steps);
    return c->steps;
}

static const Tensor *pack_bytes(const KernelPlan *p)
{
    const Steps *steps = all_steps(p);

    return tensor_of(p->arena, TYPE_INT8, steps->bytes.count, steps->bytes.items);
}

static const Tensor *pack_offsets(const KernelPlan *p)
{
    const Steps *steps = all_steps(p);

    return tensor_of(p->arena, TYPE_INT32, steps->offsets.count, steps->offsets.items);
}

static const Tensor *pack_starts(const KernelPlan *p)
{
    const Steps *steps = all_steps(p);

    return tensor_of(p->arena, TYPE_INT32, steps->starts.count, steps->starts.items);
}

static int64_t group_panels(const DotTiling *t, const Isa *isa)
{
    return ceil_div(t->bands.layer.filters, t->vectors * isa->lanes);
}

/* Two of every three are multiplies, which start at half the rate. */
static int64_t step_instructions(const DotTiling *t)
{
    return t->pixels * max64(3 * t->vectors + 2, 4 * t->vectors);
}

bool plan_matched_conv(KernelPlan *p)
{
    MatchedConv *c = PLAN_CHOICES(p, MatchedConv);
    DotTiling *t = &c->tiling;
    const IntegerLayer *layer = &t->bands.layer;

    if (p->goal != GOAL_SPEED || p->isa->simd.dot_type != TYPE_INT16 ||
        !describe_dot_tiles(p, t, TYPE_UINT8, PANEL_VECTORS) || t->bands.type != TYPE_UINT8 ||
        layer->has_nibbles)
        return false;

    /* The first panel stands for them all. */
    Steps sample = {0};
    add_panel(p, &sample, 0, min64(layer->filters, t->vectors * p->isa->lanes));
    int64_t panels = layer->groups * group_panels(t, p->isa), steps = sample.offsets.count;
    c->steps = NEW(p->arena, Steps);
    plan_packed(p, TYPE_INT8, panels * sample.bytes.count, pack_bytes, "weights",
                format(p->arena,
                       "[group][panel of %" PRId64 " filters][step]: which 4 of 16 inputs each "
                       "lane takes, and then each filter's weights for them",
                       t->vectors * p->isa->lanes));
    plan_packed(p, TYPE_INT32, panels * steps, pack_offsets, "offsets",
                "Where each step's 16 inputs lie in the window");
    plan_packed(p, TYPE_INT32, 2 * panels + 2, pack_starts, "starts",
                "Where each panel starts among the steps, and among the weights");
    plan_dot_tiles(p, t, (double)(steps * step_instructions(t)));
    return true;
}

void write_matched_conv(Kernel *k)
{
    const DotTiling *t = k->plan->choices;

    kernel_int(k, "GROUP_PANELS", group_panels(t, k->isa));
    write_dot_tiles(k, t, "isa/x86/matched_conv.c.in");
}
