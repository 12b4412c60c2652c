#include "decompose/support/heads.h"

#include "decompose/support/formulas.h"
#include "decompose/support/sizes.h"

Value *with_heads(Op *op, Value *x, Dim heads)
{
    require_rank(op, x, 3, 3);

    const Dim *d = x->shape.dims;
    Dim size = split_evenly(op, d[2], heads, "features", "heads");
    return swap_axes(reshape(x, SHAPE(d[0], d[1], heads, size)), 1, 2);
}

Value *split_into_heads(Op *op, Value *x, const char *attribute)
{
    return with_heads(op, x, dim(attr_int(op, attribute)));
}

Value *merge_heads(Value *x)
{
    const Dim *d = x->shape.dims;

    return reshape(swap_axes(x, 1, 2), SHAPE(d[0], d[2], dim_mul(d[1], d[3])));
}

/* A group's heads become further rows, so b is never repeated. */
Value *grouped_product(Op *op, Value *a, Value *b)
{
    const Dim *d = a->shape.dims;
    Dim groups = b->shape.dims[1];
    Dim members = split_evenly(op, d[1], groups, "query heads", "key and value heads");
    Value *y = matmul(reshape(a, SHAPE(d[0], groups, dim_mul(members, d[2]), d[3])), b);

    return reshape(y, with_dim(a->shape, 3, b->shape.dims[3]));
}

Value *scale_for_head(Value *x, double factor, Dim head_size)
{
    if (factor != 0 || is_fixed(head_size))
        return scale(x, factor != 0 ? factor : 1 / sqrt((double)head_size.constant));
    return divide(x, unary(S_SQRT, dimension(module_of(x), x->type, head_size)));
}

Value *soft_cap(Value *scores, double cap)
{
    return cap > 0 ? scale(unary(S_TANH, scale(scores, 1 / cap)), cap) : scores;
}
