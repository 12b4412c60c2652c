/* Maximum and average pools on 8-bit tensors: a block of channels in each vector. */
#include "kernel/vector/simd.h"
#include "kernel/vector/kernels.h"

enum { MOST_DIVISOR = 1 << 10 }; /* for which ox_sums_divide is exact */

static bool has_vector_average(const Pooling *p)
{
    const WindowAxis *axes = p->window->axes;

    if (p->rescaling)
        return p->rescaling->rounding.shift <= 32;
    return axes[0].size <= MOST_DIVISOR / (p->window->rank == 2 ? axes[1].size : 1);
}

bool is_byte_pool(const Node *n, const void *traits)
{
    const Pooling *p = &n->pool;
    int rank = p->window->rank;

    (void)traits;
    return is_byte(n->in[0]->type) && is_byte(n->out[0]->type) && !n->expr && rank >= 1 &&
           rank <= 2 && is_fixed(dim_at(n->out[0]->shape, -1)) &&
           dim_is(operand_of(n->in[0]).access.strides[rank + 1], 1) &&
           (p->kind == POOL_MAX || (p->kind == POOL_AVERAGE && has_vector_average(p)));
}

/* C for how many taps of the window that starts at `start` are in the input, or its padding. */
static const char *taps_code(const Kernel *k, const LayerAxis *axis, const char *start,
                             const WindowAxis *padding)
{
    if (!axis->is_padded)
        return size_code(k, dim(axis->size));
    return format(k->arena, "ox_taps_within(%s, %" PRId64 ", %" PRId64 ", %s, %s)", start,
                  axis->size, axis->dilation, padding ? start : "0",
                  size_code(k, dim_add(axis->inputs, padding ? padding->after : dim(0))));
}

static const char *area_code(const Kernel *k, const Sweep *sweep, bool counts_padding)
{
    const WindowAxis *axes = k->node->pool.window->axes;

    return format(k->arena, "%s * %s",
                  taps_code(k, &sweep->rows, "top", counts_padding ? &axes[0] : NULL),
                  taps_code(k, &sweep->columns, "left", counts_padding ? &axes[1] : NULL));
}

void write_simd_pool(Kernel *k)
{
    const Pooling *p = &k->node->pool;
    const Rescaling *r = p->rescaling;
    Sweep sweep = open_sweep(k, p->window);
    ElemType type = sweep.output_type;

    set_sweep_variables(k, &sweep);
    name_c_variables(k, "x image input i j row column c");
    kernel_size(k, "BATCH", sweep.batch);
    kernel_size(k, "CHANNELS", dim_at(k->node->out[0]->shape, -1));
    kernel_text(k, "LOAD", byte_loader(sweep.input_type));
    kernel_int(k, "IS_AVERAGE", p->kind == POOL_AVERAGE);
    kernel_int(k, "LOWEST", type_lowest(type));
    kernel_int(k, "ZERO", p->zero);
    kernel_text(k, "INPUTS", area_code(k, &sweep, false));
    kernel_text(k, "COUNT", p->counts_padding ? area_code(k, &sweep, true) : "inputs");
    kernel_int(k, "RESCALES", r != NULL);
    if (r) {
        kernel_int(k, "MULTIPLIER", r->multipliers[0]);
        set_store_variables(k, r->rounding);
    } else {
        set_store_variables(k, (Rounding){.zero = p->kind == POOL_AVERAGE ? p->zero : 0,
                                          .low = (int32_t)type_lowest(type),
                                          .high = (int32_t)type_highest(type)});
    }
    set_block_variables(k);
    kernel_render(k, "kernels/pool/simd.c.in");
    overwrite_behind_windows(k, &sweep, 1, false);
}
