/* The callbacks of strip.c.in. */
#include "kernel/vector/tile_sums.h"
#include "kernels/depthwise/sliding.h"

/* A strip, for one panel of channels. */
typedef struct {
    TileSums sums;
    const Sliding *sliding;
    Table loaded; /* each value is loaded once, for all the outputs that use it */
} Piece;

static Dim output_channels(const Sliding *s)
{
    return dim_times(s->channels, s->multiplier);
}

static void load_once(Piece *p, Text *out, const char *name, const char *code)
{
    Arena *arena = p->sums.kernel->arena;

    if (!table_get(&p->loaded, name))
        text_line(out, "ox_vf %s = %s;", name, code);
    table_set(arena, &p->loaded, format(arena, "%s", name), code);
}

/* %call load_input(name, i, kx, j) */
static void call_load_input(void *piece, Text *out, const char *const *arguments)
{
    Piece *p = piece;
    const Sliding *s = p->sliding;
    const Kernel *k = s->kernel;
    const char *column = sum_of(k, times(k, arguments[2], dim(s->across.dilation)),
                                times(k, arguments[1], dim(s->across.stride)));
    const char *pixel = sum_of(k, "row", times(k, column, s->channels));
    const char *channel = vector_column(&p->sums, arguments[3]);
    const char *lanes = vector_lanes(&p->sums, arguments[3]);

    load_once(p, out, arguments[0],
              s->multiplier > 1
                  ? format(k->arena, "ox_vf_load_repeated(&x[%s], %s, %" PRId64 ", %s)", pixel,
                           channel, s->multiplier, lanes ? lanes : "OX_VF_LANES")
                  : load_floats_at(k, "x", sum_of(k, pixel, channel), lanes));
}

/* %call load_weight(name, ky, kx, j) does nothing for a pool. */
static void call_load_weight(void *piece, Text *out, const char *const *arguments)
{
    Piece *p = piece;
    const Sliding *s = p->sliding;
    const Kernel *k = s->kernel;
    const Weights *w = s->weights;

    if (!w)
        return;

    const char *tap = sum_of(k, times(k, arguments[1], dim(s->across.size)), arguments[2]);
    WeightPlace at = {"0", tap, vector_column(&p->sums, arguments[3])};
    WeightVector vector = {"weights",
                           times(k, tap, panel_stride(k->isa, w, w->panel_vectors)),
                           at.column,
                           vector_lanes(&p->sums, arguments[3]),
                           factor_code(k, w, &w->zeros, at),
                           factor_code(k, w, &w->scales, at)};
    load_once(p, out, arguments[0], weight_code(k, w, vector));
}

static void call_store_sum(void *piece, Text *out, const char *const *arguments)
{
    const Piece *p = piece;
    const Sliding *s = p->sliding;
    Kernel *k = s->kernel;
    const char *sum = arguments[0], *i = arguments[1];
    const char *channel = vector_column(&p->sums, arguments[2]);
    const char *pixel = times(k, sum_of(k, "pixel", i), output_channels(s));

    if (!s->weights && k->node->pool.kind == POOL_AVERAGE) {
        const char *left = sum_of(k, "left", times(k, i, dim(s->across.stride)));
        text_line(out, "%s = ox_vf_div(%s, ox_vf_set((float)(%s * %s)));", sum, sum,
                  tap_count_code(k, &s->down, "top", k->node->pool.counts_padding),
                  tap_count_code(k, &s->across, left, k->node->pool.counts_padding));
    }
    store_vector_result(k, out, sum_of(k, pixel, channel), sum, channel,
                        vector_lanes(&p->sums, arguments[2]));
}

static void set_strip_variables(const Sliding *s, Strip strip)
{
    Kernel *k = s->kernel;
    bool is_max = !s->weights && k->node->pool.kind == POOL_MAX;
    bool may_reach_padding = strip.outputs == 1;
    const char *image = dim_is(s->images, 1) ? "0" : quotient_of(k, s->line, s->down.outputs);

    name_c_variables(k, "top left");
    kernel_int(k, "REGISTERS", k->isa->registers);
    kernel_int(k, "IS_POOL", !s->weights);
    kernel_text(k, "POOL", is_max ? "max" : "add");
    kernel_text(k, "IDENTITY", identity_code(k, is_max ? S_MAX : S_ADD, TYPE_FLOAT32));
    kernel_text(k, "IMAGE_TOP", times(k, image, s->down.inputs));
    kernel_size(k, "WIDTH", s->across.inputs);
    kernel_size(k, "CHANNELS", s->channels);
    kernel_int(k, "ROW_DILATION", s->down.dilation);
    kernel_text(k, "FIRST_KY", first_tap_code(k, &s->down, "top"));
    kernel_text(k, "END_KY", end_tap_code(k, &s->down, "top"));
    kernel_int(k, "SIZE", s->across.size);
    kernel_int(k, "STRIDE", s->across.stride);
    kernel_int(k, "DILATION", s->across.dilation);
    kernel_text(k, "FIRST_KX", may_reach_padding ? first_tap_code(k, &s->across, "left") : "0");
    kernel_text(k, "END_KX",
                may_reach_padding ? end_tap_code(k, &s->across, "left")
                                  : size_code(k, dim(s->across.size)));
    kernel_int(k, "IS_UNROLLED", strip.is_unrolled);
    kernel_int(k, "FIRST_INSIDE", strip.first_inside);
    kernel_int(k, "END_INSIDE", strip.end_inside);
}

void write_strip(const Sliding *s, Strip strip, const char *ox)
{
    Kernel *k = s->kernel;
    Panels panels[2];
    int count = split_channels(k->isa, output_channels(s), strip.vectors, panels);
    const char *first_bias = s->weights && k->node->in[IN_BIAS] ? "0" : NULL;

    text_line(&k->body, "int left = %s;", window_start(k, &s->across, ox));
    text_line(&k->body, "int pixel = %s;", sum_of(k, times(k, s->line, s->across.outputs), ox));
    set_strip_variables(s, strip);
    for (int i = 0; i < count; i++) {
        const char *channel = open_span(k, "c", panels[i].span);
        Piece piece = {{k, &panels[i], channel, first_bias, (int)strip.outputs,
                        .add_one = "OX_ADD_PRODUCT", .add_two = "OX_ADD_TWO_PRODUCTS"},
                       .sliding = s};
        set_up_tile_sums(&piece.sums, true);
        kernel_callback(k, "load_input", call_load_input, &piece);
        kernel_callback(k, "load_weight", call_load_weight, &piece);
        kernel_callback(k, "store_sum", call_store_sum, &piece);
        kernel_render(k, "kernels/depthwise/strip.c.in");
        close_span(k, panels[i].span);
    }
}
