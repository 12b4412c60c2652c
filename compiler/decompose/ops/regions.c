/* Pooling regions of interest to a fixed size. */
#include "decompose/support/windows.h"

/* `boxes` is [regions, 4] in pixels, and `images` says which image each lies in. */
static void pool_regions(Op *op, Call *call, Value *boxes, Value *images, const int64_t *size)
{
    Value *x = input(op, 0);

    require_rank(op, x, 4, 4);
    require_rank(op, images, 1, 1);
    if (min64(size[0], size[1]) < 1)
        refuse(op, "its output's height or width is below 1\nhelp: check its attributes");
    x = channels_last(x);
    require_at_most(op->m, dim(1), dim_mul(x->shape.dims[1], x->shape.dims[2]),
                    STATUS_BAD_DIMENSION, "the image must have a pixel");

    Dim count = require_equal(op->m, boxes->shape.dims[0], images->shape.dims[0], "region counts");
    call_input(call, "x", x);
    call_input(call, "boxes", reshape(boxes, SHAPE(count, dim(4))));
    call_input(call, "images", images);
    call_size(call, "count", count);
    call_size(call, "batch", x->shape.dims[0]);
    call_size(call, "height", x->shape.dims[1]);
    call_size(call, "width", x->shape.dims[2]);
    call_size(call, "channels", x->shape.dims[3]);
    call_int(call, "rows", size[0]);
    call_int(call, "columns", size[1]);
    call_text(call, "f", x->type == TYPE_FLOAT64 ? "" : "f");
    call_output(call, "y", x->type, SHAPE(count, dim(size[0]), dim(size[1]), x->shape.dims[3]));
    set_output(op, 0, channels_first(*finish_call(call)));
}

static Value *scaled_boxes(Op *op, Value *boxes)
{
    require_rank(op, boxes, 2, 2);
    return with_number(S_MUL, boxes, attr_float(op, "spatial_scale"));
}

/* The first version has no half-pixel shift. */
static void decompose_roi_align(Op *op)
{
    enum { MOST_SAMPLES = 1 << 14 }; /* along a bin's side; bounds the time that a wild box takes */
    bool is_shifted =
        attr_choice(op, "coordinate_transformation_mode", "output_half_pixel half_pixel");
    int64_t size[] = {attr_int(op, "output_height"), attr_int(op, "output_width")};
    Value *boxes = with_number(S_SUB, scaled_boxes(op, input(op, 1)), is_shifted ? 0.5 : 0);
    Call call = new_call(op->m, "roi_align");

    call.routine->can_fail = true;
    call_int(&call, "is_shifted", is_shifted);
    call_int(&call, "takes_max", attr_choice(op, "mode", "avg max"));
    call_int(&call, "ratio", min64(max64(attr_int(op, "sampling_ratio"), 0), INT32_MAX));
    call_int(&call, "most_samples", MOST_SAMPLES);
    pool_regions(op, &call, boxes, input(op, 2), size);
}

/* Each region starts with its image's number. Corners round to pixels, halves away from zero. */
static void decompose_max_roi_pool(Op *op)
{
    Value *regions = input(op, 1);
    Call call = new_call(op->m, "roi_max_pool");
    call.routine->can_fail = true;
    int64_t size[2];

    attr_ints(op, "pooled_shape", 2, 1, size);
    require_rank(op, regions, 2, 2);
    require_equal(op->m, regions->shape.dims[1], dim(5), "numbers in a region and 5");

    Value *boxes = scaled_boxes(op, slice(regions, 1, dim(1), dim(4), 1));
    Value *whole = unary(S_FLOOR, with_number(S_ADD, unary(S_ABS, boxes), 0.5));
    boxes = multiply(whole, unary(S_SIGN, boxes));
    pool_regions(op, &call, boxes, cast(pick(regions, 1, dim(0)), TYPE_INT32), size);
}

const OpRow regions_ops[] = {
    {"RoiAlign", .decompose = decompose_roi_align},
    {"MaxRoiPool", .decompose = decompose_max_roi_pool},
    {0},
};
