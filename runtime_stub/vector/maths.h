/* Elementary functions of vectors. docs/vector-maths.md gives their errors. The coefficients are
 * minimax fits over the ranges that the comments name. */
#ifndef RUNTIME_STUB_VECTOR_MATHS_H
#define RUNTIME_STUB_VECTOR_MATHS_H

#include "runtime_stub/vector/portable.h"

/* One step of Horner's rule. */
OX_INLINE ox_vf ox_vf_horner(ox_vf sum, ox_vf x, float coefficient)
{
    return ox_vf_fma(sum, x, ox_vf_set(coefficient));
}

OX_INLINE ox_vf ox_vf_clamp(ox_vf x, float low, float high)
{
    return ox_vf_at_most(ox_vf_at_least(x, ox_vf_set(low)), ox_vf_set(high));
}

/* Adding this rounds to an integer, and leaves it in the low bits as a float's biased exponent. */
#define OX_ROUNDER (0x1.8p23f + 127)

/* n, given n + OX_ROUNDER. */
OX_INLINE ox_vf ox_vf_whole(ox_vf rounded)
{
    return ox_vf_sub(rounded, ox_vf_set(OX_ROUNDER));
}

/* 2^n, given n + OX_ROUNDER. It is 0 for n = -127, and infinite for n = 128. */
OX_INLINE ox_vf ox_vf_power_of_two(ox_vf rounded)
{
    return ox_vf_of_bits(ox_vi_shift_left(ox_vi_of_bits(rounded), 23));
}

/* e^x / 2^n, for the integer n nearest to x / log 2. */
OX_INLINE ox_vf ox_vf_exp_significand(ox_vf x, ox_vf n)
{
    ox_vf r = ox_vf_fma(n, ox_vf_set(-0x1.62e4p-1f), x); /* exact, even without FMA */
    r = ox_vf_fma(n, ox_vf_set(-0x1.7f7d1cp-20f), r);

    ox_vf sum = ox_vf_horner(ox_vf_set(8.289685e-3f), r, 4.1898247e-2f);
    sum = ox_vf_horner(sum, r, 1.6667649e-1f);
    sum = ox_vf_horner(sum, r, 4.9999148e-1f);
    sum = ox_vf_horner(sum, r, 9.999997e-1f);
    return ox_vf_horner(sum, r, 1);
}

/* The power of two comes in halves, so that results can be subnormal or just short of overflow. */
OX_INLINE ox_vf ox_vf_exp(ox_vf x)
{
    ox_vf bounded = ox_vf_clamp(x, -105, 89), rounder = ox_vf_set(OX_ROUNDER);
    ox_vf rounded = ox_vf_fma(bounded, ox_vf_set(1.442695f), rounder);
    ox_vf n = ox_vf_whole(rounded), half = ox_vf_fma(n, ox_vf_set(0.5f), rounder);
    ox_vf y = ox_vf_mul(ox_vf_exp_significand(bounded, n), ox_vf_power_of_two(half));
    return ox_vf_mul(y, ox_vf_power_of_two(ox_vf_sub(rounded, ox_vf_whole(half))));
}

/* e^x for x up to 89, but 0 below about 2^-126 and infinite above about 2^127. */
OX_INLINE ox_vf ox_vf_exp_flushed(ox_vf x)
{
    ox_vf bounded = ox_vf_at_least(x, ox_vf_set(-88)), rounder = ox_vf_set(OX_ROUNDER);
    ox_vf rounded = ox_vf_fma(bounded, ox_vf_set(1.442695f), rounder);
    ox_vf significand = ox_vf_exp_significand(bounded, ox_vf_whole(rounded));
    return ox_vf_mul(significand, ox_vf_power_of_two(rounded));
}

/* A polynomial within 0.7 of zero, where subtracting would cancel. */
OX_INLINE ox_vf ox_vf_expm1(ox_vf x)
{
    ox_vf sum = ox_vf_horner(ox_vf_set(1.9897713e-4f), x, 1.4098439e-3f);
    sum = ox_vf_horner(sum, x, 8.333902e-3f);
    sum = ox_vf_horner(sum, x, 4.166167e-2f);
    sum = ox_vf_horner(sum, x, 1.6666655e-1f);
    sum = ox_vf_horner(sum, x, 5.000003e-1f);
    return ox_vf_select(ox_vf_less(ox_vf_abs(x), ox_vf_set(0.7f)),
                        ox_vf_mul(x, ox_vf_horner(sum, x, 1)),
                        ox_vf_sub(ox_vf_exp(x), ox_vf_set(1)));
}

OX_INLINE ox_vf ox_vf_sigmoid(ox_vf x)
{
    ox_vf power = ox_vf_exp_flushed(ox_vf_at_most(ox_vf_neg(x), ox_vf_set(89)));
    return ox_vf_div(ox_vf_set(1), ox_vf_add(power, ox_vf_set(1)));
}

/* A ratio of polynomials on [-9, 9], which has passed 1 by 11. */
OX_INLINE ox_vf ox_vf_tanh(ox_vf x)
{
    ox_vf bounded = ox_vf_clamp(x, -11, 11), square = ox_vf_mul(bounded, bounded);
    ox_vf above = ox_vf_horner(ox_vf_set(1.3419835e-8f), square, 2.0661273e-5f);
    ox_vf below = ox_vf_horner(ox_vf_set(7.804735e-7f), square, 3.2910393e-4f);
    above = ox_vf_horner(above, square, 3.4989966e-3f);
    below = ox_vf_horner(below, square, 2.5890209e-2f);
    above = ox_vf_horner(above, square, 1.338398e-1f);
    below = ox_vf_horner(below, square, 4.67173e-1f);
    above = ox_vf_mul(ox_vf_horner(above, square, 1), bounded);
    return ox_vf_clamp(ox_vf_div(above, ox_vf_horner(below, square, 1)), -1, 1);
}

/* Keeps its precision where the tanh is near -1. */
OX_INLINE ox_vf ox_vf_tanh_plus_one(ox_vf x)
{
    ox_vf power = ox_vf_exp_flushed(ox_vf_at_most(ox_vf_mul(x, ox_vf_set(-2)), ox_vf_set(89)));
    return ox_vf_div(ox_vf_set(2), ox_vf_add(power, ox_vf_set(1)));
}

/* erf(x) with a small absolute error, but a large relative one near zero. It takes 1 - erf(|x|)
 * as 2 to the power of a polynomial on [0, 4]. */
OX_INLINE ox_vf ox_vf_erf_coarse(ox_vf x)
{
    ox_vf size = ox_vf_abs(x), bounded = ox_vf_at_most(size, ox_vf_set(4));
    ox_vf sum = ox_vf_horner(ox_vf_set(-2.0847767e-5f), bounded, 2.4582233e-4f);
    sum = ox_vf_horner(sum, bounded, -8.606497e-4f);
    sum = ox_vf_horner(sum, bounded, -1.7537752e-3f);
    sum = ox_vf_horner(sum, bounded, 2.9052382e-2f);
    sum = ox_vf_horner(sum, bounded, -1.4881311e-1f);
    sum = ox_vf_horner(sum, bounded, -9.183545e-1f);
    sum = ox_vf_horner(sum, bounded, -1.6279123f);

    ox_vf rounded = ox_vf_fma(sum, bounded, ox_vf_set(OX_ROUNDER));
    ox_vf r = ox_vf_fma(sum, bounded, ox_vf_neg(ox_vf_whole(rounded)));
    sum = ox_vf_horner(ox_vf_set(-1.3269406e-3f), r, -9.671294e-3f);
    sum = ox_vf_horner(sum, r, -5.5507112e-2f);
    sum = ox_vf_horner(sum, r, -2.4022247e-1f);
    sum = ox_vf_horner(sum, r, -6.93147e-1f);
    sum = ox_vf_horner(ox_vf_horner(sum, r, -1), ox_vf_power_of_two(rounded), 1);

    ox_vi sign = ox_vi_xor(ox_vi_of_bits(x), ox_vi_of_bits(size));
    return ox_vf_of_bits(ox_vi_or(ox_vi_of_bits(sum), sign));
}

/* Adding one would round away what the polynomial in ox_vf_erf gains. */
OX_INLINE ox_vf ox_vf_erf_plus_one(ox_vf x)
{
    return ox_vf_add(ox_vf_erf_coarse(x), ox_vf_set(1));
}

/* A polynomial within 0.875 of zero. */
OX_INLINE ox_vf ox_vf_erf(ox_vf x)
{
    ox_vf square = ox_vf_mul(x, x);
    ox_vf sum = ox_vf_horner(ox_vf_set(-5.178164e-4f), square, 4.8368378e-3f);
    sum = ox_vf_horner(sum, square, -2.6661295e-2f);
    sum = ox_vf_horner(sum, square, 1.1278919e-1f);
    sum = ox_vf_horner(sum, square, -3.7612215e-1f);
    sum = ox_vf_horner(sum, square, 1.1283791f);
    return ox_vf_select(ox_vf_less(ox_vf_abs(x), ox_vf_set(0.875f)), ox_vf_mul(sum, x),
                        ox_vf_erf_coarse(x));
}

/* log(x * 2^scale) for a positive, normal x, as n log 2 + log(1 + f) with 1 + f within a factor of
 * sqrt 2 of 1. */
OX_INLINE ox_vf ox_vf_log_normal(ox_vf x, ox_vf scale)
{
    ox_vi root_half = ox_vi_set(0x3f3504f3), bits = ox_vi_sub(ox_vi_of_bits(x), root_half);
    ox_vf n = ox_vf_add(ox_vf_of_vi(ox_vi_shift_right(bits, 23)), scale);
    bits = ox_vi_add(ox_vi_and(bits, ox_vi_set(0x7fffff)), root_half);

    ox_vf f = ox_vf_sub(ox_vf_of_bits(bits), ox_vf_set(1));
    ox_vf sum = ox_vf_horner(ox_vf_set(8.7394305e-2f), f, -1.430936e-1f);
    sum = ox_vf_horner(sum, f, 1.4916925e-1f);
    sum = ox_vf_horner(sum, f, -1.6570109e-1f);
    sum = ox_vf_horner(sum, f, 1.9962151e-1f);
    sum = ox_vf_horner(sum, f, -2.5001782e-1f);
    sum = ox_vf_horner(sum, f, 3.3333948e-1f);
    sum = ox_vf_horner(sum, f, -4.999999e-1f);
    sum = ox_vf_fma(ox_vf_mul(sum, f), f, f);
    return ox_vf_fma(n, ox_vf_set(0.6931472f), sum);
}

OX_INLINE ox_vf ox_vf_log(ox_vf x)
{
    ox_vf size = ox_vf_abs(x), zero = ox_vf_set(0);
    ox_vm is_subnormal = ox_vf_less(size, ox_vf_set(0x1p-126f));
    size = ox_vf_select(is_subnormal, ox_vf_mul(size, ox_vf_set(0x1p23f)), size);

    ox_vf y = ox_vf_log_normal(size, ox_vf_select(is_subnormal, ox_vf_set(-23), zero));
    y = ox_vf_select(ox_vf_less(x, ox_vf_set(INFINITY)), y, x);
    y = ox_vf_select(ox_vf_equal(x, zero), ox_vf_set(-INFINITY), y);
    return ox_vf_select(ox_vf_less(x, zero), ox_vf_set(NAN), y);
}

/* The ratio makes up for the rounding of 1 + x. */
OX_INLINE ox_vf ox_vf_log1p(ox_vf x)
{
    ox_vf sum = ox_vf_add(x, ox_vf_set(1)), added = ox_vf_sub(sum, ox_vf_set(1));
    ox_vf ratio = ox_vf_select(ox_vf_equal(x, added), ox_vf_set(1), ox_vf_div(x, added));
    return ox_vf_select(ox_vf_equal(added, ox_vf_set(0)), x, ox_vf_mul(ox_vf_log(sum), ratio));
}

/* Has libm redo the lanes that ox_vf_wave can't reach. */
static ox_vf ox_vf_far_wave(ox_vf x, ox_vf near, int quarters)
{
    float angles[OX_VF_LANES], y[OX_VF_LANES];
    ox_vf_store(angles, x);
    ox_vf_store(y, near);
    for (int i = 0; i < OX_VF_LANES; i++)
        if (fabsf(angles[i]) > 8192)
            y[i] = quarters ? cosf(angles[i]) : sinf(angles[i]);
    return ox_vf_load(y);
}

/* sin(x + quarters * pi / 2), for 0 or 1 quarters. Up to 8192, a multiple of pi / 2 comes off in
 * parts whose products are exact, which leaves a polynomial on [-pi / 2, pi / 2]. */
OX_INLINE ox_vf ox_vf_wave(ox_vf x, int quarters)
{
    ox_vf zero = ox_vf_set(0), one = ox_vf_set(1), halves = ox_vf_mul(x, ox_vf_set(0.31830987f));
    ox_vf rounded = ox_vf_add(halves, ox_vf_set(OX_ROUNDER));
    if (quarters) /* rounds up instead */
        rounded =
            ox_vf_add(rounded, ox_vf_select(ox_vf_less(ox_vf_whole(rounded), halves), one, zero));

    ox_vf k = ox_vf_horner(ox_vf_whole(rounded), ox_vf_set(2), quarters ? -1.0f : 0);
    ox_vf r = ox_vf_fma(k, ox_vf_set(-0x1.92p0f), x);
    r = ox_vf_fma(k, ox_vf_set(-0x1.fb4p-12f), r);
    r = ox_vf_fma(k, ox_vf_set(-0x1.444p-24f), r);
    r = ox_vf_fma(k, ox_vf_set(-0x1.68c234p-39f), r);

    ox_vf square = ox_vf_mul(r, r);
    ox_vf sum = ox_vf_horner(ox_vf_set(2.6049793e-6f), square, -1.9809259e-4f);
    sum = ox_vf_horner(sum, square, 8.333062e-3f);
    sum = ox_vf_horner(sum, square, -1.666666e-1f);
    sum = ox_vf_clamp(ox_vf_mul(r, ox_vf_fma(sum, square, one)), -1, 1);

    ox_vi sign = ox_vi_shift_left(ox_vi_add(ox_vi_of_bits(rounded), ox_vi_set(1)), 31);
    ox_vf y = ox_vf_of_bits(ox_vi_xor(ox_vi_of_bits(sum), sign));
    ox_vf is_far = ox_vf_select(ox_vf_less(ox_vf_set(8192), ox_vf_abs(x)), one, zero);
    return ox_vf_sum(is_far) == 0 ? y : ox_vf_far_wave(x, y, quarters);
}

OX_INLINE ox_vf ox_vf_sin(ox_vf x)
{
    return ox_vf_wave(x, 0);
}

OX_INLINE ox_vf ox_vf_cos(ox_vf x)
{
    return ox_vf_wave(x, 1);
}

#endif
