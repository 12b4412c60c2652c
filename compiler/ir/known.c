#include "ir/known.h"

bool is_constant(const Value *v)
{
    for (; produced_by(v, PRIM_VIEW); v = v->node->in[0])
        if (v->reads_input || depends_on_run_time(v->node))
            return false;
    return produced_by(v, PRIM_CONSTANT);
}

const Tensor *known_tensor(const Value *v)
{
    if (!is_constant(v))
        return NULL;
    if (v->node->prim == PRIM_CONSTANT)
        return v->node->tensor;

    Arena *arena = module_of(v)->arena;
    const Tensor *source = known_tensor(v->node->in[0]);
    if (!is_contiguous(v->shape, v->node->access) || v->node->access->offset.constant)
        return tensor_view(arena, source, v->shape, v->node->access);

    Tensor *reshaped = arena_copy(arena, source, 1, sizeof *source);
    reshaped->shape = v->shape;
    return reshaped;
}

static const Dim *dims_of_tensor(Arena *arena, const Tensor *t)
{
    Dim *dims = NEW_ARRAY(arena, Dim, tensor_count(t));

    for (int64_t i = 0; i < tensor_count(t); i++) {
        dims[i] = dim(load_scalar(t->type, t->data, i).i);
        if (t->type == TYPE_UINT64 && dims[i].constant < 0)
            return NULL;
    }
    return dims;
}

const Dim *known_dims(const Value *v)
{
    Arena *arena = module_of(v)->arena;
    int64_t count = most_elements(v->shape);

    if ((!is_integer(v->type) && v->type != TYPE_BOOL) || count > MOST_KNOWN_DIMS)
        return NULL;
    if (is_constant(v))
        return dims_of_tensor(arena, known_tensor(v));
    if (v->node->prim == PRIM_DIMENSION)
        return v->node->elements;
    if (v->node->prim != PRIM_VIEW || depends_on_run_time(v->node))
        return NULL;

    const Dim *source = known_dims(v->node->in[0]);
    if (!source)
        return NULL;

    /* Each Dim is treated as an opaque slot of bytes, so that tensor_view can rearrange them. */
    Tensor sizes = {string_slot_type(sizeof(Dim)), v->node->in[0]->shape, (void *)source};
    return tensor_view(arena, &sizes, v->shape, v->node->access)->data;
}

typedef struct {
    int visits_left;
    bool allows_run_time;
} VisitBudget;

static bool comes_from_constants(const Value *v, VisitBudget *walk)
{
    const Node *n = v->node;

    if ((n->prim != PRIM_MAP && n->prim != PRIM_VIEW) || --walk->visits_left < 0)
        return n->prim == PRIM_CONSTANT;
    if (!walk->allows_run_time && depends_on_run_time(n))
        return false;
    for (int k = 0; k < n->in_count; k++)
        if (!comes_from_constants(n->in[k], walk))
            return false;
    return true;
}

bool is_decoded_constant(const Value *v)
{
    return comes_from_constants(v, &(VisitBudget){.visits_left = 16, .allows_run_time = true});
}

bool is_made_of_constants(const Value *v)
{
    return comes_from_constants(v, &(VisitBudget){.visits_left = 64});
}

bool uniform_scalar(const Value *v, Scalar *value)
{
    v = storage_of(v);
    if (!produced_by(v, PRIM_CONSTANT) || is_string(v->type) || !is_uniform(v->node->tensor))
        return false;
    *value = load_scalar(v->type, v->node->tensor->data, 0);
    return true;
}

bool uniform_number(const Value *v, double *number)
{
    Scalar value;

    if (!uniform_scalar(v, &value))
        return false;
    *number = scalar_number(v->type, value);
    return true;
}

bool is_number(const Value *v, double number)
{
    double actual;

    return uniform_number(v, &actual) && actual == number;
}

Node *produced_by_op(const Value *v, ScalarOp op)
{
    Node *n = produced_by(v, PRIM_MAP);
    int arity = scalar_info(op)->arity;

    if (!n || last_step(n->expr)->op != op || n->in_count != arity || n->expr->count != arity + 1)
        return NULL;
    for (int i = 0; i < arity; i++) {
        const Step *operand = &n->expr->items[last_step(n->expr)->args[i]];
        if (operand->op != S_INPUT || operand->args[0] != i)
            return NULL;
    }
    return n;
}

static Dim is_less(Dim a, Dim b)
{
    if (always_at_most(b, a))
        return dim(0);
    return dim_min(dim_max(dim_sub(b, a), dim(0)), dim(1));
}

static Dim negation(Dim truth)
{
    return dim_sub(dim(1), truth);
}

static Dim selection(Dim truth, Dim a, Dim b)
{
    if (is_fixed(truth))
        return truth.constant ? a : b;

    /* The clamp changes no value; it keeps the interval as tight as the operands'. */
    Dim chosen = dim_add(b, dim_mul(truth, dim_sub(a, b)));
    chosen = dim_max(chosen, dim(min64(dim_low(a), dim_low(b))));
    return dim_min(chosen, dim(max64(dim_high(a), dim_high(b))));
}

static bool is_huge(Dim d)
{
    return dim_low(d) < -((int64_t)1 << 60) || dim_high(d) > (int64_t)1 << 60;
}

static bool fold_division(ScalarOp op, Dim a, Dim b, Dim *result)
{
    if (dim_low(b) < 1)
        return false;

    Dim quotient = dim_div(a, b);
    if (op != S_MOD && dim_low(a) < 0)
        quotient =
            dim_sub(dim_div(dim_max(a, dim(0)), b), dim_div(dim_max(dim_times(a, -1), dim(0)), b));
    *result = op == S_DIV ? quotient : dim_sub(a, dim_mul(quotient, b));
    return true;
}

static bool fold_logic(ScalarOp op, Dim a, Dim b, Dim *result)
{
    Dim both = dim_min(a, b), either = dim_max(a, b);

    *result = op == S_AND ? both : op == S_OR ? either : dim_sub(either, both);
    return true;
}

static bool fold_arithmetic(ScalarOp op, ElemType type, Dim a, Dim b, Dim *result)
{
    switch (op) {
    case S_ADD:
        *result = dim_add(a, b);
        return true;
    case S_SUB:
        *result = dim_sub(a, b);
        return true;
    case S_MUL:
        *result = dim_mul(a, b);
        return true;
    case S_NEG:
        *result = dim_times(a, -1);
        return true;
    case S_ABS:
        *result = dim_max(a, dim_times(a, -1));
        return true;
    case S_DIV:
    case S_REM:
    case S_MOD:
        return fold_division(op, a, b, result);
    case S_AND:
    case S_OR:
    case S_XOR:
        return type == TYPE_BOOL && fold_logic(op, a, b, result);
    case S_NOT:
        *result = negation(a);
        return type == TYPE_BOOL;
    default:
        return false;
    }
}

bool fold_scalar(ScalarOp op, ElemType type, const Dim *args, Dim *result)
{
    Dim a = args[0], b = scalar_info(op)->arity > 1 ? args[1] : dim(0);
    bool is_tame = true;

    for (int i = 0; i < scalar_info(op)->arity; i++)
        is_tame &= !is_huge(args[i]);

    bool is_decided = is_tame || (is_fixed(a) && is_fixed(b)) || dim_high(a) < dim_low(b) ||
                      dim_high(b) < dim_low(a);
    if (op == S_CAST && type != TYPE_BOOL)
        *result = a;
    else if (op == S_SELECT && (is_tame || is_fixed(a)))
        *result = selection(a, b, args[2]);
    else if ((op == S_MIN || op == S_MAX) && is_decided)
        *result = op == S_MIN ? dim_min(a, b) : dim_max(a, b);
    else if ((op == S_LESS || op == S_LESS_EQUAL) && is_decided)
        *result = op == S_LESS ? is_less(a, b) : negation(is_less(b, a));
    else if ((op == S_EQUAL || op == S_CAST) && is_decided) {
        Dim below = is_less(a, b), differs = dim_max(below, is_less(b, a));
        *result = op == S_EQUAL ? negation(differs) : differs;
    } else if (!is_tame || !fold_arithmetic(op, type, a, b, result) || is_huge(*result))
        return false;
    return dim_low(*result) >= type_lowest(type) && dim_high(*result) <= type_highest(type);
}
