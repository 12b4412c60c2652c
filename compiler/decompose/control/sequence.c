#include "decompose/control/sequence.h"

ShapeRange range_of_shape(Shape shape)
{
    return (ShapeRange){.has_tensors = true, .low = shape, .high = shape};
}

static bool has_one_size(const ShapeRange *range, int axis)
{
    return dim_equal(range->low.dims[axis], range->high.dims[axis]);
}

ShapeRange join_ranges(ShapeRange a, ShapeRange b)
{
    if (!a.has_tensors || !b.has_tensors)
        return a.has_tensors ? a : b;

    ShapeRange joined = a.low.rank >= b.low.rank ? a : b;
    joined.has_mixed_ranks = a.has_mixed_ranks || b.has_mixed_ranks || a.low.rank != b.low.rank;
    for (int axis = 0; axis < min64(a.low.rank, b.low.rank); axis++) {
        if (has_one_size(&a, axis) && has_one_size(&b, axis) &&
            dim_equal(a.low.dims[axis], b.low.dims[axis]))
            continue;
        joined.low.dims[axis] = dim(min64(dim_low(a.low.dims[axis]), dim_low(b.low.dims[axis])));
        joined.high.dims[axis] =
            dim(max64(dim_high(a.high.dims[axis]), dim_high(b.high.dims[axis])));
    }
    return joined;
}

ShapeRange without_symbols(ShapeRange range, int first)
{
    for (int axis = 0; axis < range.low.rank; axis++) {
        if (dim_uses_symbols(range.low.dims[axis], first, INT32_MAX)) {
            range.low.dims[axis] = dim(dim_low(range.low.dims[axis]));
            range.high.dims[axis] = dim(dim_high(range.high.dims[axis]));
        }
    }
    return range;
}

const Sequence *listed_sequence(Module *m, ElemType type, Value *const *tensors, int count)
{
    Sequence *s = NEW(m->arena, Sequence);

    s->type = type;
    s->listed = (Values){arena_copy(m->arena, tensors, (size_t)count, sizeof(Value *)), count, 0};
    for (int i = 0; i < count; i++)
        s->range = join_ranges(s->range, range_of_shape(tensors[i]->shape));
    return s;
}

const Sequence *pooled_sequence(Value *elements, Value *shapes, ShapeRange range)
{
    Sequence s = {elements->type, range, .elements = elements, .shapes = shapes};

    return arena_copy(module_of(elements)->arena, &s, 1, sizeof s);
}

static Value *widen_table(Value *shapes, int rank)
{
    Dim missing = dim_sub(dim(rank), shapes->shape.dims[1]);
    Value *filler = integer(module_of(shapes), TYPE_INT32, -1);

    return concat((Value *[]){shapes, broadcast_to(filler, with_dim(shapes->shape, 1, missing))}, 2,
                  1);
}

const Sequence *as_pooled(Module *m, const Sequence *s, int rank)
{
    if (s->elements)
        return pooled_sequence(s->elements, widen_table(s->shapes, rank), s->range);

    int count = s->listed.count;
    Value **parts = NEW_ARRAY(m->arena, Value *, count + 1);
    Dim *table = NEW_ARRAY(m->arena, Dim, count * rank);
    for (int i = 0; i < count; i++) {
        Shape shape = s->listed.items[i]->shape;
        parts[i] = reshape(s->listed.items[i], SHAPE(element_count(shape)));
        for (int axis = 0; axis < rank; axis++)
            table[i * rank + axis] = axis < shape.rank ? shape.dims[axis] : dim(-1);
    }
    parts[count] = zeros(m, s->type, SHAPE(dim(0)));

    Value *shapes = dimension_tensor(m, TYPE_INT32, SHAPE(dim(count), dim(rank)), table);
    return pooled_sequence(concat(parts, count + 1, 0), shapes, s->range);
}

Dim sequence_length(const Sequence *s)
{
    return s->elements ? s->shapes->shape.dims[0] : dim(s->listed.count);
}

static bool has_one_shape(const ShapeRange *range)
{
    return !range->has_mixed_ranks && shape_equal(range->low, range->high);
}

static Value *count_elements(Value *shapes)
{
    Value *sizes = unary(S_ABS, cast(shapes, TYPE_INT64)); /* a missing axis counts as 1 */

    return reduce(S_ADD, reduce(S_MUL, sizes, 2), 1);
}

/* Where the tensor at `position` starts among the elements. */
static Dim offset_of(const Sequence *s, Dim position)
{
    Dim total = s->elements->shape.dims[0];

    if (dim_equal(position, sequence_length(s)))
        return total;
    if (dim_is(position, 0) || has_one_shape(&s->range))
        return dim_mul(position, element_count(s->range.low));

    Value *before = count_elements(slice(s->shapes, 0, dim(0), position, 1));
    return size_from(before, "offset", 0, dim_high(total), STATUS_BAD_DIMENSION);
}

static Shape shape_at(const Sequence *s, Dim position)
{
    Shape shape = s->range.low;
    Value *row = pick(s->shapes, 0, position);

    if (s->range.has_mixed_ranks)
        require_true(binary(S_LESS_EQUAL, number_like(row, 0), row), STATUS_BAD_DIMENSION,
                     "only tensors of the highest rank in a sequence can be read");
    for (int axis = 0; axis < shape.rank; axis++)
        if (!has_one_size(&s->range, axis))
            shape.dims[axis] = size_from(pick(row, 0, dim(axis)), "size", dim_low(shape.dims[axis]),
                                         dim_high(s->range.high.dims[axis]), STATUS_NO_CAPACITY);
    return shape;
}

Value *sequence_at(Module *m, const Sequence *s, Dim position)
{
    if (!s->range.has_tensors) /* no position is within it, so this never runs */
        return zeros(m, s->type, SCALAR_SHAPE);
    if (!s->elements && is_fixed(position))
        return s->listed.items[position.constant];
    s = as_pooled(m, s, s->range.low.rank);

    Shape shape = shape_at(s, position);
    return reshape(slice(s->elements, 0, offset_of(s, position), element_count(shape), 1), shape);
}

static Value *splice_rows(Value *x, Dim first, Dim end, Value *inserted)
{
    Value *parts[] = {slice(x, 0, dim(0), first, 1), inserted, NULL};

    parts[2] = slice(x, 0, end, dim_sub(x->shape.dims[0], end), 1);
    return concat(parts, COUNT_OF(parts), 0);
}

const Sequence *splice_sequence(Module *m, const Sequence *s, Dim position, int removed,
                                Value *inserted)
{
    if (!s->elements && is_fixed(position)) {
        Values tensors = {0};
        for (int i = 0; i <= s->listed.count; i++) {
            if (i == position.constant && inserted)
                list_add(m->arena, &tensors, inserted);
            if (i < s->listed.count && (i < position.constant || i >= position.constant + removed))
                list_add(m->arena, &tensors, s->listed.items[i]);
        }
        return listed_sequence(m, s->type, tensors.items, tensors.count);
    }

    const Sequence *added = listed_sequence(m, s->type, &inserted, inserted != NULL);
    ShapeRange range = join_ranges(s->range, added->range);
    s = as_pooled(m, s, range.low.rank);
    added = as_pooled(m, added, range.low.rank);

    Dim end = dim_plus(position, removed), start = offset_of(s, position);
    Value *elements =
        splice_rows(s->elements, start, removed ? offset_of(s, end) : start, added->elements);
    return pooled_sequence(elements, splice_rows(s->shapes, position, end, added->shapes), range);
}

Value *stack_sequence(Module *m, const Sequence *s)
{
    if (!has_one_shape(&s->range))
        require_true(binary(S_EQUAL, s->shapes, slice(s->shapes, 0, dim(0), dim(1), 1)),
                     STATUS_BAD_DIMENSION, "the tensors of the sequence must have one shape");
    return reshape(s->elements, insert_dim(m->context, shape_at(s, dim(0)), 0, sequence_length(s)));
}

void check_pooled(const Sequence *s)
{
    Module *m = module_of(s->elements);
    Shape row = SHAPE(dim(s->range.low.rank));
    Value *low = dimension_tensor(m, TYPE_INT32, row, s->range.low.dims);
    Value *high = dimension_tensor(m, TYPE_INT32, row, s->range.high.dims);
    Value *total = dimension(m, TYPE_INT64, s->elements->shape.dims[0]);
    Value *bounded = binary(S_MIN, binary(S_MAX, s->shapes, low), high);

    require_true(binary(S_EQUAL, bounded, s->shapes), STATUS_BAD_DIMENSION,
                 "the shapes in a sequence must be within their bounds");
    require_true(binary(S_EQUAL, count_elements(s->shapes), total), STATUS_BAD_DIMENSION,
                 "the shapes in a sequence must add up to its elements");
}
