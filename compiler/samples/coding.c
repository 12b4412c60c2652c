#include "samples/coding.h"

static bool keeps_codes(const OnnxNode *node)
{
    return is_one_of(node->origin.op_type,
                     "Identity Reshape Transpose Flatten Squeeze Unsqueeze Slice Split MaxPool");
}

/* From the node's input at `index`, and the zero point after it. */
static Coding coding_at(const OnnxNode *node, int index)
{
    const OnnxValue *scale = node_input(node, index), *zero = node_input(node, index + 1);
    const Tensor *scales = scale ? onnx_constant(scale) : NULL;
    const Tensor *zeros = zero ? onnx_constant(zero) : NULL;

    if (!scales || tensor_count(scales) != 1 || (zero && (!zeros || tensor_count(zeros) != 1)))
        return (Coding){0};
    return (Coding){tensor_number(scales, 0), zeros ? tensor_int(zeros, 0) : 0};
}

static Coding coding_by_writer(const OnnxValue *value)
{
    while (value->producer && keeps_codes(value->producer))
        value = node_input(value->producer, 0);

    const char *op_type = value->producer ? value->producer->origin.op_type : "";
    if (is_one_of(op_type, "QLinearConv QLinearMatMul QLinearAdd QLinearMul"))
        return coding_at(value->producer, 6);
    return streq(op_type, "QuantizeLinear") ? coding_at(value->producer, 1) : (Coding){0};
}

static Coding coding_by_reader(const OnnxGraph *g, const OnnxValue *value)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const OnnxNode *node = g->nodes.items[i];
        if (node_input(node, 0) != value)
            continue;
        if (is_one_of(node->origin.op_type, "DequantizeLinear QLinearConv QLinearMatMul"))
            return coding_at(node, 1);
        if (keeps_codes(node) && node->outputs.items[0])
            value = node->outputs.items[0];
    }
    return (Coding){0};
}

Coding find_coding(const Model *model, const OnnxValue *value)
{
    if (!is_integer(value->type.elem) || type_bits(value->type.elem) > 16)
        return (Coding){0};

    Coding coding = coding_by_writer(value);
    return coding.scale ? coding : coding_by_reader(model->graph, value);
}

const Tensor *decoded(Arena *arena, const Tensor *t, Coding coding)
{
    if (!coding.scale)
        return t;

    Tensor *numbers = new_tensor(arena, TYPE_FLOAT32, t->shape);
    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        ((float *)numbers->data)[i] = (float)(tensor_int(t, i) - coding.zero) * (float)coding.scale;
    return numbers;
}
