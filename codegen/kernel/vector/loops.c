/* Loops that step by vectors. */
#include "kernel/vector/kernels.h"

void vector_loop(Kernel *k, Text *out, const char *variable, int64_t start, Dim end,
                 VectorBody body, const void *data)
{
    int lanes = vector_traits(k->target)->lanes;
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

Operand operand_of(const Value *v)
{
    const Node *view = produced_by(v, PRIM_VIEW);

    return (Operand){.type = v->type, .access = view ? *view->access : dense_access(v->shape)};
}
