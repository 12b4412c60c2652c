/* Normalisations. Statistics are always in float or double, so stash_type changes nothing. */
#include "decompose/support/formulas.h"
#include "decompose/support/sizes.h"
#include "ir/magnitudes.h"

static unsigned axes_from(const Value *x, int first)
{
    return (1u << x->shape.rank) - (1u << first);
}

static Value *squared_deviation(Value *x, Value *centre)
{
    return power(subtract(x, centre), 2);
}

static Value *deviation_from_variance(Op *op, Value *variance)
{
    return unary(S_SQRT, with_number(S_ADD, variance, attr_float(op, "epsilon")));
}

static void decompose_layer_normalization(Op *op)
{
    Value *x = input(op, 0), *bias = optional_input(op, 2);
    int axis = attr_axis(op, "axis", x->shape.rank);
    Value *y = normalize(x, axis, true, attr_float(op, "epsilon"));

    ignore_attr(op, "stash_type");
    y = multiply(y, broadcast_to(input(op, 1), x->shape));
    set_output(op, 0, bias ? add(y, broadcast_to(bias, x->shape)) : y);
    if (output_count(op) == 1)
        return;

    Value *centre = mean(x, axes_from(x, axis));
    Value *inverse = inverse_deviation(op, subtract(x, centre), axes_from(x, axis));
    set_output(op, 1, centre);
    set_output(op, 2, inverse);
}

static void decompose_rms_normalization(Op *op)
{
    Value *x = input(op, 0), *gain = input(op, 1);
    Value *y = normalize(x, attr_axis(op, "axis", x->shape.rank), false, attr_float(op, "epsilon"));

    ignore_attr(op, "stash_type");
    y = cast(y, gain->type);
    set_output(op, 0, multiply(y, broadcast_to(gain, x->shape)));
}

/* An input that lines up with x from its channels on. */
static Value *channel_input(Op *op, int index, const Value *x)
{
    Value *v = cast(input(op, index), x->type);

    while (v->shape.rank < x->shape.rank - 1)
        v = unsqueeze(v, -1);
    broadcast_to(v, x->shape); /* only for its checks */
    return v;
}

static void update_running_statistic(Op *op, int output, int index, Value *current)
{
    double momentum = attr_float(op, "momentum");
    Value *old = cast(input(op, index), current->type), *kept = scale(old, momentum);

    current = reshape(current, old->shape);
    set_output(op, output, add(kept, scale(current, 1 - momentum)));
    set_output(op, output + 2, current);
}

/* An output with no name counts as absent. */
static bool gives_statistics(const Op *op)
{
    for (int i = 1; i < output_count(op); i++)
        if (has_output(op, i))
            return true;
    return false;
}

/* Whether the constants would leave the type's range if they were made one factor and one term. */
static bool has_extreme_statistics(Op *op, Value *gain, Value *centre, Value *variance)
{
    if (!is_made_of_constants(gain) || !is_made_of_constants(centre) ||
        !is_made_of_constants(variance))
        return false;

    double epsilon = attr_float(op, "epsilon");
    Magnitudes spread = magnitudes_of(variance), gains = magnitudes_of(gain);
    Magnitudes inverse = {1 / sqrt(spread.greatest + epsilon),
                          1 / sqrt(epsilon > 0 ? epsilon : spread.least)};
    return !can_scale(gain->type, gains, inverse) ||
           gains.greatest * inverse.greatest * magnitudes_of(centre).greatest >
               type_largest(gain->type);
}

/* Before opset 14, a node trains if it has the outputs for that. */
static void decompose_batch_normalization(Op *op)
{
    Value *x = input(op, 0), *centre = channel_input(op, 3, x), *variance = channel_input(op, 4, x);
    bool trains = attr_int_or(op, "training_mode", gives_statistics(op));
    unsigned axes = attr_int_or(op, "spatial", 1) ? axes_from(x, 0) & ~2u : 1;

    if (!attr_int_or(op, "is_test", 0) && trains) {
        centre = mean(x, axes);
        variance = mean(squared_deviation(x, centre), axes);
    }

    Value *gain = channel_input(op, 1, x), *bias = channel_input(op, 2, x);
    Value *deviation = deviation_from_variance(op, variance);
    if (has_extreme_statistics(op, gain, centre, variance)) {
        x = divide(subtract(x, centre), deviation);
    } else {
        gain = divide(gain, deviation);
        bias = subtract(bias, multiply(centre, gain));
    }
    set_output(op, 0, add(multiply(x, gain), bias));
    ignore_attr(op, "momentum");
    if (gives_statistics(op)) {
        update_running_statistic(op, 1, 3, centre);
        update_running_statistic(op, 2, 4, variance);
    }
}

/* Each channel is reduced by itself first, which works in whatever layout x has. */
static Value *group_mean(Value *x, Dim groups, Dim members)
{
    Value *channels = mean(x, axes_from(x, 2));
    Shape grouped = SHAPE(x->shape.dims[0], groups, members);
    Value *means = mean(reshape(channels, grouped), 1u << 2);

    return reshape(broadcast_to(means, grouped), channels->shape);
}

static void normalize_groups(Op *op, Value *x, Dim groups, Dim members, Value *gain, Value *bias)
{
    Value *centre = group_mean(x, groups, members);
    Value *variance = group_mean(squared_deviation(x, centre), groups, members);

    gain = divide(gain, deviation_from_variance(op, variance));
    set_output(op, 0, add(multiply(subtract(x, centre), gain), bias));
}

static void decompose_instance_normalization(Op *op)
{
    Value *x = input(op, 0), *gain = channel_input(op, 1, x), *bias = channel_input(op, 2, x);

    require_rank(op, x, 2, MAX_RANK);
    normalize_groups(op, x, x->shape.dims[1], dim(1), gain, bias);
}

/* Before opset 21, there is a scale and a bias for each group rather than for each channel. */
static Value *group_input(Op *op, int index, const Value *x, Dim groups, Dim members)
{
    if (op->version >= 21)
        return channel_input(op, index, x);

    Value *v = reshape(input(op, index), SHAPE(groups, dim(1)));
    return along_axis(broadcast_to(v, SHAPE(groups, members)), 1, x->shape.rank);
}

static void decompose_group_normalization(Op *op)
{
    Value *x = input(op, 0);
    Dim groups = dim(attr_int(op, "num_groups"));

    require_rank(op, x, 2, MAX_RANK);
    ignore_attr(op, "stash_type");

    Dim members = split_evenly(op, x->shape.dims[1], groups, "channels", "groups");
    Value *gain = group_input(op, 1, x, groups, members);
    normalize_groups(op, x, groups, members, gain, group_input(op, 2, x, groups, members));
}

static void decompose_lp_normalization(Op *op)
{
    Value *x = input(op, 0);
    int64_t p = attr_int(op, "p");

    if (p != 1 && p != 2)
        refuse(op, "p is %" PRId64 "\nhelp: it can be 1 or 2", p);

    Value *norm = lp_norm(x, 1u << attr_axis(op, "axis", x->shape.rank), (double)p);
    Value *is_zero = with_number(S_EQUAL, norm, 0);
    set_output(op, 0, divide(x, where(is_zero, number_like(norm, 1), norm)));
}

static void decompose_mean_variance_normalization(Op *op)
{
    Value *x = input(op, 0);
    unsigned axes = axis_mask(op, attr_tensor(op, "axes"), x->shape.rank);

    axes = axes ? axes : axes_from(x, 0);

    Value *centre = mean(x, axes);
    Value *deviation = unary(S_SQRT, mean(squared_deviation(x, centre), axes));
    deviation = with_number(S_ADD, deviation, 1e-9);
    set_output(op, 0, divide(subtract(x, centre), deviation));
}

static void decompose_lrn(Op *op)
{
    Value *x = input(op, 0);
    int64_t size = attr_int(op, "size");

    require_rank(op, x, 2, MAX_RANK);
    require_within(op, "size", size, 1);

    Dim channels = x->shape.dims[1];
    int64_t before = min64((size - 1) / 2, dim_high(channels));
    int64_t after = min64(size / 2, dim_high(channels));
    Padding padding = {.before[1] = dim(before), .after[1] = dim(after)};
    Value *squares = power(x, 2);
    squares = pad(squares, &padding, number_like(x, 0));

    Value *sum = slice(squares, 1, dim(0), channels, 1);
    for (int64_t i = 1; i <= before + after; i++)
        sum = add(sum, slice(squares, 1, dim(i), channels, 1));
    sum = scale(sum, attr_float(op, "alpha") / (double)size);
    sum = with_number(S_ADD, sum, attr_float(op, "bias"));
    set_output(op, 0, divide(x, power(sum, attr_float(op, "beta"))));
}

const OpRow normalization_ops[] = {
    {"LayerNormalization", .decompose = decompose_layer_normalization},
    {"RMSNormalization", .decompose = decompose_rms_normalization},
    {"BatchNormalization", .decompose = decompose_batch_normalization},
    {"InstanceNormalization", .decompose = decompose_instance_normalization},
    {"GroupNormalization", .decompose = decompose_group_normalization},
    {"LpNormalization", .decompose = decompose_lp_normalization},
    {"MeanVarianceNormalization", .decompose = decompose_mean_variance_normalization},
    {"LRN", .decompose = decompose_lrn},
    {0},
};
