/* Loops over tiles, and how threads share them. */
#include "kernels/product/float/family.h"

int split_channels(const Kernel *k, Dim channels, int vectors, Panels panels[2])
{
    int64_t lanes = lanes_of(k), width = vectors * lanes;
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
        return size_code(k, dim(end.constant % lanes_of(k)));
    return format(k->arena, "ox_min_i32(%s - %s, %d)", size_code(k, end), first, lanes_of(k));
}

static bool is_one_step(Span span)
{
    return is_fixed(span.first) && is_fixed(span.end) && span.end.constant > span.first.constant &&
           span.end.constant - span.first.constant <= span.step;
}

const char *open_span(Kernel *k, const char *variable, Span span)
{
    const char *first = size_code(k, span.first);

    if (!is_one_step(span)) {
        text_open(&k->body, "for (int %s = %s; %s < %s; %s%s)", variable, first, variable,
                  size_code(k, span.end), variable,
                  span.step == 1 ? "++" : format(k->arena, " += %" PRId64, span.step));
        return variable;
    }
    if (span.has_siblings) {
        text_line(&k->body, "{");
        k->body.indent += 4;
    }
    return first;
}

void close_span(Kernel *k, Span span)
{
    if (!is_one_step(span) || span.has_siblings)
        text_close(&k->body);
}

const char *open_shared_span(Kernel *k, const char *variable, Span span)
{
    if (!is_one_step(span))
        write_parallel(k);
    return open_span(k, variable, span);
}
