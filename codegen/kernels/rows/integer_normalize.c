/* Layer norm and RMS norm of quantised integers, into fixed point.
 *
 * For a row of n differences d from the zero point, with s their sum or else 0, the result is
 * (n d - s) / sqrt(n sum(d^2) - s^2 + epsilon (n / scale)^2). Only the last term is not whole. */
#include <math.h>

#include "kernels/plain/rows.h"

static bool plan_normalize(KernelPlan *p)
{
    p->code_bytes += 250;
    return p->node->normalization.scales && plan_rows(p);
}

static void write_normalize(Kernel *k)
{
    const Node *n = k->node;
    const RowScales *scales = n->normalization.scales;
    int bits = type_bits(n->in[0]->type);
    double length = (double)dim_at(n->in[0]->shape, -1).constant;
    double epsilon = n->normalization.epsilon * pow(length / scales->input, 2);
    int root_bits = (62 - ilogb(pow(ldexp(length, bits), 2) + epsilon)) / 2;

    set_row_variables(k);
    kernel_text(k, "square_type", bits == 8 ? "uint32_t" : "uint64_t");
    kernel_text(k, "less_zero_point", plus_number(k, -scales->input_zero));
    kernel_text(k, "plus_zero_points", plus_number(k, scales->input_zero * (int64_t)length));
    kernel_int(k, "spread_bits", 2 * (int64_t)root_bits);
    kernel_int(k, "epsilon", (int64_t)fmax(rint(ldexp(epsilon, 2 * root_bits)), 1));
    /* ox_inverse_root gives 61 bits of fraction, and ox_scale_sum drops 32. */
    kernel_text(k, "plus_bits", plus_number(k, root_bits - ilogb(scales->output) - 61 + 32));
    name_c_variables(k, "i");
    kernel_render(k, "kernels/rows/integer_normalize.c.in");
}

const KernelRow integer_normalize_kernels[] = {
    {"normalize", PRIM_NORMALIZE, plan_normalize, write_normalize},
    {0},
};
