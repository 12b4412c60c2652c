/* One strip of a sliding window's outputs. Taps in the padding are left out: of the loop's bounds,
 * or of the text where it is unrolled. */
#include "kernels/depthwise/sliding.h"

/* A strip, for one panel of channels. */
typedef struct {
    const Sliding *sliding;
    Kernel *kernel;
    Strip strip;
    const Panels *panels;
    const char *channel; /* C for the panel's first */
} Piece;

static Dim output_channels(const Sliding *s)
{
    return dim_times(s->channels, s->multiplier);
}

static const char *channel_code(const Piece *p, int j)
{
    return plus(p->kernel, p->channel, dim((int64_t)j * p->kernel->isa->lanes));
}

static const char *lanes_code(const Piece *p, int j)
{
    return lanes_in_use(p->kernel, p->panels, p->channel, j);
}

static bool is_pool_of(const Piece *p, PoolKind kind)
{
    return !p->sliding->weights && p->kernel->node->pool.kind == kind;
}

static const char *pixel_code(const Piece *p, const char *column, int j)
{
    const Sliding *s = p->sliding;
    Kernel *k = p->kernel;
    const char *lanes = lanes_code(p, j), *pixel = sum_of(k, "row", times(k, column, s->channels));

    if (s->multiplier > 1)
        return format(k->arena, "ox_vf_load_repeated(&x[%s], %s, %" PRId64 ", %s)", pixel,
                      channel_code(p, j), s->multiplier, lanes ? lanes : "OX_VF_LANES");
    return load_floats_at(k, "x", sum_of(k, pixel, channel_code(p, j)), lanes);
}

static void declare_weight(const Piece *p, const char *name, const char *kx, int j)
{
    Kernel *k = p->kernel;
    const Weights *w = p->sliding->weights;
    const char *tap = sum_of(k, times(k, "ky", dim(p->sliding->across.size)), kx);
    WeightPlace at = {"0", tap, channel_code(p, j)};
    Dim stride =
        panel_stride(k->isa, w, (int)ceil_div(output_channels(p->sliding).constant, k->isa->lanes));
    WeightVector vector = {"weights",
                           times(k, tap, stride),
                           at.column,
                           lanes_code(p, j),
                           factor_code(k, w, &w->zeros, at),
                           factor_code(k, w, &w->scales, at)};

    text_line(&k->body, "ox_vf %s = %s;", name, weight_code(k, w, vector));
}

static void accumulate(const Piece *p, int64_t i, int j, const char *input, const char *weight)
{
    Kernel *k = p->kernel;
    const char *sum = format(k->arena, "sum%" PRId64 "_%d", i, j);

    if (p->sliding->weights)
        text_line(&k->body, "OX_ADD_PRODUCT(%s, %s, %s);", sum, input, weight);
    else
        text_line(&k->body, "%s = ox_vf_%s(%s, %s);", sum, is_pool_of(p, POOL_MAX) ? "max" : "add",
                  sum, input);
}

static void declare_sums(const Piece *p)
{
    Kernel *k = p->kernel;
    const char *identity = identity_code(k, is_pool_of(p, POOL_MAX) ? S_MAX : S_ADD, TYPE_FLOAT32);
    bool has_bias = p->sliding->weights && k->node->in[IN_BIAS];

    for (int j = 0; j < p->panels->vectors; j++) {
        text_line(&k->body, "ox_vf sum0_%d = %s;", j,
                  has_bias ? load_floats_at(k, "bias", channel_code(p, j), lanes_code(p, j))
                           : format(k->arena, "ox_vf_set(%s)", identity));
        for (int i = 1; i < p->strip.outputs; i++)
            text_line(&k->body, "ox_vf sum%d_%d = sum0_%d;", i, j, j);
    }
}

/* A loop over the taps that fall inside. `start` is NULL if all do. */
static void open_taps(Kernel *k, const char *tap, const SweepAxis *axis, const char *start)
{
    text_open(&k->body, "for (int %s = %s; %s < %s; %s++)", tap,
              start ? first_tap_code(k, axis, start) : "0", tap,
              start ? end_tap_code(k, axis, start) : size_code(k, dim(axis->size)), tap);
}

/* Each column is loaded once, for all the outputs that read it. */
static void write_unrolled_row(const Piece *p)
{
    Kernel *k = p->kernel;
    const SweepAxis *a = &p->sliding->across;
    const char **weights = NEW_ARRAY(k->arena, const char *, a->size);

    for (int64_t column = p->strip.first_inside; column < p->strip.end_inside; column++) {
        const char *input = NULL;
        for (int64_t kx = 0; kx < a->size; kx++) {
            int64_t start = column - kx * a->dilation;
            if (start < 0 || start % a->stride || start / a->stride >= p->strip.outputs)
                continue;
            if (p->sliding->weights && !weights[kx]) {
                weights[kx] = format(k->arena, "w%" PRId64, kx);
                declare_weight(p, weights[kx], size_code(k, dim(kx)), 0);
            }
            if (!input) {
                input = format(k->arena, "x%" PRId64, column);
                text_line(&k->body, "ox_vf %s = %s;", input,
                          pixel_code(p, size_code(k, dim(column)), 0));
            }
            accumulate(p, start / a->stride, 0, input, weights[kx]);
        }
    }
}

/* Only a single output may reach the padding. */
static void write_rolled_row(const Piece *p)
{
    const Sliding *s = p->sliding;
    Kernel *k = p->kernel;
    const char *column = times(k, "kx", dim(s->across.dilation));

    open_taps(k, "kx", &s->across, p->strip.outputs == 1 ? "left" : NULL);
    for (int j = 0; j < p->panels->vectors; j++) {
        const char *weight = format(k->arena, "w%d", j);
        if (s->weights)
            declare_weight(p, weight, "kx", j);
        for (int64_t i = 0; i < p->strip.outputs; i++)
            accumulate(p, i, j, pixel_code(p, plus(k, column, dim(i * s->across.stride)), j),
                       weight);
    }
    text_close(&k->body);
}

static void write_rows(const Piece *p)
{
    const Sliding *s = p->sliding;
    Kernel *k = p->kernel;
    const char *image = dim_is(s->images, 1)
                            ? "0"
                            : format(k->arena, "%s / %s", s->line, size_code(k, s->down.outputs));
    const char *y = sum_of(k, "top", times(k, "ky", dim(s->down.dilation)));
    const char *line = sum_of(k, times(k, image, s->down.inputs), y);

    open_taps(k, "ky", &s->down, "top");
    text_line(&k->body, "int row = %s;",
              times(k, sum_of(k, times(k, line, s->across.inputs), "left"), s->channels));
    (p->strip.is_unrolled ? write_unrolled_row : write_rolled_row)(p);
    text_close(&k->body);
}

static void store_sum(const Piece *p, const char *sum, const char *i, int j)
{
    const Sliding *s = p->sliding;
    Kernel *k = p->kernel;
    const char *channel = channel_code(p, j);
    const char *pixel = times(k, sum_of(k, "pixel", i), output_channels(s));

    if (is_pool_of(p, POOL_AVERAGE)) {
        const char *left = sum_of(k, "left", times(k, i, dim(s->across.stride)));
        text_line(&k->body, "%s = ox_vf_div(%s, ox_vf_set((float)(%s * %s)));", sum, sum,
                  tap_count_code(k, &s->down, "top", k->node->pool.counts_padding),
                  tap_count_code(k, &s->across, left, k->node->pool.counts_padding));
    }
    store_vector_result(k, &k->body, sum_of(k, pixel, channel), sum, channel, lanes_code(p, j));
}

static void store_sums(const Piece *p)
{
    Kernel *k = p->kernel;

    if (p->strip.outputs > 1 && has_long_epilogue(k)) {
        kernel_int(k, "height", p->strip.outputs);
        kernel_int(k, "vectors", 1);
        kernel_render(k, "kernels/product/float/tile_array.c.in");
        text_open(&k->body, "for (int i = 0; i < %" PRId64 "; i++)", p->strip.outputs);
        store_sum(p, "tile[i][0]", "i", 0);
        text_close(&k->body);
        return;
    }
    for (int i = 0; i < p->strip.outputs; i++)
        for (int j = 0; j < p->panels->vectors; j++)
            store_sum(p, format(k->arena, "sum%d_%d", i, j), size_code(k, dim(i)), j);
}

void write_strip(const Sliding *s, Strip strip, const char *ox)
{
    Kernel *k = s->kernel;
    Panels panels[2];
    int count = split_channels(k->isa, output_channels(s), strip.vectors, panels);

    text_line(&k->body, "int left = %s;", window_start(k, &s->across, ox));
    text_line(&k->body, "int pixel = %s;", sum_of(k, times(k, s->line, s->across.outputs), ox));
    for (int i = 0; i < count; i++) {
        const Piece piece = {s, k, strip, &panels[i], open_span(k, "c", panels[i].span)};
        declare_sums(&piece);
        write_rows(&piece);
        store_sums(&piece);
        close_span(k, panels[i].span);
    }
}
