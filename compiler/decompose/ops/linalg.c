/* Matrix products and determinants. */
#include "decompose/support/formulas.h"

static void decompose_matmul(Op *op)
{
    Value *a = input(op, 0), *b = input(op, 1);

    set_output(op, 0, matmul(a, b));
}

static void decompose_gemm(Op *op)
{
    Value *a = input(op, 0), *b = input(op, 1), *c = optional_input(op, 2);

    ignore_attr(op, "broadcast");
    set_output(op, 0, gemm(op, a, b, c));
}

static void decompose_det(Op *op)
{
    Value *x = input(op, 0);

    require_rank(op, x, 2, MAX_RANK);

    Dim order = require_equal(op->m, dim_at(x->shape, -2), dim_at(x->shape, -1), "matrix's sides");
    Shape batch = sub_shape(x->shape, 0, -2);
    Call call = new_call(op->m, "determinant");
    call_input(&call, "x", x);
    call_size(&call, "count", element_count(batch));
    call_size(&call, "order", order);
    call_text(&call, "f", x->type == TYPE_FLOAT64 ? "" : "f");
    call_scratch(&call, "a", x->type, most_elements(SHAPE(order, order)));
    call_output(&call, "y", x->type, batch);
    set_output(op, 0, *finish_call(&call));
}

const OpRow linalg_ops[] = {
    {"MatMul", .decompose = decompose_matmul},
    {"Gemm", .decompose = decompose_gemm},
    {"Det", .decompose = decompose_det},
    {0},
};
