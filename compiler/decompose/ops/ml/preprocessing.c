/* Arithmetic on features. */
#include "decompose/support/formulas.h"
#include "decompose/support/scores.h"

/* One number for all features, or one for each. */
static Value *per_feature(Op *op, const Tensor *list, const Value *x)
{
    Value *v = cast(constant(op->m, list), x->type);

    return broadcast_to(tensor_count(list) == 1 ? reshape(v, SCALAR_SHAPE) : v, x->shape);
}

static void decompose_scaler(Op *op)
{
    Value *x = input(op, 0);
    const Tensor *offsets = attr_list(op, "offset"), *scales = attr_list(op, "scale");

    x = is_float(x->type) ? x : cast(x, TYPE_FLOAT32);
    x = offsets ? subtract(x, per_feature(op, offsets, x)) : x;
    set_output(op, 0, scales ? multiply(x, per_feature(op, scales, x)) : x);
}

/* A row whose norm is zero stays as it is. */
static void decompose_normalizer(Op *op)
{
    enum { MAX, L1, L2 };
    int kind = attr_choice(op, "norm", "MAX L1 L2");
    Value *x = feature_rows(op, 0, TYPE_FLOAT32);
    Value *norm =
        kind == MAX ? reduce(S_MAX, x, EACH_ROW) : lp_norm(x, EACH_ROW, kind == L1 ? 1 : 2);
    Value *is_zero = with_number(S_EQUAL, norm, 0);

    norm = where(is_zero, number_like(norm, 1), norm);
    set_output(op, 0, reshape(divide(x, norm), raw_input(op, 0)->shape));
}

static void decompose_binarizer(Op *op)
{
    Value *x = input(op, 0);

    x = is_float(x->type) ? x : cast(x, TYPE_FLOAT64);
    set_output(op, 0, binary(S_LESS, number_like(x, attr_float(op, "threshold")), x));
}

static void decompose_imputer(Op *op)
{
    Value *x = input(op, 0);
    const Tensor *fills = required_list(op, "imputed_value_floats imputed_value_int64s", ANY_COUNT);
    const Tensor *marks[] = {attr_tensor(op, "replaced_value_int64"),
                             attr_tensor(op, "replaced_value_float")};
    const Tensor *mark = marks[is_float(fills->type)];
    Value *is_missing = isnan(tensor_number(mark, 0))
                            ? unary(S_NOT, binary(S_EQUAL, x, x))
                            : binary(S_EQUAL, x, cast(constant(op->m, mark), x->type));

    set_output(op, 0, where(is_missing, per_feature(op, fills, x), x));
}

/* Each input is cut, or padded with zeros, to its stated width. */
static void decompose_feature_vectorizer(Op *op)
{
    const Tensor *widths = required_list(op, "inputdimensions", input_count(op));
    Value **parts = NEW_ARRAY(op->arena, Value *, input_count(op));

    for (int i = 0; i < input_count(op); i++) {
        Value *x = feature_rows(op, i, TYPE_FLOAT32);
        Dim width = dim(max64(tensor_int(widths, i), 0)), kept = dim_min(width, x->shape.dims[1]);
        x = slice(x, 1, dim(0), kept, 1);
        parts[i] = pad(x, &(Padding){.after = {[1] = dim_sub(width, kept)}}, number_like(x, 0));
    }
    set_output(op, 0, concat(parts, input_count(op), 1));
}

static void decompose_array_feature_extractor(Op *op)
{
    Value *x = input(op, 0), *indices = input(op, 1);

    require_rank(op, x, 1, MAX_RANK);
    indices = reshape(indices, SHAPE(element_count(indices->shape)));
    set_output(op, 0, gather(x->shape.rank == 1 ? unsqueeze(x, 0) : x, -1, indices));
}

const OpRow preprocessing_ops[] = {
    {"Scaler", decompose_scaler, .domain = "ai.onnx.ml"},
    {"Normalizer", decompose_normalizer, .domain = "ai.onnx.ml"},
    {"Binarizer", decompose_binarizer, .domain = "ai.onnx.ml"},
    {"Imputer", decompose_imputer, .domain = "ai.onnx.ml"},
    {"FeatureVectorizer", decompose_feature_vectorizer, .domain = "ai.onnx.ml"},
    {"ArrayFeatureExtractor", decompose_array_feature_extractor, .domain = "ai.onnx.ml"},
    {0},
};
