/* An integer conv over three or more axes -> one over an axis fewer
 *
 * The slices that a window covers along the first axis are copied side by side, as more channels.
 * That axis then joins the batch. The sums are the same, and the tuned kernels can take them. */
#include "opt/passes.h"
#include "opt/rewrite.h"

/* x with all the padding that the windows along its first spatial axis read. */
static Value *pad_first_axis(const Node *n)
{
    Value *x = n->in[IN_DATA];
    const WindowAxis *axis = &n->conv.window->axes[0];
    Padding padding = {.before[1] = axis->before, .after[1] = axis->after};

    return pad(x, &padding, n->in[IN_ZERO]);
}

/* To [batch * outputs, other axes..., groups * taps * depth]. */
static Value *stack_slices(const Node *n)
{
    const WindowAxis *axis = &n->conv.window->axes[0];
    Value *x = pad_first_axis(n);
    Dim depth = dim_at(n->in[IN_WEIGHTS]->shape, -1);
    Access access = dense_access(x->shape);
    int last = x->shape.rank - 1;
    Shape shape = with_dim(with_dim(x->shape, 1, axis->outputs), last, dim(n->conv.groups));

    access.strides[last] = depth;
    access.strides[last + 1] = dim_times(access.strides[1], axis->dilation);
    access.strides[last + 2] = dim(1);
    access.strides[1] = dim_times(access.strides[1], axis->stride);

    Shape split = join_shapes(module_of(x)->context, shape, SHAPE(dim(axis->size), depth));
    Shape joined = with_dim(remove_dim(shape, 1), 0, dim_mul(shape.dims[0], axis->outputs));
    return reshape(view(x, split, &access),
                   with_dim(joined, -1, dim_times(dim_at(x->shape, -1), axis->size)));
}

static Value *stack_taps(Value *weights)
{
    Shape shape = weights->shape;
    Value *moved = constant(module_of(weights), known_tensor(move_axis(weights, 1, -2)));

    return reshape(moved,
                   with_dim(remove_dim(shape, 1), -1, dim_mul(shape.dims[1], dim_at(shape, -1))));
}

static Value *unfold_volume(Node *requantizer)
{
    const Node *n = produced_by_op(requantizer->out[0], S_REQUANTIZE)
                        ? sole_producer(requantizer->in[0], PRIM_CONV)
                        : NULL;

    if (!n || n->conv.window->rank < 3 || n->in[IN_DATA]->shape.rank + 2 > MAX_RANK)
        return NULL;

    Window window = {.rank = n->conv.window->rank - 1};
    for (int axis = 0; axis < window.rank; axis++)
        window.axes[axis] = n->conv.window->axes[axis + 1];

    Value *x = stack_slices(n);
    Value *weights = stack_taps(n->in[IN_WEIGHTS]);
    Value *y = conv(x, weights, n->in[IN_BIAS], &window, n->conv.groups);
    y = with_zero_points(y, n->in[IN_ZERO], n->in[IN_WEIGHT_ZEROS], n->out[0]->type);
    inherit_origins(y->node, n);
    return reshape(requantize_like(requantizer, y), n->out[0]->shape);
}

bool pass_unfold_volumes(Graph *g)
{
    return g->module->context->options->goal != GOAL_RAM && apply_rule(g, unfold_volume);
}
