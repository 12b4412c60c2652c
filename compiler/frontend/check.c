/* One checker for every operator, driven by the schema table. A node that fails leaves its outputs
 * untyped, and nodes that read those pass in silence, so each error reported is independent. */
#include "frontend/check.h"

typedef struct {
    Context *context;
    Arena *arena;
    OnnxNode *node;
    const OnnxValue *bound[MOST_TYPE_SETS]; /* the input that gave each group its type */
    int bound_by[MOST_TYPE_SETS];           /* and its position */
    const char *fault, *remedy, *help;      /* of the node's repair */
} Checker;

const char *describe_value(Arena *arena, const OnnxValue *value)
{
    const char *source = value->producer      ? describe_origin(arena, &value->producer->origin)
                         : value->initializer ? "an initializer"
                                              : "the graph's inputs";

    return format(arena, "%s is %s, from %s", quoted(arena, value->name),
                  onnx_type_text(arena, value->type), source);
}

/* By node, since tools import domains that they don't use, and a function has its own imports. */
static void require_known_opset(const Checker *c)
{
    const OnnxNode *node = c->node;
    bool is_ml = streq(node->domain, "ai.onnx.ml");
    int newest = is_ml ? NEWEST_ML_OPSET : NEWEST_OPSET;

    if ((is_ml || !*node->domain) && node->origin.opset > newest)
        fail(c->context,
             "the newest opset of %s that onnxc knows is %d\nhelp: export it at that or lower",
             is_ml ? "ai.onnx.ml" : "ai.onnx", newest);
}

static const Schema *require_schema(const Checker *c)
{
    const OnnxNode *node = c->node;
    const char *op_type = node->origin.op_type;
    const Schema *schema = find_schema(node->domain, op_type, node->origin.opset);

    require_known_opset(c);
    if (schema)
        return schema;
    for (int opset = 1; opset <= NEWEST_OPSET; opset++)
        if (find_schema(node->domain, op_type, opset))
            fail(c->context, "%s\nhelp: export the model at opset %d or later of domain %s",
                 node->origin.opset ? "the model's opset is older than this operator"
                                    : "the model does not import this operator's domain",
                 opset, quoted(c->arena, *node->domain ? node->domain : "ai.onnx"));
    fail(c->context,
         "domain %s has no operator %s that onnxc knows\nhelp: export it as standard "
         "operators or as a local function, or bind it to your C with --custom-op "
         "OPERATOR=FUNCTION; `onnxc ops` lists what is known",
         quoted(c->arena, *node->domain ? node->domain : "ai.onnx"), quoted(c->arena, op_type));
}

static void check_arity(const Checker *c)
{
    const OnnxNode *node = c->node;
    const Schema *schema = node->schema;

    for (int i = 0; i < max64(node->inputs.count, schema->fewest_inputs); i++) {
        const Parameter *p = parameter_at(schema->inputs, i);
        if (!p && node_input(node, i))
            fail(c->context,
                 "it has %d inputs, but takes at most %d\n"
                 "help: check that the model declares the opset it was written for",
                 node->inputs.count, i);
        if (p && p->arity != OPTIONAL && !node_input(node, i))
            fail(c->context, "its input %d, %s, is missing\nhelp: it is not optional; connect it",
                 i, p->name);
    }
    for (int i = 0; i < node->outputs.count; i++)
        if (!parameter_at(schema->outputs, i) && node->outputs.items[i])
            fail(c->context,
                 "it has %d outputs, but gives at most %d\n"
                 "help: check that the model declares the opset it was written for",
                 node->outputs.count, i);
    if (!node->outputs.count)
        fail(c->context, "it has no outputs\nhelp: remove the node");
}

static const char *attribute_names(const Checker *c)
{
    Text names = new_text(c->arena);

    for (const AttributeSchema *a = c->node->schema->attributes; a->name; a++)
        text_join(&names, ", ", a->name);
    return names.length ? names.data : "none";
}

static const char *kind_name(AttributeKind kind)
{
    static const char *const names[] = {
        [ATTRIBUTE_FLOAT] = "a float",
        [ATTRIBUTE_INT] = "an integer",
        [ATTRIBUTE_STRING] = "a string",
        [ATTRIBUTE_TENSOR] = "a tensor",
        [ATTRIBUTE_GRAPH] = "a graph",
        [ATTRIBUTE_FLOATS] = "a list of floats",
        [ATTRIBUTE_INTS] = "a list of integers",
        [ATTRIBUTE_STRINGS] = "a list of strings",
        [ATTRIBUTE_SPARSE_TENSOR] = "a sparse tensor",
        [ATTRIBUTE_TYPE] = "a type",
    };

    return names[kind];
}

static void check_attributes(const Checker *c)
{
    const OnnxNode *node = c->node;

    for (int i = 0; i < node->attributes.count; i++) {
        const Attribute *given = &node->attributes.items[i];
        const AttributeSchema *wanted = find_attribute_schema(node->schema, given->name);
        const char *name = quoted(c->arena, given->name);
        if (!wanted)
            fail(c->context, "it has no attribute %s at this opset\nhelp: its attributes are: %s",
                 name, attribute_names(c));
        if (given->kind != wanted->kind)
            fail(c->context, "attribute %s is %s\nhelp: make it %s", name, kind_name(given->kind),
                 kind_name(wanted->kind));
        if (find_attribute(node, given->name) != given)
            fail(c->context, "attribute %s is given twice\nhelp: remove one", name);
    }
    for (const AttributeSchema *a = node->schema->attributes; a->name; a++)
        if (a->is_required && !find_attribute(node, a->name))
            fail(c->context, "attribute \"%s\" is missing\nhelp: give it as %s", a->name,
                 kind_name(a->kind));
}

static bool is_whole_number(OnnxType type)
{
    return type.holder == HOLDS_TENSOR && (is_integer(type.elem) || type.elem == TYPE_BOOL);
}

static bool is_float_tensor(OnnxType type)
{
    return type.holder == HOLDS_TENSOR && is_float(type.elem);
}

/* A node has one repair, for the first fault found. */
static void ask_for_repair(Checker *c, Repair repair, const char *fault, const char *remedy,
                           const char *help)
{
    if (c->node->repair)
        return;
    c->node->repair = repair;
    c->fault = fault;
    c->remedy = remedy;
    c->help = help;
}

static void report_repair(const Checker *c)
{
    if (c->context->options->strict)
        report(c->context, SEVERITY_ERROR,
               "%s\nhelp: %s; or leave out --strict to have it repaired", c->fault, c->help);
    else
        report(c->context, SEVERITY_WARNING, "%s\n%s\nhelp: %s", c->fault, c->remedy, c->help);
}

/* `later` is the first version that has no such fault, or NULL. */
static void mend_or_refuse(Checker *c, const OnnxValue *value, const char *fault,
                           const Schema *later, const char *help)
{
    if (later)
        help = format(c->arena, "export the model at opset %d or later", later->since);
    if (!later || !(is_whole_number(value->type) || is_float_tensor(value->type)))
        fail(c->context, "%s\nhelp: %s", fault, help);
    ask_for_repair(c, REPAIR_MISSING_TYPE, fault, "it is computed exactly, as later opsets do",
                   help);
}

static const Parameter *parameter_of(const Schema *schema, bool is_input, int index)
{
    return parameter_at(is_input ? schema->inputs : schema->outputs, index);
}

/* The first later version that takes the type here, whatever type input `peer` has (if any). */
static const Schema *version_taking(const Schema *schema, bool is_input, int index, OnnxType type,
                                    int peer)
{
    while ((schema = next_version(schema))) {
        const Parameter *p = parameter_of(schema, is_input, index);
        const Parameter *other = peer < 0 ? NULL : parameter_at(schema->inputs, peer);
        if (p && type_set_has(schema->types[p->group], type) &&
            (!other || other->group != p->group))
            return schema;
    }
    return NULL;
}

static void check_type(Checker *c, const OnnxValue *value, bool is_input, int index)
{
    const OnnxNode *node = c->node;
    const Parameter *p = parameter_of(node->schema, is_input, index);

    if (type_set_has(node->schema->types[p->group], value->type))
        return;

    const char *fault =
        format(c->arena, "its %s can't be %s\n%s\nit can be: %s", p->name,
               onnx_type_text(c->arena, value->type), describe_value(c->arena, value),
               type_set_text(c->arena, node->schema->types[p->group]));
    const char *op_type = node->origin.op_type;
    if (starts_with(op_type, "Bitwise") && same_type(value->type, tensor_type(TYPE_BOOL)))
        ask_for_repair(c, REPAIR_BITWISE_BOOL, fault, "it is computed as the logical operator",
                       format(c->arena, "use %s on bool", logical_operator(op_type)));
    else
        mend_or_refuse(c, value, fault,
                       version_taking(node->schema, is_input, index, value->type, -1),
                       "insert a Cast to one of those types");
}

ElemType type_of_raw_bits(const OnnxNode *node, int index)
{
    const OnnxValue *value = node->inputs.items[index];
    const Parameter *p = parameter_at(node->schema->inputs, index);
    ElemType stored = value ? value->type.elem : TYPE_NONE;

    if ((stored != TYPE_UINT16 && stored != TYPE_UINT8) || !onnx_constant(value))
        return TYPE_NONE;
    for (int i = 0; i < node->inputs.count && p->arity != REPEATED_MIXED; i++) {
        const OnnxValue *peer = node->inputs.items[i];
        if (peer && parameter_at(node->schema->inputs, i)->group == p->group &&
            is_narrow_float(peer->type.elem) && type_bits(peer->type.elem) == type_bits(stored))
            return peer->type.elem;
    }
    return TYPE_NONE;
}

static void check_input(Checker *c, const OnnxValue *value, int index)
{
    const Parameter *p = parameter_at(c->node->schema->inputs, index);
    const OnnxValue *peer = p->arity == REPEATED_MIXED ? NULL : c->bound[p->group];
    ElemType meant = type_of_raw_bits(c->node, index);

    if (meant) {
        ask_for_repair(c, REPAIR_RAW_BITS,
                       format(c->arena, "its %s must be %s\n%s", p->name, type_name(meant),
                              describe_value(c->arena, value)),
                       format(c->arena, "its bits are read as %s", type_name(meant)),
                       format(c->arena, "store the constant as %s", type_name(meant)));
    } else if (peer && !same_type(peer->type, value->type)) {
        mend_or_refuse(
            c, value,
            format(c->arena, "two inputs must have the same type\n%s\n%s",
                   describe_value(c->arena, peer), describe_value(c->arena, value)),
            version_taking(c->node->schema, true, index, value->type, c->bound_by[p->group]),
            "Cast one of them");
    } else if (!peer) {
        check_type(c, value, true, index);
        if (p->arity != REPEATED_MIXED) {
            c->bound[p->group] = value;
            c->bound_by[p->group] = index;
        }
    }
}

/* An output that follows an input here may be declared as a later version has it. */
static void check_declared_output(Checker *c, OnnxValue *value, int index)
{
    const Parameter *p = parameter_at(c->node->schema->outputs, index);
    OnnxType declared = value->declaration->type;
    const Schema *later =
        version_taking(c->node->schema, false, index, declared, c->bound_by[p->group]);

    if (!later || !is_whole_number(declared) || same_type(declared, value->type) ||
        !only_type(later->types[parameter_at(later->outputs, index)->group]).elem)
        return;
    value->type = declared;
    check_type(c, value, false, index);
}

static void infer_outputs(Checker *c)
{
    OnnxNode *node = c->node;

    for (int i = 0; i < node->outputs.count; i++) {
        const Parameter *p = parameter_at(node->schema->outputs, i);
        if (node->outputs.items[i])
            node->outputs.items[i]->type = c->bound[p->group]
                                               ? c->bound[p->group]->type
                                               : only_type(node->schema->types[p->group]);
    }
    infer_open_types(c->context, node);
    for (int i = 0; i < node->outputs.count; i++) {
        OnnxValue *value = node->outputs.items[i];
        if (!value)
            continue;
        if (!value->type.elem)
            fail(c->context,
                 "nothing decides the type of its output %s\nhelp: check its attributes",
                 quoted(c->arena, value->name));
        if (!c->bound[parameter_at(node->schema->outputs, i)->group])
            check_type(c, value, false, i);
        else if (value->declaration)
            check_declared_output(c, value, i);
    }
}

static void check_node(void *data)
{
    Checker *c = data;
    OnnxNode *node = c->node;

    c->context->origin = &node->origin;
    if (node->function && !node->follows_rule) {
        check_custom_node(c->context, node);
        return;
    }
    node->schema = require_schema(c);
    check_arity(c);
    check_attributes(c);
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.items[i] && !node->inputs.items[i]->type.elem)
            give_up(c->context);
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.items[i])
            check_input(c, node->inputs.items[i], i);
    infer_outputs(c);
    if (node->function)
        require_custom_operands(c->context, node);
    if (node->repair)
        report_repair(c);
}

void check_graph(Context *context, OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        Checker checker = {.context = context, .arena = context->arena, .node = node};
        if (attempt(context, check_node, &checker))
            continue;
        for (int k = 0; k < node->outputs.count; k++)
            if (node->outputs.items[k])
                node->outputs.items[k]->type = (OnnxType){0};
    }
}

bool check_model(Context *context, Model *model)
{
    Arena *arena = context->arena;
    OnnxGraph *graph = model->graph;

    for (int i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->type.elem)
            report(context, SEVERITY_ERROR, "input %s has no element type\nhelp: declare one",
                   quoted(arena, graph->inputs.items[i]->name));
    check_graph(context, graph);
    for (int i = 0; i < graph->outputs.count; i++) {
        const OnnxValue *value = graph->outputs.items[i];
        OnnxType declared = graph->output_declarations[i]->type;
        if (declared.elem && value->type.elem && declared.elem != value->type.elem)
            report(context, SEVERITY_ERROR,
                   "an output is declared as %s, but %s\nhelp: mend the declaration, or add a Cast",
                   onnx_type_text(arena, declared), describe_value(arena, value));
    }
    return !context->errors;
}
