/* Losses, optimisers and dropout. */
#include "decompose/support/formulas.h"
#include "decompose/support/indices.h"
#include "decompose/support/random.h"
#include "decompose/support/sizes.h"

static Value *total(Value *x)
{
    return reshape(reduce(S_ADD, x, (1u << x->shape.rank) - 1), SCALAR_SHAPE);
}

/* `x` has logarithms of probabilities, with the classes along axis 1. */
static void set_likelihood_loss(Op *op, Value *x)
{
    enum { MEAN, SUM, NONE };
    Value *labels = cast(input(op, 1), TYPE_INT64), *is_ignored = integer(op->m, TYPE_BOOL, 0);
    Value *zero = number_like(x, 0), *weights = number_like(x, 1);
    int reduction = attr_choice(op, "reduction", "mean sum none");

    labels = broadcast_to(labels, remove_dim(x->shape, 1));
    if (has_attr(op, "ignore_index"))
        is_ignored =
            binary(S_EQUAL, labels, integer(op->m, TYPE_INT64, attr_int(op, "ignore_index")));
    labels = where(is_ignored, number_like(labels, 0), labels);
    if (has_input(op, 2))
        weights = gather(reshape(input(op, 2), SHAPE(x->shape.dims[1])), 0, labels);

    Value *chosen = pick(gather_elements(op, x, 1, unsqueeze(labels, 1)), 1, dim(0));
    Value *loss = where(is_ignored, zero, multiply(unary(S_NEG, chosen), weights));
    loss = reduction == NONE ? loss : total(loss);
    if (reduction == MEAN)
        loss = divide(loss, total(broadcast_to(where(is_ignored, zero, weights), labels->shape)));
    set_output(op, 0, loss);
}

static void decompose_likelihood_loss(Op *op)
{
    require_rank(op, raw_input(op, 0), 2, MAX_RANK);
    set_likelihood_loss(op, input(op, 0));
}

static void decompose_cross_entropy_loss(Op *op)
{
    require_rank(op, raw_input(op, 0), 2, MAX_RANK);

    Value *logarithms = softmax(input(op, 0), 1, true);
    set_likelihood_loss(op, logarithms);
    set_output(op, 1, logarithms);
}

/* One tensor's update. An optimiser replaces `x` and the `states`. */
typedef struct {
    Value *rate, *count; /* scalars: the learning rate, and the updates so far */
    Value *x, *gradient, *states[2];
} Update;

/* a * x + b * y */
static Value *blend(double a, Value *x, double b, Value *y)
{
    x = scale(x, a);
    return add(x, scale(y, b));
}

static Value *if_first(const Update *u, Value *first, Value *later)
{
    return where(with_number(S_LESS_EQUAL, u->count, 0), first, later);
}

static Value *over_root(Op *op, Value *x, Value *squares)
{
    return divide(x, with_number(S_ADD, unary(S_SQRT, squares), attr_float(op, "epsilon")));
}

static void adagrad(Op *op, Update *u)
{
    Value *decay = with_number(S_ADD, scale(u->count, attr_float(op, "decay_factor")), 1);
    Value *step = multiply(divide(u->rate, decay), u->gradient);

    u->states[0] = add(u->states[0], power(u->gradient, 2));
    u->x = subtract(u->x, over_root(op, step, u->states[0]));
}

/* 1 - base^count */
static Value *bias_correction(const Update *u, double base)
{
    Value *remaining = binary(S_POW, number_like(u->count, base), u->count);

    return subtract(number_like(remaining, 1), remaining);
}

static void adam(Op *op, Update *u)
{
    double alpha = attr_float(op, "alpha"), beta = attr_float(op, "beta");
    Value *rate = multiply(u->rate, unary(S_SQRT, bias_correction(u, beta)));

    rate = if_first(u, u->rate, divide(rate, bias_correction(u, alpha)));
    u->states[0] = blend(alpha, u->states[0], 1 - alpha, u->gradient);
    u->states[1] = blend(beta, u->states[1], 1 - beta, power(u->gradient, 2));
    u->x = subtract(u->x, multiply(rate, over_root(op, u->states[0], u->states[1])));
    u->x = scale(u->x, 1 - attr_float(op, "norm_coefficient_post"));
}

static void momentum(Op *op, Update *u)
{
    double alpha = attr_float(op, "alpha");
    Value *push = if_first(u, u->gradient, scale(u->gradient, attr_float(op, "beta")));
    Value *step = u->states[0] = blend(alpha, u->states[0], 1, push);

    if (attr_choice(op, "mode", "standard nesterov"))
        step = blend(1, u->gradient, alpha, step);
    u->x = subtract(u->x, multiply(u->rate, step));
}

enum { ADAGRAD, ADAM, MOMENTUM };

/* After the rate and the count come all the tensors, their gradients, and each of their states. */
static void decompose_optimiser(Op *op)
{
    static void (*const rules[])(Op *, Update *) = {adagrad, adam, momentum};
    int states = op->variant == ADAM ? 2 : 1, tensors = (input_count(op) - 2) / (2 + states);

    require_count(op, input_count(op), 2 + tensors * (2 + states), "its list of inputs");
    require_count(op, output_count(op), (int64_t)tensors * (1 + states), "its list of outputs");
    for (int i = 0; i < tensors; i++) {
        Update u = {.x = input(op, 2 + i)};
        ElemType type = u.x->type;
        u.rate = scalar_input(op, 0, type, 0);
        u.count = scalar_input(op, 1, type, 0);
        u.gradient = cast(input(op, 2 + tensors + i), type);
        u.gradient = blend(attr_float(op, "norm_coefficient"), u.x, 1, u.gradient);
        for (int s = 0; s < states; s++)
            u.states[s] = cast(input(op, 2 + (2 + s) * tensors + i), type);
        rules[op->variant](op, &u);
        set_output(op, i, u.x);
        for (int s = 0; s < states; s++)
            set_output(op, (1 + s) * tensors + i, u.states[s]);
    }
}

/* The share of elements that are dropped, which is 0 unless the node trains. */
static Value *dropped_share(Op *op, ElemType type)
{
    if (op->version < 12) {
        double ratio = attr_float(op, "ratio");
        bool trains = !attr_int_or(op, "is_test", 1);
        if (trains)
            report(op->m->context, SEVERITY_WARNING,
                   "it drops elements at random, since is_test is 0\n"
                   "help: for inference, set is_test to 1");
        return scalar(op->m, type, trains ? ratio : 0);
    }

    Value *ratio = scalar_input(op, 1, type, 0.5), *trains = scalar_input(op, 2, TYPE_BOOL, 0);
    return where(trains, ratio, number_like(ratio, 0));
}

static void decompose_dropout(Op *op)
{
    Value *x = raw_input(op, 0), *is_kept = integer(op->m, TYPE_BOOL, 1);
    Value *ratio = dropped_share(op, computed_type(x->type));

    ignore_attr(op, "seed");
    if (!is_number(ratio, 0)) {
        Value *gain = subtract(number_like(ratio, 1), ratio);
        is_kept = binary(S_LESS_EQUAL, ratio, random_uniform(op, ratio->type, x->shape));
        gain = divide(cast(is_kept, gain->type), gain);
        x = multiply(widen(x), gain);
    }
    set_output(op, 0, x);
    set_output(op, 1, broadcast_to(is_kept, x->shape));
}

#define TRAINING "ai.onnx.preview.training"

const OpRow training_ops[] = {
    {"NegativeLogLikelihoodLoss", .decompose = decompose_likelihood_loss},
    {"SoftmaxCrossEntropyLoss", .decompose = decompose_cross_entropy_loss},
    {"Adagrad", decompose_optimiser, .domain = TRAINING, .variant = ADAGRAD},
    {"Adam", decompose_optimiser, .domain = TRAINING, .variant = ADAM},
    {"Momentum", decompose_optimiser, .domain = TRAINING, .variant = MOMENTUM},
    {"Dropout", .decompose = decompose_dropout},
    {0},
};
