/* Determinants. */
#include "decompose/core/op.h"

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

const OpRow determinant_ops[] = {
    {"Det", .decompose = decompose_det},
    {0},
};
