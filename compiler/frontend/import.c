/* From a file to a Model: resolves names and inlines local functions. */
#include <inttypes.h>

#include "frontend/import.h"
#include "frontend/schema.h"

/* A call to a local function, while its body is being inlined. */
typedef struct FunctionCall {
    const Pb__Function *function;
    const OnnxNode *site;
    const struct FunctionCall *caller;
    const char *prefix; /* of its values' names */
    int depth;
} FunctionCall;

typedef struct Scope {
    Table values;
    const struct Scope *outer; /* NULL for the main graph and for a function's body */
    OnnxNode *owner;           /* the node that this subgraph is an attribute of */
    OnnxGraph *graph;
    const FunctionCall *call;
    const char *within;
    int depth;
} Scope;

typedef struct {
    Context *context;
    Arena *arena;
    Model *model;
    const Pb__Model *proto;
    const char *folder;
    Functions functions;
    int node_count;
} Importer;

/* A function's formal input that the caller leaves out. */
static const char absent[1];

static OnnxGraph *import_graph(Importer *im, const Pb__Graph *proto, Scope scope);
static void import_nodes(Importer *im, Scope *scope, Pb__Node *const *protos, size_t count);

static void limit_nodes(Context *context, int64_t count)
{
    if (count > MOST_NODES)
        fail(context,
             "with its functions inlined, the model is over the limit of %d nodes\n"
             "help: split it, or turn repeated calls into a Loop",
             MOST_NODES);
}

static int opset_of(const Importer *im, const Scope *scope, const char *domain)
{
    const Pb__Function *f = scope->call ? scope->call->function : NULL;
    int64_t version = f ? imported_version(f->opset_import, f->n_opset_import, domain) : 0;

    if (!version)
        version = imported_version(im->proto->opset_import, im->proto->n_opset_import, domain);
    if (!version && !*domain && im->proto->ir_version < 3)
        version = 1;
    if (!version && streq(domain, "com.microsoft")) /* its own optimiser leaves the import out */
        version = 1;
    return (int)max64(min64(version, INT32_MAX), 0);
}

static OnnxValue *define_value(Importer *im, Scope *scope, const char *name)
{
    const char *full = scope->call ? format(im->arena, "%s%s", scope->call->prefix, name) : name;
    OnnxValue *value = new_onnx_value(im->arena, im->model, full);

    table_set(im->arena, &scope->values, name, value);
    return value;
}

/* A function's nodes give the call's outputs themselves. An Identity in between would not take
 * every type at every opset. */
static OnnxValue *define_output(Importer *im, Scope *scope, const char *name)
{
    const FunctionCall *call = scope->outer ? NULL : scope->call;

    for (int i = 0; call && i < call->site->outputs.count; i++) {
        OnnxValue *result = call->site->outputs.items[i];
        if (result && streq(call->function->output[i], name)) {
            table_set(im->arena, &scope->values, name, result);
            return result;
        }
    }
    return define_value(im, scope, name);
}

static OnnxValue *resolve_value(Importer *im, const Scope *scope, const char *name)
{
    OnnxNode *capturer = NULL;

    if (!*name)
        return NULL;
    for (; scope; capturer = scope->owner, scope = scope->outer) {
        OnnxValue *value = table_get(&scope->values, name);
        if ((const void *)value == absent)
            return NULL;
        if (value && capturer)
            list_add(im->arena, &capturer->captures, value);
        if (value)
            return value;
    }
    report(im->context, SEVERITY_ERROR,
           "nothing defines %s\nhelp: it must be an input, an initializer or a node's output; "
           "check the step that last edited the model",
           quoted(im->arena, name));
    return new_onnx_value(im->arena, im->model, name);
}

static const Pb__Attribute *attribute_named(Pb__Attribute *const *attributes, size_t count,
                                            const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (streq(or_empty(attributes[i]->name), name))
            return attributes[i];
    return NULL;
}

/* Follows references out through the calls. NULL if none of them gives a value. */
static const Pb__Attribute *resolve_attribute(const Pb__Attribute *proto, const FunctionCall *call)
{
    if (!proto || !*or_empty(proto->ref_attr_name))
        return proto;
    if (!call)
        return NULL;

    const char *name = proto->ref_attr_name;
    const Pb__Node *site = call->site->source;
    const Pb__Attribute *given =
        resolve_attribute(attribute_named(site->attribute, site->n_attribute, name), call->caller);
    const Pb__Function *f = call->function;
    return given ? given : attribute_named(f->attribute_default, f->n_attribute_default, name);
}

static void import_attributes(Importer *im, const Scope *scope, const Pb__Node *proto,
                              OnnxNode *node)
{
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const Pb__Attribute *resolved = resolve_attribute(proto->attribute[i], scope->call);
        if (!resolved)
            continue;

        Attribute attribute = import_attribute(im->context, resolved, im->folder);
        attribute.name = or_empty(proto->attribute[i]->name);
        if (attribute.kind == ATTRIBUTE_GRAPH) {
            const char *within = format(im->arena, "%s of %s", quoted(im->arena, attribute.name),
                                        describe_origin(im->arena, &node->origin));
            attribute.graph = import_graph(im, resolved->g,
                                           (Scope){.outer = scope,
                                                   .owner = node,
                                                   .call = scope->call,
                                                   .within = within,
                                                   .depth = scope->depth + 1});
        }
        list_add(im->arena, &node->attributes, attribute);
    }
}

static void check_call(Importer *im, const FunctionCall *call)
{
    const Pb__Function *f = call->function;
    const char *name = quoted(im->arena, or_empty(f->name));

    for (const FunctionCall *outer = call->caller; outer; outer = outer->caller)
        if (outer->function == f)
            fail(im->context, "function %s calls itself\nhelp: ONNX forbids recursion; use a Loop",
                 name);
    if (call->depth > DEEPEST_CALL)
        fail(im->context, "function calls nest past the limit of %d\nhelp: inline some of them",
             DEEPEST_CALL);
    if (call->site->inputs.count > (int)f->n_input || call->site->outputs.count > (int)f->n_output)
        fail(im->context, "function %s has only %zu inputs and %zu outputs\nhelp: mend the call",
             name, f->n_input, f->n_output);
}

static void add_identity(Importer *im, const Scope *scope, const OnnxNode *site, OnnxValue *from,
                         OnnxValue *to)
{
    OnnxNode *node = NEW(im->arena, OnnxNode);

    node->origin = site->origin;
    node->origin.op_type = "Identity";
    node->origin.opset = opset_of(im, scope, "");
    node->domain = "";
    list_add(im->arena, &node->inputs, from);
    list_add(im->arena, &node->outputs, to);
    to->producer = node;
    list_add(im->arena, &scope->graph->nodes, node);
}

static void inline_call(Importer *im, const Scope *scope, const OnnxNode *site,
                        const Pb__Function *f)
{
    const char *label = *site->origin.name ? site->origin.name : site->origin.op_type;
    FunctionCall call = {.function = f,
                         .site = site,
                         .caller = scope->call,
                         .prefix = format(im->arena, "%.64s_%d/", label, im->node_count),
                         .depth = scope->call ? scope->call->depth + 1 : 1};
    Scope body = {.graph = scope->graph,
                  .call = &call,
                  .depth = scope->depth,
                  .within = format(im->arena, "the call from %.400s",
                                   describe_origin(im->arena, &site->origin))};

    check_call(im, &call);
    for (size_t i = 0; i < f->n_input; i++) {
        const OnnxValue *actual = node_input(site, (int)i);
        table_set(im->arena, &body.values, f->input[i], actual ? (const void *)actual : absent);
    }
    import_nodes(im, &body, f->node, f->n_node);
    im->context->origin = &site->origin;
    for (int i = 0; i < site->outputs.count; i++) {
        OnnxValue *result = site->outputs.items[i];
        if (result && result->producer == site) /* it is an input, or is given twice */
            add_identity(im, &body, site, resolve_value(im, &body, f->output[i]), result);
    }
}

/* Outputs come first, since a node may read one that a later node gives. */
static OnnxNode *declare_node(Importer *im, Scope *scope, const Pb__Node *proto, int index)
{
    OnnxNode *node = NEW(im->arena, OnnxNode);

    node->source = proto;
    node->domain = plain_domain(proto->domain);
    node->origin = (Origin){.index = index,
                            .name = or_empty(proto->name),
                            .op_type = or_empty(proto->op_type),
                            .opset = opset_of(im, scope, node->domain),
                            .within = scope->within};
    im->context->origin = &node->origin;
    limit_nodes(im->context, ++im->node_count); /* a graph passed as an attribute may add more */
    for (size_t i = 0; i < proto->n_output; i++) {
        const char *name = proto->output[i];
        if (*name && table_get(&scope->values, name))
            fail(im->context,
                 "its output %s is already defined\n"
                 "help: each name may have only one source; rename one of them",
                 quoted(im->arena, name));

        OnnxValue *value = *name ? define_output(im, scope, name) : NULL;
        if (value)
            value->producer = node;
        list_add(im->arena, &node->outputs, value);
    }
    return node;
}

static void import_nodes(Importer *im, Scope *scope, Pb__Node *const *protos, size_t count)
{
    const Origin *outer = im->context->origin;
    OnnxNode **nodes = NEW_ARRAY(im->arena, OnnxNode *, count);

    for (size_t i = 0; i < count; i++)
        nodes[i] = declare_node(im, scope, protos[i], (int)i);
    for (size_t i = 0; i < count; i++) {
        const Pb__Node *proto = protos[i];
        const Pb__Function *function = called_function(&im->functions, proto);
        im->context->origin = &nodes[i]->origin;
        for (size_t k = 0; k < proto->n_input; k++) {
            OnnxValue *value = resolve_value(im, scope, proto->input[k]);
            list_add(im->arena, &nodes[i]->inputs, value);
        }
        if (function) {
            inline_call(im, scope, nodes[i], function);
        } else {
            import_attributes(im, scope, proto, nodes[i]);
            list_add(im->arena, &scope->graph->nodes, nodes[i]);
        }
    }
    im->context->origin = outer;
}

static void add_initializer(Importer *im, Scope *scope, const Pb__Tensor *proto,
                            const Tensor *tensor)
{
    OnnxValue *value = define_value(im, scope, or_empty(proto->name));

    value->source = proto;
    value->initializer = tensor;
    value->type = tensor_type(tensor->type);
    list_add(im->arena, &scope->graph->initializers, value);
}

static void import_inputs(Importer *im, Scope *scope, const Pb__Graph *proto)
{
    for (size_t i = 0; i < proto->n_initializer; i++)
        add_initializer(im, scope, proto->initializer[i],
                        import_tensor(im->context, proto->initializer[i], im->folder));
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        const Pb__SparseTensor *sparse = proto->sparse_initializer[i];
        const Tensor *dense = import_sparse_tensor(im->context, sparse, im->folder);
        add_initializer(im, scope, sparse->values, dense);
    }
    for (size_t i = 0; i < proto->n_input; i++) {
        const char *name = or_empty(proto->input[i]->name);
        OnnxValue *earlier = table_get(&scope->values, name);
        if (earlier && !earlier->initializer)
            fail(im->context, "two inputs are named %s\nhelp: rename one", quoted(im->arena, name));

        OnnxValue *value = earlier ? earlier : define_value(im, scope, name);
        const Declaration *declared = import_declaration(im->context, proto->input[i]->type, name);
        list_add(im->arena, &scope->graph->declared_inputs,
                 ((DeclaredInput){value, declared, value->initializer}));
        if (earlier)
            continue;
        value->declaration = declared;
        value->type = declared->type;
        list_add(im->arena, &scope->graph->inputs, value);
    }
}

static OnnxGraph *import_graph(Importer *im, const Pb__Graph *proto, Scope scope)
{
    OnnxGraph *graph = NEW(im->arena, OnnxGraph);

    if (scope.depth > DEEPEST_SUBGRAPH)
        fail(im->context, "subgraphs nest past the limit of %d\nhelp: flatten the control flow",
             DEEPEST_SUBGRAPH);
    graph->source = proto;
    graph->prefix = scope.call ? scope.call->prefix : "";
    scope.graph = graph;
    import_inputs(im, &scope, proto);
    import_nodes(im, &scope, proto->node, proto->n_node);
    graph->output_declarations = NEW_ARRAY(im->arena, const Declaration *, proto->n_output);
    for (size_t i = 0; i < proto->n_output; i++) {
        const char *name = or_empty(proto->output[i]->name);
        OnnxValue *value = resolve_value(im, &scope, name);
        if (!value)
            fail(im->context, "output %zu of a graph is left out\nhelp: name a value for it", i);
        list_add(im->arena, &graph->outputs, value);
        graph->output_declarations[i] =
            import_declaration(im->context, proto->output[i]->type, name);
        if (value->producer)
            value->declaration = graph->output_declarations[i];
    }
    sort_nodes(im->context, graph);
    return graph;
}

static void check_versions(Context *context, const Pb__Model *proto)
{
    int64_t version = imported_version(proto->opset_import, proto->n_opset_import, "");

    if (version > NEWEST_OPSET)
        fail(context,
             "it uses opset %" PRId64 ", and the newest that onnxc knows is %d\n"
             "help: export it with opset_version=%d or lower",
             version, NEWEST_OPSET, NEWEST_OPSET);
    if (proto->ir_version > NEWEST_IR_VERSION)
        fail(context,
             "it has IR version %" PRId64 ", and the newest that onnxc knows is %d\n"
             "help: if it uses nothing newer, set model.ir_version = %d and save it again",
             proto->ir_version, NEWEST_IR_VERSION, NEWEST_IR_VERSION);
}

Model *import_model(Context *context, const char *path)
{
    Arena *arena = context->arena;
    Bytes bytes = read_file(context, path);
    const Pb__Model *proto = unpack_message(context, &pb__model__descriptor, bytes);

    if (!proto || !proto->graph)
        refuse_foreign_file(context, bytes);
    check_versions(context, proto);
    limit_binary_weights(context, proto->graph);

    void *hash = start_hash(arena, bytes);
    release_bytes(arena, bytes);

    Importer im = {.context = context,
                   .arena = arena,
                   .model = NEW(arena, Model),
                   .proto = proto,
                   .folder = path_folder(arena, path),
                   .functions = index_functions(arena, proto)};
    limit_nodes(context, inlined_node_count(&im.functions, proto->graph));
    im.model->path = path;
    im.model->source = proto;
    im.model->opset = opset_of(&im, &(Scope){0}, "");
    im.model->graph = import_graph(
        &im, with_wanted_outputs(context, proto->graph, &im.model->declared_outputs), (Scope){0});
    im.model->identity = identify_model(arena, proto, im.model->graph, hash);
    if (context->options->outputs.count)
        drop_unread_nodes(arena, im.model);
    if (!im.model->graph->outputs.count)
        fail(context,
             "the model has no outputs\nhelp: list at least one among the graph's outputs");
    return im.model;
}
