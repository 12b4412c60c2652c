/* The tile of a convolution: SMLAD multiplies two slots of a pixel at once. */
#include <stdlib.h>

#include "isa/armv7em/dsp.h"
#include "kernels/product/scalar/tiling.h"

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

const char *write_dsp_multiply(Kernel *k)
{
    const Tiling *t = k->plan->choices;
    const Sweep *s = &t->layer->sweep;

    set_up_dsp_rounding(k);
    kernel_int(k, "FIRST_SUM", REGISTERS - t->pixels * t->filters);
    kernel_text(k, "STORE",
                !t->layer->rounding       ? "str"
                : is_byte(s->output_type) ? "strb"
                                          : "strh");
    kernel_text(k, "extend", is_signed(s->input_type) ? "sxtb16" : "uxtb16");
    kernel_text(k, "product_stride", "product->stride");
    kernel_text(k, "lane", "slot % 2");
    name_c_variables(k, "pairs");
    kernel_callback(k, "load", load_registers, NULL);
    return kernel_helper(k, "multiply", "isa/armv7em/multiply.c.in");
}
