/* Direct convolution of any rank, as a product: the rows are output pixels, and the depth is the
 * taps and the channels. Padding is either copied in beforehand, or tested for at each tap. */
#include "kernels/product/float/product.h"

enum {
    DEEP_ENOUGH_TO_TEST = 32, /* channels, past which a test at each tap costs less than a copy */
    MOST_PADDING_GROWTH = 4,
};

Weights filter_weights(Kernel *k, int64_t groups, int64_t run)
{
    const Value *filters = k->node->in[IN_WEIGHTS];
    Dim count = filters->shape.dims[0];
    int64_t depth = most_elements(remove_dim(filters->shape, 0));
    Weights weights;

    if (find_weights(k, filters, (Matrices){groups, depth, count.constant / groups, run, true},
                     &weights))
        return weights;

    Operand source = kernel_strided(k, filters, "filters");
    Access transposed = dense_access(filters->shape);
    for (int axis = 0; axis < filters->shape.rank; axis++)
        transposed.strides[axis] = axis ? dim_mul(transposed.strides[axis], count) : dim(1);
    kernel_scratch(k, TYPE_FLOAT32, most_elements(filters->shape), "weights");

    Loops loops = open_loops(k, filters->shape, "i");
    text_line(&k->body, "weights[%s] = filters[%s];", index_code(k, &loops, &transposed),
              index_code(k, &loops, &source.access));
    close_loops(k, &loops);
    return run_time_weights("weights", count);
}

static bool has_padding(const Node *n)
{
    for (int axis = 0; axis < n->conv.window->rank; axis++)
        if (reads_padding(&n->conv.window->axes[axis], n->in[IN_DATA]->shape.dims[axis + 1]))
            return true;
    return false;
}

bool affords_padded_copy(const Kernel *k)
{
    const Window *window = k->node->conv.window;
    double growth = 1;

    for (int axis = 0; axis < window->rank; axis++) {
        const WindowAxis *a = &window->axes[axis];
        growth *= (double)dim_high(dim_add(window_reach(a), a->before)) /
                  (double)dim_high(k->node->in[IN_DATA]->shape.dims[axis + 1]);
    }
    return spends_memory(k) && growth <= MOST_PADDING_GROWTH;
}

static Product describe_conv(const Kernel *k, const Operand *x, bool tests_padding)
{
    const Node *n = k->node;
    const Window *window = n->conv.window;
    const Dim *strides = x->access.strides;
    Shape filters = n->in[IN_WEIGHTS]->shape;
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

/* Winograd's method is weighed against this. */
static double direct_cycles(Kernel *k)
{
    const Node *n = k->node;
    Shape filters = n->in[IN_WEIGHTS]->shape;
    Product p = describe_conv(k, &(Operand){.access = dense_access(n->in[IN_DATA]->shape)}, false);

    p.weights =
        float_weights(NULL, (Matrices){1, most_elements(p.depth.shape), filters.dims[0].constant,
                                       dim_high(dim_at(p.depth.shape, -1)), true});
    return choose_tiling(k, &p).cycles;
}

static void write_direct(Kernel *k, const Operand *x)
{
    const Node *n = k->node;
    Dim channels = dim_at(n->in[IN_WEIGHTS]->shape, -1);
    bool copies =
        has_padding(n) && channels.constant < DEEP_ENOUGH_TO_TEST && affords_padded_copy(k);
    Operand source = copies ? write_padded_copy(k, x, n->conv.window, true) : *x;
    Product p = describe_conv(k, &source, has_padding(n) && !copies);

    p.weights = filter_weights(k, n->conv.groups, dim_at(p.depth.shape, -1).constant);
    if (p.window)
        kernel_constant(k, new_tensor(k->arena, TYPE_FLOAT32, SHAPE(channels)), "padding");

    Tiling tiling = choose_tiling(k, &p);
    write_product(k, &p, &tiling);
    if (!copies && n->conv.groups == 1 && tiling.block_rows == tiling.height)
        allow_overwriting(k, x, n->conv.window, tiling.height);
}

void write_float_conv(Kernel *k)
{
    const Node *n = k->node;
    Operand x = kernel_strided(k, n->in[IN_DATA], "x");

    if (n->in[IN_BIAS])
        kernel_input(k, n->in[IN_BIAS], "bias");
    kernel_vector_result(k);
    if (!try_winograd(k, &x, direct_cycles(k)))
        write_direct(k, &x);
}
