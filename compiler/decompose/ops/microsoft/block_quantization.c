/* ONNX Runtime's operators on weights of 2, 4 or 8 bits, with a scale for each block. */
#include "decompose/support/quantized_operands.h"
#include "decompose/support/sizes.h"

static ElemType code_type(Op *op)
{
    int64_t bits = attr_int(op, "bits");

    if (bits != 2 && bits != 4 && bits != 8)
        refuse(op, "its weights have %" PRId64 " bits\nhelp: quantise to 2, 4 or 8", bits);
    return bits == 2 ? TYPE_UINT2 : bits == 4 ? TYPE_UINT4 : TYPE_UINT8;
}

static int64_t size_attribute(Op *op, const char *name)
{
    int64_t size = attr_int(op, name);

    require_within(op, name, size, 1);
    return size;
}

/* A constant input's bytes, read as the codes that they hold along the last axis. */
static Value *unpacked_input(Op *op, int index, ElemType type)
{
    require_rank(op, raw_input(op, index), 1, MAX_RANK);
    if (type == TYPE_UINT8)
        return raw_input(op, index);

    Tensor *codes = arena_copy(op->arena, constant_input(op, index), 1, sizeof(Tensor));
    codes->type = type;
    codes->shape =
        with_dim(codes->shape, -1, dim_times(dim_at(codes->shape, -1), 8 / type_bits(type)));
    return constant(op->m, codes);
}

/* One for each scale. Each row of packed ones ends on a whole byte. The default is mid-range. */
static Value *packed_zero_points(Op *op, int index, ElemType type, Shape shape)
{
    int64_t per_byte = 8 / type_bits(type);
    Dim blocks = dim_at(shape, -1);

    if (!has_input(op, index))
        return broadcast_to(integer(op->m, type, 1 << (type_bits(type) - 1)), shape);

    Shape padded = with_dim(shape, -1, dim_times(dim_ceil_div(blocks, dim(per_byte)), per_byte));
    return slice(reshape(unpacked_input(op, index, type), padded), -1, dim(0), blocks, 1);
}

/* [N, K], from codes [N, blocks, block_size]. g_idx, if given, names each position's block. */
static Value *block_weights(Op *op)
{
    ElemType type = code_type(op);
    Dim rows = dim(size_attribute(op, "N")), depth = dim(size_attribute(op, "K"));
    Dim block = dim(size_attribute(op, "block_size")), blocks = dim_ceil_div(depth, block);
    Shape grid = SHAPE(rows, blocks);
    Value *q = reshape(unpacked_input(op, 1, type), SHAPE(rows, blocks, block));
    Value *scales = reshape(input(op, 2), grid);
    bool has_float_zeros = has_input(op, 3) && is_float(raw_input(op, 3)->type);
    Value *zero =
        has_float_zeros ? reshape(input(op, 3), grid) : packed_zero_points(op, 3, type, grid);

    if (has_input(op, 4)) {
        Value *groups = flatten(input(op, 4), 0);
        require_at_most(op->m, depth, groups->shape.dims[1], STATUS_BAD_DIMENSION,
                        "g_idx must cover K");
        groups = reshape(slice(groups, 1, dim(0), depth, 1), SHAPE(depth));
        q = unsqueeze(slice(flatten(q, 1), 1, dim(0), depth, 1), 2);
        scales = gather(scales, 1, groups);
        zero = gather(zero, 1, groups);
    }
    scales = unsqueeze(scales, 2);
    zero = unsqueeze(zero, 2);

    Value *weights = has_float_zeros ? multiply(subtract(cast(q, TYPE_FLOAT32), zero), scales)
                                     : dequantize(q, scales, zero);
    return slice(flatten(weights, 1), 1, dim(0), depth, 1);
}

static void decompose_matmul_n_bits(Op *op)
{
    enum { INT8_LEVEL = 4 };
    Value *a = input(op, 0);
    Value *y = matmul(a, swap_axes(block_weights(op), 0, 1));

    /* The level is the least accuracy allowed, so float serves for all. */
    if (attr_int_or(op, "accuracy_level", 0) == INT8_LEVEL &&
        produced_by(storage_of(y), PRIM_MATMUL))
        storage_of(y)->node->input_block = attr_int(op, "block_size");
    set_output(op, 0, plus_input(op, y, 5));
}

/* They are packed if the table of a GatherBlockQuantized is. */
static Value *table_zero_points(Op *op, ElemType type, Shape shape)
{
    if (raw_input(op, 0)->type == TYPE_UINT8)
        return packed_zero_points(op, 3, type, shape);
    return has_input(op, 3) ? reshape(raw_input(op, 3), shape) : zeros(op->m, type, shape);
}

/* Only the gathered codes are dequantised. */
static void decompose_gather_block_quantized(Op *op)
{
    bool is_in_bytes = raw_input(op, 0)->type == TYPE_UINT8;
    Value *q = is_in_bytes ? unpacked_input(op, 0, code_type(op)) : raw_input(op, 0);
    Value *indices = input(op, 1), *scales = input(op, 2);
    int rank = q->shape.rank, axis = attr_axis(op, "gather_axis", rank);
    int blocked = attr_axis(op, "quantize_axis", rank);
    int64_t block = size_attribute(op, "block_size");
    Dim length = q->shape.dims[blocked];

    scales = reshape(scales, with_dim(q->shape, blocked, dim_ceil_div(length, dim(block))));

    Value *parameters[] = {scales, table_zero_points(op, q->type, scales->shape)};
    Value *block_of = with_number(S_DIV, iota(op->m, length), (double)block);
    for (int i = 0; i < 2; i++) {
        if (blocked == axis)
            parameters[i] = gather(parameters[i], axis, gather(block_of, 0, indices));
        else
            parameters[i] = gather(gather(parameters[i], axis, indices),
                                   blocked < axis ? blocked : blocked - rank, block_of);
    }
    set_output(op, 0, dequantize(gather(q, axis, indices), parameters[0], parameters[1]));
}

const OpRow block_quantization_ops[] = {
    {"MatMulNBits", decompose_matmul_n_bits, .domain = "com.microsoft"},
    {"GatherBlockQuantized", decompose_gather_block_quantized, .domain = "com.microsoft"},
    {0},
};
