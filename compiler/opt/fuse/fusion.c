#include "opt/fuse/fusion.h"

int append_steps(Arena *arena, Expr *expr, const Expr *body, const int *operands, int result)
{
    int *moved_to = NEW_ARRAY(arena, int, body->count);

    for (int i = 0; i < body->count; i++) {
        Step step = body->items[i];
        for (int k = 0; k < scalar_info(step.op)->arity; k++)
            step.args[k] = moved_to[step.args[k]];
        if (step.op == S_INPUT && operands)
            moved_to[i] = operands[step.args[0]];
        else
            moved_to[i] = step.op == S_RESULT ? result : add_step(arena, expr, step);
    }
    return moved_to[body->count - 1];
}

const Expr *as_epilogue(const Node *map_node, int result_operand, Values *operands)
{
    Arena *arena = map_node->graph->module->arena;
    Expr *epilogue = trim_expr(arena, map_node->expr, map_node->expr->count - 1);

    for (int k = 0; k < map_node->in_count; k++)
        if (k != result_operand)
            list_add(arena, operands, map_node->in[k]);
    for (int i = 0; i < epilogue->count; i++) {
        Step *step = &epilogue->items[i];
        if (step->op == S_INPUT && step->args[0] == result_operand)
            *step = (Step){.op = S_RESULT, .type = step->type};
        else if (step->op == S_INPUT)
            step->args[0] -= step->args[0] > result_operand;
    }
    return epilogue;
}
