/* An operator's inputs and outputs, and the checks that most operators share. */
#include "decompose/core/decomposer.h"
#include "decompose/support/long_sizes.h"

int input_count(const Op *op)
{
    return op->node->inputs.count;
}

bool has_input(const Op *op, int index)
{
    return node_input(op->node, index) != NULL;
}

Binding input_binding(Op *op, int index)
{
    if (!has_input(op, index))
        refuse(op, "its input %d is missing\nhelp: connect it", index);
    return op->decomposer->bindings[node_input(op->node, index)->id];
}

Value *raw_input(Op *op, int index)
{
    Value *v = input_binding(op, index).tensor;

    ASSERT(op->m->context, v != NULL);
    return v;
}

Value *input(Op *op, int index)
{
    return op->row->keeps_types ? raw_input(op, index) : widen(raw_input(op, index));
}

Value *optional_input(Op *op, int index)
{
    return has_input(op, index) ? input(op, index) : NULL;
}

Value *scalar_input(Op *op, int index, ElemType type, double otherwise)
{
    if (!has_input(op, index))
        return scalar(op->m, type, otherwise);
    return cast(reshape(input(op, index), SCALAR_SHAPE), type);
}

int output_count(const Op *op)
{
    return op->node->outputs.count;
}

bool has_output(const Op *op, int index)
{
    return index < output_count(op) && op->node->outputs.items[index];
}

ElemType output_type(const Op *op, int index)
{
    if (!has_output(op, index))
        refuse(op, "its output %d has no name\nhelp: name it, or remove the node", index);
    return core_type(op->decomposer, op->node->outputs.items[index]->type.elem);
}

void set_output_binding(Op *op, int index, Binding binding)
{
    if (has_output(op, index))
        op->decomposer->bindings[op->node->outputs.items[index]->id] = binding;
}

void set_output(Op *op, int index, Value *v)
{
    if (!has_output(op, index))
        return;
    if (v->shape.rank > MAX_MODEL_RANK)
        refuse(op,
               "its output has rank %d, over the limit of %d\nhelp: merge some axes with Reshape",
               v->shape.rank, MAX_MODEL_RANK);
    v = with_short_sizes(op, cast(v, output_type(op, index)));
    if (!v->name)
        v->name = op->node->outputs.items[index]->name;
    set_output_binding(op, index, (Binding){.tensor = v});
}

int valid_axis(Op *op, int64_t axis, int rank)
{
    if (!rank)
        fail_to_fit(op->m, "there is no axis %" PRId64 " in a scalar\nhelp: Unsqueeze it first",
                    axis);
    if (axis < -rank || axis >= rank)
        fail_to_fit(op->m, "there is no axis %" PRId64 " at rank %d\nhelp: axes run from %d to %d",
                    axis, rank, -rank, rank - 1);
    return (int)(axis < 0 ? axis + rank : axis);
}

unsigned axis_set(Op *op, const Tensor *axes, int rank)
{
    unsigned mask = 0;

    for (int64_t i = 0; i < tensor_count(axes); i++)
        mask |= 1u << valid_axis(op, tensor_int(axes, i), rank);
    return mask;
}

unsigned axis_mask(Op *op, const Tensor *axes, int rank)
{
    unsigned mask = axis_set(op, axes, rank);

    if (__builtin_popcount(mask) != tensor_count(axes))
        refuse(op, "an axis is listed twice\nhelp: list each axis once");
    return mask;
}

void require_rank(Op *op, const Value *v, int lowest, int highest)
{
    if (v->shape.rank >= lowest && v->shape.rank <= highest)
        return;
    fail_to_fit(op->m, "%s is %s, but must have rank %s%d\nhelp: Reshape it, or check --shape",
                v->name ? quoted(op->arena, v->name) : "an input",
                type_text(op->arena, v->type, v->shape),
                lowest == highest        ? ""
                : v->shape.rank < lowest ? "at least "
                                         : "at most ",
                v->shape.rank < lowest ? lowest : highest);
}

void require_shape(Op *op, const Value *v, Shape shape, const char *what)
{
    require_rank(op, v, shape.rank, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        require_equal(op->m, v->shape.dims[axis], shape.dims[axis], what);
}

int64_t fixed_size(Op *op, Dim size, const char *what)
{
    if (!is_fixed(size))
        refuse(op,
               "%s is %s, but must be known when compiling\n"
               "help: fix the dimensions that it depends on, as in --dim NAME=16",
               what, dim_text(op->arena, size));
    return size.constant;
}
