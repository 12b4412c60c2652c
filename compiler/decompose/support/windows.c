#include "decompose/support/windows.h"

#include "decompose/support/sizes.h"

AutoPad auto_pad(Op *op)
{
    bool is_blank = has_attr(op, "auto_pad") && !*attr_string(op, "auto_pad");

    return is_blank ? PAD_AS_GIVEN
                    : (AutoPad)attr_choice(op, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
}

void share_padding(WindowAxis *axis, Dim total, AutoPad mode)
{
    total = dim_max(total, dim(0));

    Dim half = dim_div(total, dim(2));
    axis->before = mode == PAD_MORE_AFTER ? half : dim_sub(total, half);
    axis->after = dim_sub(total, axis->before);
}

Window window_of_sizes(Op *op, int rank, const int64_t *sizes)
{
    Window window = {.rank = rank};
    int64_t strides[MAX_RANK], dilations[MAX_RANK], pads[2 * MAX_RANK];

    attr_ints(op, "strides", rank, 1, strides);
    attr_ints(op, "dilations", rank, 1, dilations);
    attr_ints(op, "pads", 2 * rank, 0, pads);
    for (int i = 0; i < rank; i++) {
        require_within(op, "the window's shape", sizes[i], 1);
        require_within(op, "strides", strides[i], 1);
        require_within(op, "dilations", dilations[i], 1);
        require_within(op, "pads", pads[i], 0);
        require_within(op, "pads", pads[rank + i], 0);
        window.axes[i] = (WindowAxis){sizes[i], strides[i], .dilation = dilations[i]};
        if (auto_pad(op) == PAD_AS_GIVEN) {
            window.axes[i].before = dim(pads[i]);
            window.axes[i].after = dim(pads[rank + i]);
        }
    }
    return window;
}

Window window_as_given(Op *op, int rank, const Value *weights)
{
    int64_t sizes[MAX_RANK];

    attr_ints(op, "kernel_shape", rank, 0, sizes);
    for (int i = 0; weights && i < rank; i++) {
        if (sizes[i])
            require_equal(op->m, dim(sizes[i]), weights->shape.dims[1 + i],
                          "sizes in kernel_shape and of the weights");
        sizes[i] = fixed_size(op, weights->shape.dims[1 + i], "the kernel's size");
    }
    return window_of_sizes(op, rank, sizes);
}

const Window *window_from_attributes(Op *op, const Value *x, const Value *weights)
{
    Window *window = NEW(op->arena, Window);
    AutoPad mode = auto_pad(op);
    bool rounds_up = attr_int_or(op, "ceil_mode", 0) && mode == PAD_AS_GIVEN;

    *window = window_as_given(op, x->shape.rank - 2, weights);
    for (int i = 0; i < window->rank; i++) {
        WindowAxis *axis = &window->axes[i];
        Dim size = x->shape.dims[1 + i];
        if (mode == PAD_AS_GIVEN || mode == PAD_NOTHING) {
            fit_window(op->m, axis, size, rounds_up);
            continue;
        }
        axis->outputs = dim_ceil_div(size, dim(axis->stride));
        share_padding(axis, dim_sub(window_span(axis), size), mode);
    }
    return window;
}

Value *sliding_windows(Value *x, const Window *window)
{
    Context *context = module_of(x)->context;
    Access dense = dense_access(x->shape), access = dense;
    Shape shape = x->shape;

    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *w = &window->axes[i];
        int axis = x->shape.rank - window->rank + i;
        shape = join_shapes(context, with_dim(shape, axis, w->outputs), SHAPE(dim(w->size)));
        access.strides[axis] = dim_times(dense.strides[axis], w->stride);
        access.strides[shape.rank - 1] = dim_times(dense.strides[axis], w->dilation);
    }
    return view(x, shape, &access);
}

Value *padded_windows(Value *x, const Window *window, Value *fill)
{
    Padding padding = {0};

    for (int i = 0, axis = x->shape.rank - window->rank; i < window->rank; i++, axis++) {
        const WindowAxis *w = &window->axes[i];
        Dim covered = dim_sub(window_span(w), w->before);
        padding.before[axis] = w->before;
        padding.after[axis] = dim_max(dim_sub(covered, x->shape.dims[axis]), dim(0));
    }
    return sliding_windows(pad(x, &padding, fill), window);
}

Value *convolve(Op *op, Value *x, Value *weights, Value *bias)
{
    int64_t groups = attr_int(op, "group");

    require_within(op, "group", groups, 1);
    require_rank(op, x, 3, MAX_RANK);
    require_rank(op, weights, x->shape.rank, x->shape.rank);
    x = channels_last(x);
    weights = channels_last(weights);
    return channels_first(conv(x, weights, bias, window_from_attributes(op, x, weights), groups));
}

const Window *whole_window(Op *op, const Value *x)
{
    Window *window = NEW(op->arena, Window);

    window->rank = x->shape.rank - 2;
    for (int i = 0; i < window->rank; i++)
        window->axes[i] = (WindowAxis){
            .size = x->shape.dims[1 + i].constant, .stride = 1, .dilation = 1, .outputs = dim(1)};
    return window;
}
