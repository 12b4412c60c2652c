/* to_integer(f(to_float(x))) -> f(x), where f only copies or chooses values.
 *
 * Exact, as long as the float type holds every integer that goes in. Exporters and `onnxc lower`
 * write such detours around operators whose opset lacks integers; without them, a core that has no
 * FPU gets integer code. A cast that loses something stays, since the model asked for it. */
#include <math.h>

#include "opt/passes.h"
#include "opt/rewrite.h"

enum { MOST_VISITS = 64, MOST_CONSTANT_ELEMENTS = 64 * 1024 };

typedef struct {
    ElemType type; /* the integer type to compute in */
    int visits;
} Detour;

static Value *constant_as_integers(Value *v, ElemType type)
{
    Value *compact = without_broadcast(v);

    if (most_elements(compact->shape) > MOST_CONSTANT_ELEMENTS || !is_constant(compact))
        return NULL;

    const Tensor *t = known_tensor(compact);
    Tensor *whole = new_tensor(module_of(v)->arena, type, t->shape);
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        set_number(whole, i, tensor_number(t, i));
        if (tensor_number(whole, i) != tensor_number(t, i) || fabs(tensor_number(t, i)) > 0x1p53)
            return NULL;
    }
    return broadcast_to(constant(module_of(v), whole), v->shape);
}

static bool keeps_values(const Node *n)
{
    if (n->prim == PRIM_REDUCE)
        return (n->combine.op == S_MIN || n->combine.op == S_MAX) && n->combine.keep == KEEP_VALUE;
    if (n->prim == PRIM_POOL)
        return n->pool.kind == POOL_MAX;
    return n->prim == PRIM_VIEW || n->prim == PRIM_PAD || n->prim == PRIM_CONCAT;
}

/* The float value v as integers, or NULL if that can't be shown to be exact. */
static Value *as_integers(Detour *d, Value *v);

static Value *rebuild_on_integers(Detour *d, const Node *n)
{
    Module *m = n->graph->module;
    Value **in = NEW_ARRAY(m->arena, Value *, n->in_count);

    for (int i = 0; i < n->in_count; i++)
        if (!(in[i] = is_float(n->in[i]->type) ? as_integers(d, n->in[i]) : n->in[i]))
            return NULL;
    if (n->prim == PRIM_MAP)
        return last_step(n->expr)->op == S_SELECT ? where(in[0], in[1], in[2])
                                                  : binary(last_step(n->expr)->op, in[0], in[1]);

    Value *y = clone_node(m, n, in, n->in_count)->out[0];
    y->type = d->type;
    return y;
}

/* Whether v is a min or a max whose bound lies outside the type's range, so that it does nothing.
 */
static bool has_idle_bound(const Value *v, ElemType type)
{
    double bound;

    if (produced_by_op(v, S_MIN))
        return uniform_number(v->node->in[1], &bound) && bound > type_largest(type);
    return produced_by_op(v, S_MAX) && uniform_number(v->node->in[1], &bound) &&
           bound < (double)type_lowest(type);
}

static Value *as_integers(Detour *d, Value *v)
{
    const Node *n = v->node;

    if (++d->visits > MOST_VISITS)
        return NULL;
    if (is_constant(v))
        return constant_as_integers(v, d->type);
    if (produced_by_op(v, S_CAST)) {
        Value *x = n->in[0];
        if (!holds_every_value(v->type, x->type))
            return NULL;
        if (is_float(x->type))
            return as_integers(d, x);
        return holds_every_value(d->type, x->type) ? cast(x, d->type) : NULL;
    }
    if (has_idle_bound(v, d->type))
        return as_integers(d, n->in[0]);
    if (produced_by_op(v, S_MIN) || produced_by_op(v, S_MAX) || produced_by_op(v, S_SELECT) ||
        (keeps_values(n) && !n->expr))
        return rebuild_on_integers(d, n);
    return NULL;
}

/* The integer type that v was cast from, perhaps behind a view; or TYPE_NONE. */
static ElemType type_before_cast(const Value *v)
{
    const Node *n = produced_by_op(produced_by(v, PRIM_VIEW) ? v->node->in[0] : v, S_CAST);

    return n && is_integer(n->in[0]->type) ? computed_type(n->in[0]->type) : TYPE_NONE;
}

Value *rule_cancel_float_detours(Node *n)
{
    Value *v = n->out[0];
    Detour d = {0};

    if (n->prim != PRIM_MAP || is_float(v->type) || is_packed(v->type) || !is_float(n->in[0]->type))
        return NULL;
    if (produced_by_op(v, S_CAST)) {
        d.type = v->type;
        return as_integers(&d, n->in[0]);
    }
    if (!produced_by_op(v, S_LESS) && !produced_by_op(v, S_LESS_EQUAL) &&
        !produced_by_op(v, S_EQUAL))
        return NULL;
    d.type = type_before_cast(n->in[0]) ? type_before_cast(n->in[0]) : type_before_cast(n->in[1]);
    return d.type ? rebuild_on_integers(&d, n) : NULL;
}
