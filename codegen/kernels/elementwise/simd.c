/* Add, Sub, Mul and tables on 8-bit tensors, a vector at a time along the last axis. */
#include "kernel/vector/simd.h"
#include "kernel/vector/kernels.h"

enum { MOST_OPERANDS = 3, PRODUCT_BITS = 17 };

/* The first `count` inputs and then the output, with as much as possible along the last axis. */
typedef struct {
    Shape shape;
    Operand operands[MOST_OPERANDS];
    int count;
} Rows;

static Rows describe_rows(const Node *n, int count)
{
    Rows rows = {n->out[0]->shape, .count = count};

    for (int i = 0; i <= count; i++) {
        rows.operands[i] = operand_of(i < count ? n->in[i] : n->out[0]);
        rows.operands[i].name = i == count ? "y" : i ? "b" : "a";
    }
    merge_axes(&rows.shape, rows.operands, count + 1);
    return rows;
}

static bool has_step(const Rows *rows, int operand, int64_t step)
{
    return rows->shape.rank &&
           dim_is(rows->operands[operand].access.strides[rows->shape.rank - 1], step);
}

bool is_byte_rescale(const Node *n, const void *traits)
{
    const Rescaling *r = n->rescaling;
    Rows rows = describe_rows(n, n->in_count);

    (void)traits;
    for (int i = 0; i <= rows.count; i++)
        if (!is_byte(rows.operands[i].type) || !(has_step(&rows, i, 0) || has_step(&rows, i, 1)))
            return false;
    return !r->is_product || (r->rounding.shift >= PRODUCT_BITS && r->rounding.shift <= 32);
}

bool is_byte_lookup(const Node *n, const void *traits)
{
    Rows rows = describe_rows(n, 1);

    (void)traits;
    return is_byte(n->out[0]->type) && has_step(&rows, 0, 1);
}

/* Renders `path` along every row. It has ${a}, ${b} and ${y}, which are where their rows start. */
static void write_rows(Kernel *k, const Rows *rows, int64_t width, const char *path)
{
    const Node *n = k->node;

    for (int i = 0; i < rows->count; i++) {
        kernel_strided(k, n->in[i], rows->operands[i].name);
        if (spread_of(n->in[i]) == SPREAD_DENSE)
            kernel_may_overwrite(k, rows->operands[i].name, 0);
    }
    kernel_output(k, 0, "y");

    Loops loops = open_loops(k, remove_dim(rows->shape, rows->shape.rank - 1), "i");
    for (int i = 0; i <= rows->count; i++) {
        Operand operand = rows->operands[i];
        operand.access.offset = dim(0);

        const char *index = index_code(k, &loops, &operand.access);
        kernel_text(k, operand.name,
                    streq(index, "0") ? operand.name : address_code(k, &operand, index));
    }
    render_in_steps(k, &k->body, dim_at(rows->shape, -1), width, path);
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

void write_simd_rescale(Kernel *k)
{
    const Rescaling *r = k->node->rescaling;
    Rows rows = describe_rows(k->node, k->node->in_count);
    int64_t offset = ((int64_t)1 << (r->rounding.shift - 1)) + r->rounding.margin;

    for (int i = 0; i < rows.count; i++) {
        set_rescale_operand(k, &rows, i, i ? "B" : "A");
        offset -= (int64_t)r->zeros[i] * r->multipliers[i];
    }
    kernel_int(k, "HAS_B", rows.count > 1);
    kernel_int(k, "IS_PRODUCT", r->is_product);
    kernel_int(k, "OFFSET", offset);
    kernel_int(k, "SHIFT", r->rounding.shift);
    set_store_variables(k, r->rounding);
    write_rows(k, &rows, block_size(k), "kernels/elementwise/rescale.c.in");
}

void write_simd_lookup(Kernel *k)
{
    Rows rows = describe_rows(k->node, 1);

    kernel_input(k, k->node->in[1], "table");
    write_rows(k, &rows, 2 * block_size(k), "kernels/elementwise/lookup.c.in");
}
