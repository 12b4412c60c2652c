/* Sums, products and tables of quantised tensors, an element at a time. */
#include <stdlib.h>

#include "kernel/integer_layer.h"
#include "kernel/rounding.h"

enum { UNROLLING = 8, BATCH = 8, ROLLED_CYCLES = 3 };

/* Opens loops over the output, and gives the current element of `count` operands and then of y. The
 * innermost loop is opened apart from the others, to be unrolled. */
static Loops open_elements(Kernel *k, int count, const char **elements)
{
    Operand *operands = kernel_operands(k);
    Shape shape = k->node->out[0]->shape;

    merge_axes(&shape, operands, count + 1);

    Loops loops = open_loops(k, sub_shape(shape, 0, shape.rank ? shape.rank - 1 : 0), "row");
    if (shape.rank) {
        const char *length = size_code(k, dim_at(shape, -1));
        unroll_loop(&k->templater, &k->body, length, UNROLLING);
        text_open(&k->body, "for (int i = 0; i < %s; i++)", length);
        loops.shape = shape;
        loops.index[shape.rank - 1] = "i";
        loops.depth++;
    }
    for (int i = 0; i <= count; i++)
        elements[i] = element_at(k, &loops, &operands[i]);
    return loops;
}

static void plan_cycles(KernelPlan *p, double per_element)
{
    p->cycles = (per_element + ROLLED_CYCLES * (p->goal == GOAL_FLASH)) *
                (double)most_elements(p->node->out[0]->shape);
}

static bool looks_up_in_batches(const KernelPlan *p)
{
    const Value *x = p->node->in[0], *y = p->node->out[0];
    const ScalarTraits *core = costed_scalars(p->isa);

    return core && core->grouping == SLOTS_IN_PAIRS && p->goal == GOAL_SPEED && is_byte(x->type) &&
           is_byte(y->type) && spread_of(x) == SPREAD_DENSE && shape_is_fixed(y->shape);
}

static bool plan_lookup(KernelPlan *p)
{
    const ScalarTraits *core = costed_scalars(p->isa);

    plan_elementwise(p, 1, true);
    plan_input(p, p->node->in[1], "table");
    if (core)
        plan_cycles(p, 3 * core->load_cycles + (looks_up_in_batches(p) ? 1 : 2));
    return plan_gain(p, 1, p->goal == GOAL_FLASH ? 0 : 80);
}

static void write_lookup(Kernel *k)
{
    if (looks_up_in_batches(k->plan)) {
        kernel_size(k, "LENGTH", element_count(k->node->out[0]->shape));
        kernel_int(k, "BATCH", BATCH);
        kernel_render(k, "kernels/elementwise/scalar_lookup.c.in");
        return;
    }

    const char *elements[2];
    Loops loops = open_elements(k, 1, elements);
    text_line(&k->body, "%s = table[(uint8_t)%s];", elements[1], elements[0]);
    close_loops(k, &loops);
}

static bool fits_32_bits(const Node *n)
{
    for (int i = 0; i < n->in_count; i++)
        if (type_bits(n->in[i]->type) != 8)
            return false;
    return type_bits(n->out[0]->type) == 8 &&
           (!n->rescaling->is_product || n->rescaling->rounding.shift == 32);
}

static bool plan_rescale(KernelPlan *p)
{
    const Node *n = p->node;
    const ScalarTraits *core = costed_scalars(p->isa);

    plan_elementwise(p, n->in_count, true);
    if (core) {
        double operands = n->in_count * (core->load_cycles + core->mac_cycles);
        double rounding = !fits_32_bits(n)           ? 20 + 2 * core->output_cycles
                          : n->rescaling->is_product ? 4 + core->output_cycles
                                                     : 4 * core->mac_cycles;
        plan_cycles(p, operands + rounding);
    }
    return plan_gain(p, 1, p->goal == GOAL_FLASH ? 0 : 200);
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

/* The most that an operand can differ from its zero point. */
static int64_t reach_of(const Node *n, int i)
{
    int64_t zero = n->rescaling->zeros[i];

    return max64(type_highest(n->in[i]->type) - zero, zero - type_lowest(n->in[i]->type));
}

/* A product with 16-bit operands or result, in 32-bit arithmetic; NULL if it does not fit. */
static const char *long_product(Kernel *k, const char *const *elements)
{
    const Rescaling *r = k->node->rescaling;
    Rounding to = r->rounding;
    int raise = (int)max64(33 - to.shift, 0);

    if (reach_of(k->node, 0) * reach_of(k->node, 1) > INT32_MAX >> raise)
        return NULL;
    to.shift += raise;
    to.margin <<= raise;
    text_line(&k->body, "int32_t product = (%s%s) * (%s%s);", elements[0],
              plus_number(k, -r->zeros[0]), elements[1], plus_number(k, -r->zeros[1]));
    return requantize_int32_code(k, &to, times(k, "product", dim((int64_t)1 << raise)),
                                 size_code(k, dim(r->multipliers[0])));
}

/* The same for a sum, as high * 2^15 + low. */
static const char *long_sum(Kernel *k, const char *const *elements)
{
    enum { LOW_BITS = 15, UNIT = 1 << LOW_BITS };
    const Rescaling *r = k->node->rescaling;
    Rounding to = r->rounding;
    int64_t start = ((int64_t)1 << (to.shift - 1)) + to.margin;
    int64_t high_reach = start / UNIT + 4 * (int64_t)UNIT, low_reach = start % UNIT;
    Text high = new_text(k->arena), low = new_text(k->arena);

    for (int i = 0; i < k->node->in_count; i++) {
        int32_t upper = (r->multipliers[i] + UNIT / 2) >> LOW_BITS;
        int32_t lower = r->multipliers[i] - upper * UNIT;
        const char *term = format(k->arena, "(%s%s)", elements[i], plus_number(k, -r->zeros[i]));
        text_printf(&high, " + %s * %d", term, upper);
        text_printf(&low, " + %s * %d", term, lower);
        high_reach += abs(upper) * reach_of(k->node, i);
        low_reach += abs(lower) * reach_of(k->node, i);
    }
    if (to.shift <= LOW_BITS || max64(high_reach, low_reach) > INT32_MAX)
        return NULL;
    text_line(&k->body, "int32_t high = %" PRId64 "%s;", start / UNIT, high.data);
    text_line(&k->body, "int32_t low = %" PRId64 "%s;", start % UNIT, low.data);

    const char *steps =
        to.has_ties
            ? format(k->arena, "ox_shift_parts_to_even(high, low, %d, %d)", to.shift, to.margin)
            : format(k->arena, "((high + (low >> %d)) >> %d)", LOW_BITS, to.shift - LOW_BITS);
    return format(k->arena, "ox_confine(%s%s, %d, %d)", steps, plus_number(k, to.zero), to.low,
                  to.high);
}

static const char *wide_result(Kernel *k, const char *const *elements)
{
    const Rescaling *r = k->node->rescaling;
    const char *in_32_bits = (r->is_product ? long_product : long_sum)(k, elements);
    Text total = new_text(k->arena);

    if (in_32_bits)
        return in_32_bits;
    for (int i = 0; i < k->node->in_count; i++) {
        text_join(&total, r->is_product ? " * " : " + ",
                  format(k->arena, "(int64_t)(%s%s)", elements[i], plus_number(k, -r->zeros[i])));
        if (!r->is_product)
            text_printf(&total, " * %d", r->multipliers[i]);
    }
    text_line(&k->body, "int64_t total = %s;", total.data);
    return requantize_code(k->arena, &r->rounding, "total",
                           size_code(k, dim(r->is_product ? r->multipliers[0] : 1)));
}

static void write_rescale(Kernel *k)
{
    const Node *n = k->node;
    const Rounding *r = &n->rescaling->rounding;
    const char *elements[3] = {0};
    Loops loops = open_elements(k, n->in_count, elements);
    const char *result =
        fits_32_bits(n)
            ? format(k->arena, "ox_confine(%s, %d, %d)",
                     (n->rescaling->is_product ? scaled_product : scaled_sum)(k, elements), r->low,
                     r->high)
            : wide_result(k, elements);

    text_line(&k->body, "%s = (%s)%s;", elements[n->in_count], c_type(n->out[0]->type), result);
    close_loops(k, &loops);
}

const KernelRow scalar_elementwise_kernels[] = {
    {"rescale", PRIM_RESCALE, plan_rescale, write_rescale},
    {"look_up", PRIM_LOOKUP, plan_lookup, write_lookup},
    {0},
};
