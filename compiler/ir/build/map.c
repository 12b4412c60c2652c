/* Element-by-element arithmetic. */
#include "ir/build.h"
#include "ir/known.h"

Value *map(const Expr *expr, Value *const *operands, int count, Shape shape)
{
    Module *m = module_of(operands[0]);
    Value **full = NEW_ARRAY(m->arena, Value *, count);

    for (int i = 0; i < count; i++)
        full[i] = broadcast_to(operands[i], shape);

    Node *n = add_node(m, PRIM_MAP, full, count);
    n->expr = expr;
    n->expr_start = 0;
    return add_output(n, last_step(expr)->type, shape);
}

static Value *fold_step(Step step, Value *const *operands, Shape shape)
{
    int arity = scalar_info(step.op)->arity;
    const Dim *known[3] = {0};
    Dim elements[MOST_KNOWN_DIMS];

    if (is_float(step.type) || is_string(step.type) || is_packed(step.type))
        return NULL;
    for (int i = 0; i < arity; i++)
        if (!known_dims(operands[i]) || !(known[i] = known_dims(broadcast_to(operands[i], shape))))
            return NULL;
    for (int64_t at = 0; at < most_elements(shape); at++) {
        Dim args[3] = {0};
        for (int i = 0; i < arity; i++)
            args[i] = known[i][at];
        if (!fold_scalar(step.op, step.type, args, &elements[at]))
            return NULL;
    }
    return dimension_tensor(module_of(operands[0]), step.type, shape, elements);
}

static Shape common_shape(Value *const *operands, int count)
{
    Shape shape = operands[0]->shape;

    for (int i = 1; i < count; i++)
        shape = broadcast_shapes(module_of(operands[0]), shape, operands[i]->shape);
    return shape;
}

/* Along an axis that every operand is broadcast on, the result is computed once. */
static Value *apply(Step step, Value *const *operands, int arity)
{
    Module *m = module_of(operands[0]);
    Shape shape = common_shape(operands, arity);
    Value *compact[3] = {0};
    Expr *expr = NEW(m->arena, Expr);

    for (int i = 0; i < arity; i++) {
        compact[i] = without_broadcast(broadcast_to(operands[i], shape));
        step.args[i] = add_step(m->arena, expr, (Step){S_INPUT, operands[i]->type, .args = {i}});
    }
    add_step(m->arena, expr, step);

    Shape compact_shape = common_shape(compact, arity);
    Value *folded = fold_step(step, compact, compact_shape);
    return broadcast_to(folded ? folded : map(expr, compact, arity, compact_shape), shape);
}

static Value *arithmetic(ScalarOp op, Value *const *operands, int arity)
{
    const ScalarInfo *info = scalar_info(op);
    ElemType given = operands[0]->type, working = computed_type(given);
    Value *converted[2] = {0};

    if (!is_float(working) && !info->for_integers)
        working = TYPE_FLOAT64;
    for (int i = 0; i < arity; i++) {
        ASSERT(module_of(operands[0])->context, operands[i]->type == given);
        converted[i] = cast(operands[i], working);
    }

    Value *y =
        apply((Step){.op = op, .type = info->is_test ? TYPE_BOOL : working}, converted, arity);
    return info->is_test ? y : cast(y, given);
}

Value *copy_of(Value *x)
{
    Arena *arena = module_of(x)->arena;
    Expr *identity = NEW(arena, Expr);

    add_step(arena, identity, (Step){.op = S_INPUT, .type = x->type});
    return map(identity, &x, 1, x->shape);
}

Value *unary(ScalarOp op, Value *x)
{
    return arithmetic(op, &x, 1);
}

Value *binary(ScalarOp op, Value *a, Value *b)
{
    return arithmetic(op, (Value *[]){a, b}, 2);
}

Value *with_number(ScalarOp op, Value *x, double number)
{
    return binary(op, x, number_like(x, number));
}

Value *where(Value *condition, Value *a, Value *b)
{
    Value *operands[] = {condition, a, b};
    double truth;

    ASSERT(module_of(a)->context, condition->type == TYPE_BOOL && a->type == b->type);
    if (uniform_number(condition, &truth))
        return broadcast_to(truth ? a : b, common_shape(operands, 3));
    return apply((Step){.op = S_SELECT, .type = a->type}, operands, 3);
}

Value *clamp(Value *x, double low, double high)
{
    return with_number(S_MIN, with_number(S_MAX, x, low), high);
}

/* Widens a uniform constant at once. These are common, and the evaluator is slow to start. */
static Value *widen_scalar(Value *x, ElemType type)
{
    double number;

    if (!is_float(type) || !holds_every_value(type, x->type) || !uniform_number(x, &number))
        return NULL;
    return broadcast_to(scalar(module_of(x), type, number), x->shape);
}

/* A 64-bit integer as a double that a second rounding, to a narrow float, can't tell from it: bits
 * that don't fit leave a trace in the lowest one that does. */
static Value *to_double_keeping_ties(Value *x)
{
    enum { SPARE_BITS = 0x7ff };
    Value *nearest = cast(x, TYPE_FLOAT64), *mask = number_like(x, SPARE_BITS);
    Value *traced = binary(S_OR, x, add(binary(S_AND, x, mask), mask));
    Value *odd = cast(binary(S_AND, traced, unary(S_NOT, mask)), TYPE_FLOAT64);

    return where(binary(S_EQUAL, cast(nearest, x->type), x), nearest, odd);
}

Value *cast_with(Value *x, ElemType type, CastMode mode)
{
    if (x->type == type)
        return x;

    Value *folded = widen_scalar(x, type);
    if (folded)
        return folded;

    /* Narrow types convert to and from their computed types alone; a double needs no detour. */
    if (computed_type(x->type) != x->type && computed_type(x->type) != type)
        return cast_with(widen(x), type, mode);
    if (is_narrow_float(type) && !is_float(x->type))
        x = type_bits(x->type) == 64 && type_largest(type) > 0x1p53
                ? to_double_keeping_ties(x)
                : cast(x, holds_every_value(TYPE_FLOAT32, x->type) ? TYPE_FLOAT32 : TYPE_FLOAT64);
    if (is_packed(type) && !is_float(type))
        x = cast(x, computed_type(type));
    if (!is_narrow_float(type) || type_bits(type) != 8)
        mode = (CastMode){0};
    return apply((Step){.op = S_CAST, .type = type, .mode = mode}, &x, 1);
}

Value *cast(Value *x, ElemType type)
{
    return cast_with(x, type, (CastMode){SATURATE_ALWAYS, ROUND_UP});
}

Value *bitcast(Value *x, ElemType type)
{
    if (x->type == type)
        return x;
    return apply((Step){.op = S_BITCAST, .type = type}, &x, 1);
}

Value *widen(Value *x)
{
    return cast(x, computed_type(x->type));
}

Value *quantize(Value *x, Value *scale, Value *zero)
{
    return apply((Step){.op = S_QUANTIZE, .type = zero->type}, (Value *[]){x, scale, zero}, 3);
}

Value *dequantize(Value *q, Value *scale, Value *zero)
{
    return apply((Step){.op = S_DEQUANTIZE, .type = TYPE_FLOAT32}, (Value *[]){q, scale, zero}, 3);
}

Value *requantize(Value *sums, Value *multipliers, const Rounding *rounding, ElemType type)
{
    return apply((Step){S_REQUANTIZE, type, .rounding = rounding}, (Value *[]){sums, multipliers},
                 2);
}

Value *requantize_like(const Node *like, Value *sums)
{
    Value *compact = without_broadcast(like->in[1]);
    Value *y = requantize(sums, reshape(compact, SHAPE(dim_at(compact->shape, -1))),
                          last_step(like->expr)->rounding, like->out[0]->type);

    inherit_origins(storage_of(y)->node, like);
    return y;
}
