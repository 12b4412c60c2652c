/* Maximum and average pools on 8-bit tensors: a block of channels in each vector. */
#include "kernel/vector/blocks.h"
#include "kernels/pool/integers.h"

enum { MOST_DIVISOR = 1 << 10 }; /* for which ox_sums_divide is exact */

static bool plan_pool(KernelPlan *p)
{
    const Pooling *pool = &p->node->pool;

    if (!has_simd(p->isa) || !plan_integer_pool(p))
        return false;

    Sweep s = describe_sweep(p->node);
    bool has_vector_form =
        pool->rescaling ? pool->rescaling->rounding.shift <= 32
                        : pool->kind == POOL_MAX || window_size(pool->window) <= MOST_DIVISOR;
    return has_vector_form && is_byte(s.input_type) && is_byte(s.output_type) &&
           dim_is(s.channel_step, 1) && plan_gain(p, 2.0 * (double)block_size(p->isa), 150);
}

static void write_pool(Kernel *k)
{
    const Pooling *p = &k->node->pool;
    Sweep s = describe_sweep(k->node);
    Rounding plain = {.zero = p->kind == POOL_AVERAGE ? p->zero : 0,
                      .low = (int32_t)type_lowest(s.output_type),
                      .high = (int32_t)type_highest(s.output_type)};

    set_sweep_variables(k, &s);
    set_pool_variables(k, &s);
    set_block_variables(k, p->rescaling ? p->rescaling->rounding : plain);
    name_c_variables(k, "x input row column");
    kernel_size(k, "BATCH", s.batch);
    kernel_text(k, "LOAD", byte_loader(s.input_type));
    kernel_render(k, "kernels/pool/simd.c.in");
}

const KernelRow simd_pool_kernels[] = {
    {"pool", PRIM_POOL, plan_pool, write_pool},
    {0},
};
