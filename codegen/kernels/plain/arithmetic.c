/* Maps, reductions, running totals and matrix products. */
#include "ir/build.h"
#include "kernel/sums.h"

static bool plan_map(KernelPlan *p)
{
    plan_elementwise(p, p->node->in_count, true);
    return true;
}

static void write_map(Kernel *k)
{
    const Node *n = k->node;
    Shape shape = n->out[0]->shape;
    Operand *operands = kernel_operands(k), *y = &operands[n->in_count];
    const char **elements = NEW_ARRAY(k->arena, const char *, n->in_count);

    merge_axes(&shape, operands, n->in_count + 1);

    Loops loops = open_loops(k, shape, "i");
    for (int i = 0; i < n->in_count; i++)
        elements[i] = element_at(k, &loops, &operands[i]);
    store_element(k, &k->body, y, index_code(k, &loops, &y->access),
                  expr_code(k, &k->body, n->expr, elements, NULL));
    close_loops(k, &loops);
}

/* The position of the best element so far. A NaN beats any number, as in NumPy. */
static void track_position(Kernel *k, const char *value, const char *position)
{
    Combination combine = k->node->combine;
    ElemType type = k->node->in[0]->type;
    ScalarOp test = combine.keep == KEEP_LAST_INDEX ? S_LESS_EQUAL : S_LESS;
    const char *is_better = combine.op == S_MAX ? scalar_code(k, test, type, "total", "value")
                                                : scalar_code(k, test, type, "value", "total");

    if (type == TYPE_FLOAT32 && k->isa->soft_float_cycles && k->plan->goal == GOAL_SPEED)
        is_better = format(k->arena, "ox_takes_lead(value, total, %d, %d)",
                           combine.op == S_MAX ? 1 : -1, combine.keep == KEEP_LAST_INDEX);
    else if (is_float(type))
        is_better = format(k->arena, "%s || (value != value%s)", is_better,
                           combine.keep == KEEP_LAST_INDEX ? "" : " && total == total");
    text_line(&k->body, "%s value = %s;", c_type(type), value);
    text_open(&k->body, "if (%s)", is_better);
    text_line(&k->body, "total = value;");
    text_line(&k->body, "position = %s;", position);
    text_close(&k->body);
}

static bool plan_reduce(KernelPlan *p)
{
    plan_strided(p, p->node->in[0], "x");
    plan_result(p);
    return true;
}

static void write_reduce(Kernel *k)
{
    const Node *n = k->node;
    ElemType type = n->in[0]->type;
    Shape kept = n->out[0]->shape, reduced = reduced_shape(n->in[0]->shape, ~n->combine.axes);
    Operand x = kernel_operand(k, "x"), within = x;
    Operand outer[] = {x, {.access = dense_access(kept)}};

    merge_axes(&kept, outer, 2);
    merge_axes(&reduced, &within, 1);

    bool finds_position = n->combine.keep != KEEP_VALUE;
    const Total *total = kernel_total(k, n->combine.op, type, most_elements(reduced));
    Loops outside = open_loops(k, kept, "i");
    start_total(total, &k->body, "total", NULL);
    if (finds_position)
        text_line(&k->body, "int64_t position = 0;");

    Loops inside = open_loops(k, reduced, "j");
    const char *start = index_code(k, &outside, &outer[0].access),
               *step = index_code(k, &inside, &within.access);
    const char *value =
        element(k, &x, streq(start, "0") ? step : format(k->arena, "%s + %s", start, step));
    if (finds_position)
        track_position(k, value, inside.depth ? inside.index[0] : "0");
    else
        text_line(&k->body, "%s", total_step(total, "total", value));
    close_loops(k, &inside);
    end_total(total, &k->body, "total");
    store_result(k, &k->body, index_code(k, &outside, &outer[1].access),
                 finds_position ? "position" : "total", NULL);
    close_loops(k, &outside);
}

static bool plan_cumulate(KernelPlan *p)
{
    plan_input(p, p->node->in[0], "x");
    plan_result(p);
    return true;
}

static void write_cumulate(Kernel *k)
{
    const Node *n = k->node;
    ElemType type = n->in[0]->type;

    kernel_axis_sizes(k, n->in[0]->shape, n->combine.axis);
    kernel_int(k, "is_exclusive", n->combine.is_exclusive);
    kernel_total(k, n->combine.op, type, dim_high(n->in[0]->shape.dims[n->combine.axis]));
    kernel_render(k, "kernels/plain/cumulate.c.in");
}

static bool plan_matmul(KernelPlan *p)
{
    const Node *n = p->node;

    plan_strided(p, n->in[IN_DATA], "a");
    plan_strided(p, n->in[IN_WEIGHTS], "b");
    plan_input(p, n->in[IN_BIAS], "bias");
    plan_result(p);
    return !is_quantized_product(n);
}

static void write_matmul(Kernel *k)
{
    const Node *n = k->node;
    ElemType type = result_type(n);
    Shape shape = n->out[0]->shape;
    int last = shape.rank - 1;
    Operand a = kernel_operand(k, "a"), b = kernel_operand(k, "b");
    Access dense = dense_access(shape);

    Loops loops = open_loops(k, shape, "i"), for_a = loops, for_b = loops;
    const char *column = loops.index[last] ? loops.index[last] : "0";
    write_poll(k, &k->body, 1);
    for_a.index[last] = for_b.index[last - 1] = "k";
    Dim depth = dim_at(n->in[IN_DATA]->shape, -1);
    const Total *sum = kernel_total(k, S_ADD, type, dim_high(depth));
    start_total(sum, &k->body, "sum", n->in[IN_BIAS] ? format(k->arena, "bias[%s]", column) : NULL);
    text_open(&k->body, "for (int k = 0; k < %s; k++)", size_code(k, depth));

    const char *left = element(k, &a, index_code(k, &for_a, &a.access));
    const char *product =
        scalar_code(k, S_MUL, type, left, element(k, &b, index_code(k, &for_b, &b.access)));
    text_line(&k->body, "%s", total_step(sum, "sum", product));
    text_close(&k->body);
    end_total(sum, &k->body, "sum");
    store_result(k, &k->body, index_code(k, &loops, &dense), "sum", column);
    close_loops(k, &loops);
}

const KernelRow arithmetic_kernels[] = {
    {"map", PRIM_MAP, plan_map, write_map},
    {"reduce", PRIM_REDUCE, plan_reduce, write_reduce},
    {"cumulate", PRIM_CUMULATE, plan_cumulate, write_cumulate},
    {"matmul", PRIM_MATMUL, plan_matmul, write_matmul},
    {0},
};
