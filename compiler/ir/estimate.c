/* Interval arithmetic, backward from one element through the nodes that exporters compute sizes
 * with. It finds bounds for what symbolic folding can't express, such as floor(height * 1.5f). */
#include "ir/estimate.h"

#include <math.h>

#include "ir/known.h"

enum { MOST_VISITS = 256 };

static Estimate visit(const Value *v, int64_t index, int *budget);

static Estimate between(double low, double high)
{
    return (Estimate){.low = isnan(low) ? -INFINITY : low, .high = isnan(high) ? INFINITY : high};
}

static Estimate exactly(Dim size)
{
    return (Estimate){(double)dim_low(size), (double)dim_high(size), true, .size = size};
}

static Estimate either(Estimate a, Estimate b)
{
    return between(fmin(a.low, b.low), fmax(a.high, b.high));
}

static Estimate whole_type(ElemType type)
{
    if (!is_integer(type) && type != TYPE_BOOL)
        return between(-INFINITY, INFINITY);
    return between((double)type_lowest(type), (double)type_highest(type));
}

static Estimate of_constant(const Tensor *t, int64_t index)
{
    if (index == ANY_ELEMENT && tensor_count(t) != 1)
        return whole_type(t->type);
    index = max64(index, 0);

    double number = tensor_number(t, index);
    return is_float(t->type) || t->type == TYPE_UINT64 ? between(number, number)
                                                       : exactly(dim(tensor_int(t, index)));
}

static Estimate of_view(const Node *n, int64_t index, int *budget)
{
    if (index == ANY_ELEMENT || depends_on_run_time(n))
        return visit(n->in[0], ANY_ELEMENT, budget);
    return visit(n->in[0], element_position(n->out[0]->shape, n->access, index), budget);
}

static Estimate of_concat(const Node *n, int64_t index, int *budget)
{
    if (index == ANY_ELEMENT || most_elements(sub_shape(n->out[0]->shape, 0, n->axis)) != 1)
        return whole_type(n->out[0]->type);

    int part = 0;
    for (; index >= most_elements(n->in[part]->shape); part++)
        index -= most_elements(n->in[part]->shape);
    return visit(n->in[part], index, budget);
}

/* Bounds a sum of 0 to `most` terms. */
static Estimate sum_of(Estimate term, double most)
{
    return between(fmin(term.low * most, 0), fmax(term.high * most, 0));
}

static Estimate of_reduction(const Node *n, int *budget)
{
    double most = (double)dim_high(element_count(only_axes(n->in[0]->shape, n->combine.axes)));

    if (n->combine.keep != KEEP_VALUE)
        return between(0, fmax(most - 1, 0));

    Estimate term = visit(n->in[0], ANY_ELEMENT, budget);
    if (n->combine.op == S_ADD)
        return sum_of(term, most);
    return n->combine.op == S_MUL ? between(-INFINITY, INFINITY) : either(term, term);
}

static Estimate of_running_sum(const Node *n, int *budget)
{
    double most = (double)dim_high(n->in[0]->shape.dims[n->combine.axis]);

    return n->combine.op == S_ADD ? sum_of(visit(n->in[0], ANY_ELEMENT, budget), most)
                                  : between(-INFINITY, INFINITY);
}

/* A fixed power is monotonic over bases that are not negative. The margin is for libm's error. */
static Estimate power(Estimate base, Estimate exponent)
{
    double a = pow(base.low, exponent.low), b = pow(base.high, exponent.low);

    if (base.low < 0 || exponent.low != exponent.high)
        return between(-INFINITY, INFINITY);
    return between(fmin(a, b) * (1 - 1e-6), fmax(a, b) * (1 + 1e-6));
}

static Estimate product(Estimate a, Estimate b, bool divides)
{
    Estimate corners = {.low = INFINITY, .high = -INFINITY};

    if (divides && b.low <= 0 && b.high >= 0)
        return between(-INFINITY, INFINITY);
    for (int i = 0; i < 4; i++) {
        double p = i & 1 ? a.high : a.low, q = i & 2 ? b.high : b.low;
        double corner = divides ? p / q : p * q;
        corners = either(corners, between(corner, corner));
    }
    return corners;
}

static double largest(Estimate e)
{
    return fmax(-e.low, e.high);
}

static Estimate interval_of(ScalarOp op, const Estimate *args)
{
    static double (*const rising[S_COUNT])(double) = {
        [S_FLOOR] = floor, [S_CEIL] = ceil, [S_ROUND] = rint, [S_SQRT] = sqrt};
    Estimate a = args[0], b = args[1];

    switch (op) {
    case S_CAST:
        return between(a.low, a.high);
    case S_SELECT:
        return a.low == a.high ? args[a.low ? 1 : 2] : either(b, args[2]);
    case S_ADD:
        return between(a.low + b.low, a.high + b.high);
    case S_SUB:
        return between(a.low - b.high, a.high - b.low);
    case S_NEG:
        return between(-a.high, -a.low);
    case S_MUL:
    case S_DIV:
        return product(a, b, op == S_DIV);
    case S_POW:
        return power(a, b);
    case S_ABS:
        return between(fmax(fmax(a.low, -a.high), 0), largest(a));
    case S_MOD:
        return between(fmin(b.low, 0), fmax(b.high, 0));
    case S_REM:
        return between(fmax(fmin(a.low, 0), -largest(b)), fmin(fmax(a.high, 0), largest(b)));
    case S_SIGN:
        return between(a.low < 0 ? -1 : 0, a.high > 0);
    case S_MIN:
        return between(fmin(a.low, b.low), fmin(a.high, b.high));
    case S_MAX:
        return between(fmax(a.low, b.low), fmax(a.high, b.high));
    default:
        return rising[op] ? between(rising[op](a.low), rising[op](a.high))
                          : between(-INFINITY, INFINITY);
    }
}

/* Rounding keeps the order of numbers, but an integer that may wrap could be anything. */
static Estimate in_type(Estimate e, ElemType type)
{
    Estimate all = whole_type(type);

    if (type == TYPE_FLOAT32 || type == TYPE_FLOAT64)
        return between(scalar_of(type, e.low).f, scalar_of(type, e.high).f);
    if (!is_integer(type) || e.low < all.low || e.high > all.high)
        return all;
    e.low = trunc(e.low);
    e.high = trunc(e.high);
    return e;
}

/* Keeps the form `base + size` through a widening cast, or when a size is added or subtracted. */
static Estimate with_form(Estimate e, const Node *n, ScalarOp op, Estimate a, Estimate b)
{
    bool shares_base = op == S_SUB && a.base == b.base && a.base_index == b.base_index;
    bool shifts = b.has_form && (op == S_ADD ? !a.base || !b.base : op == S_SUB && !b.base);

    if (a.has_form && op == S_CAST && holds_every_value(n->out[0]->type, n->in[0]->type))
        return a;
    if (a.base && shares_base)
        return exactly(dim_sub(a.size, b.size));
    if (!a.has_form || !shifts || (!a.base && !b.base))
        return e;

    Estimate based = a.base ? a : b;
    Dim size = op == S_ADD ? dim_add(a.size, b.size) : dim_sub(a.size, b.size);
    return (Estimate){e.low, e.high, true, size, based.base, based.base_index};
}

static Estimate of_map(const Node *n, int64_t index, int *budget)
{
    ScalarOp op = last_step(n->expr)->op;
    ElemType type = n->out[0]->type;
    Estimate args[3] = {0};
    Dim sizes[3] = {0}, folded;
    bool are_exact = !is_float(type);

    if (!produced_by_op(n->out[0], op))
        return whole_type(type);
    for (int i = 0; i < n->in_count; i++) {
        args[i] = visit(n->in[i], index, budget);
        sizes[i] = args[i].size;
        are_exact &= is_exact(args[i]);
    }
    if (are_exact && fold_scalar(op, type, sizes, &folded))
        return exactly(folded);

    Estimate e = in_type(interval_of(op, args), type);
    return is_integer(type) ? with_form(e, n, op, args[0], args[1]) : e;
}

static Estimate of_node(const Value *v, int64_t index, int *budget)
{
    const Node *n = v->node;

    switch (n->prim) {
    case PRIM_CONSTANT:
        return of_constant(n->tensor, index);
    case PRIM_DIMENSION:
        return index == ANY_ELEMENT ? whole_type(v->type) : exactly(n->elements[index]);
    case PRIM_IOTA:
        return between(0, (double)most_elements(v->shape));
    case PRIM_VIEW:
        return of_view(n, index, budget);
    case PRIM_CONCAT:
        return of_concat(n, index, budget);
    case PRIM_GATHER: {
        Estimate any = visit(n->in[0], ANY_ELEMENT, budget);
        return either(any, any);
    }
    case PRIM_REDUCE:
        return in_type(of_reduction(n, budget), v->type);
    case PRIM_CUMULATE:
        return in_type(of_running_sum(n, budget), v->type);
    case PRIM_MAP:
        return of_map(n, index, budget);
    default:
        return whole_type(v->type);
    }
}

static Estimate visit(const Value *v, int64_t index, int *budget)
{
    if (is_string(v->type))
        return whole_type(v->type);
    if (!shape_is_fixed(v->shape) || index >= most_elements(v->shape))
        index = ANY_ELEMENT;
    else if (most_elements(v->shape) == 1)
        index = 0;

    Estimate e = --*budget > 0 ? of_node(v, index, budget) : whole_type(v->type);
    if (e.has_form || !is_integer(v->type))
        return e;
    if (e.low == e.high && fabs(e.low) <= INT32_MAX)
        return exactly(dim((int64_t)e.low));
    return index == ANY_ELEMENT ? e : (Estimate){e.low, e.high, true, dim(0), v, index};
}

Estimate estimate(const Value *v, int64_t index)
{
    int budget = MOST_VISITS;

    return visit(v, index, &budget);
}
