/* Loops that step by vectors. */
#include "kernel/vector/vector.h"

void vector_loop(Kernel *k, Text *out, const char *variable, int64_t start, Dim end,
                 VectorBody body, const void *data)
{
    int lanes = k->isa->lanes;
    const char *limit = size_code(k, end);
    const char *rest = is_fixed(end) ? size_code(k, dim(end.constant % lanes))
                                     : format(k->arena, "%s %% %d", limit, lanes);
    const char *whole = is_fixed(end) ? size_code(k, dim(end.constant / lanes * lanes))
                                      : format(k->arena, "%s / %d * %d", limit, lanes, lanes);
    Dim vectors;

    if (dim_high(end) >= start + lanes) {
        text_open(out, "for (int %s = %" PRId64 "; %s < %s; %s += %d)", variable, start, variable,
                  whole, variable, lanes);
        body(k, out, data, NULL);
        text_close(out);
    }
    if (dim_divides(end, dim(lanes), &vectors))
        return;
    if (is_fixed(end)) {
        text_line(out, "{");
        out->indent += 4;
    } else {
        text_open(out, "if (%s)", rest);
    }
    text_line(out, "int %s = %s;", variable, whole);
    body(k, out, data, rest);
    text_close(out);
}

int split_channels(const Isa *isa, Dim channels, int vectors, Panels panels[2])
{
    int64_t lanes = isa->lanes, width = vectors * lanes;
    Dim whole = dim_times(dim_div(channels, dim(width)), width);
    bool has_rest = !dim_equal(whole, channels);
    int count = 0;

    if (dim_high(whole))
        panels[count++] =
            (Panels){{dim(0), whole, width, .has_siblings = has_rest}, .vectors = vectors};
    if (!has_rest)
        return count;

    /* What is left of a run-time size goes a vector at a time. */
    int rest = is_fixed(channels) ? (int)ceil_div(channels.constant % width, lanes) : 1;
    bool is_ragged = is_fixed(channels) ? channels.constant % lanes != 0 : lanes > 1;
    panels[count++] = (Panels){
        {whole, channels, rest * lanes, .has_siblings = dim_high(whole) > 0}, rest, is_ragged};
    return count;
}

const char *lanes_in_use(const Kernel *k, const Panels *panels, const char *first, int j)
{
    Dim end = panels->span.end;

    if (!panels->is_ragged || j < panels->vectors - 1)
        return NULL;
    if (is_fixed(end))
        return size_code(k, dim(end.constant % k->isa->lanes));
    return format(k->arena, "ox_min_i32(%s - %s, %d)", size_code(k, end), first, k->isa->lanes);
}
