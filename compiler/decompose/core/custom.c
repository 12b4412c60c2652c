/* A node that is bound to the user's C function becomes a call with its inputs, its outputs, and
 * then its attributes in the order of their names. */
#include <stdlib.h>
#include <string.h>

#include "decompose/core/decomposer.h"

static Shape declared_shape(Op *op, const OnnxValue *output)
{
    const Declaration *declared = output->declaration;
    Shape like = has_input(op, 0) ? raw_input(op, 0)->shape : SCALAR_SHAPE;
    Shape shape = {.rank = declared->rank};

    if (declared->rank < 0)
        return like;
    for (int axis = 0; axis < shape.rank; axis++) {
        OnnxDim size = declared->dims[axis];
        const Dim *named = size.name ? table_get(&op->decomposer->symbols, size.name) : NULL;
        if (size.size < 0 && !named && (size.name || like.rank != shape.rank))
            refuse(op,
                   "nothing gives the size of axis %d of its output %s\n"
                   "help: declare it as a number, or as a dimension that an input of the model has",
                   axis, quoted(op->arena, output->name));
        shape.dims[axis] = size.size >= 0 ? dim(size.size) : named ? *named : like.dims[axis];
    }
    return shape;
}

static void pass_attribute(Op *op, Call *call, const Attribute *a)
{
    if (!a->value || (is_string(a->value->type) && a->kind != ATTRIBUTE_STRING))
        refuse(op,
               "attribute %s can't be passed to a C function\n"
               "help: make it a number, a string, a list of numbers or a tensor",
               quoted(op->arena, a->name));
    if (a->kind == ATTRIBUTE_FLOAT)
        call_float(call, a->name, TYPE_FLOAT32, attr_float(op, a->name));
    else if (a->kind == ATTRIBUTE_INT)
        call_int(call, a->name, attr_int(op, a->name));
    else if (a->kind == ATTRIBUTE_STRING)
        call_text(call, a->name, attr_string(op, a->name));
    else
        call_input(call, a->name, model_constant(op, attr_tensor(op, a->name)));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Attribute *)a)->name, ((const Attribute *)b)->name);
}

static void decompose_custom(Op *op)
{
    const OnnxNode *node = op->node;
    size_t count = (size_t)node->attributes.count;
    Attribute *attributes = arena_copy(op->arena, node->attributes.items, count, sizeof(Attribute));
    Call call = new_call(op->m, node->function);

    call.routine->is_custom = call.routine->has_effects = true;
    for (int i = 0; i < input_count(op); i++)
        call_input(&call, format(op->arena, "x%d", i), optional_input(op, i));
    for (int i = 0; i < output_count(op); i++) {
        ElemType type = output_type(op, i);
        call_output(&call, format(op->arena, "y%d", i), type,
                    declared_shape(op, node->outputs.items[i]));
    }
    if (count)
        qsort(attributes, count, sizeof(Attribute), by_name);
    for (size_t i = 0; i < count; i++)
        pass_attribute(op, &call, &attributes[i]);

    Value **outputs = finish_call(&call);
    for (int i = 0; i < output_count(op); i++)
        set_output(op, i, outputs[i]);
}

const OpRow custom_row = {.name = "custom", .decompose = decompose_custom, .keeps_types = true};
