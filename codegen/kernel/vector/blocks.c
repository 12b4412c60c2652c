/* Loops over blocks of channels, and the store that ends them. */
#include <stdlib.h>

#include "kernel/vector/simd.h"

static void render_step(Kernel *k, Text *out, Dim count, const char *path)
{
    kernel_size(k, "count", count);
    kernel_render_into(k, path, out);
    text_close(out);
}

void render_in_steps(Kernel *k, Text *out, Dim end, int64_t width, const char *path)
{
    Dim rest = dim_mod(end, dim(width));
    const char *whole = size_code(k, dim_sub(end, rest));

    if (dim_high(end) >= width) {
        text_open(out, "for (int c = 0; c < %s; c += %" PRId64 ")", whole, width);
        render_step(k, out, dim(width), path);
    }
    if (!dim_is(rest, 0)) {
        text_open(out, "for (int c = %s; c < %s; c += %" PRId64 ")", whole, size_code(k, end),
                  width);
        render_step(k, out, rest, path);
    }
}

static void call_steps(void *kernel, Text *out, const char *const *arguments, int count)
{
    (void)count;
    render_in_steps(kernel, out, dim(strtoll(arguments[0], NULL, 10)),
                    strtoll(arguments[1], NULL, 10), arguments[2]);
}

void set_block_variables(Kernel *k)
{
    kernel_int(k, "LANES", vector_traits(k->target)->lanes);
    kernel_int(k, "BLOCK", block_size(k));
    kernel_callback(k, "steps", call_steps, k);
}

void set_store_variables(Kernel *k, Rounding r)
{
    ElemType type = k->node->out[0]->type;
    int64_t middle = type == TYPE_UINT16 ? -INT16_MIN : 0;

    const char *margin = r.has_ties ? format(k->arena, ", %d", r.margin) : "";

    kernel_text(k, "TIES", r.has_ties ? "_to_even" : "");
    kernel_text(k, "MARGIN", margin);
    /* The zero point of a 16-bit result must be added before the sum is narrowed. */
    kernel_text(k, "SCALING",
                format(k->arena, "%d, %" PRId64 "%s", r.shift, is_byte(type) ? 0 : r.zero - middle,
                       margin));
    kernel_text(k, "STORE", is_byte(type) ? "ox_store_bytes" : "ox_store_words");
    kernel_text(k, "BOUNDS",
                format(k->arena, "%d, %" PRId64 ", %" PRId64,
                       is_byte(type) ? r.zero : is_signed(type), r.low - middle, r.high - middle));
}
