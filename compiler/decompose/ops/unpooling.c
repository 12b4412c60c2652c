/* Operators that put windows back into an image. */
#include "decompose/support/indices.h"
#include "decompose/support/sizes.h"
#include "decompose/support/windows.h"

/* The smallest shape that pools to x's. */
static Shape unpooled_shape(Op *op, const Value *x)
{
    Window window = window_as_given(op, x->shape.rank - 2, NULL);
    Shape shape = x->shape;

    for (int i = 0; i < window.rank; i++) {
        WindowAxis *w = &window.axes[i];
        w->outputs = shape.dims[2 + i];
        shape.dims[2 + i] =
            valid_size(op->m, dim_sub(window_span(w), dim_add(w->before, w->after)));
    }
    return shape;
}

/* The node's output_shape, which is at least `smallest`. */
static Shape requested_shape(Op *op, Shape smallest)
{
    Value *listed = list_operand(op, "output_shape", 2);
    Shape shape = smallest;
    int axes[MAX_RANK];

    list_axes(op, NULL, shape.rank, shape.rank, axes);
    require_count(op, most_elements(listed->shape), shape.rank, "output_shape");

    Sizes sizes = output_sizes(op, listed, "output_shape", shape.rank, axes);
    for (int axis = 0; axis < shape.rank; axis++) {
        require_at_most(op->m, smallest.dims[axis], sizes.items[axis], STATUS_BAD_DIMENSION,
                        "output_shape must cover the windows");
        shape.dims[axis] = dim_max(sizes.items[axis], smallest.dims[axis]);
    }
    return shape;
}

/* ONNX takes the indices within the smallest shape, and pads that up to output_shape. But those
 * that a MaxPool gives are within its input, whose shape is what output_shape then restores. */
static void decompose_max_unpool(Op *op)
{
    Value *x = raw_input(op, 0), *indices = raw_input(op, 1);
    const OnnxNode *source = node_input(op->node, 1)->producer;
    Padding padding = {0};

    require_rank(op, x, 3, MAX_RANK);

    Shape indexed = unpooled_shape(op, x);
    Shape shape = has_input(op, 2) ? requested_shape(op, indexed) : indexed;
    if (source && streq(source->origin.op_type, "MaxPool"))
        indexed = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        padding.after[axis] = dim_sub(shape.dims[axis], indexed.dims[axis]);
    require_indices(indices, dim(0), element_count(indexed));

    Value *y = zeros(op->m, x->type, SHAPE(element_count(indexed), dim(1)));
    y = reshape(scatter(y, reshape(indices, SHAPE(element_count(x->shape))), x, S_INPUT), indexed);
    set_output(op, 0, pad(y, &padding, zeros(op->m, x->type, SCALAR_SHAPE)));
}

/* The blocks of a Col2Im, and the image that they lie in. */
static Window read_blocks(Op *op, Shape *image)
{
    Value *listed = list_operand(op, "image_shape", 1);
    const Tensor *block = constant_input(op, 2);
    int rank = (int)min64(tensor_count(block), MAX_MODEL_RANK), axes[MAX_RANK];
    int64_t sizes[MAX_RANK];

    require_count(op, tensor_count(block), rank, "block_shape");
    require_count(op, most_elements(listed->shape), rank, "image_shape");
    for (int i = 0; i < rank; i++) {
        axes[i] = 2 + i;
        sizes[i] = tensor_int(block, i);
    }

    Window window = window_of_sizes(op, rank, sizes);
    Sizes lengths = output_sizes(op, listed, "image_shape", 2 + rank, axes);
    *image = (Shape){.rank = rank};
    for (int i = 0; i < rank; i++) {
        image->dims[i] = lengths.items[i];
        fit_window(op->m, &window.axes[i], image->dims[i], false);
    }
    return window;
}

/* Adds each tap of each block to its pixel. What falls in the padding goes to one spare pixel. */
static void decompose_col2im(Op *op)
{
    Value *x = input(op, 0);
    Shape image;
    Window window = read_blocks(op, &image);
    Dim area = element_count(image);

    require_rank(op, x, 3, 3);
    if (is_string(x->type))
        refuse(op, "strings can't be added up\nhelp: use ScatterND");

    Value *spare = dimension(op->m, TYPE_INT32, area);
    Value *at = flatten(padded_windows(numbered(op->m, image), &window, spare), image.rank);
    Dim channels = split_evenly(op, x->shape.dims[1], at->shape.dims[1], "rows", "taps of a block");
    Shape planes = SHAPE(x->shape.dims[0], channels);
    Dim width = element_count(planes), count = element_count(at->shape);
    require_equal(op->m, x->shape.dims[2], at->shape.dims[0], "counts of columns and of blocks");

    Value *y = zeros(op->m, x->type, SHAPE(dim_plus(area, 1), width));
    Value *updates = swap_axes(reshape(x, SHAPE(width, count)), 0, 1);
    at = reshape(swap_axes(at, 0, 1), SHAPE(count));
    y = scatter(y, at, updates, x->type == TYPE_BOOL ? S_OR : S_ADD);
    y = swap_axes(slice(y, 0, dim(0), area, 1), 0, 1);
    set_output(op, 0, reshape(y, join_shapes(op->m->context, planes, image)));
}

const OpRow unpooling_ops[] = {
    {"MaxUnpool", .decompose = decompose_max_unpool},
    {"Col2Im", .decompose = decompose_col2im},
    {0},
};
