/* What convolutions and pools share. ONNX has channels first, and the core has them last. */
#ifndef DECOMPOSE_SUPPORT_WINDOWS_H
#define DECOMPOSE_SUPPORT_WINDOWS_H

#include "decompose/core/op.h"

static inline Value *channels_last(Value *x)
{
    return move_axis(x, 1, -1);
}

static inline Value *channels_first(Value *x)
{
    return move_axis(x, -1, 1);
}

static inline int64_t window_extent(const WindowAxis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

/* From the start of the first window to the end of the last. */
static inline Dim window_span(const WindowAxis *axis)
{
    return dim_plus(dim_times(dim_plus(axis->outputs, -1), axis->stride), window_extent(axis));
}

typedef enum { PAD_AS_GIVEN, PAD_NOTHING, PAD_MORE_AFTER, PAD_MORE_BEFORE } AutoPad;

AutoPad auto_pad(Op *op);
/* Splits `total` between the two ends. A negative one counts as 0. */
void share_padding(WindowAxis *axis, Dim total, AutoPad mode);
/* These two read strides, dilations and explicit pads, and leave the outputs unset. The second has
 * its sizes from kernel_shape, or from channels-last `weights` if they are not NULL. */
Window window_of_sizes(Op *op, int rank, const int64_t *sizes);
Window window_as_given(Op *op, int rank, const Value *weights);
/* From kernel_shape, strides, dilations, pads, auto_pad and ceil_mode, for channels-last `x`.
 * Channels-last `weights`, if not NULL, give the window's sizes. */
const Window *window_from_attributes(Op *op, const Value *x, const Value *weights);
/* A view [..., outputs..., taps...] of the windows over the last axes of an x that is padded. */
Value *sliding_windows(Value *x, const Window *window);
/* The same for an x that is not, with `fill` wherever a window leaves it. */
Value *padded_windows(Value *x, const Window *window, Value *fill);
/* ONNX's Conv, by the node's attributes. `bias` may be NULL. */
Value *convolve(Op *op, Value *x, Value *weights, Value *bias);
/* The window that covers all of channels-last `x`, whose sizes must be fixed. */
const Window *whole_window(Op *op, const Value *x);

#endif
