/* Operators whose output sizes depend on data. */
#include "decompose/support/selection.h"

static Dim top_count(Op *op, Dim length)
{
    Value *given = has_input(op, 1) ? raw_input(op, 1) : NULL;
    const Tensor *known = given ? try_evaluate(op, given) : attr_tensor(op, "k");
    Dim k = size_from(known ? constant(op->m, known) : given, "k", 0, dim_high(length),
                      STATUS_BAD_VALUE);

    require_at_most(op->m, k, length, STATUS_BAD_VALUE, "k must not exceed the size of the axis");
    return k;
}

static void decompose_top_k(Op *op)
{
    Value *x = input(op, 0);
    int axis = attr_axis(op, "axis", x->shape.rank);
    Dim length = x->shape.dims[axis], k = top_count(op, length);

    ignore_attr(op, "sorted"); /* any order will do if it is 0 */
    x = move_axis(x, axis, -1);

    Shape shape = with_dim(x->shape, -1, k);
    x = unsqueeze(flatten(x, -1), 2);

    Value *positions = sorted_positions(x, k, attr_int_or(op, "largest", 1));
    Value *starts = cast(unsqueeze(iota(op->m, x->shape.dims[0]), 1), TYPE_INT32);
    starts = multiply(starts, dimension(op->m, TYPE_INT32, length));

    Value *flat = reshape(x, SHAPE(element_count(x->shape)));
    Value *values = gather(flat, 0, add(starts, positions));
    set_output(op, 0, move_axis(reshape(values, shape), -1, axis));
    set_output(op, 1, move_axis(reshape(positions, shape), -1, axis));
}

static Value *is_nonzero(Op *op, Value *x)
{
    if (!is_string(x->type))
        return cast(x, TYPE_BOOL);
    return unary(S_NOT, binary(S_EQUAL, x, zeros(op->m, x->type, SCALAR_SHAPE)));
}

static void decompose_non_zero(Op *op)
{
    Value *x = input(op, 0), *rows[MAX_RANK];
    Value *rest = unsqueeze(true_positions(op, is_nonzero(op, x)), 0);

    if (!x->shape.rank) {
        set_output(op, 0, zeros(op->m, TYPE_INT64, with_dim(rest->shape, 0, dim(0))));
        return;
    }
    for (int axis = x->shape.rank - 1; axis > 0; axis--) {
        Value *size = dimension(op->m, TYPE_INT32, x->shape.dims[axis]);
        rows[axis] = cast(binary(S_REM, rest, size), TYPE_INT64);
        rest = divide(rest, size);
    }
    rows[0] = cast(rest, TYPE_INT64);
    set_output(op, 0, concat(rows, x->shape.rank, 0));
}

/* Without an axis, operators work on the flattened input. */
static Value *along_optional_axis(Op *op, Value *x, int *axis)
{
    *axis = has_attr(op, "axis") ? attr_axis(op, "axis", x->shape.rank) : 0;
    return has_attr(op, "axis") ? x : reshape(x, SHAPE(element_count(x->shape)));
}

static void decompose_compress(Op *op)
{
    int axis;
    Value *x = along_optional_axis(op, raw_input(op, 0), &axis), *condition = raw_input(op, 1);

    require_rank(op, condition, 1, 1);
    condition =
        slice(condition, 0, dim(0), dim_min(condition->shape.dims[0], x->shape.dims[axis]), 1);
    set_output(op, 0, gather(x, axis, true_positions(op, condition)));
}

enum { FIRSTS, GROUPS, COUNTS };

/* Groups the equal rows of a matrix, in ascending order. */
static Value **group_rows(Value *rows)
{
    Call call = new_call(module_of(rows), "group");
    Dim length = rows->shape.dims[0], count = call_result_size(&call, "distinct", dim_high(length));

    call_keys(&call, rows);
    call_input(&call, "order", sorted_positions(unsqueeze(rows, 0), length, false));
    call_size(&call, "length", length);
    call_size(&call, "width", rows->shape.dims[1]);
    call_output(&call, "firsts", TYPE_INT32, SHAPE(count));
    call_output(&call, "groups", TYPE_INT32, SHAPE(length));
    call_output(&call, "counts", TYPE_INT32, SHAPE(count));
    return finish_call(&call);
}

static Value *ascending_order(Value *vector)
{
    Value *keys = along_axis(vector, 1, 3);

    return reshape(sorted_positions(keys, vector->shape.dims[0], false), vector->shape);
}

static void decompose_unique(Op *op)
{
    int axis;
    Value *x = along_optional_axis(op, raw_input(op, 0), &axis);
    Value **found = group_rows(flatten(move_axis(widen(x), axis, 0), 1));
    Value *firsts = found[FIRSTS], *groups = found[GROUPS], *counts = found[COUNTS];

    if (!attr_int(op, "sorted")) {
        Value *order = ascending_order(firsts);
        firsts = gather(firsts, 0, order);
        counts = gather(counts, 0, order);
        groups = gather(ascending_order(order), 0, groups);
    }
    set_output(op, 0, gather(x, axis, firsts));
    set_output(op, 1, firsts);
    set_output(op, 2, groups);
    set_output(op, 3, counts);
}

/* [batches, boxes, 4] as the least and then the greatest corner of each. */
static Value *box_corners(Op *op, Value *boxes)
{
    Value *first = slice(boxes, 2, dim(0), dim(2), 1), *second = slice(boxes, 2, dim(2), dim(2), 1);
    bool is_centred = attr_int(op, "center_point_box");
    Value *corners[2];

    if (is_centred)
        second = with_number(S_MUL, second, 0.5);
    corners[0] = binary(is_centred ? S_SUB : S_MIN, first, second);
    corners[1] = binary(is_centred ? S_ADD : S_MAX, first, second);
    return concat(corners, 2, 2);
}

static void decompose_non_max_suppression(Op *op)
{
    Value *boxes = input(op, 0), *scores = input(op, 1);

    require_rank(op, boxes, 3, 3);
    require_rank(op, scores, 3, 3);
    require_equal(op->m, boxes->shape.dims[2], dim(4), "numbers in a box and 4");

    Dim batches = require_equal(op->m, boxes->shape.dims[0], scores->shape.dims[0], "batch sizes");
    Dim length = require_equal(op->m, boxes->shape.dims[1], scores->shape.dims[2], "box counts");
    Dim classes = scores->shape.dims[1];
    Value *limit = scalar_input(op, 2, TYPE_INT64, 0);
    const Tensor *known_limit = try_evaluate(op, limit);
    Dim most = known_limit ? dim_min(length, dim(max64(tensor_int(known_limit, 0), 0))) : length;

    Call call = new_call(op->m, "suppress_boxes");
    Dim count = call_result_size(&call, "selected", most_elements(SHAPE(batches, classes, most)));
    call_input(&call, "corners", box_corners(op, boxes));
    call_keys(&call, scores);
    call_input(&call, "limit", limit);
    call_input(&call, "most_overlap", scalar_input(op, 3, TYPE_FLOAT32, 0));
    call_input(&call, "least_score",
               has_input(op, 4) ? scalar_input(op, 4, TYPE_FLOAT32, 0) : NULL);
    call_size(&call, "batches", batches);
    call_size(&call, "classes", classes);
    call_size(&call, "length", length);
    call_int(&call, "is_descending", true);
    call_scratch(&call, "heap", TYPE_INT32, dim_high(length));
    call_output(&call, "y", TYPE_INT64, SHAPE(count, dim(3)));
    set_output(op, 0, *finish_call(&call));
}

const OpRow data_dependent_ops[] = {
    {"TopK", .decompose = decompose_top_k},
    {"NonZero", .decompose = decompose_non_zero},
    {"Compress", .decompose = decompose_compress},
    {"Unique", .decompose = decompose_unique},
    {"NonMaxSuppression", .decompose = decompose_non_max_suppression},
    {0},
};
