/* Element-by-element kernels on quantised integers. */
#include "kernels/plain/quantized.h"

#include "kernels/plain/rows.h"

const char *requantizer(const Rounding *r)
{
    return r->has_ties ? "ox_requantize_to_even" : "ox_requantize";
}

const char *rounding_arguments(const Kernel *k, const Rounding *r)
{
    const char *margin = r->has_ties ? format(k->arena, ", %d", r->margin) : "";

    return format(k->arena, "%d%s, %d, %d, %d", r->shift, margin, r->zero, r->low, r->high);
}

Shape declare_elementwise(Kernel *k, int count, Operand *operands)
{
    const Node *n = k->node;
    Shape shape = n->out[0]->shape;

    for (int i = 0; i < count; i++) {
        operands[i] = kernel_strided(k, n->in[i], count == 1 ? "x" : i ? "b" : "a");
        if (spread_of(n->in[i]) == SPREAD_DENSE &&
            type_bits(n->in[i]->type) >= type_bits(n->out[0]->type))
            kernel_may_overwrite(k, operands[i].name, 0);
    }
    operands[count] = kernel_output(k, 0, "y");
    merge_axes(&shape, operands, count + 1);
    return shape;
}

/* Opens loops over the output, and gives the current element of `count` operands and then of y. */
static Loops open_elements(Kernel *k, int count, const char **elements)
{
    Operand operands[3];
    Loops loops = open_loops(k, declare_elementwise(k, count, operands), "i");

    for (int i = 0; i <= count; i++)
        elements[i] = element(k, &operands[i], index_code(k, &loops, &operands[i].access));
    return loops;
}

void write_lookup(Kernel *k)
{
    const char *elements[2];

    kernel_input(k, k->node->in[1], "table");

    Loops loops = open_elements(k, 1, elements);
    text_line(&k->body, "%s = table[(uint8_t)%s];", elements[1], elements[0]);
    close_loops(k, &loops);
}

void write_rescale(Kernel *k)
{
    const Node *n = k->node;
    const Rescaling *r = n->rescaling;
    const char *elements[3];
    Text total = new_text(k->arena);
    Loops loops = open_elements(k, n->in_count, elements);

    for (int i = 0; i < n->in_count; i++) {
        text_join(&total, r->is_product ? " * " : " + ",
                  format(k->arena, "(int64_t)(%s - (%d))", elements[i], r->zeros[i]));
        if (!r->is_product)
            text_printf(&total, " * %d", r->multipliers[i]);
    }
    text_line(&k->body, "int64_t total = %s;", total.data);
    text_line(&k->body, "%s = (%s)%s(total, %d, %s);", elements[n->in_count],
              c_type(n->out[0]->type), requantizer(&r->rounding),
              r->is_product ? r->multipliers[0] : 1, rounding_arguments(k, &r->rounding));
    close_loops(k, &loops);
}
