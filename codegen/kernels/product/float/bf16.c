/* Convolutions and matmuls that multiply in bf16. The input is copied once, with any padding, as
 * pairs along the depth. A pair is as wide as a float, so what follows is the float product at half
 * the depth, with another multiply-add. */
#include "kernel/vector/bf16.h"

#include "kernel/integer_layer.h"
#include "kernels/product/float/product.h"

static Bf16Use use_with(const KernelPlan *plan, Holding weights)
{
    return bf16_use(plan, holding_of(plan->node->in[IN_DATA]), weights);
}

/* Looks at each weight only if the input leaves the answer to them. */
static Bf16Use use_with_constants(const KernelPlan *plan, const Weights *w)
{
    return use_with(plan, HOLDS_BF16) ? use_with(plan, holding_of_weights(&w->source))
                                      : BF16_UNUSED;
}

static double copying_cycles(const KernelPlan *plan, const ProductPlan *c)
{
    int64_t floats = most_elements(plan->node->in[IN_DATA]->shape), run = dim_high(c->pairing.run);
    int64_t vectors = max64(floats / run * ceil_div(run, (int64_t)2 * plan->isa->lanes),
                            ceil_div(dim_high(c->padded_count), plan->isa->lanes));

    return pairing_cycles(c->pairing.use, vectors) +
           (dim_is(c->pairing.stride, 1) ? 0 : (double)floats);
}

/* The copy, as a product reads it. */
static Operand paired_input(const KernelPlan *plan, const ProductPlan *c)
{
    Operand x = c->padded;

    x.access.strides[plan->node->in[IN_DATA]->shape.rank - 1] = dim(1);
    return x;
}

static bool plan_tiles(KernelPlan *plan, ProductPlan *c)
{
    c->product.add_pairs = pairs_adder(c->pairing.use);
    plan_product(plan, c, NULL);
    plan->cycles += copying_cycles(plan, c);
    return plan_gain(plan, 1, c->pairing.use == BF16_EXACT ? 1000 : 300);
}

static bool plan_conv(KernelPlan *plan)
{
    const Node *n = plan->node;
    ProductPlan *c = PLAN_CHOICES(plan, ProductPlan);

    if (!offers_bf16(plan) || is_depthwise(n) || !affords_padded_copy(plan) ||
        !plan_float_layer(plan))
        return false;

    Shape filters = n->in[IN_WEIGHTS]->shape;
    Dim channels = dim_at(filters, -1);
    Weights weights = plan_filters(plan, n->conv.groups, channels.constant);
    if (!weights.is_packed || !(c->pairing.use = use_with_constants(plan, &weights)))
        return false;
    plan_paired_copy(plan, c, n->conv.window, channels);

    Operand x = paired_input(plan, c);
    c->product = describe_conv(n, &x, with_dim(filters, -1, pair_count(channels)), false);
    c->product.weights = paired_weights(weights);
    return plan_tiles(plan, c);
}

static Dim paired_matrix_size(const KernelPlan *plan)
{
    Shape shape = plan->node->in[IN_WEIGHTS]->shape;

    return dim_mul(pair_count(dim_at(shape, -2)), paired_row_stride(plan->isa, dim_at(shape, -1)));
}

static Dim paired_matrices_size(const KernelPlan *plan)
{
    Shape batch = sub_shape(plan->node->in[IN_WEIGHTS]->shape, 0, -2);

    return dim_mul(element_count(batch), paired_matrix_size(plan));
}

/* A right operand that comes at run time is copied as pairs too. Returns what that takes. */
static double plan_paired_matrices(KernelPlan *plan, ProductPlan *c)
{
    Product *p = &c->product;
    int64_t pairs = dim_high(paired_matrices_size(plan));
    double cycles = plan_right_operand(plan, "matrices");

    plan_scratch(plan, TYPE_INT32, room_for_pairs(plan->isa, pairs), "weights");
    p->weights =
        paired_weights(run_time_weights("weights", paired_row_stride(plan->isa, p->columns)));
    p->weight_batch = dense_access(p->batch.shape);
    for (int axis = 0; axis < p->batch.shape.rank; axis++)
        p->weight_batch.strides[axis] =
            dim_mul(p->weight_batch.strides[axis], paired_matrix_size(plan));
    return cycles + pairing_cycles(c->pairing.use, pairs / plan->isa->lanes);
}

static bool plan_matmul(KernelPlan *plan)
{
    const Value *b = plan->node->in[IN_WEIGHTS];
    Shape shape = plan->node->in[IN_DATA]->shape;
    ProductPlan *c = PLAN_CHOICES(plan, ProductPlan);
    Weights weights;

    if (!offers_bf16(plan) || !plan_float_layer(plan))
        return false;

    bool is_packed = find_matrices(plan, b, &weights);
    c->pairing.use = is_packed ? use_with_constants(plan, &weights) : use_with(plan, holding_of(b));
    if (!c->pairing.use || (!is_packed && is_made_of_constants(b)))
        return false;
    plan_paired_copy(plan, c, NULL, dim_at(shape, -1));

    Operand x = paired_input(plan, c);
    c->product = describe_matmul(plan, &x, with_dim(shape, -1, pair_count(dim_at(shape, -1))));

    double right_cycles = is_packed ? 0 : plan_paired_matrices(plan, c);
    if (is_packed) {
        c->product.weights = paired_weights(weights);
        plan->name = "bf16_dense";
    }
    plan_tiles(plan, c);
    plan->cycles += right_cycles;
    return true;
}

static void write_paired_matrices(Kernel *k, const ProductPlan *c)
{
    Shape shape = k->node->in[IN_WEIGHTS]->shape;
    Operand b = kernel_operand(k, "matrices");
    Loops batch = open_loops(k, c->product.batch.shape, "g");

    text_line(&k->body, "ox_pair_rows(&weights[%s], &matrices[%s], %s, %s, %s, %d);",
              index_code(k, &batch, &c->product.weight_batch), index_code(k, &batch, &b.access),
              size_code(k, b.access.strides[shape.rank - 2]), size_code(k, dim_at(shape, -2)),
              size_code(k, dim_at(shape, -1)), c->pairing.use == BF16_EXACT);
    close_loops(k, &batch);
}

/* Tiny numbers are rare, so these tiles are of one row, for the sake of the code's size. */
static void write_widened_product(Kernel *k, const ProductPlan *c)
{
    Product widened = c->product;
    Span rows = {dim(0), element_count(widened.rows.shape), .step = 1};

    widened.add_pairs = "OX_ADD_WIDENED_PAIRS";
    write_tiles(k, &widened,
                &(Tiling){1, c->tiling.vectors, .fold = 1, .unroll = 1, {rows}, .band_count = 1});
}

static void write_layer(Kernel *k)
{
    const ProductPlan *c = k->plan->choices;
    const char *is_tiny = tiny_test(k, "padded", c->padded_count);

    write_padded_copy(k);
    if (!c->product.weights.is_packed) {
        write_paired_matrices(k, c);
        is_tiny = format(k->arena, "%s || %s", is_tiny,
                         tiny_test(k, "weights", paired_matrices_size(k->plan)));
    }
    if (c->pairing.use != BF16_EXACT) {
        write_product(k);
        return;
    }
    text_open(&k->body, "if (%s)", is_tiny);
    write_widened_product(k, c);
    text_else(&k->body);
    write_product(k);
    text_close(&k->body);
}

const KernelRow bf16_kernels[] = {
    {"bf16_conv", PRIM_CONV, plan_conv, write_layer},
    {"bf16_matmul", PRIM_MATMUL, plan_matmul, write_layer},
    {0},
};
