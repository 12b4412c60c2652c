#include "decompose/core/delegate.h"

#include "decompose/core/decomposer.h"
#include "frontend/schema.h"

static OnnxValue *stand_in(Arena *arena, int id, ElemType type)
{
    OnnxValue *value = NEW(arena, OnnxValue);

    *value = (OnnxValue){.id = id, .type = {HOLDS_TENSOR, type}};
    return value;
}

/* The node that the operator's row sees. Its values are numbered from 0, inputs first. */
static OnnxNode standard_node(const Op *op, const StandardOperator *standard)
{
    ElemType result = standard->result ? standard->result : standard->inputs[0]->type;
    OnnxNode node = {.origin = op->node->origin,
                     .domain = "",
                     .attributes = op->node->attributes,
                     .schema = find_schema("", standard->name, standard->opset)};

    for (int i = 0; i < standard->input_count; i++) {
        const Value *v = standard->inputs[i];
        list_add(op->arena, &node.inputs, v ? stand_in(op->arena, i, v->type) : NULL);
    }
    for (int i = 0; i < output_count(op); i++)
        list_add(op->arena, &node.outputs, stand_in(op->arena, standard->input_count + i, result));
    if (standard->attributes) {
        node.attributes.items = standard->attributes;
        node.attributes.count = standard->attribute_count;
    }
    return node;
}

Attribute int_attribute(Op *op, const char *name, int64_t number)
{
    return (Attribute){name, ATTRIBUTE_INT, .value = tensor_of(op->arena, TYPE_INT64, 1, &number)};
}

Value **delegate(Op *op, StandardOperator standard)
{
    OnnxNode node = standard_node(op, &standard);
    Decomposer scope = *op->decomposer;
    Value **outputs = NEW_ARRAY(op->arena, Value *, node.outputs.count);
    Op inner = *op;

    scope.bindings = NEW_ARRAY(op->arena, Binding, node.inputs.count + node.outputs.count);
    for (int i = 0; i < standard.input_count; i++)
        scope.bindings[i].tensor = standard.inputs[i];
    inner.node = &node;
    inner.decomposer = &scope;
    inner.row = standard.row ? standard.row : find_row(node.schema);
    ASSERT(op->m->context, inner.row != NULL);
    inner.version = node.schema->since;
    inner.variant = inner.row->variant;
    if (standard.attributes)
        inner.attribute_is_read = NEW_ARRAY(op->arena, bool, standard.attribute_count);
    inner.row->decompose(&inner);
    op->decomposer->tied_inputs = scope.tied_inputs;
    op->decomposer->has_noted_capacity = scope.has_noted_capacity;
    for (int i = 0; i < node.outputs.count; i++)
        outputs[i] = scope.bindings[standard.input_count + i].tensor;
    return outputs;
}

Value *delegate_activation(Op *op, const char *name, Value *x, const Tensor *const *parameters)
{
    static const char *const names[MOST_PARAMETERS] = {"alpha", "beta", "gamma"};
    Attribute attributes[MOST_PARAMETERS];
    int count = 0;

    for (int i = 0; i < MOST_PARAMETERS; i++)
        if (parameters[i])
            attributes[count++] = (Attribute){names[i], ATTRIBUTE_FLOAT, .value = parameters[i]};
    return *delegate(
        op, (StandardOperator){name, NEWEST_OPSET, &x, 1, attributes, count, .result = x->type});
}
