/* Operators that choose each element by its position. */
#include "decompose/support/formulas.h"
#include "decompose/support/sizes.h"

/* Which diagonal of the last two axes each element is on; the main one is 0. */
static Value *diagonals(Module *m, Shape shape)
{
    Value *rows = positions_along(m, sub_shape(shape, -2, shape.rank), 0);

    return subtract(iota(m, dim_at(shape, -1)), rows);
}

static void decompose_trilu(Op *op)
{
    Value *x = raw_input(op, 0), *k = scalar_input(op, 1, TYPE_INT64, 0);

    require_rank(op, x, 2, MAX_RANK);

    Value *diagonal = diagonals(op->m, x->shape);
    Value *is_kept = attr_int(op, "upper") ? binary(S_LESS_EQUAL, k, diagonal)
                                           : binary(S_LESS_EQUAL, diagonal, k);
    set_output(op, 0, where(is_kept, x, zeros(op->m, x->type, SCALAR_SHAPE)));
}

static void decompose_eye_like(Op *op)
{
    Value *x = raw_input(op, 0), *k = integer(op->m, TYPE_INT64, attr_int(op, "k"));

    require_rank(op, x, 2, 2);
    set_output(op, 0, binary(S_EQUAL, diagonals(op->m, x->shape), k));
}

/* From opset 11 on, a negative index counts from the end. One out of range selects nothing. */
static void decompose_one_hot(Op *op)
{
    Value *indices = cast(input(op, 0), TYPE_INT64), *given = scalar_input(op, 1, TYPE_INT64, 0);
    Value *values = reshape(raw_input(op, 2), SHAPE(dim(2)));
    int rank = indices->shape.rank + 1, axis = attr_axis(op, "axis", rank);
    Dim depth = output_sizes(op, given, "depth", rank, &axis).items[0];

    if (op->version >= 11) {
        Value *from_end = add(indices, dimension(op->m, TYPE_INT64, depth));
        indices = where(with_number(S_LESS, indices, 0), from_end, indices);
    }
    indices = unsqueeze(indices, axis);

    Value *is_on = binary(S_EQUAL, indices, along_axis(iota(op->m, depth), axis, rank));
    Value *off = pick(values, 0, dim(0));
    set_output(op, 0, where(is_on, pick(values, 0, dim(1)), off));
}

const OpRow masks_ops[] = {
    {"Trilu", .decompose = decompose_trilu},
    {"EyeLike", .decompose = decompose_eye_like},
    {"OneHot", .decompose = decompose_one_hot},
    {0},
};
