/* The tile of a convolution: SMLAD multiplies two slots of a pixel at once. */
#include <stdlib.h>

#include "isa/armv7em/dsp.h"
#include "kernels/product/scalar/wide_strip.h"

enum { REGISTERS = 13 }; /* r0 to r12; the sums take the last ones */

/* %call load(pointer, first register, count, words to advance by) */
static void load_registers(void *data, Text *out, const char *const *arguments)
{
    long first = strtol(arguments[1], NULL, 10), registers = strtol(arguments[2], NULL, 10);
    long words = strtol(arguments[3], NULL, 10);

    (void)data;
    if (registers == 1)
        text_line(out, "ldr r%ld, [%s], #%ld", first, arguments[0], 4 * words);
    else if (registers < words)
        text_line(out, "ldrd r%ld, r%ld, [%s], #%ld", first, first + 1, arguments[0], 4 * words);
    else
        text_line(out, "ldm %s!, {r%ld-r%ld}", arguments[0], first, first + registers - 1);
}

static void set_up_outputs(Kernel *k, const IntegerLayer *layer)
{
    set_up_dsp_rounding(k);
    kernel_text(k, "STORE",
                !layer->rounding                    ? "str"
                : is_byte(layer->sweep.output_type) ? "strb"
                                                    : "strh");
}

/* In bytes, from one pair of slots, one pixel and one pass to the next. */
static void set_input_steps(Kernel *k, const Tiling *t)
{
    const SweepAxis *columns = &t->sweep.columns;
    bool is_wide = t->source == FROM_WIDE_STRIP;

    kernel_int(k, "PAIR_STEP", is_wide ? 4 : 4 * t->pixels);
    kernel_int(k, "PIXEL_STEP", is_wide ? 2 * columns->stride * column_slots(t) : 4);
    kernel_int(k, "PASS_STEP", 2 * t->pass_slots * (is_wide ? columns->dilation : t->pixels));
}

const char *write_dsp_chains(Kernel *k, int64_t pixels)
{
    const Tiling *t = k->plan->choices;
    const IntegerLayer *layer = t->layer;
    int64_t chains = t->filters / CHAIN_FILTERS;
    int64_t unpassed = t->passes == 1 ? t->slots / 2 * pair_words(t) : 0;

    set_up_outputs(k, layer);
    set_input_steps(k, t);
    kernel_int(k, "ISSUES_TWO", k->isa->issues_two);
    kernel_int(k, "CHAINS", chains);
    kernel_int(k, "SHORT_CHAIN", short_chain(t));
    kernel_int(k, "HAS_WHOLE_TILES", layer->filters > short_chain(t));
    kernel_int(k, "STORES_LINKS", t->stores_links);
    kernel_int(k, "PAIR_WORDS", pair_words(t));
    kernel_int(k, "TO_MULTIPLIERS", 4 * (CHAIN_SUMS * chains + unpassed));
    kernel_int(k, "OUT_STRIDE",
               pixels > 1 ? (layer->rounding ? layer->groups : 1) * layer->filters : 0);
    kernel_int(k, "LAST_TILE",
               (layer->filters - 1) % t->filters + 1 + (short_chain(t) ? t->filters : 0));
    kernel_text(k, "end", chains > 1 ? "r2" : t->stores_links ? "lr" : "r6");
    return kernel_helper(k, "multiply", "isa/armv7em/multiply_chains.c.in");
}

const char *write_dsp_multiply(Kernel *k)
{
    const Tiling *t = k->plan->choices;
    const Sweep *s = &t->layer->sweep;

    set_up_outputs(k, t->layer);
    kernel_int(k, "FIRST_SUM", REGISTERS - t->pixels * t->filters);
    kernel_text(k, "extend", is_signed(s->input_type) ? "sxtb16" : "uxtb16");
    name_c_variables(k, "pairs");
    kernel_callback(k, "load", load_registers, NULL);
    return kernel_helper(k, "multiply", "isa/armv7em/multiply.c.in");
}
