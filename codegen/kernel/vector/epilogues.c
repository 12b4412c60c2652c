/* Applying an epilogue to a vector of results, and storing it. */
#include "kernel/vector/vector.h"

static void store_lane_by_lane(Kernel *k, Text *out, const char *index, const char *value,
                               const char *channel, const char *count)
{
    ElemType type = result_type(k->node);
    const char *lanes = declare_lanes(k, out, type);

    store_vector(k, out, &(Operand){.name = lanes, .type = type}, "0", value, NULL);
    text_open(out, "for (int lane = 0; lane < %s; lane++)", count ? count : "OX_VF_LANES");
    store_result(k, out, format(k->arena, "%s + lane", index), format(k->arena, "%s[lane]", lanes),
                 channel ? format(k->arena, "%s + lane", channel) : NULL);
    text_close(out);
}

static void store_whole_vector(Kernel *k, Text *out, const char *index, const char *value,
                               const char *channel, const char *count)
{
    const Node *n = k->node;
    int operand_count = n->in_count - n->expr_start;
    const char **operands = NEW_ARRAY(k->arena, const char *, operand_count);

    for (int i = 0; i < operand_count; i++)
        operands[i] =
            load_vector(k, out, epilogue_operand(k, i), epilogue_index(k, i, index, channel),
                        dim(spread_of(n->in[n->expr_start + i]) != SPREAD_SCALAR), count);
    if (n->expr)
        value = vector_expr_code(k, out, n->expr, operands, value);
    store_vector(k, out, &(Operand){.name = "y", .type = n->out[0]->type}, index, value, count);
}

void store_vector_result(Kernel *k, Text *out, const char *index, const char *value,
                         const char *channel, const char *count)
{
    const Expr *expr = k->node->expr;

    if (prefers_vectors(k->isa, expr))
        store_whole_vector(k, out, index, value, channel, count);
    else if (k->isa->lanes == 1)
        store_result(k, out, index, format(k->arena, "OX_LANE(%s, 0)", value), channel);
    else
        store_lane_by_lane(k, out, index, value, channel, count);
}

bool has_long_epilogue(const KernelPlan *plan)
{
    enum { MOST_REPEATED_STEPS = 10 };
    const Expr *expr = plan->node->expr;

    if (plan->goal == GOAL_FLASH)
        return true;
    for (int i = 0; expr && i < expr->count; i++)
        if (scalar_info(expr->items[i].op)->is_costly && expr->items[i].op != S_DIV)
            return true;
    return expr &&
           (expr->count > MOST_REPEATED_STEPS || (plan->isa->lanes > 1 && !has_vector_form(expr)));
}
