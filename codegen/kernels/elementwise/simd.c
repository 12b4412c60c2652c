/* Add, Sub, Mul and tables on 8-bit tensors, a vector at a time along the last axis. */
#include "kernel/vector/blocks.h"

enum { PRODUCT_BITS = 17 };

/* The inputs and then the output, with as much as possible along the last axis. */
typedef struct {
    Shape shape;
    Operand *operands;
    int count; /* of inputs */
} Rows;

static bool has_step(const Rows *rows, int operand, int64_t step)
{
    return rows->shape.rank &&
           dim_is(rows->operands[operand].access.strides[rows->shape.rank - 1], step);
}

/* Each operand must be bytes that lie side by side along the rows, or are broadcast along them. */
static bool plan_rows(KernelPlan *p, int count)
{
    Rows *rows = PLAN_CHOICES(p, Rows);

    *rows = (Rows){p->node->out[0]->shape, plan_elementwise(p, count, true), count};
    merge_axes(&rows->shape, rows->operands, count + 1);
    for (int i = 0; i <= count; i++)
        if (!is_byte(rows->operands[i].type) || !(has_step(rows, i, 0) || has_step(rows, i, 1)))
            return false;
    return has_simd(p->isa) && plan_gain(p, p->isa->lanes, 100);
}

static bool plan_rescale(KernelPlan *p)
{
    const Rescaling *r = p->node->rescaling;

    return (!r->is_product || (r->rounding.shift >= PRODUCT_BITS && r->rounding.shift <= 32)) &&
           plan_rows(p, p->node->in_count);
}

static bool plan_lookup(KernelPlan *p)
{
    if (!plan_rows(p, 1) || !has_step(p->choices, 0, 1))
        return false;
    plan_input(p, p->node->in[1], "table");
    return true;
}

/* Renders `path` for every row. It has the row's ${LENGTH}, and its starts ${a}, ${b} and ${y}. */
static void write_rows(Kernel *k, const char *path)
{
    const Rows *rows = k->plan->choices;
    Loops loops = open_loops(k, remove_dim(rows->shape, rows->shape.rank - 1), "i");

    for (int i = 0; i <= rows->count; i++)
        kernel_text(
            k,
            i == rows->count ? "y"
            : i              ? "b"
                             : "a",
            address_code(k, &rows->operands[i], index_code(k, &loops, &rows->operands[i].access)));
    kernel_size(k, "LENGTH", dim_at(rows->shape, -1));
    kernel_render(k, path);
    close_loops(k, &loops);
}

static void set_rescale_operand(Kernel *k, const Rows *rows, int i, const char *stem)
{
    const Rescaling *r = k->node->rescaling;

    kernel_int(k, format(k->arena, "%s_IS_BROADCAST", stem), has_step(rows, i, 0));
    kernel_int(k, format(k->arena, "%s_ZERO", stem), r->zeros[i]);
    kernel_int(k, format(k->arena, "%s_MULTIPLIER", stem), r->multipliers[i]);
    kernel_text(k, format(k->arena, "%s_LOAD", stem), byte_loader(rows->operands[i].type));
}

static void write_rescale(Kernel *k)
{
    const Rescaling *r = k->node->rescaling;
    const Rows *rows = k->plan->choices;
    int64_t offset = ((int64_t)1 << (r->rounding.shift - 1)) + r->rounding.margin;

    for (int i = 0; i < rows->count; i++) {
        set_rescale_operand(k, rows, i, i ? "B" : "A");
        offset -= (int64_t)r->zeros[i] * r->multipliers[i];
    }
    kernel_int(k, "HAS_B", rows->count > 1);
    kernel_int(k, "IS_PRODUCT", r->is_product);
    kernel_int(k, "OFFSET", offset);
    kernel_int(k, "SHIFT", r->rounding.shift);
    set_block_variables(k, r->rounding);
    write_rows(k, "kernels/elementwise/rescale.c.in");
}

static void write_lookup(Kernel *k)
{
    write_rows(k, "kernels/elementwise/lookup.c.in");
}

const KernelRow simd_elementwise_kernels[] = {
    {"rescale", PRIM_RESCALE, plan_rescale, write_rescale},
    {"look_up", PRIM_LOOKUP, plan_lookup, write_lookup},
    {0},
};
