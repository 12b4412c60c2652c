#include "ir/rounding.h"

#include <math.h>

/* A wider margin would take too many near misses for ties. */
enum { WIDEST_MARGIN_BITS = -10, SIGNIFICAND_BITS = 53 };

int64_t round_total(const Rounding *r, int64_t total)
{
    int64_t raised = total + ((int64_t)1 << (r->shift - 1)) + r->margin, steps = raised >> r->shift;

    if (r->has_ties && (raised & (((int64_t)1 << r->shift) - 1)) <= 2 * (int64_t)r->margin)
        steps &= ~(int64_t)1;
    return min64(max64(steps + r->zero, r->low), r->high);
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
static bool can_tie(const Rounding *r, double numerator, double denominator)
{
    int above, below;
    int64_t p = odd_part(numerator, &above), q = odd_part(denominator, &below);
    int64_t reach = max64(r->high - r->zero, r->zero - r->low);

    return p && above < below && p / common_divisor(p, q) <= 2 * reach;
}

void allow_for_ties(Rounding *r, double numerator, double denominator, double error)
{
    if (!can_tie(r, numerator, denominator))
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
                   fabs(ldexp(factor, r->shift) - (double)multiplier) * largest_operand);
}
