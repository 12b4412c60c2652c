/* Resize and Upsample, one axis at a time. The positions and weights are computed by primitives
 * too, so they fold into tables when the sizes are fixed, and otherwise follow the sizes. */
#include "decompose/support/formulas.h"
#include "decompose/support/sizes.h"

typedef enum { NEAREST, LINEAR, CUBIC } Filter;
typedef enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } NearestMode;
typedef enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP,
} Mapping;

typedef struct {
    Filter filter;
    NearestMode rounding;
    Mapping mapping;
    bool antialias, excludes_outside;
    double cubic_a, outside_value;
} Method;

typedef struct {
    Dim from, to;
    Value *scale;       /* these are float32 scalars */
    Value *start, *end; /* CROP: the region, as fractions of the axis */
    double known_scale; /* 0 if only run time knows */
    int axis;
    bool is_scaled; /* `to` comes from the scale, and not the reverse */
} ResizedAxis;

static Value *as_float(Module *m, Dim size)
{
    return dimension(m, TYPE_FLOAT32, size);
}

static Value *middle_of(Module *m, Dim size)
{
    return scale(as_float(m, dim_plus(size, -1)), 0.5);
}

static Method read_method(Op *op)
{
    Method method = {
        .mapping = (Mapping)attr_choice(op, "coordinate_transformation_mode",
                                        "half_pixel half_pixel_symmetric pytorch_half_pixel "
                                        "align_corners asymmetric tf_half_pixel_for_nn "
                                        "tf_crop_and_resize"),
        .rounding = (NearestMode)attr_choice(op, "nearest_mode",
                                             "round_prefer_floor round_prefer_ceil floor ceil"),
        .antialias = attr_int_or(op, "antialias", 0),
        .excludes_outside = attr_int_or(op, "exclude_outside", 0),
        .cubic_a = attr_float_or(op, "cubic_coeff_a", 0),
        .outside_value = attr_float_or(op, "extrapolation_value", 0),
    };

    method.filter = (Filter)attr_choice(
        op, "mode", op->version == 1 ? "nearest bilinear" : "nearest linear cubic");
    if (op->version < 11) {
        method.mapping = ASYMMETRIC;
        method.rounding = FLOOR;
    }
    return method;
}

/* The last output position, or 1 if that is less. It comes from the rounded length, as in PyTorch
 * and ONNX Runtime, so that the last sample lies on the corner. */
static Value *last_position(Op *op, const ResizedAxis *s)
{
    return with_number(S_MAX, with_number(S_SUB, as_float(op->m, s->to), 1), 1);
}

static Value *unless_single(Op *op, const ResizedAxis *s, Value *usual, Value *for_single)
{
    return where(with_number(S_LESS, dimension(op->m, TYPE_INT64, s->to), 2), for_single, usual);
}

static Value *crop_coordinates(Op *op, const ResizedAxis *s, Value *at)
{
    Value *last = as_float(op->m, dim_plus(s->from, -1));
    Value *middle = multiply(scale(add(s->start, s->end), 0.5), last);

    at = multiply(multiply(at, subtract(s->end, s->start)), last);
    at = divide(at, last_position(op, s));
    return unless_single(op, s, add(at, multiply(s->start, last)), middle);
}

/* Where each output lies in the input. */
static Value *coordinates(Op *op, const ResizedAxis *s, Mapping mapping)
{
    Value *at = cast(iota(op->m, s->to), TYPE_FLOAT32), *size = as_float(op->m, s->from);

    if (mapping == CROP)
        return crop_coordinates(op, s, at);
    if (mapping == ASYMMETRIC)
        return divide(at, s->scale);
    if (mapping == ALIGN_CORNERS) {
        at = multiply(at, with_number(S_SUB, size, 1));
        return divide(at, last_position(op, s));
    }
    if (mapping == HALF_PIXEL_SYMMETRIC) { /* from the middle, so ties are exact */
        at = subtract(at, middle_of(op->m, s->to));
        at = s->is_scaled ? divide(at, s->scale)
                          : divide(multiply(at, size), as_float(op->m, s->to));
        return add(at, middle_of(op->m, s->from));
    }
    at = divide(with_number(S_ADD, at, 0.5), s->scale);
    at = mapping == TF_HALF_PIXEL ? at : with_number(S_SUB, at, 0.5);
    return mapping == PYTORCH_HALF_PIXEL ? unless_single(op, s, at, number_like(at, 0)) : at;
}

/* Whole coordinates as indices within the axis. A NaN becomes 0. */
static Value *nearest_inside(Value *at, Dim size)
{
    Value *indices = with_number(S_MAX, cast(at, TYPE_INT32), 0);

    return binary(S_MIN, indices, dimension(module_of(at), TYPE_INT32, dim_plus(size, -1)));
}

static Value *rounded(Value *at, NearestMode rounding)
{
    if (rounding == PREFER_FLOOR || rounding == PREFER_CEIL)
        at = with_number(rounding == PREFER_FLOOR ? S_SUB : S_ADD, at, 0.5);
    return unary(rounding == PREFER_FLOOR || rounding == CEIL ? S_CEIL : S_FLOOR, at);
}

/* ((a * x + b) * x + c) * x + d */
static Value *cubic(Value *x, double a, double b, double c, double d)
{
    Value *y = multiply(with_number(S_ADD, with_number(S_MUL, x, a), b), x);

    return with_number(S_ADD, multiply(with_number(S_ADD, y, c), x), d);
}

static Value *filter_weights(const Method *method, Value *distance)
{
    double a = method->cubic_a;

    if (method->filter == LINEAR)
        return with_number(S_MAX, subtract(number_like(distance, 1), distance), 0);

    Value *near = cubic(distance, a + 2, -(a + 3), 0, 1);
    Value *far = cubic(distance, a, -5 * a, 8 * a, -4 * a);
    far = where(with_number(S_LESS, distance, 2), far, number_like(far, 0));
    return where(with_number(S_LESS_EQUAL, distance, 1), near, far);
}

static Value *is_within_axis(Value *at, Dim size)
{
    Value *is_below = with_number(S_LESS, at, 0);
    Value *is_above = binary(S_LESS, as_float(module_of(at), dim_plus(size, -1)), at);

    return unary(S_NOT, binary(S_OR, is_below, is_above));
}

/* How many inputs an output can read on each side. Antialiasing widens the filter by 1 / scale. */
static int64_t filter_reach(const Method *method, const ResizedAxis *s)
{
    double radius = method->filter == CUBIC ? 2 : 1, least = s->known_scale;

    if (least == 0) /* rounding adds at most a half to the length */
        least = fmax((double)dim_low(s->to) - 0.5, 0.5) / (double)max64(dim_high(s->from), 1);
    return (int64_t)fmin(ceil(radius / (method->antialias ? fmin(least, 1) : 1)), INT32_MAX);
}

static Value *interpolate(Value *x, const Method *method, const ResizedAxis *s, Value *at)
{
    int64_t reach = filter_reach(method, s);
    Value *offsets = cast(iota(module_of(x), dim(2 * reach)), TYPE_FLOAT32);

    offsets = with_number(S_SUB, offsets, (double)(reach - 1));
    at = unsqueeze(at, 1);

    Value *taps = add(unary(S_FLOOR, at), offsets);
    Value *distance = cast(unary(S_ABS, subtract(taps, at)), x->type);
    if (method->antialias)
        distance = multiply(distance, cast(with_number(S_MIN, s->scale, 1), x->type));

    Value *weights = filter_weights(method, distance);
    if (method->excludes_outside) {
        Value *is_inside = is_within_axis(taps, s->from);
        weights = where(is_inside, weights, number_like(weights, 0));
    }
    if (method->excludes_outside || method->antialias)
        weights = divide(weights, reduce(S_ADD, weights, 1u << 1));
    return resample(x, s->axis, nearest_inside(taps, s->from), weights);
}

static Value *stretch_axis(Op *op, Value *x, const Method *method, const ResizedAxis *s)
{
    Value *at = broadcast_to(coordinates(op, s, method->mapping), SHAPE(s->to));

    require_at_most(op->m, dim_min(s->to, dim(1)), s->from, STATUS_BAD_DIMENSION,
                    "an empty axis can't be enlarged");
    if (method->filter == NEAREST) {
        Value *whole = rounded(at, method->rounding);
        if (op->version == 10) /* as in ONNX Runtime; that version leaves rounding open */
            whole = where(with_number(S_LESS, s->scale, 1), rounded(at, CEIL), whole);
        x = gather(x, s->axis, nearest_inside(whole, s->from));
    } else {
        x = interpolate(x, method, s, at);
    }
    if (method->mapping != CROP)
        return x;

    Value *is_inside = along_axis(is_within_axis(at, s->from), s->axis, x->shape.rank);
    return where(is_inside, x, number_like(x, method->outside_value));
}

/* floor(size * factor) as float computes it. */
static Dim scaled_size(Op *op, Dim size, double factor)
{
    enum { DENOMINATOR = 64, LARGEST_EXACT = 1 << 24 };
    double numerator = factor * DENOMINATOR;

    if (!(factor > 0) || factor * (double)dim_high(size) > INT32_MAX)
        refuse(op, "a scale is %g\nhelp: it must be positive, and give a size below 2^31", factor);
    if (is_fixed(size))
        return dim((int64_t)((float)size.constant * (float)factor));
    if (numerator == floor(numerator) && numerator * (double)dim_high(size) <= LARGEST_EXACT)
        return dim_div(dim_times(size, (int64_t)numerator), dim(DENOMINATOR));
    return sizes_of(op, cast(scale(as_float(op->m, size), factor), TYPE_INT64), "size").items[0];
}

static void stretch_by_scales(Op *op, const Value *x, Value *scales, ResizedAxis *all, int count)
{
    Shape declared;
    bool is_assumed =
        !can_evaluate(op, scales) && falls_back_on_declared(op, scales, x->shape.rank, &declared);
    const Tensor *known = is_assumed ? NULL : evaluate(op, scales, "scales");

    require_count(op, most_elements(scales->shape), count, "scales");
    for (int i = 0; i < count; i++) {
        ResizedAxis *s = &all[i];
        s->is_scaled = true;
        if (known) {
            s->known_scale = tensor_number(known, i);
            s->scale = scalar(op->m, TYPE_FLOAT32, s->known_scale);
            s->to = scaled_size(op, s->from, s->known_scale);
        } else {
            s->scale = pick(flatten(scales, 0), 1, dim(i));
            s->to = declared.dims[s->axis];
            require_sizes(cast(multiply(s->scale, as_float(op->m, s->from)), TYPE_INT64), &s->to);
        }
    }
}

/* All the axes take the least or the greatest of their scales. */
static void keep_aspect_ratio(Op *op, ScalarOp choice, ResizedAxis *all, const int *axes, int count)
{
    Value *common = all[0].scale, *lengths[MAX_RANK];

    for (int i = 1; i < count; i++)
        common = binary(choice, common, all[i].scale);
    for (int i = 0; i < count; i++) {
        Value *length = multiply(common, as_float(op->m, all[i].from));
        lengths[i] = unsqueeze(cast(with_number(S_ADD, length, 0.5), TYPE_INT64), 0);
    }

    Value *listed = with_number(S_MAX, concat(lengths, count, 0), 0);
    if (choice == S_MIN) /* it changes no length, but bounds those that vary */
        listed = binary(S_MIN, listed, list_operand(op, "sizes", 3));

    Sizes sizes = output_sizes(op, listed, "sizes", raw_input(op, 0)->shape.rank, axes);
    for (int i = 0; i < count; i++)
        all[i] = (ResizedAxis){.axis = axes[i],
                               .from = all[i].from,
                               .to = sizes.items[i],
                               .scale = common,
                               .is_scaled = true};
}

static void stretch_to_sizes(Op *op, const Value *x, ResizedAxis *all, const int *axes, int count)
{
    Value *listed = list_operand(op, "sizes", 3);
    int policy = attr_choice(op, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");

    require_count(op, most_elements(listed->shape), count, "sizes");

    Sizes sizes = policy ? (Sizes){0} : output_sizes(op, listed, "sizes", x->shape.rank, axes);
    for (int i = 0; i < count; i++) {
        ResizedAxis *s = &all[i];
        Dim factor;
        s->to = policy ? s->from : sizes.items[i];
        s->scale = policy ? cast(pick(listed, 0, dim(i)), TYPE_FLOAT32) : as_float(op->m, s->to);
        s->scale = divide(s->scale, as_float(op->m, s->from));
        if (is_fixed(s->from) && is_fixed(s->to) && s->from.constant)
            s->known_scale = (float)s->to.constant / (float)s->from.constant;
        else if (dim_divides(s->to, s->from, &factor) && is_fixed(factor))
            s->known_scale = (double)factor.constant;
    }
    if (policy && count)
        keep_aspect_ratio(op, policy == 1 ? S_MIN : S_MAX, all, axes, count);
}

/* NULL if the node gives sizes instead. */
static Value *scales_operand(Op *op)
{
    int index = op->version < 11 ? 1 : 2;

    if (op->version == 1) {
        float all[] = {1, 1, (float)attr_float(op, "height_scale"),
                       (float)attr_float(op, "width_scale")};
        return constant(op->m, tensor_of(op->arena, TYPE_FLOAT32, COUNT_OF(all), all));
    }
    if (op->version == 7)
        return constant(op->m, attr_tensor(op, "scales"));

    bool has_scales = has_input(op, index) && most_elements(raw_input(op, index)->shape);
    bool has_sizes = has_input(op, 3) && most_elements(raw_input(op, 3)->shape);
    if (has_scales == has_sizes)
        refuse(op, "it has %s\nhelp: give one of the two",
               has_scales ? "both scales and sizes" : "neither scales nor sizes");
    return has_scales ? raw_input(op, index) : NULL;
}

static void read_region(Op *op, ResizedAxis *all, int count)
{
    Value *region = cast(input(op, 1), TYPE_FLOAT32);

    require_rank(op, region, 1, 1);
    require_count(op, fixed_size(op, region->shape.dims[0], "the length of roi"),
                  2 * (int64_t)count, "roi");
    for (int i = 0; i < count; i++) {
        all[i].start = pick(region, 0, dim(i));
        all[i].end = pick(region, 0, dim(count + i));
    }
}

static bool changes_nothing(const ResizedAxis *s)
{
    double start = 0, end = 1;

    if (s->start && is_constant(s->start) && is_constant(s->end)) {
        start = tensor_number(known_tensor(s->start), 0);
        end = tensor_number(known_tensor(s->end), 0);
    } else if (s->start) {
        return false;
    }
    return s->known_scale == 1 && start == 0 && end == 1;
}

/* Axes that shrink go first, so that the others have less to read. */
static Value *stretch_axes(Op *op, Value *x, const Method *method, const ResizedAxis *all,
                           int count)
{
    for (int grows = 0; grows < 2; grows++)
        for (int i = count - 1; i >= 0; i--)
            if ((dim_high(all[i].to) >= dim_high(all[i].from)) == grows &&
                !changes_nothing(&all[i]))
                x = stretch_axis(op, x, method, &all[i]);
    return x;
}

static void decompose_resize(Op *op)
{
    Value *x = raw_input(op, 0), *scales = scales_operand(op);
    Method method = read_method(op);
    const Tensor *named = attr_tensor(op, "axes");
    int count = named ? (int)tensor_count(named) : x->shape.rank, axes[MAX_RANK];
    ElemType type = x->type;
    ResizedAxis all[MAX_RANK] = {0};

    if (is_string(type) && (method.filter != NEAREST || method.mapping == CROP))
        refuse(op, "strings can't be interpolated or extrapolated\nhelp: use the nearest mode");
    list_axes(op, named, x->shape.rank, count, axes);
    for (int i = 0; i < count; i++)
        all[i] = (ResizedAxis){.axis = axes[i], .from = x->shape.dims[axes[i]]};
    ignore_attr(op, "keep_aspect_ratio_policy"); /* it applies to sizes alone */
    if (scales)
        stretch_by_scales(op, x, scales, all, count);
    else
        stretch_to_sizes(op, x, all, axes, count);
    if (method.mapping == CROP)
        read_region(op, all, count);
    if (method.filter != NEAREST)
        x = cast(x, type_bits(type) <= 16 || type == TYPE_FLOAT32 ? TYPE_FLOAT32 : TYPE_FLOAT64);
    x = stretch_axes(op, x, &method, all, count);
    if (is_float(x->type) && !is_float(type))
        x = clamp(unary(S_ROUND, x), (double)type_lowest(type), (double)type_highest(type));
    set_output(op, 0, x);
}

const OpRow resize_ops[] = {
    {"Resize", .decompose = decompose_resize},
    {"Upsample", .decompose = decompose_resize},
    {0},
};
