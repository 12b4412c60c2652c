#include "decompose/core/open_rank.h"

#include "decompose/core/decomposer.h"

/* These work element by element, and broadcast their inputs. */
static const char elementwise[] =
    "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr "
    "BitwiseXor Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater "
    "GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log Max "
    "Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin "
    "Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor";

static OpenRank *open_rank_of(const Decomposer *d, const OnnxValue *value)
{
    return value && d->open_ranks[value->id].squeeze ? &d->open_ranks[value->id] : NULL;
}

static void set_open_rank(Op *op, OpenRank open)
{
    for (int i = 0; i < output_count(op); i++)
        if (has_output(op, i))
            op->decomposer->open_ranks[op->node->outputs.items[i]->id] = open;
}

void leave_rank_open(Op *op, unsigned axes)
{
    set_open_rank(op, (OpenRank){axes ? op->node : NULL, axes == 1});
}

_Noreturn static void refuse_open_rank(Decomposer *d, const OnnxValue *value)
{
    d->m->context->origin = &open_rank_of(d, value)->squeeze->origin;
    fail(d->m->context,
         "a size that decides whether its axis is squeezed must be known when compiling, since "
         "the rank of %s matters\n"
         "help: give the Squeeze its axes, or fix the dimension, as in --dim NAME=16",
         quoted(d->m->arena, value->name));
}

/* A 0 in Reshape's list copies the size at that position. */
static bool copies_sizes(Op *op)
{
    Value *listed = has_input(op, 1) ? raw_input(op, 1) : NULL;
    const Dim *sizes = listed ? known_dims(listed) : NULL;

    for (int64_t i = 0; sizes && i < most_elements(listed->shape); i++)
        if (dim_is(sizes[i], 0))
            return true;
    return !sizes;
}

/* Whether only the order of the first input's elements counts. */
static bool ignores_shape(Op *op)
{
    const char *name = op->node->origin.op_type;
    bool has_axes = has_input(op, 1) || has_attr(op, "axes");

    if (starts_with(name, "Reduce"))
        return !has_axes && !attr_int(op, "keepdims") &&
               !attr_int_or(op, "noop_with_empty_axes", 0);
    if (streq(name, "Reshape"))
        return !copies_sizes(op);
    return streq(name, "Size") || (streq(name, "Squeeze") && !has_axes);
}

/* Axes are matched from the last, so one that is missing further in would shift the others. */
static OpenRank after_broadcast(Op *op, const OnnxValue *first_open)
{
    OpenRank result = *open_rank_of(op->decomposer, first_open);
    int open_rank = 0, closed_rank = 0;

    for (int i = 0; i < input_count(op); i++) {
        const OnnxValue *value = node_input(op->node, i);
        const OpenRank *open = open_rank_of(op->decomposer, value);
        int rank = value ? raw_input(op, i)->shape.rank : 0;
        bool is_alike = open && open->squeeze == result.squeeze;
        if (rank && !is_alike && (!result.is_in_front || (open && !open->is_in_front)))
            refuse_open_rank(op->decomposer, first_open);
        if (open)
            open_rank = (int)max64(open_rank, rank);
        else
            closed_rank = (int)max64(closed_rank, rank);
    }
    return closed_rank >= open_rank ? (OpenRank){0} : result;
}

void follow_open_ranks(Op *op)
{
    const OnnxNode *node = op->node;
    bool is_standard = !*node->domain && !node->function;

    set_open_rank(op, (OpenRank){0});
    for (int i = 0; i < input_count(op); i++) {
        const OnnxValue *value = node_input(node, i);
        if (!open_rank_of(op->decomposer, value) || (is_standard && i == 0 && ignores_shape(op)))
            continue;
        if (!is_standard || !is_one_of(node->origin.op_type, elementwise) || has_attr(op, "axis"))
            refuse_open_rank(op->decomposer, value);
        set_open_rank(op, after_broadcast(op, value));
        return;
    }
}

void require_closed_ranks(Decomposer *d, const OnnxValues *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        if (open_rank_of(d, outputs->items[i]))
            refuse_open_rank(d, outputs->items[i]);
}
