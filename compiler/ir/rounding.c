#include "ir/rounding.h"

#include <math.h>

#include "ir/build.h"

/* A wider margin would take too many near misses for ties. */
enum { WIDEST_MARGIN_BITS = -10, SIGNIFICAND_BITS = 53, LARGEST_TERM = 1 << 16 };

int64_t round_total(const Rounding *r, int64_t total)
{
    int64_t raised = total + ((int64_t)1 << (r->shift - 1)) + r->margin, steps = raised >> r->shift;

    if (r->has_ties && (raised & (((int64_t)1 << r->shift) - 1)) <= 2 * (int64_t)r->margin)
        steps &= ~(int64_t)1;
    return min64(max64(steps + r->zero, r->low), r->high);
}

const int32_t *channel_multipliers(const Node *n)
{
    const Step *last = n->expr ? last_step(n->expr) : NULL;

    if (!last || last->op != S_REQUANTIZE || n->expr->count != 3)
        return NULL;

    const Step *step = &n->expr->items[last->args[1]];
    Shape shape = n->out[0]->shape;
    Access access = {0};
    const Tensor *t = NULL;
    if (step->op == S_INPUT) {
        Value *operand = n->in[n->expr_start + step->args[0]];
        if (!(t = known_tensor(view_source(operand, &access))))
            return NULL;
    }
    for (int axis = 0; axis < shape.rank - 1; axis++)
        if (!dim_is(access.strides[axis], 0) && !dim_is(shape.dims[axis], 1))
            return NULL;

    int64_t channels = dim_high(dim_at(shape, -1));
    Dim stride = access.strides[max64(shape.rank - 1, 0)];
    if (!is_fixed(access.offset) || !is_fixed(stride))
        return NULL;

    int32_t *multipliers = NEW_ARRAY(n->graph->module->arena, int32_t, channels);
    for (int64_t c = 0; c < channels; c++)
        multipliers[c] = (int32_t)(t ? tensor_int(t, access.offset.constant + c * stride.constant)
                                     : step->constant.i);
    return multipliers;
}

/* |x| is the result, which is odd, times 2^*exponent. */
static int64_t odd_part(double x, int *exponent)
{
    int64_t odd = (int64_t)ldexp(frexp(fabs(x), exponent), SIGNIFICAND_BITS);

    for (*exponent -= SIGNIFICAND_BITS; odd && odd % 2 == 0; odd /= 2)
        ++*exponent;
    return odd;
}

/* A fraction p / q in lowest terms has ties if q is even, and the least of them is p / 2. */
static bool can_tie(double numerator, double denominator, int64_t reach)
{
    int above, below;
    int64_t p = odd_part(numerator, &above), q = odd_part(denominator, &below);

    return p && above < below && p / common_divisor(p, q) <= 2 * reach;
}

void allow_for_ties(Rounding *r, double numerator, double denominator, double error, bool is_summed)
{
    if (!can_tie(numerator, denominator,
                 is_summed ? LARGEST_TERM : max64(r->high - r->zero, r->zero - r->low)))
        return;
    r->has_ties = true;
    if (error > r->margin && error <= ldexp(1, (int)min64(r->shift + WIDEST_MARGIN_BITS, 29)))
        r->margin = (int32_t)exp2(ceil(log2(fmax(error, 1))));
}

void allow_for_ties_of(Rounding *r, double numerator, double denominator, int64_t multiplier)
{
    double factor = numerator / denominator;
    double largest_operand = ((double)r->high - r->low + 1) / fabs(factor);

    allow_for_ties(r, numerator, denominator,
                   fabs(ldexp(factor, r->shift) - (double)multiplier) * largest_operand, false);
}
