/* Softmax of quantised integers: a table of exponentials, and integer divisions. */
#include <math.h>

#include "kernels/plain/rows.h"

/* Up to this length, 32-bit sums leave each exponential enough bits for an 8-bit result. */
enum { LONGEST_NARROW_ROW = 1024 };
enum { TABLE_SIZE = 256, RECIPROCAL_BITS = 12 };

static bool has_wide_sums(const Node *n)
{
    return dim_high(dim_at(n->in[0]->shape, -1)) > LONGEST_NARROW_ROW ||
           type_bits(result_type(n)) == 16 || type_bits(n->in[0]->type) == 16;
}

static void plan_exponentials(KernelPlan *p, const char *name, double step, int bits)
{
    uint32_t table[TABLE_SIZE];
    int count = 0;

    do
        table[count] = (uint32_t)rint(ldexp(exp(-count * step), bits));
    while (table[count++] && count < TABLE_SIZE);
    plan_constant(p, tensor_of(p->arena, TYPE_UINT32, count, table), name,
                  format(p->arena, "exp(-i * %g) * 2^%d, up to the first zero", step, bits));
}

static bool plan_softmax(KernelPlan *p)
{
    const Node *n = p->node;
    const RowScales *scales = n->normalization.scales;
    double longest = (double)dim_high(dim_at(n->in[0]->shape, -1));

    if (!scales)
        return false;

    int bits = has_wide_sums(n) ? 31 : (int)fmin(32 - ceil(log2(longest + 2)), 31);
    plan_exponentials(p, "powers", scales->input, bits);
    if (type_bits(n->in[0]->type) == 16)
        plan_exponentials(p, "coarse", TABLE_SIZE * scales->input, bits);
    p->code_bytes += 150;
    return plan_rows(p);
}

static void write_softmax(Kernel *k)
{
    const RowScales *scales = k->node->normalization.scales;
    const Parameter *coarse = find_parameter(k->plan, "coarse");

    set_row_variables(k);
    kernel_int(k, "last", tensor_count(find_parameter(k->plan, "powers")->tensor) - 1);
    kernel_int(k, "has_two_bytes", coarse != NULL);
    kernel_int(k, "last_coarse", coarse ? tensor_count(coarse->tensor) - 1 : 0);
    kernel_int(k, "is_wide", has_wide_sums(k->node));
    kernel_text(k, "sum_type", has_wide_sums(k->node) ? "uint64_t" : "uint32_t");
    kernel_int(k, "scale", (int64_t)rint(ldexp(scales->output, 32)));
    kernel_int(k, "reciprocal", (int64_t)rint(ldexp(1 / scales->output, RECIPROCAL_BITS)));
    kernel_int(k, "reciprocal_bits", RECIPROCAL_BITS);
    kernel_text(k, "plus_zero_point", plus_number(k, scales->zero));
    kernel_int(k, "low", scales->low);
    kernel_int(k, "high", scales->high);
    name_c_variables(k, "i");
    kernel_render(k, "kernels/rows/integer_softmax.c.in");
}

const KernelRow integer_row_kernels[] = {
    {"softmax", PRIM_SOFTMAX, plan_softmax, write_softmax},
    {0},
};
