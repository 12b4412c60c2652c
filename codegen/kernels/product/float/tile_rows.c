/* Where a tile's rows lie in x, or in its padding. Windows have any rank, which templates can't. */
#include "kernels/product/float/tile.h"

static Loops coordinates_of(const Kernel *k, Shape shape, const char *row)
{
    Loops at = {.shape = shape};

    for (int axis = 0; axis < shape.rank; axis++) {
        at.index[axis] = quotient_of(k, row, element_count(sub_shape(shape, axis + 1, shape.rank)));
        if (dim_is(shape.dims[axis], 1) || !dim_is(element_count(sub_shape(shape, 0, axis)), 1))
            at.index[axis] = remainder_of(k, at.index[axis], shape.dims[axis]);
    }
    return at;
}

static bool is_tested(const Tile *t, int axis)
{
    return reads_padding(&t->product->window->axes[axis],
                         t->sums.kernel->node->in[0]->shape.dims[axis + 1]);
}

/* Declares where row `i` starts in x, and where its window starts along the padded axes. */
static void declare_row(const Tile *t, int i)
{
    Kernel *k = t->sums.kernel;
    const Product *p = t->product;
    Loops at = coordinates_of(k, p->rows.shape, plus(k, t->row, dim(i)));
    const char *start = plus(k, index_code(k, &t->batch, &p->batch.x), p->rows.x.offset);

    for (int axis = 0; axis < at.shape.rank; axis++)
        start = sum_of(k, start, times(k, at.index[axis], p->rows.x.strides[axis]));
    text_line(&k->body, "int start%d = %s;", i, start);
    for (int axis = 0; p->window && axis < p->window->rank; axis++) {
        const WindowAxis *a = &p->window->axes[axis];
        if (is_tested(t, axis))
            text_line(
                &k->body, "int at%d_%d = %s;", i, axis,
                plus(k, times(k, at.index[axis + 1], dim(a->stride)), dim_times(a->before, -1)));
    }
}

static void declare_row_pointer(const Tile *t, int i)
{
    Kernel *k = t->sums.kernel;
    const Product *p = t->product;
    const char *start =
        sum_of(k, format(k->arena, "start%d", i), index_code(k, &t->taps, &p->depth.x));
    Text is_inside = new_text(k->arena);

    for (int axis = 0; p->window && axis < p->window->rank; axis++) {
        const char *tap = t->taps.index[axis] ? t->taps.index[axis] : "0";
        const char *at = sum_of(k, format(k->arena, "at%d_%d", i, axis),
                                times(k, tap, dim(p->window->axes[axis].dilation)));
        if (is_tested(t, axis))
            text_join(&is_inside, " && ",
                      format(k->arena, "!ox_is_outside(%s, %s)", at,
                             size_code(k, k->node->in[0]->shape.dims[axis + 1])));
    }
    if (is_inside.length)
        text_line(&k->body, "const float *a%d = %s ? &%s[%s] : %s;", i, is_inside.data, p->x, start,
                  pads_with_null(p) ? "0" : "padding");
    else
        text_line(&k->body, "const %s *a%d = &%s[%s];", c_type(input_type(p)), i, p->x, start);
}

void open_taps(Tile *t)
{
    int pointers = has_even_rows(t->product, t->tiling) ? 1 : t->sums.height;

    for (int i = 0; i < pointers; i++)
        declare_row(t, i);
    t->taps = open_loops(t->sums.kernel, sub_shape(t->product->depth.shape, 0, -1), "tap");
    for (int i = 0; i < pointers; i++)
        declare_row_pointer(t, i);
}
