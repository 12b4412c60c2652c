/* Reading images at positions that are data. */
#include "decompose/support/windows.h"

typedef enum { LINEAR, NEAREST, CUBIC } Interpolation;
typedef enum { ZEROS, BORDER, REFLECTION } Outside;

typedef struct {
    Interpolation interpolation;
    Outside outside;
    bool aligns_corners;
} Sampler;

/* The pixels that each point reads, and their weights: [batch, points, taps]. */
typedef struct {
    Value *pixels, *weights;
} Taps;

/* Folds x back and forth between the image's edges. */
static Value *reflect(const Sampler *sampler, Value *x, Value *size)
{
    double margin = sampler->aligns_corners ? 0 : 0.5;
    Value *span = with_number(S_SUB, size, 1 - 2 * margin);
    Value *period = with_number(S_MAX, with_number(S_MUL, span, 2), 1);
    Value *phase = binary(S_MOD, with_number(S_ADD, x, margin), period);

    return with_number(S_SUB, binary(S_MIN, phase, subtract(period, phase)), margin);
}

/* Keys's kernel with a = -3/4. */
static Value *cubic_weights(Value *distance)
{
    Value *near = with_number(S_SUB, with_number(S_MUL, distance, 1.25), 2.25);
    Value *far = with_number(S_ADD, with_number(S_MUL, distance, -0.75), 3.75);

    near = with_number(S_ADD, multiply(multiply(near, distance), distance), 1);
    far = with_number(S_SUB, multiply(far, distance), 6);
    far = with_number(S_ADD, multiply(far, distance), 3);
    return where(with_number(S_LESS_EQUAL, distance, 1), near, far);
}

/* Along one axis, from positions [batch, points, 1]. A pixel outside the image is `nowhere`. */
static Taps axis_taps(const Sampler *sampler, Value *position, Dim length, Value *nowhere)
{
    static const int counts[] = {[LINEAR] = 2, [NEAREST] = 1, [CUBIC] = 4};
    Module *m = module_of(position);
    int count = counts[sampler->interpolation], before = (count - 1) / 2;
    Value *steps = with_number(S_SUB, cast(iota(m, dim(count)), position->type), before);
    Value *at = add(unary(count == 1 ? S_ROUND : S_FLOOR, position), steps);
    Value *distance = unary(S_ABS, subtract(at, position));
    Value *size = dimension(m, position->type, length), *last = with_number(S_SUB, size, 1);
    Taps taps = {.weights =
                     count == 4 ? cubic_weights(distance) : subtract(number_like(at, 1), distance)};

    if (sampler->outside == REFLECTION)
        at = reflect(sampler, at, size);

    Value *nearest_inside = with_number(S_MAX, binary(S_MIN, at, last), 0);
    Value *is_read =
        binary(S_EQUAL, sampler->outside == ZEROS ? at : nearest_inside, nearest_inside);
    taps.pixels = where(is_read, cast(nearest_inside, TYPE_INT32), nowhere);
    return taps;
}

static Value *outer(ScalarOp op, Value *a, Value *b)
{
    a = unsqueeze(a, 3);

    Value *y = binary(op, a, unsqueeze(b, 2));
    return reshape(y, with_dim(b->shape, 2, dim_mul(a->shape.dims[2], b->shape.dims[2])));
}

/* Reads x[batch, space..., channels] at positions[batch, points, axes of space], in pixels. Gives
 * [batch, points, channels]. One more pixel, of zeros, stands for all that are outside. */
static Value *sample(const Sampler *sampler, Value *x, Value *positions)
{
    Module *m = module_of(x);
    Shape result = with_dim(positions->shape, 2, dim_at(x->shape, -1));
    Value *rows = flatten(x, -1), *nowhere = dimension(m, TYPE_INT32, rows->shape.dims[0]);
    Value *images = along_axis(cast(iota(m, result.dims[0]), TYPE_INT32), 0, 3);
    Taps all = {broadcast_to(images, with_dim(result, 2, dim(1))), NULL};

    for (int axis = 0; axis < x->shape.rank - 2; axis++) {
        Dim length = x->shape.dims[1 + axis];
        Taps taps = axis_taps(sampler, slice(positions, 2, dim(axis), dim(1), 1), length, nowhere);
        Value *is_inside = binary(S_LESS, all.pixels, nowhere);
        Value *starts = multiply(all.pixels, dimension(m, TYPE_INT32, length));
        starts = where(is_inside, starts, nowhere);
        all.pixels = binary(S_MIN, outer(S_ADD, starts, taps.pixels), nowhere);
        all.weights = axis ? outer(S_MUL, all.weights, taps.weights) : taps.weights;
    }
    rows = pad(rows, &(Padding){.after = {dim(1)}}, zeros(m, x->type, SCALAR_SHAPE));
    all.pixels = flatten(all.pixels, 2);
    if (sampler->interpolation == NEAREST)
        return reshape(gather(rows, 0, all.pixels), result);
    return reshape(resample(rows, 0, all.pixels, flatten(cast(all.weights, x->type), 2)), result);
}

/* From [-1, 1] with the last axis first, to pixels in the axes' order. */
static Value *grid_positions(const Sampler *sampler, Value *grid, Shape space)
{
    Value *sizes =
        dimension_tensor(module_of(grid), TYPE_INT32, SHAPE(dim(space.rank)), space.dims);
    Value *spans = with_number(S_SUB, cast(sizes, grid->type), sampler->aligns_corners);
    Value *doubled = multiply(with_number(S_ADD, reverse(grid, -1), 1), spans);

    return with_number(S_MUL, with_number(S_SUB, doubled, !sampler->aligns_corners), 0.5);
}

static void decompose_grid_sample(Op *op)
{
    Value *x = input(op, 0), *grid = input(op, 1);
    Sampler sampler = {
        .interpolation = attr_choice(
            op, "mode", op->version < 20 ? "bilinear nearest bicubic" : "linear nearest cubic"),
        .outside = attr_choice(op, "padding_mode", "zeros border reflection"),
        .aligns_corners = attr_int(op, "align_corners"),
    };

    require_rank(op, x, 3, MAX_RANK);
    require_rank(op, grid, x->shape.rank, x->shape.rank);
    if (sampler.interpolation != NEAREST && is_string(x->type))
        refuse(op, "strings can't be interpolated\nhelp: use the mode \"nearest\"");
    if (sampler.interpolation != NEAREST && !is_float(x->type))
        x = cast(x, TYPE_FLOAT64);

    Shape space = sub_shape(x->shape, 2, x->shape.rank);
    Dim batch = require_equal(op->m, x->shape.dims[0], grid->shape.dims[0], "batch sizes");
    Shape result = with_dim(with_dim(grid->shape, 0, batch), -1, x->shape.dims[1]);
    require_equal(op->m, dim_at(grid->shape, -1), dim(space.rank),
                  "counts of coordinates and axes");
    grid =
        reshape(grid, SHAPE(batch, element_count(sub_shape(grid->shape, 1, -1)), dim(space.rank)));
    grid = grid_positions(&sampler, grid, space);
    set_output(op, 0, channels_first(reshape(sample(&sampler, channels_last(x), grid), result)));
}

/* The pixels of an axis, from -1 to 1. */
static Value *axis_coordinates(Op *op, ElemType type, Dim length)
{
    bool aligns_corners = attr_int(op, "align_corners");
    Value *doubled = with_number(S_MUL, cast(iota(op->m, length), type), 2);
    Value *span = dimension(op->m, type, dim_max(dim_plus(length, -aligns_corners), dim(1)));

    return with_number(S_SUB, divide(with_number(S_ADD, doubled, !aligns_corners), span), 1);
}

/* Each column of theta times its coordinate, plus the last column. */
static void decompose_affine_grid(Op *op)
{
    Value *theta = input(op, 0);
    Shape size = shape_input(op, 1);

    if (size.rank != 4 && size.rank != 5)
        refuse(op, "its size has %d elements\nhelp: give 4 for 2-D, or 5 for 3-D", size.rank);

    int axes = size.rank - 2;
    theta = reshape(theta, SHAPE(size.dims[0], dim(axes), dim(axes + 1)));
    for (int axis = 0; axis < axes; axis++)
        theta = unsqueeze(theta, 1);

    Value *y = NULL;
    for (int axis = 0; axis < axes; axis++) {
        Value *coordinates = axis_coordinates(op, theta->type, dim_at(size, -1 - axis));
        coordinates = along_axis(coordinates, axes - axis, size.rank);

        Value *term = multiply(pick(theta, -1, dim(axis)), coordinates);
        y = y ? add(y, term) : term;
    }
    set_output(op, 0, add(y, pick(theta, -1, dim(axes))));
}

/* [outputs, taps, axes]: where an ordinary convolution would read. */
static Value *window_positions(Module *m, const Window *window, ElemType type, Shape outputs,
                               Shape taps)
{
    Shape both = join_shapes(m->context, outputs, taps);
    Value *parts[MAX_RANK];

    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        Value *starts = with_number(S_MUL, iota(m, axis->outputs), (double)axis->stride);
        Value *steps = with_number(S_MUL, iota(m, dim(axis->size)), (double)axis->dilation);
        starts = along_axis(subtract(starts, dimension(m, TYPE_INT64, axis->before)), i, both.rank);
        starts = add(starts, along_axis(steps, window->rank + i, both.rank));
        parts[i] = reshape(broadcast_to(cast(starts, type), both),
                           SHAPE(element_count(outputs), element_count(taps), dim(1)));
    }
    return concat(parts, window->rank, 2);
}

/* From [batch, groups * each, space...] to [batch * groups, each, space...]. */
static Value *groups_as_batch(Value *x, int64_t groups)
{
    Shape shape = with_dim(x->shape, 0, dim_times(x->shape.dims[0], groups));

    return reshape(x, with_dim(shape, 1, dim_div(shape.dims[1], dim(groups))));
}

/* [batch, outputs, channels, taps]: what each position of the window reads. */
static Value *deformed_patches(Op *op, Value *x, const Window *window, Shape outputs, Shape taps)
{
    int64_t groups = max64(attr_int(op, "offset_group"), 1);
    Dim batch = x->shape.dims[0], images = dim_times(batch, groups), axes = dim(window->rank);
    Dim places = element_count(outputs), size = element_count(taps);
    Value *offsets = move_axis(reshape(input(op, 2), SHAPE(images, size, axes, places)), 3, 1);
    Value *positions = add(offsets, window_positions(op->m, window, x->type, outputs, taps));

    positions = reshape(positions, SHAPE(images, dim_mul(places, size), axes));

    Value *y = sample(&(Sampler){LINEAR, .outside = ZEROS},
                      channels_last(groups_as_batch(x, groups)), positions);
    y = reshape(y, SHAPE(batch, dim(groups), places, size, y->shape.dims[2]));
    if (has_input(op, 4)) {
        Value *mask = reshape(input(op, 4), SHAPE(batch, dim(groups), size, places, dim(1)));
        y = multiply(y, swap_axes(mask, 2, 3));
    }
    return reshape(transpose(y, (int[]){0, 2, 1, 4, 3}),
                   SHAPE(batch, places, x->shape.dims[1], size));
}

static void decompose_deform_conv(Op *op)
{
    Value *x = input(op, 0), *weights = input(op, 1);
    Dim groups = dim(max64(attr_int(op, "group"), 1));

    require_rank(op, x, 3, MAX_RANK / 2);
    require_rank(op, weights, x->shape.rank, x->shape.rank);

    Value *image = channels_last(x);
    const Window *window = window_from_attributes(op, image, channels_last(weights));
    Shape taps = sub_shape(weights->shape, 2, weights->shape.rank), outputs = taps;
    for (int i = 0; i < window->rank; i++)
        outputs.dims[i] = window->axes[i].outputs;

    Dim batch = x->shape.dims[0], filters = weights->shape.dims[0];
    Dim depth = element_count(remove_dim(weights->shape, 0));
    Value *patches = deformed_patches(op, x, window, outputs, taps);
    patches = reshape(patches, SHAPE(dim_mul(batch, element_count(outputs)), groups, depth));
    patches = swap_axes(patches, 0, 1);
    weights = swap_axes(reshape(weights, SHAPE(groups, dim_div(filters, groups), depth)), 1, 2);

    Shape result = join_shapes(op->m->context, SHAPE(batch), outputs);
    Value *y = swap_axes(matmul(patches, weights), 0, 1);
    y = reshape(y, join_shapes(op->m->context, result, SHAPE(filters)));
    set_output(op, 0, channels_first(has_input(op, 3) ? add(y, input(op, 3)) : y));
}

const OpRow warping_ops[] = {
    {"GridSample", .decompose = decompose_grid_sample},
    {"AffineGrid", .decompose = decompose_affine_grid},
    {"DeformConv", .decompose = decompose_deform_conv},
    {0},
};
