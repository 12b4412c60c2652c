/* Importing, checking, lowering and exporting, on models that are written here in a line each. */
#include "failing.h"
#include "frontend/data/data_file.h"
#include "frontend/proto.h"
#include "frontend/schema.h"
#include "lower/lower.h"

static void *new_message(Arena *arena, const ProtobufCMessageDescriptor *kind)
{
    void *message = arena_alloc(arena, 1, kind->sizeof_message);

    protobuf_c_message_init(kind, message);
    return message;
}

static char **split(Arena *arena, const char *text, const char *separators, size_t *count)
{
    LIST(char *) words = {0};
    char *rest, *copy = format(arena, "%s", text);

    for (char *word; (word = strtok_r(copy, separators, &rest)); copy = NULL)
        list_add(arena, &words, word);
    *count = (size_t)words.count;
    return words.items;
}

/* From "y = Add(a, b)". */
static Pb__Node *make_node(Arena *arena, const char *text)
{
    Pb__Node *node = new_message(arena, &pb__node__descriptor);
    size_t count;

    node->output = split(arena, text, " =(,)", &count);
    node->n_output = 1;
    node->op_type = node->output[1];
    node->input = node->output + 2;
    node->n_input = count - 2;
    return node;
}

static Pb__ValueInfo *make_port(Arena *arena, char *name, ElemType type)
{
    Pb__ValueInfo *port = new_message(arena, &pb__value_info__descriptor);

    port->name = name;
    port->type = new_message(arena, &pb__type__descriptor);
    port->type->tensor = new_message(arena, &pb__tensor_type__descriptor);
    port->type->tensor->has_elem_type = true;
    port->type->tensor->elem_type = (int32_t)type;
    return port;
}

static Model *import_bytes(Fixture *f, const void *bytes, size_t size)
{
    const char *path = path_join(&f->arena, scratch_folder(&f->context), "model.onnx");

    write_file(&f->context, path, bytes, size);
    f->context.errors = 0;
    return import_model(&f->context, path);
}

/* Its inputs are `x` of the given type and the float32 `f`, and its output is `y`. The uint16
 * initializer `bits` holds the bits of 1.5 in bf16. */
static Model *import_nodes(Fixture *f, int opset, ElemType type, const char *text)
{
    Arena *arena = &f->arena;
    Pb__OperatorSet import = PB__OPERATOR_SET__INIT;
    Pb__Graph graph = PB__GRAPH__INIT;
    Pb__Model model = PB__MODEL__INIT;
    char **nodes = split(arena, text, ";", &graph.n_node);
    const Tensor *bits = tensor_of(arena, TYPE_UINT16, 1, &(uint16_t){0x3fc0});

    graph.node = NEW_ARRAY(arena, Pb__Node *, graph.n_node);
    for (size_t i = 0; i < graph.n_node; i++)
        graph.node[i] = make_node(arena, nodes[i]);
    graph.input =
        (Pb__ValueInfo *[]){make_port(arena, "x", type), make_port(arena, "f", TYPE_FLOAT32)};
    graph.output = (Pb__ValueInfo *[]){make_port(arena, "y", TYPE_NONE)};
    graph.initializer = (Pb__Tensor *[]){export_tensor(arena, bits, "bits")};
    graph.n_input = 2;
    graph.n_output = graph.n_initializer = model.n_opset_import = 1;
    import.has_version = true;
    import.version = opset;
    model.opset_import = (Pb__OperatorSet *[]){&import};
    model.graph = &graph;

    uint8_t *bytes = arena_alloc(arena, pb__model__get_packed_size(&model), 1);
    return import_bytes(f, bytes, pb__model__pack(&model, bytes));
}

static Model *checked(Fixture *f, Model *model)
{
    if (!check_model(&f->context, model))
        give_up(&f->context);
    return model;
}

static const char *operators_of(Fixture *f, const Model *model)
{
    Text text = new_text(&f->arena);

    for (int i = 0; i < model->graph->nodes.count; i++) {
        const OnnxNode *node = model->graph->nodes.items[i];
        text_join(&text, " ", node->origin.op_type);
        text_printf(&text, ":%s", type_name(node->outputs.items[0]->type.elem));
    }
    return text.data;
}

static void schemas_are_found_by_opset(void **state)
{
    int count;
    const Schema *all = all_schemas(&count), *clip = find_schema("", "Clip", 10);

    for (int i = 0; i < count; i++)
        assert_ptr_equal(find_schema(all[i].domain, all[i].name, all[i].since), &all[i]);
    assert_true(clip->since == 6 && next_version(clip)->since == 11);
    assert_null(find_schema("", "Gelu", 19));
    assert_null(find_schema("", "LabelEncoder", 4));
    assert_true(tensor_number(attribute_default(&((Fixture *)*state)->arena,
                                                find_schema("", "LeakyRelu", 16), "alpha"),
                              0) == 0.01f);
}

static void nodes_are_sorted_and_typed(void **state)
{
    Fixture *f = *state;
    Model *model = import_nodes(f, 21, TYPE_INT8, "y = Where(c, x, n); c = Less(x, n); n = Neg(x)");

    assert_string_equal(operators_of(f, checked(f, model)), "Neg:int8 Less:bool Where:int8");
}

static void faults_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"y = Neg(nowhere)", "nothing defines \"nowhere\""},
        {"y = Neg(t); t = Neg(y)", "cycle"},
        {"y = Neg(x); y = Abs(x)", "\"y\" is already defined"},
        {"y = Frobnicate(x)", "no operator \"Frobnicate\""},
        {"y = Gelu(f)", "opset 20 or later"},
        {"y = Add(x)", "input 1, B, is missing"},
        {"y = Neg(x, x)", "takes at most 1"},
        {"y = Cast(x)", "attribute \"to\" is missing"},
        {"y = Sqrt(x)", "can't be int32"},
        {"s = SequenceConstruct(f); y = SequenceInsert(s, x)", "tensors of one type"},
        {"y = Add(f, bits)", "\"bits\" is uint16, from an initializer"},
        {"t = Neg(x); y = Add(t, f)", "\"t\" is int32, from node 0 (Neg, opset 13)\n"
                                      "  \"f\" is float32, from the graph's inputs"},
    };
    Fixture *f = *state;

    for (volatile int i = 0; i < COUNT_OF(cases); i++)
        assert_fails(f, checked(f, import_nodes(f, 13, TYPE_INT32, cases[i][0])), cases[i][1]);
    assert_fails(f, import_nodes(f, NEWEST_OPSET + 1, TYPE_INT32, "y = Neg(x)"), "newest");
    assert_fails(f, import_nodes(f, 13, TYPE_COMPLEX64, "y = Identity(x)"), "complex");
}

static void only_independent_errors_are_reported(void **state)
{
    Fixture *f = *state;
    Model *model = import_nodes(f, 13, TYPE_INT32, "a = Sqrt(x); b = Exp(x); y = And(a, b)");

    assert_false(check_model(&f->context, model));
    assert_int_equal(f->context.errors, 2);
}

static void lowered_models_pass_a_strict_check(void **state)
{
    static const struct {
        int opset;
        ElemType type;
        const char *before, *after;
    } cases[] = {
        {11, TYPE_INT16, "y = Max(x, x)", "Cast:float32 Cast:float32 Max:float32 Cast:int16"},
        {11, TYPE_INT32, "y = Min(x, x)", "Cast:float64 Cast:float64 Min:float64 Cast:int32"},
        {11, TYPE_INT64, "y = Max(x, x)", "Greater:bool Where:int64"},
        {13, TYPE_INT8, "y = Div(x, x)", "Cast:int32 Cast:int32 Div:int32 Cast:int8"},
        {18, TYPE_BOOL, "y = BitwiseNot(x)", "Not:bool"},
        {14, TYPE_BFLOAT16, "y = Mul(x, bits)", "Mul:bfloat16"},
    };
    Fixture *f = *state;

    for (volatile int i = 0; i < COUNT_OF(cases); i++) {
        f->options.strict = false;
        Model *model = checked(f, import_nodes(f, cases[i].opset, cases[i].type, cases[i].before));
        const char *path = format(&f->arena, "%s.lowered", model->path);
        lower_model(&f->context, model);
        find_exact_forms(&f->context, model, SEVERITY_ERROR);
        export_model(&f->context, model, path);

        f->options.strict = true;
        assert_string_equal(operators_of(f, checked(f, import_model(&f->context, path))),
                            cases[i].after);
        assert_fails(f, checked(f, import_model(&f->context, model->path)), "leave out --strict");
    }
}

static void other_files_are_recognised(void **state)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
        {"\xef\xbb\xbf\n<!DOCTYPE html>", "HTML"},
        {"\x1c\x01\x01\x01TFL3", "TensorFlow Lite"},
        {"PK\x03\x04", "PyTorch"},
        {"ir_version: 8\ngraph {\n", "as text"},
        {"\x08\x08\x3a\x7f\x0a", "truncated"},
    };
    Fixture *f = *state;

    for (volatile int i = 0; i < COUNT_OF(cases); i++)
        assert_fails(f, import_bytes(f, cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static const Tensor *array_of(Fixture *f, const char *header, const char *data)
{
    char *file = format(&f->arena, "\x93NUMPY\x01_%c_%s%s", (char)strlen(header), header, data);
    size_t size = strlen(file);

    file[7] = file[9] = 0;
    return parse_npy(&f->context, (Bytes){(uint8_t *)file, size});
}

static void arrays_come_out_little_endian_and_row_major(void **state)
{
    Fixture *f = *state;
    const char *header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
    const Tensor *t = array_of(f, header, "AaDdBbEeCcFf");

    assert_string_equal(type_text(&f->arena, t->type, t->shape), "int16[2, 3]");
    assert_memory_equal(t->data, "aAbBcCdDeEfF", 12);
    assert_fails(f, array_of(f, header, "AaDdBbEeCcF"), "truncated");
    assert_fails(f, array_of(f, "{'descr': '|u1', 'shape': (4294967296, 4294967296)}", ""),
                 "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(schemas_are_found_by_opset),
        FIXTURE_TEST(nodes_are_sorted_and_typed),
        FIXTURE_TEST(faults_are_named),
        FIXTURE_TEST(only_independent_errors_are_reported),
        FIXTURE_TEST(lowered_models_pass_a_strict_check),
        FIXTURE_TEST(other_files_are_recognised),
        FIXTURE_TEST(arrays_come_out_little_endian_and_row_major),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
