/* Exact identities. */
#include <math.h>

#include "opt/layout/views.h"
#include "opt/passes.h"

static Value *merge_views(Node *n)
{
    if (!is_nested(n->out[0]))
        return NULL;

    Value *merged = reapply_view(n, n->in[0]);
    return source_of(merged) != n->in[0] ? merged : NULL;
}

/* x * 1, x / 1, x + 0 and x - 0. A float's -0 + 0 is +0, so that one stays. */
static Value *drop_neutral_operand(const Value *v)
{
    Value **in = v->node->in;
    double zero;

    if (produced_by_op(v, S_MUL) && is_number(in[0], 1))
        return in[1];
    if ((produced_by_op(v, S_MUL) || produced_by_op(v, S_DIV)) && is_number(in[1], 1))
        return in[0];
    if (produced_by_op(v, S_SUB) && uniform_number(in[1], &zero))
        return zero == 0 && !signbit(zero) ? in[0] : NULL;
    if (produced_by_op(v, S_ADD) && !is_float(v->type) && is_number(in[1], 0))
        return in[0];
    return NULL;
}

/* v's node if it is `op`, looking through a view. *operand is its first operand, seen as v is. */
static const Node *op_behind_view(Value *v, ScalarOp op, Value **operand)
{
    const Node *view_node = produced_by(v, PRIM_VIEW);
    const Node *n = produced_by_op(view_node ? view_node->in[0] : v, op);

    if (n)
        *operand = view_node ? reapply_view(view_node, n->in[0]) : n->in[0];
    return n;
}

/* Whether a float32 value is sure to be a float16: one that was widened, and perhaps clipped. */
static bool fits_float16(const Value *v, int depth)
{
    enum { DEEPEST = 3 };
    uint16_t code;
    Scalar number;

    if (uniform_scalar(v, &number)) {
        store_scalar(TYPE_FLOAT16, &code, 0, number);
        return load_scalar(TYPE_FLOAT16, &code, 0).f == number.f;
    }
    if (produced_by_op(v, S_MIN) || produced_by_op(v, S_MAX))
        return depth < DEEPEST && fits_float16(v->node->in[0], depth + 1) &&
               fits_float16(v->node->in[1], depth + 1);
    return produced_by_op(v, S_CAST) && v->node->in[0]->type == TYPE_FLOAT16;
}

/* cast(cast(x)) -> x, when the type between holds every value that x can have. */
static Value *cancel_casts(const Value *v)
{
    const Node *outer = produced_by_op(v, S_CAST);
    Value *x;

    if (!outer || !op_behind_view(outer->in[0], S_CAST, &x) || x->type != v->type)
        return NULL;
    if (v->type == TYPE_FLOAT8E5M2 && last_step(outer->expr)->mode.saturation)
        return NULL; /* its infinities would not come back */
    if (v->type == TYPE_FLOAT32 && outer->in[0]->type == TYPE_FLOAT16 &&
        fits_float16(source_of(x), 0))
        return x;
    return holds_every_value(outer->in[0]->type, v->type) ? x : NULL;
}

static bool same_number(const Value *a, const Value *b)
{
    double number;

    return uniform_number(a, &number) && is_number(b, number);
}

/* quantize(dequantize(q)) -> q, when both have one scale and zero point, and float can tell the
 * steps apart. */
static Value *cancel_quantization(const Value *v)
{
    const Node *outer = produced_by_op(v, S_QUANTIZE), *inner;
    Value *q;
    double scale;

    if (!outer || !(inner = op_behind_view(outer->in[0], S_DEQUANTIZE, &q)) || q->type != v->type)
        return NULL;
    if (!same_number(inner->in[1], outer->in[1]) || !same_number(inner->in[2], outer->in[2]))
        return NULL;
    uniform_number(outer->in[1], &scale);
    return type_bits(q->type) <= 16 && scale > 1e-30 && scale < 1e30 ? q : NULL;
}

static Value *simplify(Node *n)
{
    Value *v = n->out[0], *simpler;

    if (!most_elements(v->shape) && n->prim != PRIM_CONSTANT && n->prim != PRIM_INPUT &&
        !is_constant(v) && shape_is_fixed(v->shape))
        return constant(module_of(v), new_tensor(module_of(v)->arena, v->type, v->shape));
    if (n->prim == PRIM_VIEW)
        return merge_views(n);
    if ((simpler = drop_neutral_operand(v)) || (simpler = cancel_casts(v)))
        return simpler;
    return cancel_quantization(v);
}

static void drop_passed_checks(Graph *g)
{
    int kept = 0;

    for (int i = 0; i < g->nodes.count; i++) {
        Node *n = g->nodes.items[i];
        if (n->prim != PRIM_CHECK || !n->in_count || !is_number(n->in[0], 1))
            g->nodes.items[kept++] = n;
    }
    g->nodes.count = kept;
}

bool pass_simplify(Graph *g)
{
    drop_passed_checks(g);
    return apply_rule(g, simplify);
}
