/* (x * W + b) * s -> x * (W * s) + b * s, and (x * W + b) + t -> x * W + (b + t)
 *
 * for constants s and t that vary only along the output channels. This folds BatchNormalization
 * and biases into the layer before them. Results differ only by rounding, since nothing is folded
 * that could overflow or underflow. */
#include "ir/magnitudes.h"
#include "opt/passes.h"
#include "opt/rewrite.h"

/* The operand as a vector with an element for each channel, or NULL. */
static Value *channel_constant(Value *operand)
{
    Dim channels = dim_at(operand->shape, -1);
    Value *compact = without_broadcast(operand);

    if (!is_fixed(channels) || !is_constant(compact) ||
        !dim_is(element_count(sub_shape(compact->shape, 0, -1)), 1))
        return NULL;
    return broadcast_to(reshape(compact, SHAPE(dim_at(compact->shape, -1))), SHAPE(channels));
}

/* Whether the weights are a constant in their own type, and not widened from a narrower one. */
static bool has_wide_constant(const Value *weights)
{
    while (produced_by(weights, PRIM_VIEW) || produced_by_op(weights, S_MUL))
        weights = weights->node->in[0];
    return produced_by(weights, PRIM_CONSTANT);
}

/* Quantised weights take the factor in their scales. NULL if it would widen the weights. */
static Value *scale_weights(Value *weights, Value *factors)
{
    const Node *view_node = produced_by(weights, PRIM_VIEW);
    const Node *dq = produced_by_op(view_node ? view_node->in[0] : weights, S_DEQUANTIZE);
    Value *parts[3];

    if (!dq)
        return has_wide_constant(weights) ? multiply(weights, factors) : NULL;
    for (int k = 0; k < 3; k++)
        parts[k] = view_node ? reapply_view(view_node, dq->in[k]) : dq->in[k];
    return dequantize(parts[0], multiply(parts[1], factors), parts[2]);
}

static bool stays_in_range(const Node *layer, ScalarOp op, const Value *operand)
{
    const Value *bias = layer->in[IN_BIAS];
    Magnitudes given = magnitudes_of(operand),
               biases = bias ? magnitudes_of(bias) : (Magnitudes){0};

    if (op != S_MUL)
        return biases.greatest + given.greatest <= type_largest(operand->type);
    return can_scale(operand->type, magnitudes_of(layer->in[IN_WEIGHTS]), given) &&
           (!bias || can_scale(operand->type, biases, given));
}

static Value *fold_operand(const Node *layer, ScalarOp op, Value *operand)
{
    Value *weights = layer->in[IN_WEIGHTS], *bias = layer->in[IN_BIAS];
    Value *vector = channel_constant(operand);

    if (!vector || !is_made_of_constants(weights) || (bias && !is_made_of_constants(bias)) ||
        !stays_in_range(layer, op, operand))
        return NULL;
    if (op == S_MUL) {
        weights = scale_weights(
            weights, along_axis(vector, weight_channel_axis(layer), weights->shape.rank));
        if (!weights)
            return NULL;
    }
    if (bias)
        bias = binary(op, bias, vector);
    else if (op != S_MUL)
        bias = op == S_ADD ? vector : unary(S_NEG, vector);
    return clone_node(module_of(vector), layer, (Value *[]){layer->in[IN_DATA], weights, bias}, 3)
        ->out[0];
}

Value *rule_fold_into_weights(Node *n)
{
    ScalarOp op = n->prim == PRIM_MAP ? last_step(n->expr)->op : S_INPUT;

    if ((op != S_ADD && op != S_SUB && op != S_MUL) || !produced_by_op(n->out[0], op) ||
        !is_float(n->out[0]->type))
        return NULL;
    for (int k = 0; k < (op == S_SUB ? 1 : 2); k++) {
        const Node *layer = n->in[k]->node;
        if (n->in[k]->uses == 1 && (layer->prim == PRIM_CONV || layer->prim == PRIM_MATMUL))
            return fold_operand(layer, op, n->in[1 - k]);
    }
    return NULL;
}
