/* Linear models and support vector machines. */
#include "decompose/support/scores.h"

static Dim feature_count(Op *op, const Value *x)
{
    return dim(fixed_size(op, x->shape.dims[1], "the number of features"));
}

/* x times the transpose of an attribute that has `count` rows of features. */
static Value *dot_products(Op *op, Value *x, const char *name, int64_t count)
{
    return matmul(
        x, swap_axes(float_attribute(op, name, SHAPE(dim(count), feature_count(op, x))), 0, 1));
}

static Value *linear_scores(Op *op, Value *x, int64_t count)
{
    Value *y = dot_products(op, x, "coefficients", count);

    return attr_list(op, "intercepts")
               ? add(y, float_attribute(op, "intercepts", SHAPE(dim(count))))
               : y;
}

static void decompose_linear_regressor(Op *op)
{
    Value *x = feature_rows(op, 0, TYPE_FLOAT32);
    Value *y = linear_scores(op, x, max64(attr_int(op, "targets"), 1));

    set_output(op, 0, transform_scores(y, post_transform(op)));
}

static void decompose_linear_classifier(Op *op)
{
    Value *x = feature_rows(op, 0, TYPE_FLOAT32);
    int64_t classes = tensor_count(class_labels(op));
    const Tensor *coefficients = required_list(op, "coefficients", ANY_COUNT);
    bool has_one_score = classes == 2 && dim_is(feature_count(op, x), tensor_count(coefficients));
    Value *scores = linear_scores(op, x, has_one_score ? 1 : classes);

    ignore_attr(op, "multi_class"); /* how it was trained */
    if (has_one_score)
        scores = with_first_class(scores, false);
    set_classification(op, best_class(scores), scores);
}

/* Taking the differences first loses nothing to cancellation. */
static Value *squared_distances(Op *op, Value *x, int64_t count)
{
    Dim features = feature_count(op, x);
    Value *vectors = float_attribute(op, "support_vectors", SHAPE(dim(count), features));
    Call call = new_call(op->m, "squared_distances");

    call_input(&call, "x", x);
    call_input(&call, "points", swap_axes(vectors, 0, 1));
    call_size(&call, "rows", x->shape.dims[0]);
    call_size(&call, "width", features);
    call_int(&call, "count", count);
    call_output(&call, "y", TYPE_FLOAT32, with_dim(x->shape, 1, dim(count)));
    return *finish_call(&call);
}

/* [rows, count]: the kernel of each row with each support vector. */
static Value *svm_kernels(Op *op, Value *x, int64_t count)
{
    enum { LINEAR, POLYNOMIAL, RADIAL, SIGMOID };
    enum { GAMMA, OFFSET, DEGREE, PARAMETERS };
    int kind = attr_choice(op, "kernel_type", "LINEAR POLY RBF SIGMOID");
    const Tensor *given = attr_list(op, "kernel_params");
    double parameters[PARAMETERS] = {0};

    for (int i = 0; given && i < min64(tensor_count(given), PARAMETERS); i++)
        parameters[i] = tensor_number(given, i);
    if (kind == RADIAL)
        return unary(S_EXP,
                     with_number(S_MUL, squared_distances(op, x, count), -parameters[GAMMA]));

    Value *y = dot_products(op, x, "support_vectors", count);
    if (kind == LINEAR)
        return y;
    y = with_number(S_ADD, with_number(S_MUL, y, parameters[GAMMA]), parameters[OFFSET]);
    return kind == SIGMOID ? unary(S_TANH, y) : with_number(S_POW, y, parameters[DEGREE]);
}

/* Without support vectors, the coefficients apply to the features themselves. */
static Value *svm_inputs(Op *op, int64_t vectors)
{
    Value *x = feature_rows(op, 0, TYPE_FLOAT32);

    ignore_attr(op, "kernel_type");
    ignore_attr(op, "kernel_params");
    return vectors > 0 ? svm_kernels(op, x, vectors) : x;
}

static Value *svm_linear_scores(Op *op, Value *x, int64_t count)
{
    double rho = tensor_number(required_list(op, "rho", ANY_COUNT), 0);

    return with_number(S_ADD, dot_products(op, x, "coefficients", count), rho);
}

static void decompose_svm_regressor(Op *op)
{
    Value *y = svm_linear_scores(op, svm_inputs(op, attr_int(op, "n_supports")), 1);

    if (attr_int(op, "one_class")) {
        Value *is_inside = binary(S_LESS, number_like(y, 0), y), *one = number_like(y, 1);
        y = where(is_inside, one, number_like(y, -1));
    }
    set_output(op, 0, transform_scores(y, post_transform(op)));
}

/* Where each class's support vectors start, and then their count. */
static Integers class_starts(Op *op, int64_t classes)
{
    const Tensor *counts = attr_list(op, "vectors_per_class");
    Integers starts = {0};
    int64_t total = 0;

    list_add(op->arena, &starts, 0);
    for (int64_t i = 0; counts && i < tensor_count(counts); i++) {
        if (tensor_int(counts, i) < 0 || tensor_int(counts, i) > MAX_ELEMENTS - total)
            refuse(op, "vectors_per_class holds %" PRId64 "\nhelp: check it",
                   tensor_int(counts, i));
        total += tensor_int(counts, i);
        list_add(op->arena, &starts, total);
    }
    if (total)
        required_list(op, "vectors_per_class", classes);
    return starts;
}

enum { DECISIONS, VOTES };

/* A decision for each pair of classes, and how many pairs each class wins. */
static Value **decide_pairs(Op *op, Value *kernels, const Integers *starts, int64_t classes)
{
    Dim rows = kernels->shape.dims[0], vectors = kernels->shape.dims[1];
    Dim pairs = dim(classes * (classes - 1) / 2);
    Call call = new_call(op->m, "decide_pairs");

    call_input(&call, "kernels", kernels);
    call_input(&call, "coefficients",
               float_attribute(op, "coefficients", SHAPE(dim(classes - 1), vectors)));
    call_input(&call, "rho", float_attribute(op, "rho", SHAPE(pairs)));
    call_input(&call, "starts", index_table(op->m, starts));
    call_size(&call, "rows", rows);
    call_size(&call, "vectors", vectors);
    call_int(&call, "classes", classes);
    call_output(&call, "decisions", TYPE_FLOAT32, SHAPE(rows, pairs));
    call_output(&call, "votes", TYPE_INT32, SHAPE(rows, dim(classes)));
    return finish_call(&call);
}

/* Platt's scaling gives the odds within each pair, which are then made to agree. */
static Value *class_probabilities(Op *op, Value *decisions, int64_t classes)
{
    Shape pairs = sub_shape(decisions->shape, 1, 2);
    Value *x = multiply(decisions, float_attribute(op, "prob_a", pairs));
    Call call = new_call(op->m, "couple_pairs");

    x = add(x, float_attribute(op, "prob_b", pairs));
    call_input(&call, "odds", clamp(unary(S_SIGMOID, unary(S_NEG, x)), 1e-7, 1 - 1e-7));
    call_size(&call, "rows", decisions->shape.dims[0]);
    call_int(&call, "classes", classes);
    call_float(&call, "tolerance", TYPE_FLOAT32, 0.005 / (double)classes);
    call_scratch(&call, "q", TYPE_FLOAT32, classes * classes);
    call_scratch(&call, "qp", TYPE_FLOAT32, classes);
    call_output(&call, "y", TYPE_FLOAT32, with_dim(decisions->shape, 1, dim(classes)));
    return *finish_call(&call);
}

static void decompose_svm_classifier(Op *op)
{
    int64_t classes = tensor_count(class_labels(op));
    Integers starts = class_starts(op, classes);
    int64_t vectors = starts.items[starts.count - 1];
    Value *x = svm_inputs(op, vectors);

    if (!vectors) {
        Value *scores = svm_linear_scores(op, x, classes);
        set_classification(op, best_class(scores), scores);
        return;
    }

    Value **contest = decide_pairs(op, x, &starts, classes), *scores = contest[DECISIONS];
    if (attr_list(op, "prob_a prob_b"))
        scores = class_probabilities(op, scores, classes);
    else if (classes == 2)
        scores = with_first_class(scores, false);
    set_classification(op, best_class(contest[VOTES]), scores);
}

const OpRow linear_models_ops[] = {
    {"LinearRegressor", decompose_linear_regressor, .domain = "ai.onnx.ml"},
    {"LinearClassifier", decompose_linear_classifier, .domain = "ai.onnx.ml"},
    {"SVMRegressor", decompose_svm_regressor, .domain = "ai.onnx.ml"},
    {"SVMClassifier", decompose_svm_classifier, .domain = "ai.onnx.ml"},
    {0},
};
