/* Direct convolution of any rank, as a product: the rows are output pixels, and the depth is the
 * taps and the channels. Padding is either copied in beforehand, or tested for at each tap. */
#include "kernel/integer_layer.h"
#include "kernels/product/float/product.h"

enum {
    DEEP_ENOUGH_TO_TEST = 32
}; /* channels, past which a test at each tap costs less than a copy */

Product describe_conv(const Node *n, const Operand *x, Shape filters, bool tests_padding)
{
    const Window *window = n->conv.window;
    const Dim *strides = x->access.strides;
    Dim groups = dim(n->conv.groups), channel_stride = strides[window->rank + 1];
    Dim group_stride = dim_mul(dim_at(filters, -1), channel_stride);
    Product p = {x->name,
                 .batch = {SHAPE(groups), {.strides = {group_stride}}},
                 .rows = {sub_shape(n->out[0]->shape, 0, -1), {.strides = {strides[0]}}},
                 .depth.shape = remove_dim(filters, 0),
                 .columns = dim_div(filters.dims[0], groups),
                 .window = tests_padding ? window : NULL,
                 .is_grouped = true};

    p.weight_batch.strides[0] = p.columns;
    p.depth.x.strides[window->rank] = channel_stride;
    for (int axis = 0; axis < window->rank; axis++) {
        const WindowAxis *a = &window->axes[axis];
        p.rows.x.strides[axis + 1] = dim_times(strides[axis + 1], a->stride);
        p.depth.x.strides[axis] = dim_times(strides[axis + 1], a->dilation);
        if (tests_padding)
            p.rows.x.offset = dim_sub(p.rows.x.offset, dim_mul(a->before, strides[axis + 1]));
    }
    if (!tests_padding) {
        p.rows = merged_axes(p.rows);
        p.depth = merged_axes(p.depth);
    }
    return p;
}

static bool plan_conv(KernelPlan *plan)
{
    const Node *n = plan->node;

    if ((is_depthwise(n) && n->conv.window->rank == 2) || !plan_float_layer(plan))
        return false;

    ProductPlan *c = PLAN_CHOICES(plan, ProductPlan);
    Product *p = &c->product;
    Dim channels = dim_at(n->in[IN_WEIGHTS]->shape, -1);
    bool copies = node_reads_padding(n) && channels.constant < DEEP_ENOUGH_TO_TEST &&
                  affords_padded_copy(plan);
    if (copies)
        plan_padded_copy(plan, c, n->conv.window, true);
    *p = describe_conv(n, copies ? &c->padded : &find_parameter(plan, "x")->operand,
                       n->in[IN_WEIGHTS]->shape, node_reads_padding(n) && !copies);
    p->weights = plan_filters(plan, n->conv.groups, dim_at(p->depth.shape, -1).constant);
    if (p->window && !pads_with_null(p))
        plan_constant(plan, new_tensor(plan->arena, TYPE_FLOAT32, SHAPE(channels)), "padding",
                      "What a tap outside the input reads");
    plan_product(plan, c, NULL);
    if (!copies && n->conv.groups == 1 && n->conv.window->rank == 2 &&
        c->tiling.block_rows == c->tiling.height) {
        Sweep sweep = describe_sweep(n);
        overwrite_behind_strips(plan, &sweep, c->tiling.height);
    }
    return true;
}

static void write_conv(Kernel *k)
{
    write_padded_copy(k);
    write_filters(k, &((const ProductPlan *)k->plan->choices)->product.weights);
    write_product(k);
}

const KernelRow float_conv_kernels[] = {
    {"conv", PRIM_CONV, plan_conv, write_conv},
    {0},
};
