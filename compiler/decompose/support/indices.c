#include "decompose/support/indices.h"

#include "decompose/support/formulas.h"

Value *numbered(Module *m, Shape shape)
{
    return reshape(cast(iota(m, element_count(shape)), TYPE_INT32), shape);
}

void require_indices(Value *indices, Dim low, Dim end)
{
    Module *m = module_of(indices);
    unsigned all = (1u << indices->shape.rank) - 1;
    Value *least = reduce(S_MIN, indices, all), *greatest = reduce(S_MAX, indices, all);
    Value *fits_below = binary(S_LESS_EQUAL, dimension(m, indices->type, low), least);
    Value *fits_above = binary(S_LESS, greatest, dimension(m, indices->type, end));

    require_true(binary(S_AND, fits_below, fits_above), STATUS_BAD_INDEX,
                 "an index must be within its axis");
}

Value *checked_indices(Value *indices, Dim size)
{
    require_indices(indices, dim_times(size, -1), size);
    indices = cast(indices, TYPE_INT32);

    Value *is_negative = with_number(S_LESS, indices, 0);
    return where(is_negative, add(indices, dimension(module_of(indices), TYPE_INT32, size)),
                 indices);
}

Value *flat_indices(Module *m, Shape shape, Value *const *positions, int count, Shape result)
{
    Value *flat = integer(m, TYPE_INT32, 0);

    for (int axis = 0; axis < count; axis++) {
        Value *position = cast(positions[axis], TYPE_INT32);
        Dim stride = element_count(sub_shape(shape, axis + 1, count));
        position = multiply(position, dimension(m, TYPE_INT32, stride));
        flat = axis ? add(flat, position) : position;
    }
    return reshape(broadcast_to(flat, result), SHAPE(element_count(result)));
}

Value *element_indices(Op *op, const Value *x, Value *indices, int axis)
{
    Value *positions[MAX_RANK];

    require_rank(op, indices, x->shape.rank, x->shape.rank);
    for (int i = 0; i < x->shape.rank; i++) {
        if (i != axis)
            require_at_most(op->m, indices->shape.dims[i], x->shape.dims[i], STATUS_BAD_DIMENSION,
                            "the indices must fit the data along the other axes");
        positions[i] = i == axis ? checked_indices(indices, x->shape.dims[i])
                                 : positions_along(op->m, indices->shape, i);
    }
    return flat_indices(op->m, x->shape, positions, x->shape.rank, indices->shape);
}

Value *gather_elements(Op *op, Value *x, int axis, Value *indices)
{
    Value *flat = element_indices(op, x, indices, axis);

    return reshape(gather(flatten(x, x->shape.rank), 0, flat), indices->shape);
}
