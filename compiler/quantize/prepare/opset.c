/* Restates nodes for a later opset. Most versions of an operator only add types; these are the
 * ones that changed what a node must say. */
#include "quantize/prepare/prepare.h"

enum { OLDEST_OPSET = 7, UNBATCHED_SCAN_OPSET = 9 };

#define REDUCTIONS                                                                              \
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd " \
    "ReduceSumSquare"

/* Attributes that became inputs. */
static const struct {
    const char *operators, *attribute;
    int since, input;
} moves[] = {
    {"Clip", "min", 11, 1},       {"Clip", "max", 11, 2},
    {"DFT", "axis", 20, 2},       {"Dropout", "ratio", 12, 1},
    {"Pad", "pads", 11, 1},       {"Pad", "value", 11, 2},
    {REDUCTIONS, "axes", 18, 1},  {"ReduceSum Squeeze Unsqueeze", "axes", 13, 1},
    {"Slice", "starts", 10, 1},   {"Slice", "ends", 10, 2},
    {"Slice", "axes", 10, 3},     {"Split", "split", 13, 1},
    {"Upsample", "scales", 9, 1},
};

static void move_to_input(Draft *d, OnnxNode *node, const char *name, int index)
{
    const Tensor *t = find_attribute(node, name)->value;
    ElemType type = is_float(t->type) && t->shape.rank == 0 && !is_operator(node, "Dropout")
                        ? node_input(node, 0)->type.elem
                        : t->type;
    Tensor *typed = new_tensor(d->arena, type, t->shape);

    for (int64_t i = 0; i < tensor_count(t); i++)
        if (type == t->type)
            copy_element(typed, i, t, i);
        else
            set_number(typed, i, tensor_number(t, i));
    set_input(d, node, index, draft_constant(d, name, "", typed));
    remove_attribute(node, name);
}

static void restate_top_k(Draft *d, OnnxNode *node)
{
    set_input(d, node, 1, draft_ints(d, 1, &(int64_t){(int64_t)number_attribute(node, "k", 0, 0)}));
    remove_attribute(node, "k");
}

/* Nearest rounds down where it enlarges, and up where it shrinks. */
static void restate_resize(Draft *d, OnnxNode *node)
{
    OnnxValue *scales = node_input(node, 1);
    const Tensor *known = onnx_constant(scales);
    bool shrinks = false;

    for (int64_t i = 0; known && i < tensor_count(known); i++)
        shrinks |= tensor_number(known, i) < 1;
    node->origin.op_type = "Resize";
    set_input(d, node, 1, NULL);
    set_input(d, node, 2, scales);
    put_string(d, node, "coordinate_transformation_mode", "asymmetric");
    put_string(d, node, "nearest_mode", shrinks ? "ceil" : "floor");
    if (streq(string_attribute(node, "mode", ""), "bilinear"))
        put_string(d, node, "mode", "linear");
}

static void restate_scatter(Draft *d, OnnxNode *node)
{
    (void)d;
    node->origin.op_type = "ScatterElements";
}

static void restate_batch_normalization(Draft *d, OnnxNode *node)
{
    (void)d;
    if (number_attribute(node, "spatial", 0, 1))
        remove_attribute(node, "spatial");
}

static void restate_split(Draft *d, OnnxNode *node)
{
    if (!node_input(node, 1))
        put_int(d, node, "num_outputs", node->outputs.count);
}

static void restate_roi_align(Draft *d, OnnxNode *node)
{
    put_string(d, node, "coordinate_transformation_mode", "output_half_pixel");
}

static void restate_grid_sample(Draft *d, OnnxNode *node)
{
    const char *mode = string_attribute(node, "mode", "");

    if (starts_with(mode, "bi"))
        put_string(d, node, "mode", mode + 2);
}

static void restate_dft(Draft *d, OnnxNode *node)
{
    if (!node_input(node, 2))
        set_input(d, node, 2, draft_scalar(d, TYPE_INT64, 1));
}

/* Its gain and bias had an element for each group, and now have one for each channel. */
static void restate_group_normalization(Draft *d, OnnxNode *node)
{
    OnnxValue *channels = APPLY(d, "Shape", node_input(node, 0));
    OnnxValue *groups = draft_scalar(d, TYPE_INT64, number_attribute(node, "num_groups", 0, 1));
    OnnxValue *one = draft_ints(d, 1, &(int64_t){1}), *all = draft_ints(d, 1, &(int64_t){-1});

    channels = APPLY(d, "Gather", channels, one);

    OnnxValue *width = APPLY(d, "Div", channels, groups);
    for (int k = 1; k <= 2; k++) {
        OnnxValue *column = APPLY(d, "Unsqueeze", node_input(node, k), one);
        set_input(d, node, k, APPLY(d, "Reshape", APPLY(d, "Expand", column, width), all));
    }
}

static const struct {
    const char *operators;
    int since;
    void (*restate)(Draft *d, OnnxNode *node);
} changes[] = {
    {"BatchNormalization", 9, restate_batch_normalization},
    {"DFT", 20, restate_dft},
    {"GridSample", 20, restate_grid_sample},
    {"GroupNormalization", 21, restate_group_normalization},
    {"Resize Upsample", 11, restate_resize},
    {"RoiAlign", 16, restate_roi_align},
    {"Scatter", 11, restate_scatter},
    {"Split", 18, restate_split},
    {"TopK", 10, restate_top_k},
};

/* Before opset 13, these work on all the axes from `axis` on. */
static bool flatten_around(Draft *d, OnnxNode *node)
{
    int64_t axis = (int64_t)number_attribute(node, "axis", 0, 1);
    OnnxValue *x = node_input(node, 0), *y = first_output(node);

    put_int(d, node, "axis", -1);
    if (axis == -1)
        return false;
    set_input(d, node, 0, APPLY(d, "Flatten", x));
    put_int(d, node_input(node, 0)->producer, "axis", axis);
    hand_over(y, draft_value(d, y->name, "_rows"));
    keep_node(d, node);
    APPLY_INTO(d, "Reshape", y, first_output(node), APPLY(d, "Shape", x));
    return true;
}

static bool raise_node(Draft *d, OnnxNode *node, void *data)
{
    int from = node->origin.opset;

    (void)data;
    if (*node->domain || node->function)
        return false;
    if (from < (is_operator(node, "Scan") ? UNBATCHED_SCAN_OPSET : OLDEST_OPSET) ||
        streq(string_attribute(node, "coordinate_transformation_mode", ""),
              "tf_half_pixel_for_nn")) {
        d->context->origin = &node->origin;
        fail(d->context, "this form of it is gone from the opsets that can be quantised\n"
                         "help: export the model at opset 13 or later");
    }
    node->origin.opset = d->model->opset;
    node->repair = REPAIR_NONE;
    for (int i = 0; i < COUNT_OF(moves); i++)
        if (from < moves[i].since && is_operator(node, moves[i].operators) &&
            find_attribute(node, moves[i].attribute))
            move_to_input(d, node, moves[i].attribute, moves[i].input);
    for (int i = 0; i < COUNT_OF(changes); i++)
        if (from < changes[i].since && is_operator(node, changes[i].operators))
            changes[i].restate(d, node);
    /* Resize once needed empty tensors for the inputs that it now leaves out. */
    for (int k = 1; k < node->inputs.count && is_operator(node, "Resize"); k++)
        if (float_constant(node_input(node, k)) &&
            !tensor_count(onnx_constant(node_input(node, k))))
            set_input(d, node, k, NULL);
    return from < 13 && is_operator(node, "Softmax LogSoftmax Hardmax") && flatten_around(d, node);
}

void raise_opset(Draft *d, int opset)
{
    if (d->model->opset >= opset)
        return;
    d->model->opset = opset;
    rewrite_all_nodes(d, raise_node, NULL);
}
