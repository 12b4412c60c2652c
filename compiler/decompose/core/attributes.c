/* Reading attributes, and making sure that none is passed over. */

#include "decompose/core/decomposer.h"
#include "frontend/schema.h"

bool has_attr(const Op *op, const char *name)
{
    return find_attribute(op->node, name) != NULL;
}

void ignore_attr(Op *op, const char *name)
{
    const Attribute *given = find_attribute(op->node, name);

    if (given)
        op->attribute_is_read[given - op->node->attributes.items] = true;
}

const Tensor *attr_tensor(Op *op, const char *name)
{
    ignore_attr(op, name);
    return attribute_value(op->arena, op->node, name);
}

static const Tensor *required(Op *op, const char *name)
{
    const Tensor *t = attr_tensor(op, name);

    if (!t || !tensor_count(t))
        refuse(op, "attribute \"%s\" is missing\nhelp: give it a value", name);
    return t;
}

int64_t attr_int(Op *op, const char *name)
{
    return tensor_int(required(op, name), 0);
}

int64_t attr_int_or(Op *op, const char *name, int64_t otherwise)
{
    return attr_tensor(op, name) ? attr_int(op, name) : otherwise;
}

double attr_float(Op *op, const char *name)
{
    return tensor_number(required(op, name), 0);
}

double attr_float_or(Op *op, const char *name, double otherwise)
{
    return attr_tensor(op, name) ? attr_float(op, name) : otherwise;
}

const char *attr_string(Op *op, const char *name)
{
    return tensor_string(required(op, name), 0);
}

int attr_choice(Op *op, const char *name, const char *choices)
{
    int position = attr_tensor(op, name) ? position_among(attr_string(op, name), choices) : 0;

    if (position < 0)
        refuse(op, "attribute \"%s\" is %s\nhelp: it can be one of: %s", name,
               quoted(op->arena, attr_string(op, name)), choices);
    return position;
}

void attr_ints(Op *op, const char *name, int count, int64_t otherwise, int64_t *values)
{
    const Tensor *t = attr_tensor(op, name);
    bool is_given = t && tensor_count(t) && (has_attr(op, name) || tensor_count(t) == count);

    if (is_given && tensor_count(t) != count)
        refuse(op, "attribute \"%s\" has %" PRId64 " values\nhelp: for this input it needs %d",
               name, tensor_count(t), count);
    for (int i = 0; i < count; i++)
        values[i] = is_given ? tensor_int(t, i) : otherwise;
}

int attr_axis(Op *op, const char *name, int rank)
{
    return valid_axis(op, attr_int(op, name), rank);
}

const OnnxGraph *attr_graph(Op *op, const char *name)
{
    ignore_attr(op, name);
    return has_attr(op, name) ? find_attribute(op->node, name)->graph : NULL;
}

static bool is_default(const Op *op, const Attribute *given)
{
    const Tensor *usual = attribute_default(op->arena, op->node->schema, given->name);

    return usual && same_elements(op->arena, usual, given->value);
}

void check_attributes_were_read(Op *op)
{
    /* The first is a memory hint from opset 1. The checker turns the others into types. */
    static const char *const settled = "consumed_inputs to dtype output_dtype output_datatype";

    for (int i = 0; i < op->node->attributes.count; i++) {
        const Attribute *given = &op->node->attributes.items[i];
        if (!op->attribute_is_read[i] && !is_one_of(given->name, settled) && !is_default(op, given))
            refuse(op,
                   "onnxc can't apply attribute %s to this node\n"
                   "help: remove it if it has no effect here",
                   quoted(op->arena, given->name));
    }
}
