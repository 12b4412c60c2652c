/* Maximum and average pools, a few channels at a time. */
#include "kernel/windows.h"
#include "kernels/plain/quantized.h"

enum { WIDEST_TILE = 4, MOST_UNROLLED_TAPS = 9, MOST_UNROLLED_COLUMNS = 5 };

bool accepts_pool(const Node *n, const void *traits)
{
    ElemType type = n->in[0]->type;
    int rank = n->pool.window->rank;

    (void)traits;
    return is_integer(type) && (type_bits(type) == 8 || type_bits(type) == 16) && !n->expr &&
           n->pool.kind != POOL_SUM && rank >= 1 && rank <= 2 &&
           is_fixed(dim_at(n->in[0]->shape, -1)) && most_elements(n->in[0]->shape);
}

/* Sets ${first_NAME} and ${end_NAME}, between which a window's taps are inside the input. */
static void set_tap_range(Kernel *k, const char *name, const LayerAxis *axis)
{
    const char *first = format(k->arena, "first_%s", name), *end = format(k->arena, "end_%s", name);

    if (axis->is_padded) {
        kernel_text(k, first, first);
        kernel_text(k, end, end);
    } else {
        kernel_int(k, first, 0);
        kernel_int(k, end, axis->size);
    }
}

/* Padding counts only as far as it was asked for; ceil_mode may reach beyond. */
static const char *padded_taps(const Kernel *k, const LayerAxis *axis, Dim after, const char *start)
{
    Dim end = dim_add(axis->inputs, after);

    if (!axis->is_padded || always_at_most(axis_span(axis), dim_add(axis->before, end)))
        return format(k->arena, "%" PRId64, axis->size);
    return format(k->arena, "ox_taps_before(%s, %" PRId64 ", %" PRId64 ", %s)", start,
                  axis->dilation, axis->size, size_code(k, end));
}

static void set_average_variables(Kernel *k, const Sweep *s)
{
    const Pooling *p = &k->node->pool;
    const Rescaling *r = p->rescaling;
    bool adds_padding = p->counts_padding && is_padded(s);
    const char *count = "inputs";

    if (adds_padding)
        count =
            format(k->arena, "%s * %s", padded_taps(k, &s->rows, p->window->axes[0].after, "top"),
                   padded_taps(k, &s->columns, p->window->axes[1].after, "left"));
    kernel_text(k, "count", count);
    name_c_variables(k, "inputs");
    kernel_int(k, "USES_INPUTS", p->zero || !adds_padding);
    kernel_int(k, "MINUS_ZERO", -p->zero);
    kernel_text(k, "plus_zero", plus_number(k, p->zero));
    kernel_int(k, "RESCALES", r != NULL);
    if (r) {
        kernel_int(k, "MULTIPLIER", r->multipliers[0]);
        kernel_text(k, "requantize", requantizer(&r->rounding));
        kernel_text(k, "rescaling", rounding_arguments(k, &r->rounding));
    }
}

void write_tiled_pool(Kernel *k)
{
    Sweep s = open_sweep(k, k->node->pool.window);
    int64_t channels = dim_at(k->node->in[0]->shape, -1).constant;
    bool averages = k->node->pool.kind == POOL_AVERAGE;
    bool is_packed = core_of(k)->kind == CORE_DSP && !averages && channels >= 4 &&
                     type_bits(s.input_type) == 8 && dim_is(s.channel_step, 1);
    int64_t tile = is_packed ? 4 : ceil_div(channels, ceil_div(channels, WIDEST_TILE));
    bool is_small = s.rows.size * s.columns.size <= MOST_UNROLLED_TAPS;

    overwrite_behind_windows(k, &s, 1, false);
    set_up_templates(k);
    set_tap_range(k, "row", &s.rows);
    set_tap_range(k, "column", &s.columns);
    set_average_variables(k, &s);
    kernel_int(k, "AVERAGES", averages);
    kernel_int(k, "CHANNELS", channels);
    kernel_int(k, "TILE", tile);
    kernel_text(k, "c", channels % tile ? "c" : "next");
    kernel_int(k, "IS_PACKED", is_packed);
    kernel_int(k, "LOWEST", type_lowest(s.input_type));
    kernel_text(k, "LOWEST_FOUR", is_signed(s.input_type) ? "0x80808080" : "0");
    kernel_int(k, "ROW_UNROLLING", is_small && !s.rows.is_padded ? s.rows.size : 1);
    kernel_int(k, "COLUMN_UNROLLING", s.columns.is_padded ? 1 : MOST_UNROLLED_COLUMNS);

    PixelLoops pixels = open_rows(k, &s, "x");
    open_columns(k, &s, &pixels);
    kernel_render(k, "kernels/pool/scalar.c.in");
    close_pixels(k, &pixels);
}
