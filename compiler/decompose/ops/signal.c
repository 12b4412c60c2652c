/* Fourier transforms, windows and mel filters. */
#include "decompose/core/op.h"

/* A table that depends on sizes alone is stored if they are fixed, however long it is. */
static Value *stored_if_fixed(Op *op, Value *table)
{
    const Tensor *t = try_evaluate(op, table);

    return t ? constant(op->m, t) : table;
}

/* 2 pi n / period for n below `count`, in float64. */
static Value *angles(Module *m, Dim count, Dim period)
{
    Value *turns = with_number(S_MUL, cast(iota(m, count), TYPE_FLOAT64), 2 * M_PI);

    return divide(turns, dimension(m, TYPE_FLOAT64, period));
}

static Dim size_input(Op *op, int index, int64_t least)
{
    Sizes sizes = sizes_input(op, index);

    if (sizes.count != 1)
        refuse(op, "its input %d has %d elements\nhelp: it must have one", index, sizes.count);
    require_at_most(op->m, dim(least), sizes.items[0], STATUS_BAD_DIMENSION,
                    format(op->arena, "a length must be at least %" PRId64, least));
    return dim_max(sizes.items[0], dim(least));
}

/* [length, 2]: the powers of the transform's root of unity. */
static Value *twiddles(Op *op, const Fourier *f)
{
    Value *angle = unsqueeze(angles(op->m, f->length, f->length), 1), *parts[2];

    parts[0] = unary(S_COS, angle);
    parts[1] = with_number(S_MUL, unary(S_SIN, angle), f->is_inverse ? 1 : -1);
    return stored_if_fixed(op, cast(concat(parts, 2, 1), f->x->type));
}

static Value *fourier_transform(Op *op, const Fourier *f)
{
    int64_t components = fixed_size(op, f->x->shape.dims[2], "the size of the last axis");

    if (components != 1 && components != 2)
        refuse(op, "its last axis has size %" PRId64 "\nhelp: use 1 if it is real, 2 if complex",
               components);
    require_at_most(op->m, dim(1), f->length, STATUS_BAD_DIMENSION, "a transform needs a point");
    return fourier(f, twiddles(op, f));
}

static void decompose_dft(Op *op)
{
    Value *x = input(op, 0);
    Fourier f = {.frames = dim(1),
                 .is_inverse = attr_int(op, "inverse"),
                 .is_onesided = attr_int(op, "onesided")};
    int rank = x->shape.rank;
    int axis =
        valid_axis(op, has_input(op, 2) ? int_input(op, 2) : attr_int_or(op, "axis", -2), rank);

    if (axis == rank - 1)
        refuse(op, "the last axis holds real and imaginary parts\nhelp: transform another axis");
    x = move_axis(x, axis, -2);

    Shape outer = sub_shape(x->shape, 0, -2);
    Dim samples = dim_at(x->shape, -2);
    f.x = reshape(x, SHAPE(element_count(outer), samples, dim_at(x->shape, -1)));
    if (has_input(op, 1))
        f.length = size_input(op, 1, 1);
    else if (f.is_inverse && f.is_onesided)
        f.length = dim_max(dim_times(dim_plus(samples, -1), 2), dim(0));
    else
        f.length = samples;

    Value *y = fourier_transform(op, &f);
    y = reshape(y, join_shapes(op->m->context, outer, sub_shape(y->shape, 2, 4)));
    set_output(op, 0, move_axis(y, -2, axis));
}

static void decompose_stft(Op *op)
{
    Fourier f = {input(op, 0), .is_onesided = attr_int(op, "onesided")};

    f.window = optional_input(op, 2);
    if (f.x->shape.rank == 2) /* a real signal, as PyTorch writes it */
        f.x = unsqueeze(f.x, 2);
    require_rank(op, f.x, 3, 3);

    Dim samples = f.x->shape.dims[1];
    f.step = size_input(op, 1, 1);
    f.length = f.window ? element_count(f.window->shape) : samples;
    if (has_input(op, 3)) {
        Dim stated = size_input(op, 3, 1);
        f.length = require_equal(op->m, stated, f.window ? f.length : stated,
                                 "lengths of the frame and of the window");
    }
    require_at_most(op->m, f.length, samples, STATUS_BAD_DIMENSION, "a frame must fit the signal");
    f.frames = dim_max(dim_plus(dim_div(dim_sub(samples, f.length), f.step), 1), dim(0));
    set_output(op, 0, fourier_transform(op, &f));
}

enum { HANN, HAMMING, BLACKMAN };

/* a0 + a1 cos(angle) + a2 cos(2 angle) */
static void decompose_window(Op *op)
{
    static const double terms[][3] = {[HANN] = {0.5, -0.5, 0},
                                      [HAMMING] = {25.0 / 46, -21.0 / 46, 0},
                                      [BLACKMAN] = {0.42, -0.5, 0.08}};
    const double *a = terms[op->variant];
    Dim size = size_input(op, 0, 0);
    Value *angle = angles(op->m, size, dim_plus(size, attr_int(op, "periodic") ? 0 : -1));
    Value *y = with_number(S_ADD, with_number(S_MUL, unary(S_COS, angle), a[1]), a[0]);

    if (a[2] != 0)
        y = add(y, with_number(S_MUL, unary(S_COS, with_number(S_MUL, angle, 2)), a[2]));
    set_output(op, 0, stored_if_fixed(op, cast(y, output_type(op, 0))));
}

enum { MEL_BREAK_HERTZ = 700 };

/* A frequency in mels, without the constant factor, which cancels out. */
static Value *log_frequency(Op *op, int index)
{
    Value *hertz = scalar_input(op, index, TYPE_FLOAT64, 0);

    return unary(S_LOG1P, with_number(S_DIV, hertz, MEL_BREAK_HERTZ));
}

/* The spectrogram bins of `count` points that are evenly spaced in mels. */
static Value *mel_points(Op *op, Dim count, Dim length)
{
    Value *low = log_frequency(op, 3), *span = subtract(log_frequency(op, 4), low);
    Value *step = divide(span, dimension(op->m, TYPE_FLOAT64, count));
    Value *mels = add(multiply(cast(iota(op->m, count), TYPE_FLOAT64), step), low);
    Value *hertz = with_number(S_MUL, unary(S_EXPM1, mels), MEL_BREAK_HERTZ);

    hertz = multiply(hertz, dimension(op->m, TYPE_FLOAT64, dim_plus(length, 1)));
    return unary(S_FLOOR, divide(hertz, scalar_input(op, 2, TYPE_FLOAT64, 0)));
}

/* Filter i is a triangle from point i to point i + 2, with its peak of 1 at point i + 1. */
static void decompose_mel_weight_matrix(Op *op)
{
    Dim filters = size_input(op, 0, 0), length = size_input(op, 1, 0);
    Value *points = mel_points(op, dim_plus(filters, 2), length);
    Value *bins = unsqueeze(iota(op->m, dim_plus(dim_div(length, dim(2)), 1)), 1);
    Value *peak = slice(points, 0, dim(1), filters, 1);
    Value *left = slice(points, 0, dim(0), filters, 1);
    Value *distance = subtract(cast(bins, TYPE_FLOAT64), peak);
    Value *is_before = with_number(S_LESS, distance, 0);
    Value *foot = where(is_before, left, slice(points, 0, dim(2), filters, 1));
    Value *width = with_number(S_MAX, unary(S_ABS, subtract(foot, peak)), 1);
    Value *y = with_number(S_MAX, subtract(width, unary(S_ABS, distance)), 0);

    set_output(op, 0, stored_if_fixed(op, cast(divide(y, width), output_type(op, 0))));
}

const OpRow signal_ops[] = {
    {"DFT", .decompose = decompose_dft},
    {"STFT", .decompose = decompose_stft},
    {"HannWindow", decompose_window, .variant = HANN},
    {"HammingWindow", decompose_window, .variant = HAMMING},
    {"BlackmanWindow", decompose_window, .variant = BLACKMAN},
    {"MelWeightMatrix", .decompose = decompose_mel_weight_matrix},
    {0},
};
