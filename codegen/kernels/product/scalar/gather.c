#include "kernels/product/scalar/gather.h"

#include <string.h>

#include "kernel/windows.h"

/* From one of a pixel's slots to the next, or half the way from one pair to the next. */
static int64_t slot_step(const Tiling *t)
{
    return t->lanes > 2 ? 1 : t->pixels;
}

/* %call set_slot(slot, value), for the pixel that `to` points to. */
static void set_slot(void *data, Text *out, const char *const *arguments, int count)
{
    const Tiling *t = data;
    const char *slot = arguments[0], *value = arguments[1];

    (void)count;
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

static void set_gathering_variables(Kernel *k, const Tiling *t)
{
    const Sweep *s = &t->sweep;
    const NamedNumber numbers[] = {{"DEPTH", t->layer->depth},
                                   {"TAPS", t->layer->taps},
                                   {"RUNS", t->runs},
                                   {"RUN", t->run},
                                   {"QUADS", t->quads},
                                   {"REST", t->run - 4 * t->quads},
                                   {"IS_SCATTERED", t->source == FROM_PATCH},
                                   {"HAS_STRIP", t->source == FROM_STRIP},
                                   {"IS_CHANNELS_LAST", dim_is(s->channel_step, 1)},
                                   {"SLOT_STEP", slot_step(t)},
                                   {"SUM_SLOTS", t->sum_slots},
                                   {"SLOTS_PER_SUM", SLOTS_PER_SUM},
                                   {"X_BYTES", type_bytes(s->input_type, 1)},
                                   {"SAVES_FLASH", k->options->goal == GOAL_FLASH}};

    kernel_numbers(k, numbers, COUNT_OF(numbers));
    name_c_variables(k, "panel patch strip step to i j d");
    kernel_code(k, "filled", t->pixels > 1 ? "filled" : "0");
    kernel_text(k, "in", t->runs > 1 ? "in" : "from");
    kernel_text(k, "from", t->source == FROM_PATCH ? "patch" : "from");
    if (!is_padded(s))
        kernel_size(k, "step", dim_times(s->rows.step, s->rows.dilation));
    kernel_size(k, "COLUMNS_USED", inputs_used(&s->columns));
    kernel_callback(k, "set_slot", set_slot, (void *)t);
}

void begin_gathering(Kernel *k, const Tiling *t)
{
    const Sweep *s = &t->sweep;

    set_gathering_variables(k, t);
    if (!t->reads_input)
        kernel_scratch(k, TYPE_INT16, t->pixels * t->slots, "panel");
    if (t->slots > t->layer->taps + t->sum_slots)
        text_line(&k->body, "memset(panel, 0, %" PRId64 ");", 2 * t->pixels * t->slots);
    if (t->source == FROM_STRIP) {
        int64_t elements = strip_elements(s, t->layer->depth);
        kernel_scratch(k, s->input_type, elements, "strip");
        if (s->columns.is_padded)
            fill_buffer(k, "strip", s->input_type, elements, t->layer->requantization->input_zero);
    } else if (t->source == FROM_PATCH || is_padded(s)) {
        kernel_scratch(k, s->input_type, t->layer->taps, "patch");
    }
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
    if (!t->reads_input) {
        kernel_text(k, "widen", kernel_helper(k, "widen", "kernels/product/scalar/widen.c.in"));
        kernel_render(k, "kernels/product/scalar/conv_pixel.c.in");
    }
    if (t->pixels == 1)
        kernel_render(k, "kernels/product/scalar/lone_pixel.c.in");
    close_pixels(k, &loops);
}
