/* What a plain loop takes, in cycles. Kernels without a finer estimate state a gain over this. */
#include <math.h>

#include "select/select.h"

enum { STEP_CYCLES = 6, SOFT_DOUBLE_CYCLES = 80 };

static double operation_cycles(const Isa *isa, const Expr *expr, const Step *step)
{
    const ScalarInfo *info = scalar_info(step->op);
    ElemType type =
        info->arity && !is_float(step->type) ? expr->items[step->args[0]].type : step->type;
    double soft = isa->soft_float_cycles;

    if (!info->arity)
        return 0;
    if (!is_float(type))
        return type_bits(type) == 64 ? 4 : 1.5;
    if (type == TYPE_FLOAT64)
        soft = 2 * soft + SOFT_DOUBLE_CYCLES;
    if (step->op == S_QUANTIZE)
        return 22 + soft * (expr->items[step->args[1]].op == S_CONSTANT ? 0.25 : 3.5);
    if (step->op == S_DIV || step->op == S_SQRT)
        return 14 + 2.5 * soft;
    return info->is_costly ? 45 + 14 * soft : 2 + (step->op == S_DEQUANTIZE ? 1.1 : 0.6) * soft;
}

double expr_cycles(const Isa *isa, const Node *n)
{
    double cycles = 4 + isa->cramped_cycles + 2 * (n->in_count - n->expr_start);

    for (int i = 0; i < n->expr->count; i++)
        cycles += operation_cycles(isa, n->expr, &n->expr->items[i]);
    return cycles * (double)most_elements(n->out[0]->shape);
}

static double step_cycles(const Isa *isa, const Node *n)
{
    double cycles = STEP_CYCLES + isa->cramped_cycles;
    bool has_floats = n->out_count && is_float(result_type(n));

    switch (n->prim) {
    case PRIM_CONCAT:
        return cycles / 3; /* it mostly copies whole runs */
    case PRIM_VIEW:
    case PRIM_GATHER:
    case PRIM_SCATTER:
    case PRIM_PAD:
        return cycles;
    case PRIM_SOFTMAX:
        return has_floats ? 50 + 8 * isa->soft_float_cycles : 5 * cycles;
    case PRIM_NORMALIZE:
    case PRIM_RESAMPLE:
        return 2 * cycles + 2 * has_floats * isa->soft_float_cycles;
    default:
        break;
    }
    if (has_floats && node_macs(n))
        return cycles * (1 + isa->floats.fuses_slowly) + soft_product_cycles(isa);
    return cycles + has_floats * isa->soft_float_cycles;
}

double plain_cycles(const Isa *isa, const Node *n)
{
    double outputs = n->out_count ? (double)most_elements(n->out[0]->shape) : 1;

    if (n->prim == PRIM_MAP)
        return expr_cycles(isa, n);
    return fmax(node_work(n), outputs) * step_cycles(isa, n);
}
