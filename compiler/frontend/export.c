/* From a Model to a file. Each message starts as a copy of the one that it was read from, so doc
 * strings and metadata survive without our knowing their fields. */
#include "frontend/proto.h"
#include "frontend/schema.h"

/* The IR versions that first have opset imports, and initializers that are not also inputs. */
enum { IMPORTS_SINCE = 3, FREE_INITIALIZERS_SINCE = 4 };
/* And those of the opsets that a model may have been raised to. */
enum { IR_OF_OPSET_21 = 10, IR_OF_OPSET_23 = 11 };

typedef struct {
    Context *context;
    Arena *arena;
    LIST(Pb__OperatorSet *) imports;
    Table import_of; /* by domain */
    bool adds_initializers;
} Exporter;

typedef struct {
    LIST(Pb__Node *) nodes;
    LIST(Pb__Tensor *) initializers;
    OnnxValues added; /* by lowering */
    Table values;     /* by name */
    Table node_names;
    bool names_new_nodes;
} Contents;

/* A copy of `source`, or an empty message if that is NULL. */
static void *message_like(Arena *arena, const ProtobufCMessageDescriptor *kind, const void *source)
{
    if (source)
        return arena_copy(arena, source, 1, kind->sizeof_message);

    void *message = arena_alloc(arena, 1, kind->sizeof_message);
    protobuf_c_message_init(kind, message);
    return message;
}

static Pb__Graph *export_graph(Exporter *ex, const OnnxGraph *graph, bool is_main);

/* The opset that the file has for `domain`, which is `version` if it had none. */
static int64_t import_domain(Exporter *ex, const char *domain, int64_t version)
{
    Pb__OperatorSet *import = table_get(&ex->import_of, domain);

    if (!import) {
        import = message_like(ex->arena, &pb__operator_set__descriptor, NULL);
        import->domain = (char *)domain;
        import->has_version = true;
        import->version = version;
        table_set(ex->arena, &ex->import_of, domain, import);
        list_add(ex->arena, &ex->imports, import);
    }
    return import->version;
}

/* Only numbers, strings, lists of integers and graphs are made. */
static void set_attribute_value(Pb__Attribute *proto, const Attribute *attribute)
{
    const Tensor *value = attribute->value;

    proto->has_f = attribute->kind == ATTRIBUTE_FLOAT;
    proto->has_i = attribute->kind == ATTRIBUTE_INT;
    proto->has_s = attribute->kind == ATTRIBUTE_STRING;
    if (proto->has_f)
        proto->f = (float)tensor_number(value, 0);
    if (proto->has_i)
        proto->i = tensor_int(value, 0);
    if (proto->has_s)
        proto->s = binary_of(tensor_string(value, 0));
    if (attribute->kind == ATTRIBUTE_INTS) {
        proto->ints = value->data;
        proto->n_ints = (size_t)tensor_count(value);
    }
}

static Pb__Attribute *export_attribute(Exporter *ex, const Attribute *attribute)
{
    Pb__Attribute *proto = message_like(ex->arena, &pb__attribute__descriptor, attribute->source);

    proto->name = (char *)attribute->name;
    proto->has_type = true;
    proto->type = (int32_t)attribute->kind;
    if (!attribute->source)
        set_attribute_value(proto, attribute);
    if (attribute->kind == ATTRIBUTE_TENSOR)
        proto->t = export_tensor_like(ex->arena, attribute->value, proto->t->name, proto->t);
    if (attribute->graph)
        proto->g = export_graph(ex, attribute->graph, false);
    return proto;
}

static char **export_names(Exporter *ex, const OnnxValues *values, size_t *count)
{
    char **names = NEW_ARRAY(ex->arena, char *, values->count);

    for (int i = 0; i < values->count; i++)
        names[i] = (char *)(values->items[i] ? values->items[i]->name : "");
    *count = (size_t)values->count;
    return names;
}

static Pb__Node *export_node(Exporter *ex, const OnnxNode *node, Contents *contents)
{
    Pb__Node *proto = message_like(ex->arena, &pb__node__descriptor, node->source);
    const char *op_type = node->origin.op_type;
    int64_t opset = import_domain(ex, node->domain, node->origin.opset);

    if (!node->function &&
        find_schema(node->domain, op_type, (int)min64(opset, NEWEST_OPSET)) != node->schema) {
        ex->context->origin = &node->origin;
        fail(ex->context, "its function and the model import different versions of it\n"
                          "help: export both at one opset");
    }
    proto->op_type = (char *)op_type;
    proto->domain = *node->domain ? (char *)node->domain : NULL;
    proto->input = export_names(ex, &node->inputs, &proto->n_input);
    proto->output = export_names(ex, &node->outputs, &proto->n_output);
    if (!node->source && contents->names_new_nodes && *node->origin.name)
        proto->name = (char *)node->origin.name;
    if (*or_empty(proto->name)) /* a function's nodes come once for each call */
        proto->name = (char *)claim_name(ex->arena, &contents->node_names, proto->name);
    proto->n_attribute = (size_t)node->attributes.count;
    proto->attribute = NEW_ARRAY(ex->arena, Pb__Attribute *, proto->n_attribute);
    for (size_t i = 0; i < proto->n_attribute; i++)
        proto->attribute[i] = export_attribute(ex, &node->attributes.items[i]);
    return proto;
}

static void note_values(Exporter *ex, Contents *contents, const OnnxValues *values)
{
    for (int i = 0; i < values->count; i++)
        if (values->items[i])
            table_set(ex->arena, &contents->values, values->items[i]->name, values->items[i]);
}

static void export_contents(Exporter *ex, const OnnxGraph *graph, Contents *contents)
{
    note_values(ex, contents, &graph->inputs);
    note_values(ex, contents, &graph->initializers);
    for (int i = 0; i < graph->initializers.count; i++) {
        const OnnxValue *value = graph->initializers.items[i];
        ex->adds_initializers |= !value->source;
        list_add(ex->arena, &contents->initializers,
                 export_tensor_like(ex->arena, value->initializer, value->name, value->source));
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        OnnxValue *first = node->outputs.items[0];
        note_values(ex, contents, &node->outputs);
        if (!graph->source && !graph->is_edited && first && first->producer == node)
            list_add(ex->arena, &contents->added, first);
        if (node->exact_form)
            export_contents(ex, node->exact_form, contents);
        else
            list_add(ex->arena, &contents->nodes, export_node(ex, node, contents));
    }
}

/* With the value's own name and element type. */
static Pb__ValueInfo *export_info(Exporter *ex, const Pb__ValueInfo *source, const OnnxValue *value)
{
    Pb__ValueInfo *proto = message_like(ex->arena, &pb__value_info__descriptor, source);

    proto->name = (char *)value->name;
    if (value->type.holder == HOLDS_TENSOR) {
        Pb__Type *type = proto->type = message_like(ex->arena, &pb__type__descriptor, proto->type);
        type->tensor = message_like(ex->arena, &pb__tensor_type__descriptor,
                                    type->tensor ? type->tensor : type->sparse_tensor);
        type->tensor->has_elem_type = true;
        type->tensor->elem_type = (int32_t)value->type.elem;
        type->sparse_tensor = NULL;
        type->sequence = type->optional_type = NULL;
    }
    return proto;
}

/* Leaves out entries about values that the graph does not have. */
static Pb__ValueInfo **export_infos(Exporter *ex, Pb__ValueInfo *const *sources, size_t *count,
                                    const OnnxGraph *graph, const Contents *contents)
{
    Pb__ValueInfo **protos = NEW_ARRAY(ex->arena, Pb__ValueInfo *, *count);
    size_t kept = 0;

    for (size_t i = 0; i < *count; i++) {
        const char *name = format(ex->arena, "%s%s", graph->prefix, or_empty(sources[i]->name));
        const OnnxValue *value = table_get(&contents->values, name);
        if (value)
            protos[kept++] = export_info(ex, sources[i], value);
    }
    *count = kept;
    return protos;
}

static Pb__Shape *open_shape(Arena *arena, int rank)
{
    Pb__Shape *shape = message_like(arena, &pb__shape__descriptor, NULL);

    shape->n_dim = (size_t)rank;
    shape->dim = NEW_ARRAY(arena, Pb__Dimension *, rank);
    for (int axis = 0; axis < rank; axis++)
        shape->dim[axis] = message_like(arena, &pb__dimension__descriptor, NULL);
    return shape;
}

static void declare_sizes(Arena *arena, Pb__ValueInfo *proto, const Declaration *declared)
{
    Pb__Shape *shape = proto->type->tensor->shape = open_shape(arena, declared->rank);

    for (int axis = 0; axis < declared->rank; axis++) {
        shape->dim[axis]->has_value = declared->dims[axis].size >= 0;
        shape->dim[axis]->value = declared->dims[axis].size;
        shape->dim[axis]->param = (char *)declared->dims[axis].name;
    }
}

/* An edit may have replaced inputs, or fixed their sizes. */
static void export_edited_inputs(Exporter *ex, const OnnxGraph *graph, Pb__Graph *proto)
{
    Pb__ValueInfo **protos = NEW_ARRAY(ex->arena, Pb__ValueInfo *, graph->inputs.count);

    for (int i = 0; i < graph->inputs.count; i++) {
        const OnnxValue *value = graph->inputs.items[i];
        size_t at = 0;
        while (at < proto->n_input && !streq(proto->input[at]->name, value->name))
            at++;
        protos[i] = export_info(ex, at < proto->n_input ? proto->input[at] : NULL, value);
        if (value->type.holder == HOLDS_TENSOR && value->declaration->rank >= 0)
            declare_sizes(ex->arena, protos[i], value->declaration);
    }
    proto->input = protos;
    proto->n_input = (size_t)graph->inputs.count;
}

static Pb__ValueInfo **export_outputs(Exporter *ex, const OnnxGraph *graph)
{
    const Pb__Graph *source = graph->source;
    Pb__ValueInfo **protos = NEW_ARRAY(ex->arena, Pb__ValueInfo *, graph->outputs.count);

    for (int i = 0; i < graph->outputs.count; i++) {
        const OnnxValue *value = graph->outputs.items[i];
        int rank = graph->output_declarations[i]->rank;
        protos[i] = export_info(ex, source ? source->output[i] : NULL, value);
        if (value->type.holder == HOLDS_TENSOR && !protos[i]->type->tensor->shape && rank >= 0)
            protos[i]->type->tensor->shape = open_shape(ex->arena, rank);
    }
    return protos;
}

/* Inner values keep no shapes: those are often stale, and any tool can infer them again. The
 * values that lowering adds are declared, since ONNX can't infer the oldest operators' types. */
static void export_inner_values(Exporter *ex, const OnnxGraph *graph, const Contents *contents,
                                Pb__Graph *proto)
{
    size_t count = graph->is_edited ? 0 : proto->n_value_info;
    Pb__ValueInfo **kept = export_infos(ex, proto->value_info, &count, graph, contents);
    LIST(Pb__ValueInfo *) infos = {0};

    for (size_t i = 0; i < count; i++) {
        const OnnxValue *value = table_get(&contents->values, kept[i]->name);
        if (value->type.holder == HOLDS_TENSOR && !value->initializer)
            kept[i]->type->tensor->shape = NULL;
        list_add(ex->arena, &infos, kept[i]);
    }
    for (int i = 0; i < contents->added.count; i++)
        list_add(ex->arena, &infos, export_info(ex, NULL, contents->added.items[i]));
    proto->value_info = infos.items;
    proto->n_value_info = (size_t)infos.count;
}

static Pb__Graph *export_graph(Exporter *ex, const OnnxGraph *graph, bool is_main)
{
    Pb__Graph *proto = message_like(ex->arena, &pb__graph__descriptor, graph->source);
    Contents contents = {.names_new_nodes = graph->is_edited};

    export_contents(ex, graph, &contents);
    if (!*or_empty(proto->name))
        proto->name = is_main ? "main" : "body";
    proto->node = contents.nodes.items;
    proto->n_node = (size_t)contents.nodes.count;
    proto->initializer = contents.initializers.items;
    proto->n_initializer = (size_t)contents.initializers.count;
    proto->n_sparse_initializer = 0;
    proto->input = export_infos(ex, proto->input, &proto->n_input, graph, &contents);
    if (graph->is_edited)
        export_edited_inputs(ex, graph, proto);
    proto->output = export_outputs(ex, graph);
    proto->n_output = (size_t)graph->outputs.count;
    export_inner_values(ex, graph, &contents, proto);
    return proto;
}

void export_model(Context *context, const Model *model, const char *path)
{
    Pb__Model *proto = message_like(context->arena, &pb__model__descriptor, model->source);
    Exporter ex = {.context = context, .arena = context->arena};

    if (model->graph->is_edited) {
        import_domain(&ex, "", model->opset);
        proto->ir_version =
            max64(proto->ir_version, model->opset < 23 ? IR_OF_OPSET_21 : IR_OF_OPSET_23);
    }
    for (size_t i = 0; i < proto->n_opset_import; i++) {
        const char *domain = plain_domain(proto->opset_import[i]->domain);
        import_domain(&ex, domain,
                      imported_version(proto->opset_import, proto->n_opset_import, domain));
    }
    proto->graph = export_graph(&ex, model->graph, true);
    proto->opset_import = ex.imports.items;
    proto->n_opset_import = (size_t)ex.imports.count;
    proto->n_functions = 0;
    proto->has_ir_version = true;
    proto->ir_version =
        max64(proto->ir_version, ex.adds_initializers ? FREE_INITIALIZERS_SINCE : IMPORTS_SINCE);
    if (pb__model__get_packed_size(proto) > LARGEST_FILE)
        fail(context, "with its external data inside, the model is over the limit of 2 GiB\n"
                      "help: compile it as it is; onnxc needs no lowered copy");

    OutputFile *file = open_output(context, path);
    write_message(file, &proto->base);
    commit_outputs(context, &file, 1);
}
