/* Draws from distributions. */
#include "decompose/support/random.h"
#include "decompose/support/sizes.h"

/* The Like forms have an input instead of the attribute. */
static Shape drawn_shape(Op *op)
{
    const Tensor *sizes = attr_tensor(op, "shape");
    Shape shape = {0};

    if (!sizes)
        return raw_input(op, 0)->shape;
    for (int64_t i = 0; i < tensor_count(sizes); i++) {
        Dim size = valid_size(op->m, dim(tensor_int(sizes, i)));
        shape = join_shapes(op->m->context, shape, SHAPE(size));
    }
    return shape;
}

static Value *draw(Op *op)
{
    return random_uniform(op, computed_type(output_type(op, 0)), drawn_shape(op));
}

static void decompose_uniform(Op *op)
{
    double low = attr_float(op, "low"), high = attr_float(op, "high");

    set_output(op, 0, with_number(S_ADD, with_number(S_MUL, draw(op), high - low), low));
}

/* Box and Muller's sqrt(-2 ln(1 - u)) cos(2 pi v). */
static void decompose_normal(Op *op)
{
    Value *logarithm = unary(S_LOG1P, unary(S_NEG, draw(op)));
    Value *radius = unary(S_SQRT, with_number(S_MUL, logarithm, -2));
    Value *y = multiply(radius, unary(S_COS, with_number(S_MUL, draw(op), 2 * M_PI)));

    y = with_number(S_MUL, y, attr_float(op, "scale"));
    set_output(op, 0, with_number(S_ADD, y, attr_float(op, "mean")));
}

static void decompose_bernoulli(Op *op)
{
    Value *p = input(op, 0);

    set_output(op, 0, binary(S_LESS, random_uniform(op, p->type, p->shape), p));
}

static void decompose_multinomial(Op *op)
{
    Value *logits = input(op, 0);
    Dim samples = dim(attr_int(op, "sample_size"));

    require_rank(op, logits, 2, 2);
    require_at_most(op->m, dim(0), samples, STATUS_BAD_VALUE, "sample_size must not be negative");
    require_at_most(op->m, dim(1), logits->shape.dims[1], STATUS_BAD_DIMENSION,
                    "there must be a class to draw");

    Shape shape = with_dim(logits->shape, 1, samples);
    Call call = new_call(op->m, "choose_classes");
    call_input(&call, "totals", cumulate(S_ADD, softmax(logits, 1, false), 1, false));
    call_input(&call, "draws", random_uniform(op, logits->type, shape));
    call_size(&call, "rows", shape.dims[0]);
    call_size(&call, "classes", logits->shape.dims[1]);
    call_size(&call, "samples", samples);
    call_output(&call, "y", output_type(op, 0), shape);
    set_output(op, 0, *finish_call(&call));
}

const OpRow sampling_ops[] = {
    {"RandomUniform", .decompose = decompose_uniform},
    {"RandomUniformLike", .decompose = decompose_uniform},
    {"RandomNormal", .decompose = decompose_normal},
    {"RandomNormalLike", .decompose = decompose_normal},
    {"Bernoulli", .decompose = decompose_bernoulli},
    {"Multinomial", .decompose = decompose_multinomial},
    {0},
};
