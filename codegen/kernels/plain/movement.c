/* Kernels that make or move elements. */
#include "kernels/plain/rows.h"

void write_iota(Kernel *k)
{
    Operand y = kernel_output(k, 0, "y");
    Loops loops = open_loops(k, k->node->out[0]->shape, "i");
    const char *i = index_code(k, &loops, &y.access);

    store_element(k, &k->body, &y, i, i);
    close_loops(k, &loops);
}

void write_dimension(Kernel *k)
{
    Operand y = kernel_output(k, 0, "y");

    for (int64_t i = 0; i < most_elements(k->node->out[0]->shape); i++) {
        Dim size = k->node->elements[i];
        text_line(&k->body, "y[%" PRId64 "] = (%s)%s;", i, c_type(y.type),
                  is_fixed(size) ? literal(k->arena, y.type, (Scalar){size.constant})
                                 : size_code(k, size));
    }
}

static const char *pointer_at(const Kernel *k, const Loops *loops, const Operand *operand)
{
    const char *index = index_code(k, loops, &operand->access);

    return streq(index, "0") ? operand->name : format(k->arena, "&%s[%s]", operand->name, index);
}

void copy_elements(Kernel *k, Shape shape, Operand from, Operand to)
{
    enum { SHORTEST_MEMCPY_BYTES = 32 };
    Operand both[] = {from, to};

    merge_axes(&shape, both, 2);

    int last = shape.rank - 1;
    bool copies_runs = shape.rank && !is_packed(to.type) &&
                       dim_is(both[0].access.strides[last], 1) &&
                       dim_is(both[1].access.strides[last], 1) &&
                       type_bytes(to.type, dim_high(shape.dims[last])) >= SHORTEST_MEMCPY_BYTES;
    Loops loops = open_loops(k, sub_shape(shape, 0, shape.rank - copies_runs), "i");
    if (copies_runs)
        text_line(&k->body, "memcpy(%s, %s, (size_t)%s * sizeof *%s);",
                  pointer_at(k, &loops, &both[1]), pointer_at(k, &loops, &both[0]),
                  size_code(k, shape.dims[last]), to.name);
    else
        store_element(k, &k->body, &to, index_code(k, &loops, &both[1].access),
                      element(k, &from, index_code(k, &loops, &both[0].access)));
    close_loops(k, &loops);
}

void write_copy(Kernel *k)
{
    Operand x = kernel_strided(k, k->node->out[0], "x");

    copy_elements(k, k->node->out[0]->shape, x, kernel_output(k, 0, "y"));
}

/* The part of dense `whole` that starts at `start` along an axis. */
static Operand advanced(Operand whole, int axis, Dim start)
{
    whole.access.offset = dim_add(whole.access.offset, dim_mul(start, whole.access.strides[axis]));
    return whole;
}

void write_pad(Kernel *k)
{
    const Node *n = k->node;
    Operand x = kernel_strided(k, n->in[0], "x"), fill = kernel_strided(k, n->in[1], "fill");
    Operand y = kernel_output(k, 0, "y");

    copy_elements(k, n->out[0]->shape, fill, y);
    for (int axis = 0; axis < n->out[0]->shape.rank; axis++)
        y = advanced(y, axis, n->padding->before[axis]);
    if (most_elements(n->in[0]->shape))
        copy_elements(k, n->in[0]->shape, x, y);
}

static bool is_already_at(Kernel *k, const Value *part, Dim offset)
{
    Place have = place_of(k->plan, part), want = place_of(k->plan, k->node->out[0]);

    return have.buffer == want.buffer && dim_equal(have.offset, dim_add(want.offset, offset));
}

/* A part that only reshapes another view goes straight from that view's source. */
static void copy_part(Kernel *k, const Value *part, const char *name, Operand to)
{
    const Value *inner = is_alias(part) ? part->node->in[0] : part;
    Access dense = dense_access(inner->shape), direct;

    if (produced_by(inner, PRIM_VIEW) &&
        dim_equal(element_count(inner->shape), element_count(part->shape)) &&
        compose_access(inner->shape, &dense, part->shape, &to.access, &direct)) {
        part = inner;
        to.access = direct;
    }
    copy_elements(k, part->shape, kernel_strided(k, part, name), to);
}

void write_concat(Kernel *k)
{
    const Node *n = k->node;
    Operand y = kernel_output(k, 0, "y");

    for (int i = 0; i < n->in_count; i++) {
        const Value *part = n->in[i];
        if (is_already_at(k, part, y.access.offset))
            mark_needed(k->plan, part);
        else
            copy_part(k, part, format(k->arena, "x%d", i), y);
        y = advanced(y, n->axis, part->shape.dims[n->axis]);
    }
}

static void call_move(void *kernel, Text *out, const char *const *arguments, int count)
{
    Kernel *k = kernel;
    Operand x = {.name = "x", .type = k->node->out[0]->type}, y = {.name = "y", .type = x.type};

    (void)count;
    store_element(k, out, &y, arguments[0], element(k, &x, arguments[1]));
}

static void declare_indices(Kernel *k, const Value *indices)
{
    kernel_input(k, indices, "indices");
    kernel_size(k, "count", element_count(indices->shape));
}

void write_gather(Kernel *k)
{
    const Node *n = k->node;

    kernel_input(k, n->in[0], "x");
    declare_indices(k, n->in[1]);
    kernel_output(k, 0, "y");
    kernel_axis_sizes(k, n->in[0]->shape, n->axis);
    kernel_callback(k, "move", call_move, k);
    kernel_render(k, "kernels/plain/gather.c.in");
}

static void call_update(void *kernel, Text *out, const char *const *arguments, int count)
{
    Kernel *k = kernel;
    Operand y = {.name = "y", .type = k->node->out[0]->type},
            updates = {.name = "updates", .type = y.type};
    const char *value = element(k, &updates, arguments[1]);

    (void)count;
    if (k->node->combine.op != S_INPUT)
        value = scalar_code(k, k->node->combine.op, y.type, element(k, &y, arguments[0]), value);
    store_element(k, out, &y, arguments[0], value);
}

void write_scatter(Kernel *k)
{
    const Node *n = k->node;

    kernel_input(k, n->in[0], "x");
    declare_indices(k, n->in[1]);
    kernel_input(k, n->in[2], "updates");
    kernel_output(k, 0, "y");
    kernel_may_overwrite(k, "x", 0);
    kernel_axis_sizes(k, n->in[0]->shape, 0);
    kernel_size(
        k, "bytes",
        dim_ceil_div(dim_times(element_count(n->in[0]->shape), type_bits(n->in[0]->type)), dim(8)));
    kernel_callback(k, "update", call_update, k);
    kernel_render(k, "kernels/plain/scatter.c.in");
}
