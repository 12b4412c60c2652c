#include "lower/form.h"

#include <ctype.h>

enum { NUMBERED_TYPES_SINCE = 6, IMPLICIT_BROADCAST_SINCE = 7, USUAL_OPSET = 13 };

static bool fit_parameters(const Schema *schema, const OnnxValues *values,
                           const Parameter *parameters, OnnxType *bound)
{
    for (int i = 0; i < values->count; i++) {
        const Parameter *p = parameter_at(parameters, i);
        if (!values->items[i] || !p)
            continue;

        OnnxType type = values->items[i]->type;
        if (!type_set_has(schema->types[p->group], type) ||
            (bound[p->group].elem && !same_type(bound[p->group], type)))
            return false;
        if (p->arity != REPEATED_MIXED)
            bound[p->group] = type;
    }
    return true;
}

bool fits_schema(const OnnxNode *node)
{
    OnnxType bound[MOST_TYPE_SETS] = {0};

    return fit_parameters(node->schema, &node->inputs, node->schema->inputs, bound) &&
           fit_parameters(node->schema, &node->outputs, node->schema->outputs, bound);
}

/* Named after the lowered node's output. */
static OnnxValue *form_value(Form *f, const char *suffix, ElemType type)
{
    const OnnxValue *output = f->node->outputs.items[0];

    return new_lowered_value(f->lowering,
                             format(f->arena, "%s/%s", output ? output->name : "", suffix), type);
}

OnnxValue *form_constant(Form *f, const Tensor *t)
{
    OnnxValue *value = form_value(f, "constant", t->type);

    value->initializer = t;
    list_add(f->arena, &f->graph->initializers, value);
    return value;
}

OnnxValue *form_scalar(Form *f, ElemType type, Scalar number)
{
    Tensor *t = new_tensor(f->arena, type, SCALAR_SHAPE);

    store_scalar(type, t->data, 0, number);
    return form_constant(f, t);
}

OnnxValue *form_output(Form *f, OnnxNode *node, int index, ElemType type)
{
    OnnxValue *value = node->outputs.items[index] = form_value(f, node->origin.op_type, type);

    value->producer = node;
    return value;
}

OnnxValue *form_operator(Form *f, const char *op_type, ElemType type, OnnxValue *const *operands)
{
    OnnxNode *node = NEW(f->arena, OnnxNode);

    node->origin = f->node->origin;
    node->origin.op_type = op_type;
    node->origin.opset = f->opset;
    node->domain = "";
    node->schema = find_schema("", op_type, f->opset);
    for (; *operands; operands++)
        list_add(f->arena, &node->inputs, *operands);
    list_add(f->arena, &node->outputs, NULL);
    list_add(f->arena, &f->graph->nodes, node);
    return form_output(f, node, 0, type);
}

static void set_attribute(Form *f, OnnxNode *node, Attribute attribute)
{
    Attribute *given = (Attribute *)find_attribute(node, attribute.name);

    if (given)
        *given = attribute;
    else
        list_add(f->arena, &node->attributes, attribute);
}

void set_number_attribute(Form *f, OnnxNode *node, const char *name, AttributeKind kind,
                          double number)
{
    Tensor *t =
        new_tensor(f->arena, kind == ATTRIBUTE_INT ? TYPE_INT64 : TYPE_FLOAT32, SCALAR_SHAPE);

    set_number(t, 0, number);
    set_attribute(f, node, (Attribute){name, kind, .value = t});
}

OnnxValue *form_binary(Form *f, const char *op_type, OnnxValue *a, OnnxValue *b)
{
    OnnxValue *y = form_operator(f, op_type, a->type.elem, (OnnxValue *[]){a, b, NULL});

    if (f->opset < IMPLICIT_BROADCAST_SINCE && b->initializer)
        set_number_attribute(f, y->producer, "broadcast", ATTRIBUTE_INT, 1);
    return y;
}

/* As the first Cast spells it. */
static const Tensor *type_spelling(Arena *arena, ElemType type)
{
    char *name = format(arena, "%s",
                        type == TYPE_FLOAT32   ? "float"
                        : type == TYPE_FLOAT64 ? "double"
                                               : type_name(type));

    for (char *p = name; *p; p++)
        *p = (char)toupper(*p);
    return tensor_of(arena, TYPE_STRING, 1, &name);
}

OnnxValue *form_cast(Form *f, OnnxValue *x, ElemType type)
{
    if (x->type.elem == type)
        return x;

    OnnxValue *y = form_operator(f, "Cast", type, (OnnxValue *[]){x, NULL});
    if (type == TYPE_FLOAT8E5M2) /* or its infinities would not come back */
        set_number_attribute(f, y->producer, "saturate", ATTRIBUTE_INT, 0);
    if (f->opset >= NUMBERED_TYPES_SINCE)
        set_number_attribute(f, y->producer, "to", ATTRIBUTE_INT, type);
    else
        set_attribute(f, y->producer,
                      (Attribute){"to", ATTRIBUTE_STRING, .value = type_spelling(f->arena, type)});
    return y;
}

OnnxNode *form_copy(Form *f)
{
    const OnnxNode *node = f->node;
    OnnxNode *copy = NEW(f->arena, OnnxNode);

    *copy = (OnnxNode){.origin = node->origin,
                       .domain = node->domain,
                       .schema = node->schema,
                       .source = node->source};
    for (int i = 0; i < node->inputs.count; i++)
        list_add(f->arena, &copy->inputs, node->inputs.items[i]);
    for (int i = 0; i < node->outputs.count; i++)
        list_add(f->arena, &copy->outputs, node->outputs.items[i]);
    for (int i = 0; i < node->attributes.count; i++)
        list_add(f->arena, &copy->attributes, node->attributes.items[i]);
    list_add(f->arena, &f->graph->nodes, copy);
    return copy;
}

void form_result(Form *f, OnnxValue *value, int index)
{
    OnnxValue *output = f->node->outputs.items[index];

    if (value == output)
        return;
    value = form_cast(f, value, output->type.elem);
    for (int i = 0; i < f->graph->initializers.count; i++) {
        if (f->graph->initializers.items[i] == value) {
            value->name = output->name;
            return;
        }
    }
    for (int i = 0; i < f->node->inputs.count; i++)
        if (f->node->inputs.items[i] == value)
            value = form_operator(f, "Identity", value->type.elem, (OnnxValue *[]){value, NULL});
    for (int i = 0; i < value->producer->outputs.count; i++)
        if (value->producer->outputs.items[i] == value)
            value->producer->outputs.items[i] = output;
}

/* Lowers the new nodes in turn. It refuses casts and the same operator, so the recursion ends. */
static bool make_valid(Form *f)
{
    for (int i = 0; i < f->graph->nodes.count; i++) {
        OnnxNode *node = f->graph->nodes.items[i];
        if (!node->schema)
            return false;
        if (!fits_schema(node) &&
            (node->schema == f->node->schema || streq(node->origin.op_type, "Cast") ||
             !(node->exact_form = exact_form(f->lowering, node))))
            return false;
    }
    return true;
}

/* One of the new nodes keeps the old one's name and metadata. */
static void keep_name(const Form *f)
{
    OnnxNode *heir = NULL;

    for (int i = 0; i < f->graph->nodes.count; i++) {
        OnnxNode *node = f->graph->nodes.items[i];
        if (node->source)
            return;
        heir = heir && streq(node->origin.op_type, "Cast") ? heir : node;
    }
    if (heir && !heir->exact_form)
        heir->source = f->node->source;
    else if (heir)
        keep_name(&(Form){.node = f->node, .graph = heir->exact_form});
}

OnnxGraph *exact_form(Lowering *l, const OnnxNode *node)
{
    int opset = *node->domain ? l->model->opset : node->origin.opset;

    if (!node->outputs.items[0])
        return NULL;
    for (const FormRule *rule = form_rules; rule->build; rule++) {
        if (rule->operators && !is_one_of(node->origin.op_type, rule->operators))
            continue;

        Form f = {.lowering = l,
                  .arena = l->arena,
                  .node = node,
                  .opset = opset ? opset : USUAL_OPSET,
                  .graph = NEW(l->arena, OnnxGraph)};
        OnnxValue *result = rule->build(&f);
        if (result)
            form_result(&f, result, 0);
        if (result && make_valid(&f)) {
            keep_name(&f);
            return f.graph;
        }
        if (rule->is_last)
            break;
    }
    return NULL;
}
