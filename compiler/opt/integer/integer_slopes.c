/* quantize(f(dequantize(q))) -> fixed-point arithmetic, where f is linear on each side of zero.
 *
 * Such are a batch normalisation and PRelu, whose constants differ by channel, so that no one table
 * serves. The result is rounded once, and within one step of ONNX's. */
#include "opt/integer/integer_slopes.h"

#include <math.h>

#include "opt/passes.h"

enum { LONGEST_CHAIN = 8 };

static bool match_chain(Value *v, Slopes *s, int depth);

/* Quantisers store such operands as integers too, so they may not have been folded yet. */
static bool is_parameter(Value *v)
{
    return is_made_of_constants(without_broadcast(v));
}

/* where(x < 0, x * slope, x) */
static bool match_bend(const Node *choice, Slopes *s, int depth)
{
    const Node *test = produced_by_op(choice->in[0], S_LESS);
    const Node *product = produced_by_op(choice->in[1], S_MUL);
    Value *x = choice->in[2];

    if (!test || !product || test->in[0] != x || !is_number(test->in[1], 0) ||
        product->in[0] != x || is_parameter(x) || !s->is_source(x) ||
        !match_chain(choice->in[1], s, depth + 1))
        return false;
    s->terms[ABOVE] = scalar(module_of(x), TYPE_FLOAT64, 1);
    return true;
}

static bool match_arithmetic(const Node *n, ScalarOp op, Slopes *s, int depth)
{
    bool scales = op == S_MUL || op == S_DIV;
    int varying = (op == S_ADD || op == S_MUL) && is_parameter(n->in[0]);

    if (!is_parameter(n->in[!varying]) || !match_chain(n->in[varying], s, depth + 1))
        return false;

    Value *operand = cast(without_broadcast(n->in[!varying]), TYPE_FLOAT64);
    bool is_bent = s->terms[BELOW] != s->terms[ABOVE];
    for (int i = scales ? BELOW : OFFSET; i < TERM_COUNT; i++)
        s->terms[i] = i == ABOVE && !is_bent ? s->terms[BELOW] : binary(op, s->terms[i], operand);
    return true;
}

static bool match_chain(Value *v, Slopes *s, int depth)
{
    static const ScalarOp linear[] = {S_ADD, S_SUB, S_MUL, S_DIV};
    Module *m = module_of(v);

    if (s->is_source(v)) {
        s->source = v;
        s->terms[BELOW] = s->terms[ABOVE] = scalar(m, TYPE_FLOAT64, 1);
        s->terms[OFFSET] = scalar(m, TYPE_FLOAT64, 0);
        return true;
    }
    if (depth > LONGEST_CHAIN)
        return false;
    for (int i = 0; i < COUNT_OF(linear); i++)
        if (produced_by_op(v, linear[i]))
            return match_arithmetic(v->node, linear[i], s, depth);
    return produced_by_op(v, S_SELECT) && match_bend(v->node, s, depth);
}

/* Infinite if there is a NaN. */
static double largest_magnitude(Value *term)
{
    Module *m = module_of(term);
    const Tensor *t = known_tensor(term);
    double largest = 0;

    if (!t)
        m->evaluator.run(m->evaluator.data, &(Values){&term, 1, 1}, &t);
    for (int64_t i = 0; i < tensor_count(t); i++)
        largest = isnan(tensor_number(t, i)) ? INFINITY : fmax(largest, fabs(tensor_number(t, i)));
    return largest;
}

static Value *fixed_point(Value *term, double factor, double addend, ElemType type)
{
    Value *scaled = with_number(S_ADD, with_number(S_MUL, term, factor), addend);

    return cast(unary(S_ROUND, scaled), type);
}

bool match_slopes(const Quantizer *y, Slopes *s)
{
    if (!match_chain(y->x, s, 0))
        return false;
    s->steepest =
        fmax(largest_magnitude(s->terms[BELOW]), largest_magnitude(s->terms[ABOVE])) / y->scale;
    s->farthest = largest_magnitude(s->terms[OFFSET]) / y->scale;
    return true;
}

Value *build_slopes(const Slopes *s, const Quantizer *y, Value *counts, double unit, int shift)
{
    ElemType type = counts->type;
    double factor = ldexp(1, shift) / y->scale;
    Value *slope = fixed_point(s->terms[ABOVE], factor * unit, 0, type);
    Value *offset = fixed_point(s->terms[OFFSET], factor, rounding_offset(y, shift), type);

    if (s->terms[BELOW] != s->terms[ABOVE]) {
        Value *is_below = with_number(S_LESS, counts, 0);
        slope = where(is_below, fixed_point(s->terms[BELOW], factor * unit, 0, type), slope);
    }
    return round_fixed_point(add(multiply(counts, slope), offset), y, shift);
}

static bool is_dequantized(Value *v)
{
    Quantized x;

    return match_quantized(v, &x) && !is_constant(x.q);
}

Value *rule_integer_slopes(Node *n)
{
    Quantizer y;
    Quantized x;
    Slopes s = {.is_source = is_dequantized};

    if (!match_quantizer(n, &y) || !match_slopes(&y, &s) || !match_quantized(s.source, &x))
        return NULL;

    int bits = type_bits(x.q->type), least_shift = bits + 2;
    double reach = ldexp(s.steepest * x.scale, bits) + s.farthest + ldexp(2, type_bits(y.type));
    int narrow = largest_shift(reach, INT32_MAX, 30), wide = largest_shift(reach, 0x1p52, 40);
    if (wide < least_shift)
        return NULL;

    bool is_narrow = narrow >= least_shift;
    Value *counts = with_number(S_SUB, cast(x.q, is_narrow ? TYPE_INT32 : TYPE_INT64), x.zero);
    return build_slopes(&s, &y, counts, x.scale, is_narrow ? narrow : wide);
}
