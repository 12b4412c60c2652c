#include "ir/magnitudes.h"

#include <float.h>
#include <math.h>

#include "ir/known.h"

static const Magnitudes unknown = {0, INFINITY};

static Magnitudes of_tensor(const Tensor *t)
{
    Magnitudes found = {DBL_MAX, 0};

    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        double x = fabs(t->type == TYPE_FLOAT32 ? ((float *)t->data)[i] : tensor_number(t, i));
        if (!isfinite(x))
            return unknown;
        found.least = x != 0 && x < found.least ? x : found.least;
        found.greatest = x > found.greatest ? x : found.greatest;
    }
    return found;
}

static Magnitudes product(Magnitudes a, Magnitudes b)
{
    return (Magnitudes){a.least * b.least, a.greatest * b.greatest};
}

static Magnitudes visit(const Value *v)
{
    const Node *n = v->node;

    if (n->prim == PRIM_CONSTANT)
        return of_tensor(n->tensor);
    if (n->prim == PRIM_VIEW || produced_by_op(v, S_NEG) || produced_by_op(v, S_CAST))
        return visit(n->in[0]);
    if (produced_by_op(v, S_MUL))
        return product(visit(n->in[0]), visit(n->in[1]));
    if (produced_by_op(v, S_DEQUANTIZE) && is_integer(n->in[0]->type))
        return product((Magnitudes){1, ldexp(1, type_bits(n->in[0]->type))}, visit(n->in[1]));
    if (!produced_by_op(v, S_ADD) && !produced_by_op(v, S_SUB))
        return unknown;

    /* What is left when terms cancel is as exact as they were, so it does not count as least. */
    Magnitudes a = visit(n->in[0]), b = visit(n->in[1]);
    return (Magnitudes){fmin(a.least, b.least), a.greatest + b.greatest};
}

Magnitudes magnitudes_of(const Value *v)
{
    return is_made_of_constants(v) ? visit(v) : unknown;
}

bool can_scale(ElemType type, Magnitudes x, Magnitudes factors)
{
    Magnitudes scaled = product(x, factors);
    double least_normal = type == TYPE_FLOAT64 ? DBL_MIN : FLT_MIN;

    return scaled.greatest <= type_largest(type) / 2 &&
           (factors.least >= 1 || scaled.least >= least_normal);
}

bool is_mild_factor(double factor)
{
    return fabs(factor) >= 0x1p-10 && fabs(factor) <= 0x1p10;
}
