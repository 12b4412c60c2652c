/* What a schema leaves open: some output types, and ties between containers and their tensors. */
#include <inttypes.h>
#include <strings.h>

#include "frontend/check.h"

static ElemType input_elem(const OnnxNode *node, int index, ElemType otherwise)
{
    return node_input(node, index) ? node_input(node, index)->type.elem : otherwise;
}

static void set_type(OnnxNode *node, int index, OnnxType type)
{
    if (index < node->outputs.count && node->outputs.items[index])
        node->outputs.items[index]->type = type;
}

/* The first Cast spells types out, as ONNX's enum does. */
static int64_t type_named(const char *name)
{
    if (streq(name, "FLOAT") || streq(name, "DOUBLE"))
        return *name == 'F' ? TYPE_FLOAT32 : TYPE_FLOAT64;
    for (int type = 1; type < TYPE_COUNT; type++)
        if (!strcasecmp(name, type_name((ElemType)type)))
            return type;
    return -1;
}

static ElemType type_attribute(Context *context, const OnnxNode *node, const char *name,
                               ElemType otherwise)
{
    const Tensor *t = attribute_value(context->arena, node, name);
    int64_t code = !t ? 0 : is_string(t->type) ? type_named(tensor_string(t, 0)) : tensor_int(t, 0);

    if (code < 0 || code >= TYPE_COUNT || (t && !code && streq(name, "to")))
        fail(context,
             "attribute \"%s\" is %s, which is no element type\nhelp: use one from ONNX 1.22", name,
             element_text(context->arena, t, 0));
    if (code == TYPE_COMPLEX64 || code == TYPE_COMPLEX128)
        fail(context, "it gives complex numbers, which onnxc does not compile\n"
                      "help: keep the real and imaginary parts on an axis of size 2");
    return code ? (ElemType)code : otherwise;
}

static void constant_rule(Context *context, OnnxNode *node)
{
    if (node->attributes.count != 1)
        fail(context, "it has %d values\nhelp: give exactly one", node->attributes.count);
    set_type(node, 0, tensor_type(node->attributes.items[0].value->type));
}

static void fill_rule(Context *context, OnnxNode *node)
{
    const Tensor *value = attribute_value(context->arena, node, "value");

    set_type(node, 0, tensor_type(value ? value->type : TYPE_FLOAT32));
}

static void quantize_rule(Context *context, OnnxNode *node)
{
    ElemType zero = input_elem(node, 2, TYPE_NONE);
    ElemType elem = type_attribute(context, node, "output_dtype", zero ? zero : TYPE_UINT8);

    if (zero && zero != elem)
        fail(context, "its output_dtype is %s, but %s\nhelp: make them agree", type_name(elem),
             describe_value(context->arena, node_input(node, 2)));
    set_type(node, 0, tensor_type(elem));
}

static void insert_rule(Context *context, OnnxNode *node)
{
    const OnnxValue *sequence = node_input(node, 0), *tensor = node_input(node, 1);

    if (sequence->type.elem != tensor->type.elem)
        fail(context, "a sequence holds tensors of one type\n%s\n%s\nhelp: Cast the tensor",
             describe_value(context->arena, sequence), describe_value(context->arena, tensor));
}

static void optional_rule(Context *context, OnnxNode *node)
{
    const Attribute *declared = find_attribute(node, "type");

    if (!node_input(node, 0) && !declared)
        fail(context, "it has neither an input nor a type\nhelp: give one of them");

    OnnxType inner = node_input(node, 0) ? node_input(node, 0)->type : declared->type->type;
    inner.holder = holds_sequence(inner.holder) ? HOLDS_OPTIONAL_SEQUENCE : HOLDS_OPTIONAL_TENSOR;
    set_type(node, 0, inner);
}

static OnnxType without_optional(OnnxType type)
{
    return (OnnxType){holds_sequence(type.holder) ? HOLDS_SEQUENCE : HOLDS_TENSOR, type.elem};
}

static void unwrap_rule(Context *context, OnnxNode *node)
{
    (void)context;
    set_type(node, 0, without_optional(node_input(node, 0)->type));
}

static void label_rule(Context *context, OnnxNode *node)
{
    const Tensor *names = attribute_value(context->arena, node, "classlabels_strings");

    set_type(node, 0, tensor_type(names && tensor_count(names) ? TYPE_STRING : TYPE_INT64));
}

static void encoder_rule(Context *context, OnnxNode *node)
{
    bool reads_strings = input_elem(node, 0, TYPE_NONE) == TYPE_STRING;

    (void)context;
    set_type(node, 0, tensor_type(reads_strings ? TYPE_INT64 : TYPE_STRING));
    for (int i = 0; i < node->attributes.count; i++)
        if (starts_with(node->attributes.items[i].name, "values_"))
            set_type(node, 0, tensor_type(node->attributes.items[i].value->type));
}

static void cast_map_rule(Context *context, OnnxNode *node)
{
    const char *to = tensor_string(attribute_value(context->arena, node, "cast_to"), 0);

    set_type(node, 0,
             tensor_type(streq(to, "TO_STRING")  ? TYPE_STRING
                         : streq(to, "TO_INT64") ? TYPE_INT64
                                                 : TYPE_FLOAT32));
}

/* Checks a subgraph, whose inputs take the given types. */
static const OnnxGraph *check_body(Context *context, const OnnxNode *node, const char *name,
                                   const OnnxType *types, int inputs, int outputs)
{
    OnnxGraph *body = find_attribute(node, name)->graph;

    if (body->inputs.count != inputs || body->outputs.count != outputs)
        fail(context, "its %s has %d inputs and %d outputs\nhelp: it needs %d and %d", name,
             body->inputs.count, body->outputs.count, inputs, outputs);
    for (int i = 0; i < inputs; i++) {
        OnnxValue *input = body->inputs.items[i];
        OnnxType declared = input->declaration->type;
        if (declared.elem && declared.elem != types[i].elem)
            fail(context, "its %s declares %s as %s, but is given %s\nhelp: make them agree", name,
                 quoted(context->arena, input->name), onnx_type_text(context->arena, declared),
                 onnx_type_text(context->arena, types[i]));
        input->type = types[i];
    }
    check_graph(context, body);
    for (int i = 0; i < outputs; i++)
        if (!body->outputs.items[i]->type.elem)
            give_up(context);
    return body;
}

static void require_alike(Context *context, const char *what, const OnnxValue *a,
                          const OnnxValue *b)
{
    if (!same_type(without_optional(a->type), without_optional(b->type)))
        fail(context, "%s must have the same type\n%s\n%s\nhelp: Cast one of them", what,
             describe_value(context->arena, a), describe_value(context->arena, b));
}

static void if_rule(Context *context, OnnxNode *node)
{
    int count = node->outputs.count;

    /* The else branch comes first, alone, so that an error in the other can't hide its own. */
    OnnxGraph *otherwise = find_attribute(node, "else_branch")->graph;
    check_graph(context, otherwise);

    const OnnxGraph *then = check_body(context, node, "then_branch", NULL, 0, count);
    if (otherwise->inputs.count || otherwise->outputs.count != count)
        fail(context, "its else_branch has %d inputs and %d outputs\nhelp: it needs 0 and %d",
             otherwise->inputs.count, otherwise->outputs.count, count);
    for (int i = 0; i < count; i++) {
        const OnnxValue *a = then->outputs.items[i], *b = otherwise->outputs.items[i];
        if (!b->type.elem)
            give_up(context);
        require_alike(context, "its branches' outputs", a, b);
        set_type(node, i, holds_optional(a->type.holder) ? a->type : b->type);
    }
}

static OnnxType *input_types(Arena *arena, const OnnxNode *node)
{
    OnnxType *types = NEW_ARRAY(arena, OnnxType, node->inputs.count + 2);

    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.items[i])
            types[i] = node->inputs.items[i]->type;
    return types;
}

static void loop_rule(Context *context, OnnxNode *node)
{
    OnnxType *types = input_types(context->arena, node);
    int inputs = (int)max64(node->inputs.count, 2), carried = inputs - 2;
    int results = find_attribute(node, "body")->graph->outputs.count - 1;

    types[0] = tensor_type(TYPE_INT64);
    types[1] = tensor_type(TYPE_BOOL);
    results = (int)max64(results, max64(carried, node->outputs.count));

    const OnnxGraph *body = check_body(context, node, "body", types, inputs, 1 + results);
    require_alike(context, "its body's conditions", body->inputs.items[1], body->outputs.items[0]);
    for (int i = 0; i < results; i++) {
        const OnnxValue *result = body->outputs.items[1 + i];
        if (i < carried)
            require_alike(context, "a carried value and its update", node_input(node, 2 + i),
                          result);
        else if (result->type.holder != HOLDS_TENSOR)
            fail(context, "it can stack only tensors\n%s\nhelp: carry it instead",
                 describe_value(context->arena, result));
        set_type(node, i, result->type);
    }
}

static void scan_rule(Context *context, OnnxNode *node)
{
    int first = node->schema->since < 9; /* the first version starts with sequence_lens */
    int inputs = node->inputs.count - first;
    int64_t scanned = tensor_int(find_attribute(node, "num_scan_inputs")->value, 0);

    if (scanned < 1 || scanned > inputs || inputs - scanned > node->outputs.count)
        fail(context,
             "num_scan_inputs is %" PRId64 ", which does not fit its inputs and outputs\n"
             "help: count the inputs that are not state",
             scanned);

    const OnnxGraph *body =
        check_body(context, node, "body", input_types(context->arena, node) + first, inputs,
                   node->outputs.count);
    for (int i = 0; i < node->outputs.count; i++) {
        if (i < inputs - scanned)
            require_alike(context, "a state and its update", node_input(node, first + i),
                          body->outputs.items[i]);
        set_type(node, i, body->outputs.items[i]->type);
    }
}

static void sequence_map_rule(Context *context, OnnxNode *node)
{
    OnnxType *types = input_types(context->arena, node);

    for (int i = 0; i < node->inputs.count; i++)
        types[i].holder = HOLDS_TENSOR;

    const OnnxGraph *body =
        check_body(context, node, "body", types, node->inputs.count, node->outputs.count);
    for (int i = 0; i < node->outputs.count; i++) {
        if (body->outputs.items[i]->type.holder != HOLDS_TENSOR)
            fail(context, "its body must give tensors\n%s\nhelp: use a Loop",
                 describe_value(context->arena, body->outputs.items[i]));
        set_type(node, i, (OnnxType){HOLDS_SEQUENCE, body->outputs.items[i]->type.elem});
    }
}

/* Each modifier maps scores, in the precision of the softmax, to scores. */
static void flex_attention_rule(Context *context, OnnxNode *node)
{
    ElemType given = computed_type(input_elem(node, 0, TYPE_NONE));
    OnnxType scores = tensor_type(type_attribute(context, node, "softmax_precision", given));

    for (int i = 0; i < node->attributes.count; i++)
        if (node->attributes.items[i].graph)
            check_body(context, node, node->attributes.items[i].name, &scores, 1, 1);
}

static const struct {
    const char *operators;
    void (*rule)(Context *context, OnnxNode *node);
} rules[] = {
    {"Constant", constant_rule},
    {"ConstantOfShape", fill_rule},
    {"QuantizeLinear", quantize_rule},
    {"SequenceInsert", insert_rule},
    {"Optional", optional_rule},
    {"OptionalGetElement", unwrap_rule},
    {"LinearClassifier SVMClassifier TreeEnsembleClassifier", label_rule},
    {"LabelEncoder CategoryMapper", encoder_rule},
    {"CastMap", cast_map_rule},
    {"If", if_rule},
    {"Loop", loop_rule},
    {"Scan", scan_rule},
    {"SequenceMap", sequence_map_rule},
    {"FlexAttention", flex_attention_rule},
};

enum { NO_INPUT = INT32_MAX, LAST_OUTPUT = INT32_MAX };

/* Outputs `first` to `last` take the type that `attribute` names, or else that of `input`, or else
 * `otherwise`. A later row that finds a type overrides an earlier one. */
typedef struct {
    const char *operators, *attribute;
    int input, first, last;
    ElemType otherwise;
    Holder holder;
} TypeSource;

#define LAYER_NORMS "LayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization"

static const TypeSource sources[] = {
    {"Cast BitCast", "to", .input = 0},
    {"Bernoulli EyeLike Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike",
     "dtype", .input = 0},
    {"BlackmanWindow HammingWindow HannWindow MelWeightMatrix", "output_datatype", .input = 0},
    {"DequantizeLinear", "output_dtype", .input = 1},
    {"SequenceAt ConcatFromSequence DictVectorizer " LAYER_NORMS, .input = 0},
    {"QLinearConcat SimplifiedLayerNormalization", .input = 1},
    {"SimplifiedLayerNormalization " LAYER_NORMS, "stash_type", NO_INPUT, .first = 1, .last = 2,
     .otherwise = TYPE_FLOAT32},
    {"LinearAttention GroupQueryAttention", .input = 0, .first = 1, .last = 2},
    {"LinearAttention", .input = 3, .first = 1, .last = 1},
    {"QGemm", .input = 8, .otherwise = TYPE_FLOAT32},
    {"Adagrad Adam Momentum", .input = 2, .last = LAST_OUTPUT},
    {"Gradient", .input = 0, .last = LAST_OUTPUT},
    {"SequenceEmpty SequenceConstruct SplitToSequence", "dtype", .input = 0,
     .otherwise = TYPE_FLOAT32, .holder = HOLDS_SEQUENCE},
    {"ZipMap", .input = NO_INPUT, .otherwise = TYPE_FLOAT32, .holder = HOLDS_MAP},
};

static void follow_source(Context *context, OnnxNode *node, const TypeSource *source)
{
    ElemType elem = input_elem(node, source->input, source->otherwise);

    if (source->attribute)
        elem = type_attribute(context, node, source->attribute, elem);
    for (int i = source->first; elem && i <= source->last && i < node->outputs.count; i++)
        set_type(node, i, (OnnxType){source->holder, elem});
}

void infer_open_types(Context *context, OnnxNode *node)
{
    for (int i = 0; i < COUNT_OF(sources); i++)
        if (is_one_of(node->origin.op_type, sources[i].operators))
            follow_source(context, node, &sources[i]);
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (is_one_of(node->origin.op_type, rules[i].operators))
            rules[i].rule(context, node);
}
