/* A layer may use its input's size several times, as in n - n / 2, so written out in full the sizes
 * would double with each layer. A long one is computed once instead, into a symbol. */
#include "decompose/support/long_sizes.h"

#include "decompose/core/decomposer.h"

/* A shape tensor's elements may be longer, since most are steps toward a size that simplifies. */
enum { LONGEST_SIZE = 12, LONGEST_ELEMENT = 8 * LONGEST_SIZE };

static Dim symbol_for(Op *op, Dim size)
{
    Module *m = op->m;
    Table *named = &op->decomposer->named_sizes;
    intptr_t key[] = {(intptr_t)size.expr, (intptr_t)m->building};
    Dim *symbol = table_find(named, key, sizeof key);
    if (!symbol) {
        symbol = NEW(op->arena, Dim);
        *symbol = new_symbol_for(size, "size");
        set_size(*symbol, dimension(m, TYPE_INT64, size), STATUS_BAD_DIMENSION);
        table_insert(op->arena, named, arena_copy(op->arena, key, 1, sizeof key), sizeof key,
                     symbol);
    }
    return *symbol;
}

/* A common factor and the constant stay outside the symbol, so an even size is still seen to be. */
static Dim shortened(Op *op, Dim size, int64_t longest)
{
    if (!dim_is_long(size, longest))
        return size;

    int64_t spacing = dim_spacing(size);
    Dim core = dim_div((Dim){0, size.expr}, dim(spacing));
    if (is_fixed(core) || dim_low(core) < INT32_MIN || dim_high(core) > INT32_MAX)
        return size;
    return dim_plus(dim_times(symbol_for(op, core), spacing), size.constant);
}

static Value *with_short_elements(Op *op, Value *v)
{
    int64_t count = most_elements(v->shape);
    Dim *elements = arena_copy(op->arena, v->node->elements, (size_t)count, sizeof(Dim));
    bool has_changed = false;

    for (int64_t i = 0; i < count; i++) {
        elements[i] = shortened(op, elements[i], LONGEST_ELEMENT);
        has_changed |= !dim_equal(elements[i], v->node->elements[i]);
    }
    return has_changed ? dimension_tensor(op->m, v->type, v->shape, elements) : v;
}

Value *with_short_sizes(Op *op, Value *v)
{
    if (op->node->function) /* its shapes may come from a graph that is dropped */
        return v;
    if (produced_by(v, PRIM_DIMENSION))
        return with_short_elements(op, v);
    for (int axis = 0; axis < v->shape.rank; axis++) {
        Dim size = shortened(op, v->shape.dims[axis], LONGEST_SIZE);
        if (!dim_equal(size, v->shape.dims[axis]))
            v = slice(v, axis, dim(0), size, 1);
    }
    return v;
}
