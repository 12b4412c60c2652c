/* Maximum and average pools, a few channels at a time. */
#include "kernel/rounding.h"
#include "kernels/pool/integers.h"

enum { WIDEST_TILE = 4, MOST_UNROLLED_TAPS = 9, MOST_UNROLLED_COLUMNS = 5 };

static bool plan_pool(KernelPlan *p)
{
    return plan_integer_pool(p) && plan_gain(p, 2.5, 150);
}

/* Sets ${first_NAME} and ${end_NAME}, between which a window's taps are inside the input. */
static void declare_tap_range(Kernel *k, const char *name, const SweepAxis *axis, const char *start)
{
    const char *first = format(k->arena, "first_%s", name), *end = format(k->arena, "end_%s", name);

    if (axis->is_padded)
        text_line(&k->body, "int %s = %s, %s = %s;", first, first_tap_code(k, axis, start), end,
                  end_tap_code(k, axis, start));
    kernel_text(k, first, axis->is_padded ? first : "0");
    kernel_text(k, end, axis->is_padded ? end : size_code(k, dim(axis->size)));
}

/* %call rescale(output, total) */
static void call_rescale(void *kernel, Text *out, const char *const *arguments)
{
    const Kernel *k = kernel;
    const Rescaling *r = k->node->pool.rescaling;

    text_line(out, "%s = (%s)%s;", arguments[0], c_type(k->node->out[0]->type),
              requantize_code(k->arena, &r->rounding, arguments[1], "multiplier"));
}

static void write_pool(Kernel *k)
{
    Sweep s = describe_sweep(k->node);
    int64_t channels = dim_at(k->node->in[0]->shape, -1).constant;
    bool is_packed = k->isa->scalars->compares_four_bytes && k->node->pool.kind == POOL_MAX &&
                     channels >= 4 && is_byte(s.input_type) && dim_is(s.channel_step, 1);
    int64_t tile = is_packed ? 4 : ceil_div(channels, ceil_div(channels, WIDEST_TILE));
    bool is_small = s.rows.size * s.columns.size <= MOST_UNROLLED_TAPS;
    PixelLoops pixels = open_rows(k, &s, "x");

    open_columns(k, &s, &pixels);
    declare_tap_range(k, "row", &s.rows, "top");
    declare_tap_range(k, "column", &s.columns, "left");
    set_pool_variables(k, &s);
    kernel_int(k, "COUNTS_PADDING", k->node->pool.counts_padding && is_padded(&s));
    kernel_int(k, "TILE", tile);
    kernel_int(k, "IS_PACKED", is_packed);
    kernel_int(k, "IS_SIGNED", is_signed(s.input_type));
    kernel_int(k, "ROW_UNROLLING", is_small && !s.rows.is_padded ? s.rows.size : 1);
    kernel_int(k, "COLUMN_UNROLLING", s.columns.is_padded ? 1 : MOST_UNROLLED_COLUMNS);
    kernel_text(k, "plus_zero", plus_number(k, k->node->pool.zero));
    name_c_variables(k, "inputs c");
    kernel_callback(k, "rescale", call_rescale, k);
    kernel_render(k, "kernels/pool/scalar.c.in");
    close_pixels(k, &pixels);
}

const KernelRow scalar_pool_kernels[] = {
    {"pool", PRIM_POOL, plan_pool, write_pool},
    {0},
};
