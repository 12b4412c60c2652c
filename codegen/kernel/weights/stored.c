#include "kernel/weights/stored.h"

#include "ir/known.h"

enum { DEEPEST = 32 };

static const StoredWeights unknown = {0};

static StoredWeights trace_value(const Value *v, int depth);

static bool is_bare(StoredWeights w)
{
    return w.codes && !w.zeros && !w.scales && !w.rounding;
}

static StoredWeights uniform(const Value *like, const Step *step)
{
    Arena *arena = module_of(like)->arena;
    Tensor *one = new_tensor(arena, step->type, SCALAR_SHAPE);

    store_scalar(step->type, one->data, 0, step->constant);
    return (StoredWeights){.codes =
                               tensor_view(arena, one, like->shape, &(Access){.offset = dim(0)})};
}

static StoredWeights converted(StoredWeights w, ElemType from, ElemType to)
{
    if (holds_every_value(to, from))
        return w;
    if (w.rounding || from != TYPE_FLOAT32 || (to != TYPE_FLOAT16 && to != TYPE_BFLOAT16))
        return unknown;
    w.rounding = to;
    return w;
}

static StoredWeights shifted(StoredWeights w, StoredWeights zeros)
{
    if (!is_bare(w) || !is_bare(zeros))
        return unknown;
    w.zeros = zeros.codes;
    return w;
}

static StoredWeights scaled(StoredWeights w, StoredWeights scales)
{
    if (!w.codes || w.scales || w.rounding || !is_bare(scales))
        return unknown;
    w.scales = scales.codes;
    return w;
}

static StoredWeights trace_step(const Node *map, const Step *step, int depth)
{
    StoredWeights args[3] = {0};
    bool is_arithmetic = (step->op == S_SUB || step->op == S_MUL) && step->type == TYPE_FLOAT32;

    if (step->op == S_INPUT)
        return trace_value(map->in[step->args[0]], depth + 1);
    if (step->op == S_CONSTANT)
        return uniform(map->out[0], step);
    if (depth > DEEPEST || (!is_arithmetic && step->op != S_CAST && step->op != S_DEQUANTIZE))
        return unknown;
    for (int i = 0; i < scalar_info(step->op)->arity; i++) {
        args[i] = trace_step(map, &map->expr->items[step->args[i]], depth + 1);
        if (!args[i].codes)
            return unknown;
    }
    switch (step->op) {
    case S_CAST:
        return converted(args[0], map->expr->items[step->args[0]].type, step->type);
    case S_SUB:
        return shifted(args[0], args[1]);
    case S_MUL:
        return scaled(args[0], args[1]);
    default:
        return scaled(shifted(args[0], args[2]), args[1]);
    }
}

static StoredWeights trace_view(const Node *view, int depth)
{
    StoredWeights w = trace_value(view->in[0], depth + 1);
    const Tensor **parts[] = {&w.codes, &w.zeros, &w.scales};

    for (int i = 0; i < COUNT_OF(parts); i++)
        if (*parts[i])
            *parts[i] = tensor_view(view->graph->module->arena, *parts[i], view->out[0]->shape,
                                    view->access);
    return w;
}

static StoredWeights trace_value(const Value *v, int depth)
{
    if (is_constant(v))
        return (StoredWeights){.codes = known_tensor(v)};
    if (depth > DEEPEST || depends_on_run_time(v->node))
        return unknown;
    if (v->node->prim == PRIM_VIEW)
        return trace_view(v->node, depth);
    return v->node->prim == PRIM_MAP ? trace_step(v->node, last_step(v->node->expr), depth)
                                     : unknown;
}

StoredWeights stored_weights(const Value *v)
{
    StoredWeights w = trace_value(v, 0);

    if (!w.codes || (type_bits(w.codes->type) > 16 && w.codes->type != TYPE_FLOAT32))
        return unknown;
    return w;
}
