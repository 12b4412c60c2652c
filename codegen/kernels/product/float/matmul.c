/* Matrix products: as tiles along the columns, or as dot products where the right operand comes
 * transposed at run time. */
#include <math.h>

#include "kernels/product/float/product.h"

enum { DOTS_AT_ONCE = 4 };

static Axes one_axis(Shape shape, const Access *access, int axis)
{
    return (Axes){SHAPE(shape.dims[axis]), {.strides = {access->strides[axis]}}};
}

Product describe_matmul(const KernelPlan *plan, const Operand *x, Shape shape)
{
    return (Product){x->name, .batch = {sub_shape(shape, 0, -2), x->access},
                     .rows = one_axis(shape, &x->access, shape.rank - 2),
                     .depth = one_axis(shape, &x->access, shape.rank - 1),
                     .columns = dim_at(plan->node->out[0]->shape, -1)};
}

static Product describe_floats(const KernelPlan *plan)
{
    return describe_matmul(plan, &find_parameter(plan, "x")->operand,
                           plan->node->in[IN_DATA]->shape);
}

bool find_matrices(KernelPlan *plan, const Value *b, Weights *weights)
{
    int64_t depth = dim_at(b->shape, -2).constant, columns = dim_at(b->shape, -1).constant;
    int64_t count = most_elements(sub_shape(b->shape, 0, -2));

    return shape_is_fixed(b->shape) &&
           (count == 1 || stored_elements(b) == most_elements(b->shape)) &&
           find_weights(plan, b, (Matrices){count, depth, columns, depth, false}, weights);
}

static double dot_cycles(const KernelPlan *plan, const Product *p)
{
    double steps = (double)ceil_div(most_elements(p->depth.shape), plan->isa->lanes);
    int64_t columns = dim_high(p->columns), dots = min64(columns, DOTS_AT_ONCE);
    double product = plan->isa->floats.fuses_slowly ? 5 : 2; /* with its load */
    double step = is_application_core(plan->isa) ? 3 : product * (double)dots + 4;
    double lane_sum = is_application_core(plan->isa) ? 3 : 12;

    if (!dim_is(depth_stride(p), 1) || steps > LONGEST_PLAIN_SUM)
        return INFINITY;
    return (double)(most_elements(p->rows.shape) * ceil_div(columns, dots)) *
           (steps * step + (double)dots * lane_sum + 4);
}

/* Each column of the right operand is contiguous. */
static bool plan_dots(KernelPlan *plan)
{
    const Value *b = plan->node->in[IN_WEIGHTS];

    if (is_made_of_constants(b) || !dim_is(operand_of(b).access.strides[b->shape.rank - 2], 1) ||
        !plan_float_layer(plan))
        return false;

    Product *p = PLAN_CHOICES(plan, Product);
    *p = describe_floats(plan);
    plan_strided(plan, b, "weights");
    plan->cycles = dot_cycles(plan, p) * (double)most_elements(p->batch.shape) +
                   (double)node_macs(plan->node) * soft_product_cycles(plan->isa);
    return plan_gain(plan, 1, 300);
}

static void write_dots(Kernel *k)
{
    const Product *p = k->plan->choices;
    const Operand *b = &find_parameter(k->plan, "weights")->operand;
    Access output = dense_access(k->node->out[0]->shape);
    Dim depth = p->depth.shape.dims[0], lanes = dim(k->isa->lanes);
    int64_t dots = min64(dim_high(p->columns), DOTS_AT_ONCE);
    Loops batch = open_loops(k, p->batch.shape, "g");

    kernel_size(k, "rows", p->rows.shape.dims[0]);
    kernel_size(k, "columns", p->columns);
    kernel_size(k, "depth", depth);
    kernel_size(k, "whole", dim_mul(dim_div(depth, lanes), lanes));
    kernel_int(k, "has_rest",
               lanes.constant > 1 && (!is_fixed(depth) || depth.constant % lanes.constant));
    kernel_int(k, "dots", dots);
    kernel_int(k, "has_bias", k->node->in[IN_BIAS] != NULL);
    kernel_text(k, "row",
                sum_of(k, index_code(k, &batch, &p->batch.x), times(k, "m", p->rows.x.strides[0])));
    kernel_text(k, "matrix", index_code(k, &batch, &b->access));
    kernel_size(k, "column_stride", b->access.strides[p->batch.shape.rank + 1]);
    kernel_text(k, "output", sum_of(k, index_code(k, &batch, &output), times(k, "m", p->columns)));
    kernel_render(k, "kernels/product/float/dots.c.in");
    close_loops(k, &batch);
}

double plan_right_operand(KernelPlan *plan, const char *name)
{
    const Value *b = plan->node->in[IN_WEIGHTS];
    bool needs_copy = !dim_is(operand_of(b).access.strides[b->shape.rank - 1], 1) &&
                      !dim_is(dim_at(b->shape, -1), 1);

    (needs_copy ? plan_input : plan_strided)(plan, b, name);
    return needs_copy ? (double)most_elements(b->shape) * (is_application_core(plan->isa) ? 0.4 : 4)
                      : 0;
}

/* Returns the cycles of any copy. */
static double plan_run_time_weights(KernelPlan *plan, Product *p)
{
    double cycles = plan_right_operand(plan, "weights");

    p->weight_batch = find_parameter(plan, "weights")->operand.access;
    p->weights = run_time_weights("weights", p->weight_batch.strides[p->batch.shape.rank]);
    return cycles;
}

static bool plan_matmul(KernelPlan *plan)
{
    const Node *n = plan->node;

    if (!plan_float_layer(plan))
        return false;

    ProductPlan *c = PLAN_CHOICES(plan, ProductPlan);
    Product *p = &c->product;
    *p = describe_floats(plan);

    double plain_cycles = plan->cycles;
    double copy_cycles =
        find_matrices(plan, n->in[IN_WEIGHTS], &p->weights) ? 0 : plan_run_time_weights(plan, p);
    plan_product(plan, c, NULL);
    plan->cycles = fmin(plan->cycles + copy_cycles, 0.99 * plain_cycles);
    if (p->weights.is_packed)
        plan->name = "dense";
    if (!p->batch.shape.rank && c->tiling.block_rows == c->tiling.height) {
        Sweep rows = {
            TYPE_FLOAT32,
            n->out[0]->type,
            dim(1),
            .channel_step = depth_stride(p),
            .rows = {1, 1, 1, .outputs = p->rows.shape.dims[0], .step = p->rows.x.strides[0]},
            .columns = {1, 1, 1, .outputs = dim(1)}};
        overwrite_behind_strips(plan, &rows, c->tiling.height);
    }
    return true;
}

const KernelRow float_matmul_kernels[] = {
    {"matmul", PRIM_MATMUL, plan_matmul, write_product},
    {"dots", PRIM_MATMUL, plan_dots, write_dots},
    {0},
};
