/* Loop nests of any rank. */
#include "kernel/writer.h"

static bool can_join(const Operand *operands, int count, int outer, int inner, Dim inner_size)
{
    for (int i = 0; i < count; i++) {
        const Dim *strides = operands[i].access.strides;
        if (!dim_equal(strides[outer], dim_mul(strides[inner], inner_size)))
            return false;
    }
    return true;
}

void merge_axes(Shape *shape, Operand *operands, int count)
{
    int rank = 0;

    for (int axis = 0; axis < shape->rank; axis++) {
        Dim size = shape->dims[axis];
        if (dim_is(size, 1))
            continue;
        if (rank && can_join(operands, count, rank - 1, axis, size))
            size = dim_mul(shape->dims[--rank], size);
        shape->dims[rank] = size;
        for (int i = 0; i < count; i++)
            operands[i].access.strides[rank] = operands[i].access.strides[axis];
        rank++;
    }
    shape->rank = rank;
}

Loops open_loops(Kernel *k, Shape shape, const char *stem)
{
    Loops loops = {.shape = shape};

    for (int axis = 0; axis < shape.rank; axis++) {
        if (dim_is(shape.dims[axis], 1))
            continue;

        const char *i = shape.rank == 1 ? stem : format(k->arena, "%s%d", stem, axis);
        text_open(&k->body, "for (int %s = 0; %s < %s; %s++)", i, i, size_code(k, shape.dims[axis]),
                  i);
        loops.index[axis] = i;
        loops.depth++;
    }
    return loops;
}

void close_loops(Kernel *k, const Loops *loops)
{
    for (int i = 0; i < loops->depth; i++)
        text_close(&k->body);
}

const char *index_code(const Kernel *k, const Loops *loops, const Access *access)
{
    Text sum = new_text(k->arena);

    if (!dim_is(access->offset, 0))
        text_add(&sum, size_code(k, access->offset));
    for (int axis = 0; axis < loops->shape.rank; axis++) {
        Dim stride = access->strides[axis];
        if (!loops->index[axis] || dim_is(stride, 0))
            continue;
        text_join(&sum, " + ", loops->index[axis]);
        if (!dim_is(stride, 1))
            text_printf(&sum, " * %s", size_code(k, stride));
    }
    return sum.length ? sum.data : "0";
}

const char *flat_index(const Kernel *k, const Loops *loops)
{
    Access dense = dense_access(loops->shape);

    return index_code(k, loops, &dense);
}

const char *element_at(const Kernel *k, const Loops *loops, const Operand *operand)
{
    return element(k, operand, index_code(k, loops, &operand->access));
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
        write_parallel(k, &k->body, "1");
    return open_span(k, variable, span);
}
