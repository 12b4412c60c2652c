/* Kernels that make or move elements. */
#include "kernel/writer.h"

enum { SHORTEST_MEMCPY_BYTES = 32 };

static bool plan_source(KernelPlan *p)
{
    plan_result(p);
    return true;
}

static void write_iota(Kernel *k)
{
    Operand y = kernel_operand(k, "y");
    Loops loops = open_loops(k, k->node->out[0]->shape, "i");
    const char *i = index_code(k, &loops, &y.access);

    store_element(k, &k->body, &y, i, i);
    close_loops(k, &loops);
}

static void write_dimension(Kernel *k)
{
    Operand y = kernel_operand(k, "y");

    for (int64_t i = 0; i < most_elements(k->node->out[0]->shape); i++) {
        Dim size = k->node->elements[i];
        text_line(&k->body, "y[%" PRId64 "] = (%s)%s;", i, c_type(y.type),
                  is_fixed(size) ? literal(k->arena, y.type, (Scalar){size.constant})
                                 : size_code(k, size));
    }
}

static const char *pointer_at(const Kernel *k, const Loops *loops, const Operand *operand)
{
    return address_code(k, operand, index_code(k, loops, &operand->access));
}

/* Copies `shape` elements, each operand through its own strides. */
static void copy_elements(Kernel *k, Shape shape, Operand from, Operand to)
{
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

static bool plan_copy(KernelPlan *p)
{
    plan_elementwise(p, 1, false);
    return true;
}

static void write_copy(Kernel *k)
{
    copy_elements(k, k->node->out[0]->shape, kernel_operand(k, "x"), kernel_operand(k, "y"));
}

/* The part of dense `whole` that starts at `start` along an axis. */
static Operand advanced(Operand whole, int axis, Dim start)
{
    whole.access.offset = dim_add(whole.access.offset, dim_mul(start, whole.access.strides[axis]));
    return whole;
}

static bool plan_pad(KernelPlan *p)
{
    if (most_elements(p->node->in[0]->shape))
        plan_strided(p, p->node->in[0], "x");
    plan_strided(p, p->node->in[1], "fill");
    plan_result(p);
    return true;
}

static void write_pad(Kernel *k)
{
    const Node *n = k->node;
    Operand y = kernel_operand(k, "y");

    copy_elements(k, n->out[0]->shape, kernel_operand(k, "fill"), y);
    for (int axis = 0; axis < n->out[0]->shape.rank; axis++)
        y = advanced(y, axis, n->padding->before[axis]);
    if (most_elements(n->in[0]->shape))
        copy_elements(k, n->in[0]->shape, kernel_operand(k, "x"), y);
}

/* A part of a concat that is not yet where it belongs. */
typedef struct {
    Shape shape;
    Operand from, to;
} Copy;

typedef LIST(Copy) Copies;

/* A part that only reshapes another view goes straight from that view's source. */
static Copy plan_part(KernelPlan *p, const Value *part, const char *name, Operand to)
{
    const Value *inner = is_alias(part) ? part->node->in[0] : part;
    Access dense = dense_access(inner->shape), direct;

    if (produced_by(inner, PRIM_VIEW) &&
        dim_equal(element_count(inner->shape), element_count(part->shape)) &&
        compose_access(inner->shape, &dense, part->shape, &to.access, &direct)) {
        part = inner;
        to.access = direct;
    }
    return (Copy){part->shape, plan_strided(p, part, name), to};
}

static bool plan_concat(KernelPlan *p)
{
    const Node *n = p->node;
    Copies *copies = PLAN_CHOICES(p, Copies);
    Operand y = plan_output(p, 0, "y");
    Place whole = place_of(p->memory, n->out[0]);

    for (int i = 0; i < n->in_count; i++) {
        Place part = place_of(p->memory, n->in[i]);
        if (part.buffer == whole.buffer &&
            dim_equal(part.offset, dim_add(whole.offset, y.access.offset)))
            list_add(p->arena, &p->left_in_place, n->in[i]);
        else
            list_add(p->arena, copies, plan_part(p, n->in[i], format(p->arena, "x%d", i), y));
        y = advanced(y, n->axis, n->in[i]->shape.dims[n->axis]);
    }
    p->is_empty = !copies->count;
    p->code_bytes *= copies->count;
    return true;
}

static void write_concat(Kernel *k)
{
    const Copies *copies = k->plan->choices;

    for (const Copy *c = copies->items; c < LIST_END(*copies); c++)
        copy_elements(k, c->shape, c->from, c->to);
}

static void call_move(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;
    Operand x = {.name = "x", .type = k->node->out[0]->type}, y = {.name = "y", .type = x.type};

    store_element(k, out, &y, arguments[0], element(k, &x, arguments[1]));
}

/* For a gather or a scatter. */
static bool plan_indexing(KernelPlan *p)
{
    const Node *n = p->node;

    plan_input(p, n->in[0], "x");
    plan_input(p, n->in[1], "indices");
    if (n->prim == PRIM_SCATTER) {
        plan_input(p, n->in[2], "updates");
        plan_overwrite(p, "x", 0);
    }
    plan_result(p);
    p->can_fail = true;
    return true;
}

static void write_gather(Kernel *k)
{
    const Node *n = k->node;

    kernel_size(k, "count", element_count(n->in[1]->shape));
    kernel_axis_sizes(k, n->in[0]->shape, n->axis);
    kernel_callback(k, "move", call_move, k);
    name_c_variables(k, "at");
    kernel_render(k, "kernels/plain/gather.c.in");
}

static void call_update(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;
    Operand y = {.name = "y", .type = k->node->out[0]->type},
            updates = {.name = "updates", .type = y.type};
    const char *value = element(k, &updates, arguments[1]);

    if (k->node->combine.op != S_INPUT)
        value = scalar_code(k, k->node->combine.op, y.type, element(k, &y, arguments[0]), value);
    store_element(k, out, &y, arguments[0], value);
}

static void write_scatter(Kernel *k)
{
    const Node *n = k->node;

    kernel_size(k, "count", element_count(n->in[1]->shape));
    kernel_axis_sizes(k, n->in[0]->shape, 0);
    kernel_size(
        k, "bytes",
        dim_ceil_div(dim_times(element_count(n->in[0]->shape), type_bits(n->in[0]->type)), dim(8)));
    kernel_int(k, "copies_rows",
               n->combine.op == S_INPUT && !is_packed(n->in[0]->type) &&
                   type_bytes(n->in[0]->type, dim_low(n->in[0]->shape.dims[1])) >=
                       SHORTEST_MEMCPY_BYTES);
    kernel_callback(k, "update", call_update, k);
    kernel_render(k, "kernels/plain/scatter.c.in");
}

const KernelRow movement_kernels[] = {
    {"iota", PRIM_IOTA, plan_source, write_iota},
    {"list_sizes", PRIM_DIMENSION, plan_source, write_dimension},
    {"copy", PRIM_VIEW, plan_copy, write_copy},
    {"pad", PRIM_PAD, plan_pad, write_pad},
    {"concat", PRIM_CONCAT, plan_concat, write_concat},
    {"gather", PRIM_GATHER, plan_indexing, write_gather},
    {"scatter", PRIM_SCATTER, plan_indexing, write_scatter},
    {0},
};
