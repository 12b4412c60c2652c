/* What ONNX Runtime's optimiser makes of several standard operators. They come apart again here. */
#include "decompose/core/delegate.h"
#include "decompose/support/formulas.h"
#include "decompose/support/quantized_operands.h"
#include "decompose/support/windows.h"

static Value *activate(Op *op, Value *x, const Tensor *const *parameters)
{
    if (!has_attr(op, "activation"))
        return x;
    attr_choice(op, "activation",
                "Relu LeakyRelu ThresholdedRelu Elu Selu Sigmoid HardSigmoid HardSwish Tanh "
                "Softplus Softsign Clip");

    const char *name = attr_string(op, "activation");
    if (streq(name, "Clip"))
        return clamp(x, parameters[0] ? tensor_number(parameters[0], 0) : -INFINITY,
                     parameters[1] ? tensor_number(parameters[1], 0) : INFINITY);
    return delegate_activation(op, name, x, parameters);
}

static void decompose_fused_conv(Op *op)
{
    Value *x = input(op, 0), *weights = input(op, 1), *bias = optional_input(op, 2);
    const Tensor *list = attr_tensor(op, "activation_params"), *parameters[MOST_PARAMETERS] = {0};

    for (int i = 0; list && i < min64(tensor_count(list), MOST_PARAMETERS); i++)
        parameters[i] = tensor_of(op->arena, TYPE_FLOAT32, 1, (const float *)list->data + i);
    set_output(op, 0, activate(op, plus_input(op, convolve(op, x, weights, bias), 3), parameters));
}

static void decompose_fused_gemm(Op *op)
{
    Value *a = input(op, 0), *b = input(op, 1), *c = optional_input(op, 2);
    const Tensor *parameters[] = {attr_tensor(op, "activation_alpha"),
                                  attr_tensor(op, "activation_beta"),
                                  attr_tensor(op, "activation_gamma")};

    set_output(op, 0, activate(op, gemm(op, a, b, c), parameters));
}

/* transBatch moves the first axis behind the batch axes. Vectors have no transpose. */
static Value *matmul_operand(Op *op, int index, const char *transposes, const char *moves_batch)
{
    Value *x = input(op, index);

    if (attr_int_or(op, moves_batch, 0)) {
        require_rank(op, x, 3, MAX_RANK);
        x = move_axis(x, 0, -2);
    }
    return attr_int(op, transposes) && x->shape.rank > 1 ? swap_axes(x, -1, -2) : x;
}

static void decompose_fused_matmul(Op *op)
{
    Value *a = matmul_operand(op, 0, "transA", "transBatchA");
    Value *b = matmul_operand(op, 1, "transB", "transBatchB");

    set_output(op, 0, scale(matmul(a, b), attr_float(op, "alpha")));
}

enum { EXACT, WITH_TANH };

static void decompose_gelu(Op *op)
{
    set_output(op, 0, gelu(plus_input(op, input(op, 0), 1), op->variant == WITH_TANH));
}

static Value *scaled_norm(Op *op, Value *x, int axis, bool subtracts_mean, int gain)
{
    Value *y = normalize(x, axis, subtracts_mean, attr_float(op, "epsilon"));

    return multiply(y, broadcast_to(cast(input(op, gain), y->type), y->shape));
}

static void decompose_simplified_norm(Op *op)
{
    Value *x = input(op, 0);
    int axis = attr_axis(op, "axis", x->shape.rank);

    ignore_attr(op, "stash_type");
    set_output(op, 0, scaled_norm(op, x, axis, false, 1));
    if (has_output(op, 1))
        set_output(op, 1, inverse_deviation(op, x, (1u << x->shape.rank) - (1u << axis)));
}

enum { SIMPLIFIED, CENTRED };

static void decompose_skip_norm(Op *op)
{
    bool is_centred = op->variant == CENTRED;
    Value *sum = plus_input(op, plus_input(op, input(op, 0), 1), is_centred ? 4 : 3);

    require_rank(op, sum, 1, MAX_RANK);

    int axis = sum->shape.rank - 1;
    Value *y = scaled_norm(op, sum, axis, is_centred, 2);
    Value *centre = is_centred ? mean(sum, 1u << axis)
                               : zeros(op->m, sum->type, with_dim(sum->shape, axis, dim(1)));
    set_output(op, 0, is_centred ? plus_input(op, y, 3) : y);
    set_output(op, 1, centre);
    if (has_output(op, 2))
        set_output(op, 2, inverse_deviation(op, subtract(sum, centre), 1u << axis));
    set_output(op, 3, sum);
}

static void decompose_nhwc_max_pool(Op *op)
{
    Value *x = input(op, 0);

    require_rank(op, x, 3, MAX_RANK);
    set_output(op, 0,
               pool(x, (Pooling){.window = window_from_attributes(op, x, NULL), .kind = POOL_MAX}));
}

const OpRow fused_ops[] = {
    {"FusedConv", decompose_fused_conv, .domain = "com.microsoft"},
    {"FusedGemm", decompose_fused_gemm, .domain = "com.microsoft"},
    {"FusedMatMul", decompose_fused_matmul, .domain = "com.microsoft"},
    {"TransposeMatMul", decompose_fused_matmul, .domain = "com.microsoft"},
    {"Gelu", decompose_gelu, .domain = "com.microsoft", .variant = EXACT},
    {"BiasGelu", decompose_gelu, .domain = "com.microsoft", .variant = EXACT},
    {"FastGelu", decompose_gelu, .domain = "com.microsoft", .variant = WITH_TANH},
    {"SimplifiedLayerNormalization", .decompose = decompose_simplified_norm},
    {"SkipLayerNormalization", decompose_skip_norm, .domain = "com.microsoft", .variant = CENTRED},
    {"SkipSimplifiedLayerNormalization", decompose_skip_norm, .domain = "com.microsoft",
     .variant = SIMPLIFIED},
    {"NhwcMaxPool", decompose_nhwc_max_pool, .domain = "com.microsoft"},
    {0},
};
