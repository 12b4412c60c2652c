/* Categories, labels and maps. */
#include "decompose/core/delegate.h"
#include "decompose/support/scores.h"
#include "decompose/support/selection.h"

/* What a key that is not listed gives. */
static Value *default_value(Op *op, ElemType type)
{
    const Tensor *strings = attr_tensor(op, "default_string");
    const Tensor *integers = attr_tensor(op, "default_int64");
    const Tensor *floats = attr_tensor(op, "default_float");
    const Tensor *t = attr_list(op, "default_tensor");

    t = t ? t : is_string(type) ? strings : is_float(type) ? floats : integers;
    if (is_string(t->type) != is_string(type))
        refuse(op, "its default_tensor is %s\nhelp: give it the values' type", type_name(t->type));
    return cast(reshape(model_constant(op, t), SHAPE(dim(1))), type);
}

/* `values` has one for each key. */
static Value *look_up(Op *op, Value *x, const Tensor *keys, Value *values, Value *otherwise)
{
    Value *table[] = {reshape(values, SHAPE(dim(tensor_count(keys)))), otherwise};
    Value *positions = key_positions(op, x, keys);

    return gather(concat(table, 2, 0), 0, positions);
}

static void encode(Op *op, const Tensor *keys, const Tensor *values)
{
    Value *table = model_constant(op, values);

    set_output(op, 0, look_up(op, input(op, 0), keys, table, default_value(op, table->type)));
}

static void decompose_label_encoder(Op *op)
{
    const Tensor *keys =
        required_list(op, "keys_tensor keys_strings keys_int64s keys_floats", ANY_COUNT);

    encode(op, keys,
           required_list(op, "values_tensor values_strings values_int64s values_floats",
                         tensor_count(keys)));
}

static void map_either_way(Op *op, const Tensor *strings, const Tensor *integers)
{
    if (is_string(input(op, 0)->type))
        encode(op, strings, integers);
    else
        encode(op, integers, strings);
}

static void decompose_class_encoder(Op *op)
{
    const Tensor *classes = required_list(op, "classes_strings", ANY_COUNT);

    map_either_way(op, classes, try_evaluate(op, iota(op->m, dim(tensor_count(classes)))));
}

static void decompose_category_mapper(Op *op)
{
    const Tensor *strings = required_list(op, "cats_strings", ANY_COUNT);

    map_either_way(op, strings, required_list(op, "cats_int64s", tensor_count(strings)));
}

static void decompose_one_hot_encoder(Op *op)
{
    const Tensor *categories = required_list(op, "cats_strings cats_int64s", ANY_COUNT);
    Value *positions = key_positions(op, input(op, 0), categories);
    int64_t count = tensor_count(categories);

    if (!attr_int(op, "zeros"))
        require_true(with_number(S_LESS, positions, (double)count), STATUS_BAD_VALUE,
                     "each element must be one of the categories");
    positions = unsqueeze(positions, -1);
    set_output(op, 0, binary(S_EQUAL, positions, cast(iota(op->m, dim(count)), TYPE_INT32)));
}

static void decompose_zip_map(Op *op)
{
    const Tensor *keys = class_labels(op);
    Value *x = feature_rows(op, 0, TYPE_FLOAT32);
    Dim width = require_equal(op->m, x->shape.dims[1], dim(tensor_count(keys)),
                              "counts of columns and of labels");

    set_output_binding(op, 0,
                       (Binding){.tensor = reshape(x, with_dim(x->shape, 1, width)), .keys = keys});
}

/* A map arrives as the vector that these operators make of it; see map_inputs.h. */
static Value *map_row(Op *op)
{
    if (op->node->inputs.items[0]->producer)
        refuse(op, "its map is not an input of the model\nhelp: connect the input to it directly");
    return unsqueeze(input(op, 0), 0);
}

static void decompose_dict_vectorizer(Op *op)
{
    required_list(op, "string_vocabulary int64_vocabulary", ANY_COUNT);
    set_output(op, 0, map_row(op));
}

static void decompose_cast_map(Op *op)
{
    Value *x = map_row(op);

    attr_choice(op, "cast_to", "TO_FLOAT TO_STRING TO_INT64");
    attr_choice(op, "map_form", "DENSE SPARSE");
    ignore_attr(op, "max_map");

    Attribute none = {0}; /* so that Cast does not see the node's own */
    StandardOperator conversion = {
        "Cast", 13, &x, .input_count = 1, .attributes = &none, .result = output_type(op, 0)};
    set_output(op, 0, *delegate(op, conversion));
}

const OpRow encoders_ops[] = {
    {"LabelEncoder", decompose_class_encoder, .domain = "ai.onnx.ml"},
    {"LabelEncoder", decompose_label_encoder, .since = 2, .domain = "ai.onnx.ml"},
    {"CategoryMapper", decompose_category_mapper, .domain = "ai.onnx.ml"},
    {"OneHotEncoder", decompose_one_hot_encoder, .domain = "ai.onnx.ml"},
    {"ZipMap", decompose_zip_map, .domain = "ai.onnx.ml"},
    {"DictVectorizer", decompose_dict_vectorizer, .domain = "ai.onnx.ml"},
    {"CastMap", decompose_cast_map, .domain = "ai.onnx.ml"},
    {0},
};
