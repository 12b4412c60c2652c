/* Scalar expressions as vector code. */
#include <math.h>
#include <string.h>

#include "kernel/vector/vector.h"

enum { LONGEST_INLINED = 40 };

/* The operations on floats that runtime_stub/vector/ has, under their own names. */
static const ScalarOp float_forms[] = {
    S_SELECT,     S_ADD,   S_SUB,     S_MUL,   S_DIV,  S_MIN,   S_MAX,  S_EQUAL, S_LESS,
    S_LESS_EQUAL, S_NEG,   S_ABS,     S_FLOOR, S_CEIL, S_ROUND, S_SQRT, S_EXP,   S_EXPM1,
    S_LOG,        S_LOG1P, S_SIGMOID, S_ERF,   S_SIN,  S_COS,   S_TANH};

static bool has_float_form(ScalarOp op)
{
    for (int i = 0; i < COUNT_OF(float_forms); i++)
        if (float_forms[i] == op)
            return true;
    return false;
}

static bool is_short_integer(ElemType type)
{
    return fits_vector(type) && type != TYPE_BOOL && !is_float(type) && type_bits(type) <= 16;
}

static bool step_has_vector_form(const Expr *expr, const Step *step)
{
    ElemType from = scalar_info(step->op)->arity ? expr->items[step->args[0]].type : TYPE_NONE;

    switch (step->op) {
    case S_INPUT:
        return fits_vector(step->type);
    case S_CONSTANT:
        return step->type == TYPE_FLOAT32 || (fits_vector(step->type) && !is_float(step->type));
    case S_RESULT:
    case S_ADD:
        return step->type == TYPE_FLOAT32 || step->type == TYPE_INT32;
    case S_CAST:
        return step->type == TYPE_FLOAT32 || (is_float(step->type) && fits_vector(step->type));
    case S_QUANTIZE:
        return is_short_integer(step->type);
    case S_DEQUANTIZE:
        return is_short_integer(from);
    case S_AND:
    case S_OR:
    case S_XOR:
    case S_NOT:
        return step->type == TYPE_BOOL;
    default:
        return has_float_form(step->op) &&
               (scalar_info(step->op)->is_test ? from : step->type) == TYPE_FLOAT32;
    }
}

bool spares_libm(const Expr *expr)
{
    for (int i = 0; i < expr->count; i++) {
        const ScalarInfo *info = scalar_info(expr->items[i].op);
        if (info->is_costly && info->arity == 1 && step_has_vector_form(expr, &expr->items[i]))
            return true;
    }
    return false;
}

/* Steps that go lane by lane, and truths that are stored, are worth it to spare a call of libm. */
bool has_vector_form(const Expr *expr)
{
    bool is_wholly_vector = last_step(expr)->type != TYPE_BOOL;

    for (int i = 0; i < expr->count; i++) {
        const Step *step = &expr->items[i];
        if (step_has_vector_form(expr, step))
            continue;
        if (!scalar_info(step->op)->arity || !fits_vector(step->type))
            return false;
        is_wholly_vector = false;
    }
    return is_wholly_vector || spares_libm(expr);
}

bool prefers_vectors(const Isa *isa, const Expr *expr)
{
    if (isa->lanes == 1 && !(isa->floats.inlines_maths && expr && spares_libm(expr)))
        return false;
    return !expr || has_vector_form(expr);
}

const char *vector_op_code(Kernel *k, ScalarOp op, const char *a, const char *b)
{
    return format(k->arena, "ox_vf_%s(%s, %s)", scalar_info(op)->name, a, b);
}

static const char *cast_code(Arena *arena, ElemType from, ElemType to, const char *x)
{
    if (is_narrow_float(to))
        return format(arena, "ox_vf_to_%s(%s)", type_info(to)->codec, x);
    if (from == TYPE_BOOL)
        return format(arena, "ox_vf_select(%s, ox_vf_set(1.0f), ox_vf_set(0.0f))", x);
    return format(arena, "ox_vf_of_%s(%s)", is_float(from) ? type_info(from)->codec : "vi", x);
}

/* The earlier step that one function does along with this one, or NULL. Those are 1 + erf(x) and
 * 1 + tanh(x), as in every GELU, and a float32's way to float16 and back. */
static const Step *absorbed_step(const Expr *expr, const Step *step, const int *uses)
{
    const Step *first = &expr->items[step->args[0]];

    if (step->op == S_CAST && step->type == TYPE_FLOAT32 && first->op == S_CAST &&
        first->type == TYPE_FLOAT16 && uses[step->args[0]] == 1)
        return first;
    for (int i = 0; step->op == S_ADD && step->type == TYPE_FLOAT32 && i < 2; i++) {
        const Step *curve = &expr->items[step->args[i]], *one = &expr->items[step->args[1 - i]];
        if ((curve->op == S_ERF || curve->op == S_TANH) && uses[step->args[i]] == 1 &&
            one->op == S_CONSTANT && one->constant.f == 1)
            return curve;
    }
    return NULL;
}

static const char *absorbing_function(const Step *absorbed)
{
    return absorbed->op == S_CAST  ? "ox_vf_through_f16"
           : absorbed->op == S_ERF ? "ox_vf_erf_plus_one"
                                   : "ox_vf_tanh_plus_one";
}

static bool is_bound(const Step *step)
{
    return step->op == S_CONSTANT && !isnan(step->constant.f);
}

static const char *step_code(Arena *arena, const Expr *expr, const Step *step,
                             const char *const *code)
{
    const ScalarInfo *info = scalar_info(step->op);
    const Step *first = &expr->items[step->args[0]], *second = &expr->items[step->args[1]];
    const char *a = code[step->args[0]], *b = code[step->args[1]];
    Text arguments = new_text(arena);

    if (step->op == S_CAST)
        return cast_code(arena, first->type, step->type, a);
    if (step->op == S_QUANTIZE)
        return format(arena, "ox_vf_quantize(ox_vf_div(%s, %s), %s, %" PRId64 ", %" PRId64 ")", a,
                      b, code[step->args[2]], type_lowest(step->type), type_highest(step->type));
    if ((step->op == S_MIN || step->op == S_MAX) && (is_bound(first) || is_bound(second)))
        return format(arena, "ox_vf_at_%s(%s, %s)", step->op == S_MIN ? "most" : "least",
                      is_bound(second) ? a : b, is_bound(second) ? b : a);
    for (int i = 0; i < info->arity; i++)
        text_join(&arguments, ", ", code[step->args[i]]);
    return format(arena, "%s_%s(%s)", info->is_test ? "ox_vf" : vector_type(step->type), info->name,
                  arguments.data);
}

static const char *lane_by_lane(Kernel *k, Text *out, const Expr *expr, Step step,
                                const char *const *code)
{
    Expr alone = {0};
    const char *elements[3];

    for (int i = 0; i < scalar_info(step.op)->arity; i++) {
        ElemType type = expr->items[step.args[i]].type;
        Operand x = {.name = declare_lanes(k, out, type), .type = type};
        store_vector(k, out, &x, "0", code[step.args[i]], NULL);
        elements[i] = element(k, &x, "lane");
        step.args[i] = add_step(k->arena, &alone, (Step){S_INPUT, type, .args = {i}});
    }
    add_step(k->arena, &alone, step);

    Operand y = {.name = declare_lanes(k, out, step.type), .type = step.type};
    text_open(out, "for (int lane = 0; lane < OX_VF_LANES; lane++)");
    store_element(k, out, &y, "lane", expr_code(k, out, &alone, elements, NULL));
    text_close(out);
    return load_vector(k, out, &y, "0", dim(1), NULL);
}

const char *vector_expr_code(Kernel *k, Text *out, const Expr *expr, const char *const *operands,
                             const char *result)
{
    const char **code = NEW_ARRAY(k->arena, const char *, expr->count);
    const Step **absorbed = NEW_ARRAY(k->arena, const Step *, expr->count);
    int *uses = count_step_uses(k->arena, expr);

    for (int i = 0; i < expr->count; i++)
        if ((absorbed[i] = absorbed_step(expr, &expr->items[i], uses)))
            uses[absorbed[i] - expr->items] = 0;
    for (int i = 0; i < expr->count; i++) {
        const Step *step = &expr->items[i];
        if (step->op == S_CONSTANT) {
            code[i] =
                broadcast_code(k->arena, step->type, literal(k->arena, step->type, step->constant));
            continue;
        }
        if (absorbed[i])
            code[i] = format(k->arena, "%s(%s)", absorbing_function(absorbed[i]),
                             code[absorbed[i]->args[0]]);
        else if (!step_has_vector_form(expr, step))
            code[i] = lane_by_lane(k, out, expr, *step, code);
        else if (scalar_info(step->op)->arity)
            code[i] = step_code(k->arena, expr, step, code);
        else
            code[i] = step->op == S_INPUT ? operands[step->args[0]] : result;
        if (uses[i] && strchr(code[i], '(') && (uses[i] > 1 || strlen(code[i]) > LONGEST_INLINED)) {
            const char *name = format(k->arena, "t%d", k->temporaries++);
            text_line(out, "%s %s = %s;", vector_type(step->type), name, code[i]);
            code[i] = name;
        }
    }
    return code[expr->count - 1];
}
