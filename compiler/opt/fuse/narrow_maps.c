/* The maps that a bf16 or fp16 model has between its heavy nodes. */
#include "ir/known.h"
#include "opt/fuse/fusion.h"

static bool is_half(ElemType type)
{
    return type == TYPE_BFLOAT16 || type == TYPE_FLOAT16;
}

bool widens_half(const Node *map_node)
{
    const Step *last = last_step(map_node->expr);

    return last->op == S_CAST && last->type == TYPE_FLOAT32 &&
           is_half(map_node->expr->items[last->args[0]].type);
}

bool only_rounds(const Node *map_node)
{
    bool rounds = false;

    for (const Step *step = map_node->expr->items; step < LIST_END(*map_node->expr); step++) {
        bool is_test = step->op == S_SELECT || step->op == S_EQUAL || step->op == S_NOT;
        if (scalar_info(step->op)->arity && step->op != S_CAST && !is_test)
            return false;
        if (!is_half(step->type) && step->type != TYPE_FLOAT32 && step->type != TYPE_BOOL)
            return false;
        rounds |= is_half(step->type);
    }
    return rounds && map_node->in_count == 1;
}

/* The float32 twin of a narrow step, which `expr` has at `own`. `wide` has those of earlier ones.
 */
static Step widened(const Node *map_node, const Step *step, const int *own, const int *wide)
{
    const int *args = step->args;
    double number;

    if (step->op == S_SELECT)
        return (Step){S_SELECT, TYPE_FLOAT32, .args = {own[args[0]], wide[args[1]], wide[args[2]]}};
    if (step->op == S_INPUT && uniform_number(map_node->in[args[0]], &number))
        return (Step){S_CONSTANT, TYPE_FLOAT32, .constant = scalar_of(TYPE_FLOAT32, number)};
    return (Step){S_CAST, TYPE_FLOAT32, .args = {own[step - map_node->expr->items]}};
}

static void drop_unread_operands(Arena *arena, Node *n, Expr *expr)
{
    Values in = {0};

    for (int k = 0; k < n->in_count; k++) {
        bool is_read = false;
        for (Step *step = expr->items; step < LIST_END(*expr); step++) {
            if (step->op == S_INPUT && step->args[0] == k) {
                step->args[0] = in.count;
                is_read = true;
            }
        }
        if (is_read)
            list_add(arena, &in, n->in[k]);
    }
    n->in = in.items;
    n->in_count = in.count;
}

const Node *with_wide_choices(const Node *map_node)
{
    Arena *arena = map_node->graph->module->arena;
    const Expr *body = map_node->expr;
    int *own = NEW_ARRAY(arena, int, body->count), *wide = NEW_ARRAY(arena, int, body->count);
    Expr expr = {0};
    bool has_changed = false;

    for (int i = 0; i < body->count; i++) {
        Step step = body->items[i];
        const Step *from = step.op == S_CAST ? &body->items[step.args[0]] : NULL;
        if (from && from->op == S_SELECT && is_half(from->type) && step.type == TYPE_FLOAT32) {
            own[i] = wide[step.args[0]];
            has_changed = true;
            continue;
        }
        for (int k = 0; k < scalar_info(step.op)->arity; k++)
            step.args[k] = own[step.args[k]];
        own[i] = add_step(arena, &expr, step);
        if (is_half(step.type))
            wide[i] = add_step(arena, &expr, widened(map_node, &body->items[i], own, wide));
    }
    if (!has_changed)
        return map_node;

    Node *copy = arena_copy(arena, map_node, 1, sizeof *map_node);
    Expr *trimmed = trim_expr(arena, &expr, own[body->count - 1]);
    drop_unread_operands(arena, copy, trimmed);
    copy->expr = trimmed;
    return copy;
}
