/* Matrix products. */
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

const OpRow linalg_ops[] = {
    {"MatMul", .decompose = decompose_matmul},
    {"Gemm", .decompose = decompose_gemm},
    {0},
};
