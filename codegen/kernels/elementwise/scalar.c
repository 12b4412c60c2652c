/* Sums and products of 8-bit tensors in 32-bit arithmetic, and tables, in unrolled loops. */
#include "kernels/plain/quantized.h"
#include "kernels/product/scalar/core.h"

enum { UNROLLING = 8 };

bool accepts_rescale(const Node *n, const void *traits)
{
    (void)traits;
    for (int i = 0; i < n->in_count; i++)
        if (type_bits(n->in[i]->type) != 8)
            return false;
    return type_bits(n->out[0]->type) == 8 &&
           (!n->rescaling->is_product || n->rescaling->rounding.shift == 32);
}

/* The innermost loop is opened apart from the others, to be unrolled. */
static Loops open_elements(Kernel *k, int count, const char **elements)
{
    Operand operands[3];
    Shape shape = declare_elementwise(k, count, operands);
    Loops loops = open_loops(k, sub_shape(shape, 0, shape.rank ? shape.rank - 1 : 0), "row");

    if (shape.rank) {
        const char *length = size_code(k, dim_at(shape, -1));
        unroll_loop(k, &k->body, length, UNROLLING);
        text_open(&k->body, "for (int i = 0; i < %s; i++)", length);
        loops.shape = shape;
        loops.index[shape.rank - 1] = "i";
        loops.depth++;
    }
    for (int i = 0; i <= count; i++)
        elements[i] = element(k, &operands[i], index_code(k, &loops, &operands[i].access));
    return loops;
}

void write_unrolled_lookup(Kernel *k)
{
    const char *elements[2];

    kernel_input(k, k->node->in[1], "table");

    Loops loops = open_elements(k, 1, elements);
    text_line(&k->body, "%s = table[(uint8_t)%s];", elements[1], elements[0]);
    close_loops(k, &loops);
}

/* The zero points and the rounding are in one constant. The output's is too, unless it would change
 * which steps are even. */
static const char *scaled_sum(Kernel *k, const char *const *elements)
{
    const Rescaling *r = k->node->rescaling;
    Rounding to = r->rounding;
    int64_t start =
        (to.has_ties ? 1 : 2 * to.zero + 1) * ((int64_t)1 << (to.shift - 1)) + to.margin;
    Text terms = new_text(k->arena);

    for (int i = 0; i < k->node->in_count; i++) {
        start -= (int64_t)r->zeros[i] * r->multipliers[i];
        text_printf(&terms, " + %s * %d", elements[i], r->multipliers[i]);
    }
    text_line(&k->body, "int32_t total = %" PRId64 "%s;", start, terms.data);
    if (to.has_ties)
        return format(k->arena, "ox_shift_to_even(total, %d, %d)%s", to.shift, to.margin,
                      plus_number(k, to.zero));
    return format(k->arena, "total >> %d", to.shift);
}

static const char *scaled_product(Kernel *k, const char *const *elements)
{
    const Rescaling *r = k->node->rescaling;

    text_line(&k->body, "int32_t product = (%s%s) * (%s%s);", elements[0],
              plus_number(k, -r->zeros[0]), elements[1], plus_number(k, -r->zeros[1]));
    return format(k->arena, "%s%s",
                  scaled_sum_code(k, &r->rounding, "product", size_code(k, dim(r->multipliers[0]))),
                  plus_number(k, r->rounding.zero));
}

void write_narrow_rescale(Kernel *k)
{
    const Node *n = k->node;
    const char *elements[3] = {0};
    Loops loops = open_elements(k, n->in_count, elements);
    const char *steps = (n->rescaling->is_product ? scaled_product : scaled_sum)(k, elements);

    text_line(&k->body, "%s = (%s)ox_confine(%s, %d, %d);", elements[n->in_count],
              c_type(n->out[0]->type), steps, n->rescaling->rounding.low,
              n->rescaling->rounding.high);
    close_loops(k, &loops);
}
