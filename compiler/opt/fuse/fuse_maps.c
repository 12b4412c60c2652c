/* map(map(x)) -> map(x), with constants written into the expression. */
#include "opt/fuse/fusion.h"
#include "opt/layout/views.h"
#include "opt/passes.h"

enum { MOST_STEPS = 96, MOST_OPERANDS = 12 };

typedef struct {
    Arena *arena;
    Expr expr;
    Values operands;
    LIST(const Node *) absorbed;
    int spare_steps, spare_operands;
} Fusion;

static int read_operand(Fusion *f, Value *v)
{
    Step step = {.op = S_CONSTANT, .type = v->type};

    if (!is_narrow_float(v->type) && uniform_scalar(v, &step.constant))
        return add_step(f->arena, &f->expr, step);

    int index = 0;
    while (index < f->operands.count && f->operands.items[index] != v)
        index++;
    if (index == f->operands.count)
        list_add(f->arena, &f->operands, v);
    return add_step(f->arena, &f->expr, (Step){S_INPUT, v->type, .args = {index}});
}

/* Widening again where it is needed is cheaper than storing the wide copy. */
static bool only_widens(const Node *n)
{
    for (int i = 0; i < n->expr->count; i++) {
        ScalarOp op = n->expr->items[i].op;
        if (scalar_info(op)->arity && op != S_CAST && op != S_DEQUANTIZE)
            return false;
    }
    return n->in_count == 1 && type_bits(n->in[0]->type) < type_bits(n->out[0]->type);
}

static int times_read(const Node *n, const Value *v)
{
    int count = 0;

    for (int k = 0; k < n->in_count; k++)
        count += n->in[k] == v;
    return count;
}

/* The map behind operand `v`, if its work should be done in place of reading it. */
static const Node *absorbable(const Fusion *f, const Node *n, const Value *v)
{
    const Node *view_node = produced_by(v, PRIM_VIEW);
    const Node *inner = produced_by(view_node ? view_node->in[0] : v, PRIM_MAP);

    if (!inner || inner->expr->count > f->spare_steps || inner->in_count > f->spare_operands + 1)
        return NULL;
    if (last_step(inner->expr)->op == S_REQUANTIZE)
        return NULL; /* it is its layer's whole epilogue, which integer kernels do in registers */
    if (!fills_shape(v))
        return NULL; /* it would be computed again for each copy */

    bool is_only_reader = v->uses == times_read(n, v) && (!view_node || inner->out[0]->uses == 1);
    return is_only_reader || only_widens(inner) ? inner : NULL;
}

static int absorb_operand(Fusion *f, const Node *n, Value *v)
{
    const Node *inner = absorbable(f, n, v), *view_node = produced_by(v, PRIM_VIEW);
    Value *operands[MOST_OPERANDS + 1];
    int steps[MOST_OPERANDS + 1];

    if (!inner)
        return read_operand(f, v);
    for (int k = 0; k < inner->in_count; k++) {
        operands[k] = view_node ? reapply_view(view_node, inner->in[k]) : inner->in[k];
        if (view_node && is_nested(operands[k]) && source_of(operands[k]) == inner->in[k] &&
            stored_elements(inner->in[k]) > 1)
            return read_operand(f, v); /* the two views don't merge, which would cost a copy */
    }
    for (int k = 0; k < inner->in_count; k++)
        steps[k] = read_operand(f, operands[k]);
    f->spare_steps -= inner->expr->count;
    f->spare_operands -= inner->in_count - 1;
    list_add(f->arena, &f->absorbed, inner);
    return append_steps(f->arena, &f->expr, inner->expr, steps, 0);
}

static Value *fuse_maps(Node *n)
{
    if (n->prim != PRIM_MAP)
        return NULL;

    Fusion f = {.arena = n->graph->module->arena,
                .spare_steps = MOST_STEPS - n->expr->count,
                .spare_operands = MOST_OPERANDS - n->in_count};
    int *steps = NEW_ARRAY(f.arena, int, n->in_count);
    for (int k = 0; k < n->in_count; k++) {
        int first = 0;
        while (n->in[first] != n->in[k])
            first++;
        steps[k] = first < k ? steps[first] : absorb_operand(&f, n, n->in[k]);
    }

    int result = append_steps(f.arena, &f.expr, n->expr, steps, 0);
    if (!f.operands.count || (!f.absorbed.count && f.operands.count == n->in_count))
        return NULL;

    Value *fused = map(trim_expr(f.arena, &f.expr, result), f.operands.items, f.operands.count,
                       n->out[0]->shape);
    for (int i = 0; i < f.absorbed.count; i++)
        inherit_origins(fused->node, f.absorbed.items[i]);
    return fused;
}

bool pass_fuse_maps(Graph *g)
{
    return apply_rule(g, fuse_maps);
}
