/* Operators that add to or take from the ends of axes. */
#include "decompose/support/sizes.h"

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } PadMode;

/* Cuts off what falls outside `shape` when x starts at `starts`, and says what is left to add. */
static Value *crop(Value *x, const Dim *starts, Shape shape, Padding *padding)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        Dim size = x->shape.dims[axis], length = shape.dims[axis];
        Dim skipped = dim_min(dim_max(dim_times(starts[axis], -1), dim(0)), size);
        Dim before = dim_min(dim_max(starts[axis], dim(0)), length);
        Dim kept = dim_max(dim_min(dim_sub(size, skipped), dim_sub(length, before)), dim(0));
        x = slice(x, axis, skipped, kept, 1);
        padding->before[axis] = before;
        padding->after[axis] = dim_sub(dim_sub(length, before), kept);
    }
    return x;
}

/* The `count` elements that go before or after an axis. */
static Value *border(Value *x, int axis, Dim count, bool is_before, PadMode mode)
{
    Module *m = module_of(x);
    Dim size = x->shape.dims[axis], last = dim_plus(size, -1);

    if (mode == PAD_EDGE)
        return slice(x, axis, is_before ? dim(0) : dim_max(last, dim(0)), count, 0);
    if (mode == PAD_REFLECT && always_at_most(count, last))
        return slice(x, axis, is_before ? count : dim_plus(last, -1), count, -1);
    if (mode == PAD_WRAP && always_at_most(count, size))
        return slice(x, axis, is_before ? dim_sub(size, count) : dim(0), count, 1);

    Dim period = dim_max(mode == PAD_WRAP ? size : dim_times(last, 2), dim(1));
    Value *first = dimension(m, TYPE_INT64, is_before ? dim_times(count, -1) : size);
    Value *turn = dimension(m, TYPE_INT64, period);
    Value *at = binary(S_MOD, add(iota(m, count), first), turn);
    return gather(x, axis, mode == PAD_WRAP ? at : binary(S_MIN, at, subtract(turn, at)));
}

static Value *pad_from_itself(Value *x, const Padding *padding, PadMode mode)
{
    for (int axis = x->shape.rank - 1; axis >= 0; axis--) {
        Dim before = padding->before[axis], after = padding->after[axis];
        if (dim_is(before, 0) && dim_is(after, 0))
            continue;

        require_at_most(module_of(x), dim_min(dim_add(before, after), dim(1)), x->shape.dims[axis],
                        STATUS_BAD_DIMENSION,
                        "an axis that is padded from itself must not be empty");

        Value *parts[3] = {border(x, axis, before, true, mode), x};
        parts[2] = border(x, axis, after, false, mode);
        x = concat(parts, 3, axis);
    }
    return x;
}

static Value *pad_value(Op *op, const Value *x)
{
    if (has_input(op, 2) && most_elements(raw_input(op, 2)->shape))
        return raw_input(op, 2);
    if (has_attr(op, "value"))
        return number_like(x, attr_float(op, "value"));
    return zeros(op->m, x->type, SCALAR_SHAPE);
}

/* The output's shape, and where x starts in it. */
static Shape read_pads(Op *op, const Value *x, Dim *starts)
{
    Value *listed = list_operand(op, op->version == 1 ? "paddings" : "pads", 1);
    const Tensor *named = has_input(op, 3) ? constant_input(op, 3) : NULL;
    int count = named ? (int)tensor_count(named) : x->shape.rank, axes[MAX_RANK];
    Shape shape = x->shape, declared;

    list_axes(op, named, shape.rank, count, axes);
    require_count(op, most_elements(listed->shape), 2 * (int64_t)count, "pads");
    if (!falls_back_on_declared(op, listed, shape.rank, &declared)) {
        Sizes pads = sizes_of(op, listed, "pads");
        for (int i = 0; i < count; i++) {
            Dim added = dim_add(pads.items[i], pads.items[count + i]);
            starts[axes[i]] = pads.items[i];
            shape.dims[axes[i]] = valid_size(op->m, dim_add(shape.dims[axes[i]], added));
        }
        return shape;
    }
    for (int i = 0; i < count; i++) {
        Dim size = shape.dims[axes[i]], length = declared.dims[axes[i]];
        Value *before = pick(listed, 0, dim(i)), *after = pick(listed, 0, dim(count + i));
        Dim added = dim_sub(length, size);
        require_sizes(add(before, after), &added);
        starts[axes[i]] = clamped_sizes(op, before, dim_high(dim_max(size, length))).items[0];
        shape.dims[axes[i]] = length;
    }
    return shape;
}

static void decompose_pad(Op *op)
{
    Value *x = raw_input(op, 0), *fill = pad_value(op, x);
    PadMode mode = (PadMode)attr_choice(op, "mode", "constant reflect edge wrap");
    Dim starts[MAX_RANK] = {0};
    Padding padding = {0};

    x = crop(x, starts, read_pads(op, x, starts), &padding);
    set_output(op, 0,
               mode == PAD_CONSTANT ? pad(x, &padding, fill) : pad_from_itself(x, &padding, mode));
}

/* An odd element goes to the end, or is taken from it. */
static void decompose_center_crop_pad(Op *op)
{
    Value *x = raw_input(op, 0), *listed = list_operand(op, "shape", 1);
    const Tensor *named = attr_tensor(op, "axes");
    int count = named ? (int)tensor_count(named) : x->shape.rank, axes[MAX_RANK];
    Shape shape = x->shape;
    Dim starts[MAX_RANK] = {0};
    Padding padding = {0};

    list_axes(op, named, shape.rank, count, axes);
    require_count(op, most_elements(listed->shape), count, "shape");

    Sizes sizes = output_sizes(op, listed, "shape", shape.rank, axes);
    for (int i = 0; i < count; i++) {
        Dim growth = dim_sub(sizes.items[i], shape.dims[axes[i]]);
        Dim added = dim_max(growth, dim(0)), removed = dim_max(dim_times(growth, -1), dim(0));
        starts[axes[i]] = dim_sub(dim_div(added, dim(2)), dim_div(removed, dim(2)));
        shape.dims[axes[i]] = sizes.items[i];
    }
    x = crop(x, starts, shape, &padding);
    set_output(op, 0, pad(x, &padding, zeros(op->m, x->type, SCALAR_SHAPE)));
}

const OpRow padding_ops[] = {
    {"Pad", .decompose = decompose_pad},
    {"CenterCropPad", .decompose = decompose_center_crop_pad},
    {0},
};
