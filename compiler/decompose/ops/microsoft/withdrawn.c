/* Experimental operators that ONNX withdrew at opset 10. ONNX Runtime still runs them, and models
 * that were converted from Caffe and Core ML have them. */
#include "decompose/core/delegate.h"
#include "decompose/support/formulas.h"
#include "decompose/support/sizes.h"

static void decompose_affine(Op *op)
{
    Value *y = scale(input(op, 0), attr_float(op, "alpha"));

    set_output(op, 0, with_number(S_ADD, y, attr_float(op, "beta")));
}

static void decompose_image_scaler(Op *op)
{
    Value *y = scale(input(op, 0), attr_float(op, "scale"));
    const Tensor *bias = attr_tensor(op, "bias");

    require_rank(op, y, 4, 4);
    if (bias && tensor_count(bias)) {
        Value *shifts = along_axis(cast(constant(op->m, bias), y->type), 1, 4);
        y = add(y, broadcast_to(shifts, y->shape));
    }
    set_output(op, 0, y);
}

enum { TANH, SOFTPLUS };

/* alpha * f(beta * x) */
static void decompose_scaled_activation(Op *op)
{
    Value *x = scale(input(op, 0), attr_float_or(op, "beta", 1));

    x = op->variant == TANH ? unary(S_TANH, x) : softplus(x);
    set_output(op, 0, scale(x, attr_float_or(op, "alpha", 1)));
}

/* `border` is left, top, right and bottom. `scale`, if given, is the result's height and width. */
static void decompose_crop(Op *op)
{
    Value *x = raw_input(op, 0);
    int64_t border[4], size[2];

    require_rank(op, x, 4, 4);
    attr_ints(op, "border", 4, 0, border);
    attr_ints(op, "scale", 2, 0, size);
    for (int i = 0; i < 2; i++) {
        int64_t before = border[1 - i], after = border[3 - i];
        require_within(op, "border", before, 0);
        require_within(op, "border", after, 0);
        require_within(op, "scale", size[i], 0);

        Dim rest = dim_plus(x->shape.dims[2 + i], -before);
        Dim kept = valid_size(op->m, has_attr(op, "scale") ? dim(size[i]) : dim_plus(rest, -after));
        require_at_most(op->m, kept, rest, STATUS_BAD_DIMENSION, "the crop must fit the image");
        x = slice(x, 2 + i, dim(before), kept, 1);
    }
    set_output(op, 0, x);
}

static void decompose_dynamic_slice(Op *op)
{
    Value *inputs[] = {raw_input(op, 0), input(op, 1), input(op, 2), optional_input(op, 3)};

    set_output(op, 0, *delegate(op, (StandardOperator){"Slice", 10, inputs, .input_count = 4}));
}

const OpRow withdrawn_ops[] = {
    {"Affine", .decompose = decompose_affine},
    {"Crop", .decompose = decompose_crop},
    {"DynamicSlice", .decompose = decompose_dynamic_slice},
    {"ImageScaler", .decompose = decompose_image_scaler},
    {"ParametricSoftplus", decompose_scaled_activation, .variant = SOFTPLUS},
    {"ScaledTanh", decompose_scaled_activation, .variant = TANH},
    {0},
};
