/* The exact forms. Casts through a type that the schema allows serve nearly every operator; the
 * other rules are for 64-bit integers, which no float holds, and for what is in attributes. */
#include "lower/form.h"

/* These only copy or choose among their operands' values, so a float can stand in for an integer.
 * Any other operator may wrap or divide, and needs a wider integer. */
static const char value_keepers[] =
    "Clip Concat Dropout Flatten Max MaxPool Min Pad ReduceMax ReduceMin Relu Reshape Split Tile "
    "TopK";

/* A constant is judged by its elements. */
static bool holds_operand(ElemType carrier, const OnnxValue *value)
{
    const Tensor *t = onnx_constant(value);

    if (value->type.holder != HOLDS_TENSOR)
        return false;
    if (holds_every_value(carrier, value->type.elem))
        return true;
    if (!t || !is_integer(t->type) || !is_float(carrier))
        return false;

    int64_t largest = (int64_t)1 << type_info(carrier)->significand_bits;
    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        if (tensor_int(t, i) < -largest || tensor_int(t, i) > largest)
            return false;
    return true;
}

static bool holds_result(const OnnxNode *node, ElemType carrier, ElemType result)
{
    return holds_every_value(carrier, result) && (is_float(result) || !is_float(carrier) ||
                                                  is_one_of(node->origin.op_type, value_keepers));
}

static bool is_in_group(const Parameter *parameters, const OnnxValues *values, int i, int group)
{
    return values->items[i] && parameter_at(parameters, i)->group == group;
}

static bool carries_group(const OnnxNode *node, const Parameter *p, ElemType carrier)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (is_in_group(node->schema->inputs, &node->inputs, i, p->group) &&
            !holds_operand(carrier, node->inputs.items[i]))
            return false;
    for (int i = 0; i < node->outputs.count; i++)
        if (is_in_group(node->schema->outputs, &node->outputs, i, p->group) &&
            !holds_result(node, carrier, node->outputs.items[i]->type.elem))
            return false;
    return type_set_has(node->schema->types[p->group], tensor_type(carrier));
}

/* The type that an input and the rest of its group go through, or TYPE_NONE. Besides the input's
 * own, the choices are those that runtimes have the most kernels for. */
static ElemType choose_carrier(const OnnxNode *node, int index)
{
    const ElemType choices[] = {node->inputs.items[index]->type.elem,
                                TYPE_UINT8,
                                TYPE_INT32,
                                TYPE_INT64,
                                TYPE_FLOAT32,
                                TYPE_FLOAT64};

    for (int i = 0; i < COUNT_OF(choices); i++)
        if (carries_group(node, parameter_at(node->schema->inputs, index), choices[i]))
            return choices[i];
    return TYPE_NONE;
}

/* Cast -> operator -> Cast */
static OnnxValue *through_casts(Form *f)
{
    const OnnxNode *node = f->node;
    OnnxValue **inputs = NEW_ARRAY(f->arena, OnnxValue *, node->inputs.count);
    ElemType carriers[MOST_TYPE_SETS] = {0};

    if (find_attribute(node, "body")) /* which would still have the old types */
        return NULL;
    for (int i = 0; i < node->inputs.count; i++) {
        if (!node->inputs.items[i])
            continue;

        ElemType *carrier = &carriers[parameter_at(node->schema->inputs, i)->group];
        if (!*carrier && !(*carrier = choose_carrier(node, i)))
            return NULL;
        inputs[i] = form_cast(f, node->inputs.items[i], *carrier);
    }

    OnnxNode *copy = form_copy(f);
    copy->inputs.items = inputs;
    for (int i = 0; i < node->outputs.count; i++) {
        const OnnxValue *output = node->outputs.items[i];
        ElemType carrier = output ? carriers[parameter_at(node->schema->outputs, i)->group] : 0;
        if (carrier && carrier != output->type.elem)
            form_result(f, form_output(f, copy, i, carrier), i);
    }
    return node->outputs.items[0];
}

static OnnxValue *as_logic(Form *f)
{
    OnnxValue *operands[] = {node_input(f->node, 0), node_input(f->node, 1), NULL};

    return form_operator(f, logical_operator(f->node->origin.op_type), TYPE_BOOL, operands);
}

/* An initializer may have any type at any opset. */
static OnnxValue *as_initializer(Form *f)
{
    return form_constant(f, onnx_constant(f->node->outputs.items[0]));
}

/* A plain tensor is an optional that is always there. */
static OnnxValue *as_present(Form *f)
{
    bool is_test = streq(f->node->origin.op_type, "OptionalHasElement");

    return is_test ? form_scalar(f, TYPE_BOOL, (Scalar){.i = 1}) : node_input(f->node, 0);
}

static OnnxValue *clip_bound(Form *f, const char *name, int index, ElemType carrier)
{
    const Attribute *given = find_attribute(f->node, name);
    ElemType type = node_input(f->node, 0)->type.elem;
    OnnxValue *bound = given ? form_scalar(f, type, scalar_of(type, tensor_number(given->value, 0)))
                             : node_input(f->node, index);

    return bound ? form_cast(f, bound, carrier) : NULL;
}

/* For what float32 can't hold. ONNX Runtime has Max and Min on doubles, but not Clip. */
static OnnxValue *clip_as_extremes(Form *f)
{
    enum { EXTREMES_BROADCAST_SINCE = 8 };
    OnnxValue *y = node_input(f->node, 0), *bound;
    ElemType type = y->type.elem, carrier = type_bits(type) < 64 ? TYPE_FLOAT64 : type;

    if (holds_every_value(TYPE_FLOAT32, type) || f->opset < EXTREMES_BROADCAST_SINCE)
        return NULL;
    y = form_cast(f, y, carrier);
    if ((bound = clip_bound(f, "min", 1, carrier)))
        y = form_binary(f, "Max", y, bound);
    if ((bound = clip_bound(f, "max", 2, carrier)))
        y = form_binary(f, "Min", y, bound);
    return y;
}

static OnnxValue *relu_as_maximum(Form *f)
{
    OnnxValue *x = node_input(f->node, 0);

    return form_binary(f, "Max", x, form_scalar(f, x->type.elem, (Scalar){0}));
}

static OnnxValue *extreme_as_selects(Form *f)
{
    const char *beats = streq(f->node->origin.op_type, "Max") ? "Greater" : "Less";
    OnnxValue *best = node_input(f->node, 0);

    for (int i = 1; i < f->node->inputs.count; i++) {
        OnnxValue *x = node_input(f->node, i);
        OnnxValue *wins = form_operator(f, beats, TYPE_BOOL, (OnnxValue *[]){x, best, NULL});
        best = form_operator(f, "Where", x->type.elem, (OnnxValue *[]){wins, x, best, NULL});
    }
    return best;
}

/* A cast between integers of one width keeps values apart. */
static OnnxValue *equal_as_signed(Form *f)
{
    if (is_float(node_input(f->node, 0)->type.elem))
        return NULL;

    OnnxValue *a = form_cast(f, node_input(f->node, 0), TYPE_INT64);
    OnnxValue *b = form_cast(f, node_input(f->node, 1), TYPE_INT64);
    OnnxNode *copy = form_copy(f);

    copy->inputs.items[0] = a;
    copy->inputs.items[1] = b;
    return copy->outputs.items[0];
}

/* Applies the node to x by way of `carrier`, padding with `fill` if it pads. The attribute is a
 * float32; for a fill that it can't hold, the values are moved by the fill and back. */
static OnnxValue *copy_as_floats(Form *f, OnnxValue *x, ElemType carrier, int64_t fill)
{
    bool is_shifted = (int64_t)(float)fill != fill;
    OnnxValue *shift = is_shifted ? form_scalar(f, carrier, (Scalar){.f = (double)fill}) : NULL;
    OnnxValue *wide = form_cast(f, x, carrier);

    wide = shift ? form_binary(f, "Sub", wide, shift) : wide;

    OnnxNode *copy = form_copy(f);
    copy->inputs.items[0] = wide;
    if (find_attribute(copy, "value"))
        set_number_attribute(f, copy, "value", ATTRIBUTE_FLOAT, shift ? 0 : (double)fill);
    wide = form_output(f, copy, 0, carrier);
    return form_cast(f, shift ? form_binary(f, "Add", wide, shift) : wide, x->type.elem);
}

/* For operators of one input that only copy. A 64-bit integer goes as two halves. */
static OnnxValue *as_copies(Form *f)
{
    const int64_t unit = (int64_t)1 << 32;
    const Attribute *value = find_attribute(f->node, "value");
    OnnxValue *x = node_input(f->node, 0);
    ElemType type = x->type.elem;
    int64_t fill = value ? scalar_of(type, tensor_number(value->value, 0)).i : 0;

    if (is_float(type) || type_set_has(f->node->schema->types[0], tensor_type(TYPE_INT64)))
        return NULL;
    if (type_bits(type) < 64)
        return copy_as_floats(f, x, choose_carrier(f->node, 0), fill);

    OnnxValue *whole = form_cast(f, x, TYPE_INT64);
    OnnxValue *scale = form_scalar(f, TYPE_INT64, (Scalar){.i = unit});
    OnnxValue *high = form_binary(f, "Div", whole, scale);
    OnnxValue *low = form_binary(f, "Sub", whole, form_binary(f, "Mul", high, scale));
    high = form_binary(f, "Mul", copy_as_floats(f, high, TYPE_FLOAT64, fill / unit), scale);
    return form_binary(f, "Add", high, copy_as_floats(f, low, TYPE_FLOAT64, fill % unit));
}

/* int32 may have no zero point, so that is taken off first. It must be one for the whole tensor. */
static OnnxValue *dequantize_as_int32(Form *f)
{
    OnnxValue *x = form_cast(f, node_input(f->node, 0), TYPE_INT32);
    const OnnxValue *zero = node_input(f->node, 2);
    const Tensor *zeros = zero ? onnx_constant(zero) : NULL;

    if (is_float(node_input(f->node, 0)->type.elem))
        return NULL;
    if (zeros && is_uniform(zeros)) {
        if (tensor_int(zeros, 0))
            x = form_binary(f, "Sub", x,
                            form_scalar(f, TYPE_INT32, (Scalar){.i = tensor_int(zeros, 0)}));
    } else if (zero) {
        return NULL;
    }

    OnnxNode *copy = form_copy(f);
    copy->inputs.items[0] = x;
    copy->inputs.count = 2;
    return copy->outputs.items[0];
}

const FormRule form_rules[] = {
    {"BitwiseAnd BitwiseNot BitwiseOr BitwiseXor", .build = as_logic},
    {"Constant", .build = as_initializer},
    {"OptionalGetElement OptionalHasElement", .build = as_present},
    {"DequantizeLinear", .build = dequantize_as_int32, .is_last = true},
    {"Clip", .build = clip_as_extremes},
    {"Flatten Pad", .build = as_copies},
    {NULL, .build = through_casts},
    {"Relu", .build = relu_as_maximum},
    {"Max Min", .build = extreme_as_selects},
    {"Equal", .build = equal_as_signed},
    {0},
};
