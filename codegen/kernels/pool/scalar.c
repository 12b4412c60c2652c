/* Maximum and average pools, a few channels at a time. */
#include "kernel/rounding.h"
#include "kernels/pool/integers.h"

enum { WIDEST_TILE = 4, MOST_UNROLLED_TAPS = 9, MOST_UNROLLED_COLUMNS = 5, MOST_PACKED_TAPS = 255 };

typedef struct {
    Sweep sweep;
    int64_t channels, tile;
    bool is_packed;      /* four channels to a word */
    bool is_small;       /* enough to unroll */
    bool has_inner_path; /* for windows that miss the padding */
} PoolTiling;

static double estimate_cycles(const KernelPlan *p, const PoolTiling *t)
{
    enum { PIXEL = 10, BOUNDS = 40, LOOP = 4, DIVISION = 18, RESCALING = 25 };
    const ScalarTraits *core = p->isa->scalars;
    const Pooling *pool = &p->node->pool;
    const Sweep *s = &t->sweep;
    bool is_rolled = p->goal == GOAL_FLASH || (is_padded(s) && !t->has_inner_path);
    double per_channel = 1.3 * core->load_cycles + (pool->kind == POOL_MAX ? 3 : 1);
    double tap = (t->is_packed ? 4 : per_channel * (double)t->tile) + (is_rolled ? LOOP : 0.5);
    double output = pool->kind == POOL_MAX ? 1
                    : pool->rescaling      ? RESCALING + core->output_cycles
                                           : DIVISION;
    double tile = LOOP + tap * (double)(s->rows.size * s->columns.size) + output * (double)t->tile;

    return (double)dim_high(output_pixels(s)) *
           (PIXEL + BOUNDS * is_padded(s) + tile * (double)ceil_div(t->channels, t->tile));
}

/* A packed average has totals of 16 bits. Where the last tile repeats channels, it also repeats
 * their divisions, which only a large window repays. */
static bool should_pack(const KernelPlan *p, const PoolTiling *t)
{
    const Sweep *s = &t->sweep;

    if (!p->isa->scalars->compares_four_bytes || t->channels < 4 || !is_byte(s->input_type) ||
        !dim_is(s->channel_step, 1))
        return false;
    return p->node->pool.kind == POOL_MAX ||
           (s->rows.size * s->columns.size <= MOST_PACKED_TAPS && p->goal != GOAL_FLASH &&
            (t->channels % 4 == 0 || !t->is_small));
}

static bool plan_pool(KernelPlan *p)
{
    if (!plan_integer_pool(p))
        return false;

    PoolTiling *t = PLAN_CHOICES(p, PoolTiling);
    const Sweep *s = &t->sweep;
    t->sweep = describe_sweep(p->node);
    t->channels = dim_at(p->node->in[0]->shape, -1).constant;
    t->is_small = s->rows.size * s->columns.size <= MOST_UNROLLED_TAPS;
    t->is_packed = should_pack(p, t);
    t->has_inner_path =
        t->is_small && is_padded(s) && p->goal == GOAL_SPEED && costed_scalars(p->isa);
    t->tile = t->is_packed ? 4 : ceil_div(t->channels, ceil_div(t->channels, WIDEST_TILE));
    if (t->channels == WIDEST_TILE + 1 && !t->is_packed && p->goal == GOAL_SPEED)
        t->tile = t->channels;
    p->cycles = costed_scalars(p->isa) ? estimate_cycles(p, t) : p->cycles / 2.5;
    p->code_bytes += t->has_inner_path ? 500 : 150;
    return true;
}

/* Sets ${first_NAME} and ${end_NAME}, between which a window's taps are inside the input. */
static void declare_tap_range(Kernel *k, Text *out, const char *name, const SweepAxis *axis,
                              const char *start)
{
    const char *first = format(k->arena, "first_%s", name), *end = format(k->arena, "end_%s", name);

    if (axis->is_padded)
        text_line(out, "int %s = %s, %s = %s;", first, first_tap_code(k, axis, start), end,
                  end_tap_code(k, axis, start));
    kernel_text(k, first, axis->is_padded ? first : "0");
    kernel_text(k, end, axis->is_padded ? end : size_code(k, dim(axis->size)));
}

/* %call bound_window(whether it misses the padding) sets the ranges of taps, and their unrolling.
 */
static void bound_window(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;
    const PoolTiling *t = k->plan->choices;
    Sweep s = t->sweep;

    if (streq(arguments[0], "1"))
        s.rows.is_padded = s.columns.is_padded = false;
    declare_tap_range(k, out, "row", &s.rows, "top");
    declare_tap_range(k, out, "column", &s.columns, "left");
    kernel_int(k, "COUNTS_PADDING", k->node->pool.counts_padding && is_padded(&s));
    kernel_int(k, "ROW_UNROLLING", t->is_small && !s.rows.is_padded ? s.rows.size : 1);
    kernel_int(k, "COLUMN_UNROLLING", s.columns.is_padded ? 1 : MOST_UNROLLED_COLUMNS);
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
    const PoolTiling *t = k->plan->choices;
    PixelLoops pixels = open_rows(k, &t->sweep, "x");

    open_columns(k, &t->sweep, &pixels);
    set_pool_variables(k, &t->sweep);
    kernel_int(k, "TILE", t->tile);
    kernel_int(k, "IS_PACKED", t->is_packed);
    kernel_int(k, "IS_SIGNED", is_signed(t->sweep.input_type));
    kernel_text(k, "half_type", is_signed(t->sweep.input_type) ? "int16_t" : "uint16_t");
    kernel_int(k, "HAS_INNER_PATH", t->has_inner_path);
    kernel_callback(k, "bound_window", bound_window, k);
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
