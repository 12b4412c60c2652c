/* Views of signals.
 *
 * The source is `outer` rows, along each of which time runs. An axis of the view either steps from
 * row to row, or stays within one. If any of the latter is taken as time, a shift of the source is
 * a shift of the view. So this one rule covers transposes, reshapes, slices and an STFT's frames.
 */
#include <stdlib.h>

#include "stream/signals.h"

static bool crosses_rows(Dim stride, int64_t row)
{
    return stride.constant % row == 0;
}

static bool add_axis(Framing *f, int64_t size, int64_t stride)
{
    if (f->shape.rank == MAX_RANK)
        return false;
    f->access.strides[f->shape.rank] = dim(stride);
    f->shape.dims[f->shape.rank++] = dim(size);
    return true;
}

/* An axis that runs on from one row into the next becomes two. */
static bool add_split_axis(Framing *f, int64_t size, int64_t stride, int64_t row)
{
    if (stride % row == 0 || (size - 1) * stride < row)
        return add_axis(f, size, stride);
    if (row % stride || size % (row / stride))
        return false;
    return add_axis(f, size / (row / stride), row) && add_axis(f, row / stride, stride);
}

static bool is_better_time(const Framing *f, int64_t row)
{
    Dim stride = f->access.strides[f->shape.rank - 1];

    return !crosses_rows(stride, row) &&
           (f->time < 0 || llabs(stride.constant) > llabs(f->access.strides[f->time].constant));
}

/* The part of the offset that is settled at run time, as by a loop's step. */
static Dim moving_offset(const Framing *f)
{
    return dim_plus(f->access.offset, -f->access.offset.constant);
}

static void measure_reach(Framing *f, int64_t row)
{
    Dim moving = moving_offset(f);
    bool stays_in_row = dim_spacing(moving) % row != 0;

    f->reach.low = f->access.offset.constant % row + (stays_in_row ? dim_low(moving) : 0);
    f->reach.high = f->access.offset.constant % row + (stays_in_row ? dim_high(moving) : 0);
    f->reach.step = f->time < 0 ? 0 : f->access.strides[f->time].constant;
    for (int axis = 0; axis < f->shape.rank; axis++) {
        int64_t extent = (f->shape.dims[axis].constant - 1) * f->access.strides[axis].constant;
        if (axis != f->time && !crosses_rows(f->access.strides[axis], row))
            *(extent < 0 ? &f->reach.low : &f->reach.high) += extent;
    }
}

bool find_framing(const Signal *source, Shape shape, const Access *access, TimeChoice choice,
                  Framing *f)
{
    int64_t row = source->length * source->inner;

    *f = (Framing){.access.offset = access->offset, .time = -1, .reach.unit = source->inner};
    if (!shape_is_fixed(shape) || !most_elements(shape) || access->offset.constant < 0)
        return false;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!is_fixed(access->strides[axis]) ||
            !add_split_axis(f, shape.dims[axis].constant, access->strides[axis].constant, row))
            return false;
        if (choice == TIME_FIRST ? axis == 0 : choice == TIME_WIDEST && is_better_time(f, row)) {
            f->time = f->shape.rank - 1;
            f->axis = axis;
        }
    }
    measure_reach(f, row);
    if (choice != TIME_NOWHERE && f->reach.step <= 0)
        return false;

    int64_t steps = f->time < 0 ? 0 : f->shape.dims[f->time].constant - 1;
    return f->reach.low >= 0 && f->reach.high + steps * f->reach.step < row;
}

Value *reframe(const Framing *f, const Signal *source, Value *chunk, Frames frames, int64_t first,
               int64_t count)
{
    int64_t row = source->length * source->inner, short_row = frames.count * source->inner;
    int64_t offset = f->access.offset.constant;
    Access access = f->access;
    Dim rows;

    access.offset = dim(offset / row * short_row + offset % row + first * f->reach.step -
                        frames.first * source->inner);
    if (dim_divides(moving_offset(f), dim(row), &rows))
        access.offset = dim_add(access.offset, dim_times(rows, short_row));
    else
        access.offset = dim_add(access.offset, moving_offset(f));
    for (int axis = 0; axis < f->shape.rank; axis++)
        if (crosses_rows(access.strides[axis], row))
            access.strides[axis] = dim(access.strides[axis].constant / row * short_row);
    return view(chunk, f->time < 0 ? f->shape : with_dim(f->shape, f->time, dim(count)), &access);
}
