/* A node that is bound to the user's C function becomes a call with its inputs, its outputs, and
 * then its attributes in the order of their names. */
#include <stdlib.h>
#include <string.h>

#include "decompose/core/decomposer.h"

static void decompose_as_known(void *data)
{
    Op *op = data;

    op->row->decompose(op);
}

/* Builds the operator that the function replaces, in a graph that is then dropped. Its outputs stay
 * bound, and so give their shapes. */
static void apply_known_rule(Op *op)
{
    Op known = *op;

    known.row = find_row(op->node->schema);
    known.variant = known.row ? known.row->variant : 0;

    Body body = begin_body(op->m);
    bool has_shapes = known.row && attempt(op->m->context, decompose_as_known, &known);
    op->m->building = body.outer;
    if (!has_shapes)
        fail_to_fit(op->m, "onnxc can't work out the shapes of its outputs\n"
                           "help: declare their types and shapes in the graph's value_info");
}

/* Symbols from `first_local` on belong to the dropped graph. */
static Shape output_shape(Op *op, const OnnxValue *output, int first_local)
{
    const Declaration *declared = output->declaration;
    const Value *ruled =
        op->node->follows_rule ? op->decomposer->bindings[output->id].tensor : NULL;
    Shape shape = ruled ? ruled->shape : (Shape){.rank = declared->rank};

    for (int axis = 0; axis < shape.rank; axis++) {
        OnnxDim size = declared->rank == shape.rank ? declared->dims[axis] : (OnnxDim){.size = -1};
        const Dim *named = size.name ? table_get(&op->decomposer->symbols, size.name) : NULL;
        if (ruled && !dim_uses_symbols(shape.dims[axis], first_local, INT32_MAX))
            continue;
        if (size.size < 0 && !named)
            refuse(op,
                   "nothing gives the size of axis %d of its output %s\n"
                   "help: declare it in the graph's value_info, as a number or as a dimension that "
                   "an input of the model has",
                   axis, quoted(op->arena, output->name));
        shape.dims[axis] = size.size >= 0 ? dim(size.size) : *named;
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
    int first_local = op->m->dims.symbols.count;

    if (node->follows_rule)
        apply_known_rule(op);

    Call call = new_call(op->m, node->function);
    call.routine->is_custom = call.routine->has_effects = true;
    for (int i = 0; i < input_count(op); i++)
        call_input(&call, format(op->arena, "x%d", i), optional_input(op, i));
    for (int i = 0; i < output_count(op); i++) {
        ElemType type = output_type(op, i);
        call_output(&call, format(op->arena, "y%d", i), type,
                    output_shape(op, node->outputs.items[i], first_local));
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
