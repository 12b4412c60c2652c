/* Where a tile's rows lie in x, or in its padding. */
#include <string.h>

#include "kernels/product/float/tile.h"

const char *row_code(const Tile *t, int i)
{
    return plus(t->kernel, t->row, dim(i));
}

const char *column_code(const Tile *t, int j)
{
    return plus(t->kernel, t->column, dim((int64_t)j * t->kernel->isa->lanes));
}

static Loops coordinates_of(const Tile *t, const char *row)
{
    const Kernel *k = t->kernel;
    Loops at = {.shape = t->product->rows.shape};

    for (int axis = 0; axis < at.shape.rank; axis++) {
        Dim inner = element_count(sub_shape(at.shape, axis + 1, at.shape.rank));
        const char *code = strchr(row, '+') ? format(k->arena, "(%s)", row) : row;
        if (!dim_is(inner, 1))
            code = format(k->arena, "%s / %s", code, size_code(k, inner));
        if (!dim_is(element_count(sub_shape(at.shape, 0, axis)), 1))
            code = format(k->arena, "%s %% %s", code, size_code(k, at.shape.dims[axis]));
        at.index[axis] = dim_is(at.shape.dims[axis], 1) ? NULL : code;
    }
    return at;
}

static bool is_tested(const Tile *t, int axis)
{
    const Window *window = t->product->window;

    return window &&
           reads_padding(&window->axes[axis], t->kernel->node->in[0]->shape.dims[axis + 1]);
}

/* Declares where row `i` starts in x, and where its window starts along the padded axes. */
static void declare_row(const Tile *t, int i)
{
    Kernel *k = t->kernel;
    const Product *p = t->product;
    Loops at = coordinates_of(t, row_code(t, i));

    text_line(&k->body, "int start%d = %s;", i,
              sum_of(k, index_code(k, t->batch, &p->batch.x), index_code(k, &at, &p->rows.x)));
    for (int axis = 0; p->window && axis < p->window->rank; axis++) {
        const WindowAxis *a = &p->window->axes[axis];
        const char *output = at.index[axis + 1] ? at.index[axis + 1] : "0";
        if (is_tested(t, axis))
            text_line(&k->body, "int at%d_%d = %s;", i, axis,
                      plus(k, times(k, output, dim(a->stride)), dim_times(a->before, -1)));
    }
}

static const char *is_inside_code(const Tile *t, const Loops *taps, int i)
{
    const Kernel *k = t->kernel;
    const Window *window = t->product->window;
    Text test = new_text(k->arena);

    for (int axis = 0; window && axis < window->rank; axis++) {
        if (!is_tested(t, axis))
            continue;
        const char *tap =
            times(k, taps->index[axis] ? taps->index[axis] : "0", dim(window->axes[axis].dilation));
        text_join(&test, " && ",
                  format(k->arena, "!ox_is_outside(%s, %s)",
                         sum_of(k, format(k->arena, "at%d_%d", i, axis), tap),
                         size_code(k, k->node->in[0]->shape.dims[axis + 1])));
    }
    return test.data;
}

static int pointer_count(const Tile *t)
{
    return has_even_rows(t->product, t->tiling) ? 1 : t->height;
}

void declare_row_starts(const Tile *t)
{
    for (int i = 0; i < pointer_count(t); i++)
        declare_row(t, i);
}

void declare_row_pointers(const Tile *t, const Loops *taps)
{
    Kernel *k = t->kernel;
    const Product *p = t->product;

    for (int i = 0; i < pointer_count(t); i++) {
        const char *is_inside = is_inside_code(t, taps, i);
        const char *start =
            format(k->arena, "&%s[%s]", p->x,
                   sum_of(k, format(k->arena, "start%d", i), index_code(k, taps, &p->depth.x)));
        if (is_inside)
            text_line(&k->body, "const float *a%d = %s ? %s : %s;", i, is_inside, start,
                      pads_with_null(p) ? "0" : "padding");
        else
            text_line(&k->body, "const float *a%d = %s;", i, start);
    }
}

const char *input_code(const Tile *t, int i, const char *position)
{
    const Kernel *k = t->kernel;
    const Product *p = t->product;
    int pointer = pointer_count(t) > 1 ? i : 0;
    Dim offset = dim_times(p->rows.x.strides[p->rows.shape.rank - 1], i - pointer);
    const char *index = plus(k, times(k, position, depth_stride(p)), offset);

    return pads_with_null(p) ? format(k->arena, "a%d ? a%d[%s] : 0.0f", i, i, index)
                             : format(k->arena, "a%d[%s]", pointer, index);
}
