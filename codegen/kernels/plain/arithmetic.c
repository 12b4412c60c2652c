/* Kernels that compute, but for those with windows. */
#include "kernel/expression.h"
#include "kernel/sums.h"
#include "kernels/plain/rows.h"

/* Elements are read before the one at the same index is written, and that is no further along. */
static void let_map_overwrite(Kernel *k, const Value *v, const Operand *operand)
{
    ElemType result = k->node->out[0]->type;

    if (spread_of(v) == SPREAD_DENSE && !is_packed(result) &&
        type_bits(result) <= type_bits(v->type))
        kernel_may_overwrite(k, operand->name, 0);
}

Operand *declare_map(Kernel *k, bool goes_in_order)
{
    const Node *n = k->node;
    Operand *operands = NEW_ARRAY(k->arena, Operand, n->in_count + 1);

    for (int i = 0; i < n->in_count; i++) {
        operands[i] =
            kernel_strided(k, n->in[i], n->in_count == 1 ? "x" : format(k->arena, "x%d", i));
        if (goes_in_order)
            let_map_overwrite(k, n->in[i], &operands[i]);
    }
    operands[n->in_count] = kernel_output(k, 0, "y");
    return operands;
}

void write_map(Kernel *k)
{
    const Node *n = k->node;
    Shape shape = n->out[0]->shape;
    Operand *operands = declare_map(k, true), *y = &operands[n->in_count];
    const char **elements = NEW_ARRAY(k->arena, const char *, n->in_count);

    merge_axes(&shape, operands, n->in_count + 1);

    Loops loops = open_loops(k, shape, "i");
    for (int i = 0; i < n->in_count; i++)
        elements[i] = element(k, &operands[i], index_code(k, &loops, &operands[i].access));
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

    if (is_float(type))
        is_better = format(k->arena, "%s || (value != value%s)", is_better,
                           combine.keep == KEEP_LAST_INDEX ? "" : " && total == total");
    text_line(&k->body, "%s value = %s;", c_type(type), value);
    text_open(&k->body, "if (%s)", is_better);
    text_line(&k->body, "total = value;");
    text_line(&k->body, "position = %s;", position);
    text_close(&k->body);
}

void write_reduce(Kernel *k)
{
    const Node *n = k->node;
    ElemType type = n->in[0]->type;
    Shape kept = n->out[0]->shape, reduced = n->in[0]->shape;
    Operand x = kernel_strided(k, n->in[0], "x"), within = x;
    Operand outer[] = {x, {.access = dense_access(kept)}};

    for (int axis = 0; axis < kept.rank; axis++)
        reduced.dims[axis] = n->combine.axes >> axis & 1 ? reduced.dims[axis] : dim(1);
    merge_axes(&kept, outer, 2);
    merge_axes(&reduced, &within, 1);
    kernel_result(k);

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

void write_cumulate(Kernel *k)
{
    const Node *n = k->node;
    ElemType type = n->in[0]->type;

    kernel_input(k, n->in[0], "x");
    kernel_output(k, 0, "y");
    kernel_axis_sizes(k, n->in[0]->shape, n->combine.axis);
    kernel_int(k, "is_exclusive", n->combine.is_exclusive);
    kernel_total(k, n->combine.op, type, dim_high(n->in[0]->shape.dims[n->combine.axis]));
    kernel_render(k, "kernels/plain/cumulate.c.in");
}

void write_matmul(Kernel *k)
{
    const Node *n = k->node;
    ElemType type = result_type(n);
    Shape shape = n->out[0]->shape;
    int last = shape.rank - 1;
    Operand a = kernel_strided(k, n->in[IN_DATA], "a"),
            b = kernel_strided(k, n->in[IN_WEIGHTS], "b");
    Access dense = dense_access(shape);

    if (n->in[IN_BIAS])
        kernel_input(k, n->in[IN_BIAS], "bias");
    kernel_result(k);

    Loops loops = open_loops(k, shape, "i"), for_a = loops, for_b = loops;
    const char *column = loops.index[last] ? loops.index[last] : "0";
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

void declare_resample(Kernel *k)
{
    const Node *n = k->node;

    kernel_input(k, n->in[0], "x");
    kernel_input(k, n->in[1], "indices");
    kernel_input(k, n->in[2], "weights");
    kernel_result(k);
    kernel_axis_sizes(k, n->in[0]->shape, n->axis);
    kernel_size(k, "count", n->in[1]->shape.dims[0]);
    kernel_size(k, "taps", n->in[1]->shape.dims[1]);
}

void write_resample(Kernel *k)
{
    declare_resample(k);
    kernel_render(k, "kernels/plain/resample.c.in");
}

/* Each row is read for the last time just before the same element of it is written. */
void declare_rows(Kernel *k)
{
    const Value *x = k->node->in[0];

    kernel_input(k, x, "x");
    kernel_result(k);
    kernel_axis_sizes(k, x->shape, x->shape.rank - 1);
    kernel_total(k, S_ADD, x->type, dim_high(dim_at(x->shape, -1)));
    kernel_text(k, "f", x->type == TYPE_FLOAT64 ? "" : "f");
    if (type_bits(k->node->out[0]->type) <= type_bits(x->type))
        kernel_may_overwrite(k, "x", 0);
}

void write_softmax(Kernel *k)
{
    declare_rows(k);
    kernel_int(k, "is_logarithmic", k->node->normalization.is_logarithmic);
    kernel_int(k, "keeps_powers", !k->node->normalization.is_logarithmic && !k->node->expr);
    kernel_render(k, "kernels/plain/softmax.c.in");
}

void write_normalize(Kernel *k)
{
    ElemType type = k->node->in[0]->type;

    declare_rows(k);
    kernel_int(k, "subtracts_mean", k->node->normalization.subtracts_mean);
    kernel_text(k, "epsilon",
                literal(k->arena, type, scalar_of(type, k->node->normalization.epsilon)));
    kernel_render(k, "kernels/plain/normalize.c.in");
}
