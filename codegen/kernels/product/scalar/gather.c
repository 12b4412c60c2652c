#include "kernels/product/scalar/gather.h"

#include <string.h>

#include "kernels/product/scalar/wide_strip.h"

/* From one of a pixel's slots to the next, or half the way from one pair to the next. */
static int64_t slot_step(const Tiling *t)
{
    return t->lanes > 2 ? 1 : t->pixels;
}

/* %call set_slot(slot, value), for the pixel that `to` points to. */
static void set_slot(void *data, Text *out, const char *const *arguments)
{
    const Tiling *t = data;
    const char *slot = arguments[0], *value = arguments[1];

    if (t->lanes == 1 && t->pixels > 1) {
        text_line(out, "to[%s * %" PRId64 "] = %s;", slot, t->pixels, value);
        return;
    }
    if (*slot == '(')
        slot = copy_string(out->arena, slot + 1, strlen(slot) - 2);
    if (slot_step(t) == 1)
        text_line(out, "to[%s] = %s;", slot, value);
    else
        text_line(out, "to[ox_paired_slot(%s, %" PRId64 ")] = %s;", slot, t->pixels, value);
}

/* Short loops over a window are unrolled whole. With wait states, widening shares the code cache
 * with multiplying. */
static void set_unrolling(Kernel *k, const Tiling *t)
{
    enum { SMALL_WINDOW = 64, SHALLOW = 4, NARROW = 5, STRIP_BLOCK = 24, WIDENED_BLOCK = 160 };
    enum { QUAD_BLOCK = 16, CACHED_STEPS = 9 };
    int64_t depth = t->layer->depth, steps = t->run - 3 * t->quads;
    bool spares_cache = k->plan->wait_states && k->plan->goal != GOAL_FLASH;

    kernel_int(k, "PATCH_ROW_UNROLLING", t->layer->taps <= SMALL_WINDOW ? 9 : 1);
    kernel_int(k, "PATCH_COLUMN_UNROLLING",
               depth <= SHALLOW && t->sweep.columns.size <= NARROW ? NARROW : 1);
    kernel_int(k, "STRIP_UNROLLING", ceil_div(STRIP_BLOCK, depth));
    if (spares_cache) {
        kernel_int(k, "RUN_UNROLLING", steps * t->runs <= CACHED_STEPS ? t->runs : 1);
        kernel_int(k, "QUAD_UNROLLING", t->quads <= CACHED_STEPS ? CACHED_STEPS : 4);
    } else {
        kernel_int(k, "RUN_UNROLLING", 1 + WIDENED_BLOCK / t->run);
        kernel_int(k, "QUAD_UNROLLING", QUAD_BLOCK);
    }
}

static void set_gathering_variables(Kernel *k, const Tiling *t)
{
    const Sweep *s = &t->sweep;

    kernel_int(k, "DEPTH", t->layer->depth);
    kernel_int(k, "TAPS", t->layer->taps);
    kernel_int(k, "RUNS", t->runs);
    kernel_int(k, "RUN", t->run);
    kernel_int(k, "QUADS", t->quads);
    kernel_int(k, "REST", t->run - 4 * t->quads);
    kernel_int(k, "IS_SCATTERED", t->source == FROM_PATCH);
    kernel_int(k, "HAS_STRIP", t->source == FROM_STRIP);
    kernel_int(k, "IS_CHANNELS_LAST", dim_is(s->channel_step, 1));
    kernel_int(k, "SLOT_STEP", slot_step(t));
    kernel_int(k, "SUM_SLOTS", t->sum_slots);
    kernel_int(k, "SLOTS_PER_SUM", SLOTS_PER_SUM);
    kernel_int(k, "X_BYTES", type_bytes(s->input_type, 1));
    kernel_int(k, "X_IS_SIGNED", is_signed(s->input_type));
    kernel_int(k, "SAVES_FLASH", k->plan->goal == GOAL_FLASH);
    kernel_text(k, "INPUT_ZERO", input_zero_code(k, t->layer));
    name_c_variables(k, "panel patch strip step to i j d");
    kernel_text(k, "filled", t->pixels > 1 ? "filled" : "0");
    kernel_text(k, "in", t->runs > 1 ? "in" : "from");
    kernel_text(k, "from", t->source == FROM_PATCH ? "patch" : "from");
    if (!is_padded(s))
        kernel_size(k, "step", dim_times(s->rows.step, s->rows.dilation));
    kernel_size(k, "COLUMNS_USED", inputs_used(&s->columns));
    kernel_callback(k, "set_slot", set_slot, (void *)t);
}

void plan_gathering(KernelPlan *p, const Tiling *t)
{
    const Sweep *s = &t->sweep;

    if (t->source == FROM_WIDE_STRIP) {
        plan_scratch(p, TYPE_INT16, wide_strip_slots(t), "strip");
        return;
    }
    if (!t->reads_input)
        plan_scratch(p, TYPE_INT16, t->pixels * t->slots, "panel");
    if (t->source == FROM_STRIP)
        plan_scratch(p, s->input_type, strip_elements(s, t->layer->depth), "strip");
    else if (t->source == FROM_PATCH || is_padded(s))
        plan_scratch(p, s->input_type, t->layer->taps, "patch");
}

void begin_gathering(Kernel *k, const Tiling *t)
{
    set_gathering_variables(k, t);
    set_unrolling(k, t);

    bool has_spare_slots = t->slots > t->layer->taps + t->sum_slots;
    bool is_wide = t->source == FROM_WIDE_STRIP;
    if (has_spare_slots && !is_wide)
        text_line(&k->body, "memset(panel, 0, %" PRId64 ");", 2 * t->pixels * t->slots);
    if (((is_wide || t->source == FROM_STRIP) && t->sweep.columns.is_padded) ||
        (is_wide && has_spare_slots))
        fill_buffer(k, "strip", input_zero_code(k, t->layer));
}

void gather_pixels(Kernel *k, const Tiling *t, const char *x)
{
    Sweep s = t->sweep;
    PixelLoops loops = open_rows(k, &s, x);

    if (t->source == FROM_STRIP) {
        kernel_render(k, "kernels/product/scalar/fill_strip.c.in");
        s.rows.is_padded = s.columns.is_padded = false;
    }
    open_columns(k, &s, &loops);
    if (!t->reads_input)
        kernel_text(k, "widen", kernel_helper(k, "widen", "kernels/product/scalar/widen.c.in"));
    kernel_render(k, "kernels/product/scalar/gather.c.in");
    close_pixels(k, &loops);
}
