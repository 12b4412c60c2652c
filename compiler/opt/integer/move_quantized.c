/* move(dequantize(q)) -> dequantize(move(q)), for primitives that only choose among elements.
 *
 * Exact, since a positive scale keeps the order. Where elements of several scales meet, the
 * quantize that follows is applied to each part instead. */
#include "opt/integer/quantized.h"
#include "opt/passes.h"

static bool only_chooses(const Node *n)
{
    if (n->prim == PRIM_POOL)
        return n->pool.kind == POOL_MAX;
    if (n->prim == PRIM_REDUCE)
        return n->combine.keep == KEEP_VALUE && dim_low(element_count(n->in[0]->shape)) > 0 &&
               (n->combine.op == S_MIN || n->combine.op == S_MAX);
    return n->prim == PRIM_GATHER || (n->prim == PRIM_PAD && is_number(n->in[1], 0));
}

static Value *sink_dequantize(const Node *n)
{
    Module *m = n->graph->module;
    Quantized x;

    if (!only_chooses(n) || !match_quantized(n->in[0], &x))
        return NULL;

    Value *scale = scalar(m, TYPE_FLOAT32, x.scale), *zero = integer(m, x.q->type, x.zero);
    Value *in[] = {x.q, n->prim == PRIM_PAD ? broadcast_to(zero, n->in[1]->shape) : NULL};
    if (n->prim == PRIM_GATHER)
        in[1] = n->in[1];

    Value *moved = clone_node(m, n, in, n->in_count)->out[0];
    moved->type = x.q->type;
    return dequantize(moved, scale, zero);
}

static Value *hoist_quantize(const Node *n)
{
    Module *m = n->graph->module;
    Quantizer y;
    Quantized part;

    if (!match_quantizer(n, &y) || y.x != n->in[0] || y.x->uses > 1)
        return NULL;

    const Node *joiner = y.x->node;
    if (joiner->prim != PRIM_CONCAT &&
        !(joiner->prim == PRIM_PAD && match_quantized(joiner->in[0], &part)))
        return NULL;

    Value *scale = scalar(m, TYPE_FLOAT32, y.scale), *zero = integer(m, y.type, y.zero);
    Value **in = NEW_ARRAY(m->arena, Value *, joiner->in_count);
    for (int k = 0; k < joiner->in_count; k++)
        in[k] = quantize(joiner->in[k], scale, zero);

    Value *joined = clone_node(m, joiner, in, joiner->in_count)->out[0];
    joined->type = y.type;
    return joined;
}

/* max(quantize(x), bound) -> quantize(max(x, dequantize(bound))), which becomes part of a range.
 * Exporters write a narrower type than 8 bits this way. */
static Value *hoist_clamp(const Node *n)
{
    ScalarOp op = last_step(n->expr)->op;
    Quantizer y;
    double bound;

    if ((op != S_MIN && op != S_MAX) || !produced_by_op(n->out[0], op) || n->in[0]->uses > 1 ||
        !match_quantizer(n->in[0]->node, &y) || !uniform_number(n->in[1], &bound) ||
        y.scale < 1e-30 || y.scale > 1e30)
        return NULL;

    const Node *quantizer = n->in[0]->node;
    Value *clamped = with_number(op, quantizer->in[0], (bound - y.zero) * y.scale);
    return rebuild(quantizer, 0, clamped)->out[0];
}

Value *rule_move_quantized(Node *n)
{
    if (n->prim != PRIM_MAP)
        return sink_dequantize(n);
    return produced_by_op(n->out[0], S_QUANTIZE) ? hoist_quantize(n) : hoist_clamp(n);
}
