/* Operators that cut a tensor up, repeat it, or move blocks of it. */
#include "decompose/support/sizes.h"
#include "ir/estimate.h"

/* A negative position counts from the end. The result is within [low, high]. */
static Dim position_within(Dim position, Dim size, Dim low, Dim high)
{
    Dim is_negative = dim_min(dim_max(dim_times(position, -1), dim(0)), dim(1));

    /* The usual ends for "all the rest" would not simplify against a run-time size. */
    if (dim_high(position) < -dim_high(size))
        return dim_min(low, high);
    return dim_min(dim_max(dim_add(position, dim_mul(is_negative, size)), low), high);
}

static Value *slice_axis(Op *op, Value *x, int axis, Value *from, Value *to, int64_t step)
{
    Dim size = x->shape.dims[axis], last = dim_plus(size, -1);
    int64_t limit = dim_high(size) + 1;
    Dim start = clamped_sizes(op, from, limit).items[0];
    Dim end = clamped_sizes(op, to, limit).items[0];

    if (!step)
        refuse(op, "its step along axis %d is 0\nhelp: give a positive or a negative step", axis);
    step = min64(max64(step, -limit), limit);
    start = position_within(start, size, dim(0), step > 0 ? size : last);
    end = position_within(end, size, dim(step > 0 ? 0 : -1), step > 0 ? size : last);

    Dim span = step > 0 ? dim_sub(end, start) : dim_sub(start, end);
    if (step > 0 && !is_fixed(span)) { /* x[i : i + 3] needs room for 3, wherever it is */
        Estimate gap = estimate(subtract(to, from), 0);
        if (is_exact(gap) && gap.low >= 0 && gap.high < (double)dim_high(span))
            span = dim_min(span, gap.size);
    }

    Dim count = dim_max(dim_ceil_div(span, dim(step > 0 ? step : -step)), dim(0));
    if (dim_low(count) == 0) /* even an empty view points into x */
        start = dim_max(dim_min(start, last), dim(0));
    return slice(x, axis, start, count, step);
}

static void decompose_slice(Op *op)
{
    Value *x = raw_input(op, 0), *starts = list_operand(op, "starts", 1);
    Value *ends = list_operand(op, "ends", 2);
    const Tensor *steps = has_input(op, 4) ? constant_input(op, 4) : NULL;
    int count = (int)most_elements(starts->shape), axes[MAX_RANK];

    list_axes(op, attr_or_input(op, "axes", 3), x->shape.rank, count, axes);
    require_count(op, most_elements(ends->shape), count, "ends");
    require_count(op, steps ? tensor_count(steps) : count, count, "steps");
    for (int i = 0; i < count; i++) {
        Value *from = pick(starts, 0, dim(i)), *to = pick(ends, 0, dim(i));
        x = slice_axis(op, x, axes[i], from, to, steps ? tensor_int(steps, i) : 1);
    }
    set_output(op, 0, x);
}

/* Without a list the parts are equal, but from opset 18 on the last may be smaller. */
static Sizes split_sizes(Op *op, Dim whole)
{
    Value *listed = list_operand(op, "split", 1);
    int count = output_count(op);

    require_count(op, count, attr_int_or(op, "num_outputs", count), "its list of outputs");
    if (listed && most_elements(listed->shape)) {
        require_count(op, most_elements(listed->shape), count, "split");
        return has_bounds(op, listed) ? sizes_of(op, listed, "split")
                                      : clamped_sizes(op, listed, dim_high(whole) + 1);
    }

    Sizes sizes = {count, NEW_ARRAY(op->arena, Dim, count)};
    Dim each = op->version >= 18 ? dim_ceil_div(whole, dim(count))
                                 : split_evenly(op, whole, dim(count), "elements", "outputs");
    for (int i = 0; i < count; i++)
        sizes.items[i] = each;
    if (op->version >= 18)
        sizes.items[count - 1] = dim_min(dim_sub(whole, dim_times(each, count - 1)), each);
    return sizes;
}

static void decompose_split(Op *op)
{
    Value *x = raw_input(op, 0);
    int axis = valid_axis(op, attr_int_or(op, "axis", 0), x->shape.rank);
    Dim whole = x->shape.dims[axis], total = dim(0), start = dim(0);
    Sizes sizes = split_sizes(op, whole);

    for (int i = 0; i < sizes.count; i++) {
        total = dim_add(total, sizes.items[i]);
        sizes.items[i] = valid_size(op->m, sizes.items[i]);
    }
    require_equal(op->m, total, whole, "sizes of the parts together and of the axis");
    for (int i = 0; i < sizes.count; i++) {
        set_output(op, i, slice(x, axis, start, dim_min(sizes.items[i], dim(dim_high(whole))), 1));
        start = dim_add(start, sizes.items[i]);
    }
}

static Value *repeat(Value *x, int axis, Dim times)
{
    Shape shape = with_dim(x->shape, axis, dim_mul(x->shape.dims[axis], times));

    x = unsqueeze(x, axis);
    return reshape(broadcast_to(x, with_dim(x->shape, axis, times)), shape);
}

static void decompose_tile_one_axis(Op *op)
{
    Value *x = raw_input(op, 0);
    int axis = valid_axis(op, int_input(op, 2), x->shape.rank);

    set_output(op, 0, repeat(x, axis, valid_size(op->m, dim(int_input(op, 1)))));
}

static void decompose_tile(Op *op)
{
    Value *x = raw_input(op, 0), *listed = list_operand(op, "repeats", 1);
    int rank = x->shape.rank;
    Shape repeats;

    require_count(op, most_elements(listed->shape), rank, "repeats");
    if (dim_low(element_count(x->shape)) && falls_back_on_declared(op, listed, rank, &repeats)) {
        for (int axis = 0; axis < rank; axis++)
            repeats.dims[axis] = dim_div(repeats.dims[axis], x->shape.dims[axis]);
        require_sizes(listed, repeats.dims);
    } else {
        repeats = shape_input(op, 1);
    }
    for (int axis = rank - 1; axis >= 0; axis--)
        x = repeat(x, axis, repeats.dims[axis]);
    set_output(op, 0, x);
}

/* The block size, for an input that must be a batch of images. */
static Dim block_size(Op *op, const Value *x)
{
    int64_t size = attr_int(op, "blocksize");

    require_rank(op, x, 4, 4);
    require_within(op, "blocksize", size, 1);
    return dim(size);
}

/* Both block operators leave the channels last in memory, as the convolutions around them do. */
static void decompose_depth_to_space(Op *op)
{
    Value *x = raw_input(op, 0);
    Dim b = block_size(op, x), n = x->shape.dims[0], h = x->shape.dims[2], w = x->shape.dims[3];
    Dim c = split_evenly(op, x->shape.dims[1], dim_mul(b, b), "channels", "positions of a block");

    if (attr_choice(op, "mode", "DCR CRD"))
        x = transpose(reshape(x, SHAPE(n, c, b, b, h, w)), (int[]){0, 4, 2, 5, 3, 1});
    else
        x = transpose(reshape(x, SHAPE(n, b, b, c, h, w)), (int[]){0, 4, 1, 5, 2, 3});
    set_output(op, 0, move_axis(reshape(x, SHAPE(n, dim_mul(h, b), dim_mul(w, b), c)), -1, 1));
}

static void decompose_space_to_depth(Op *op)
{
    Value *x = raw_input(op, 0);
    Dim b = block_size(op, x), n = x->shape.dims[0], c = x->shape.dims[1];
    Dim h = split_evenly(op, x->shape.dims[2], b, "rows", "rows of a block");
    Dim w = split_evenly(op, x->shape.dims[3], b, "columns", "columns of a block");

    x = transpose(reshape(x, SHAPE(n, c, h, b, w, b)), (int[]){0, 2, 4, 3, 5, 1});
    set_output(op, 0, move_axis(reshape(x, SHAPE(n, h, w, dim_mul(c, dim_mul(b, b)))), -1, 1));
}

const OpRow slicing_ops[] = {
    {"Slice", .decompose = decompose_slice},
    {"Split", .decompose = decompose_split},
    {"Tile", .decompose = decompose_tile_one_axis},
    {"Tile", decompose_tile, .since = 6},
    {"DepthToSpace", .decompose = decompose_depth_to_space},
    {"SpaceToDepth", .decompose = decompose_space_to_depth},
    {0},
};
