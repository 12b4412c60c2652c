/* The attention and embedding layers that ONNX Runtime's optimiser finds in transformers. */
#include "decompose/support/heads.h"
#include "decompose/support/quantized_operands.h"

enum { QUERY, KEY, VALUE, ROLES };

static void require_off(Op *op, const char *name)
{
    if (attr_int_or(op, name, 0))
        refuse(op, "onnxc can't apply attribute \"%s\"\nhelp: compile the model as it was exported",
               name);
}

static void require_absent(Op *op, int first_input)
{
    for (int i = first_input; i < input_count(op); i++)
        if (has_input(op, i))
            refuse(op,
                   "its input %d is for a cache that is updated in place\n"
                   "help: compile the model as it was exported",
                   i);
}

/* Whether each key is to be seen, against scores [batch, heads, queries, keys]. A vector has each
 * sequence's end, and may go on with each one's start. */
static Value *is_unmasked(Op *op, Value *mask, Shape scores)
{
    Dim batch = scores.dims[0];

    require_rank(op, mask, 1, 3);
    if (mask->shape.rank > 1) {
        mask = unsqueeze(mask->shape.rank == 2 ? unsqueeze(mask, 1) : mask, 1);
        return binary(S_LESS, number_like(mask, 0), mask);
    }

    bool has_starts = dim_equal(mask->shape.dims[0], dim_times(batch, 2));
    Value *keys = cast(iota(op->m, scores.dims[3]), mask->type);
    mask = reshape(mask, SHAPE(dim(1 + has_starts), batch, dim(1), dim(1), dim(1)));

    Value *is_seen = binary(S_LESS, keys, pick(mask, 0, dim(0)));
    return has_starts ? binary(S_AND, is_seen, binary(S_LESS_EQUAL, pick(mask, 0, dim(1)), keys))
                      : is_seen;
}

static Value *without_future(Op *op, Value *scores)
{
    Dim queries = scores->shape.dims[2], keys = scores->shape.dims[3];
    Value *now = unsqueeze(iota(op->m, queries), 1);

    now = add(now, dimension(op->m, TYPE_INT64, dim_sub(keys, queries)));

    Value *is_past = binary(S_LESS_EQUAL, iota(op->m, keys), now);
    return where(is_past, scores, number_like(scores, -INFINITY));
}

/* `parts` have their heads split. `mask` and `bias` may be NULL. */
static void attend(Op *op, Value *const *parts, Value *mask, Value *bias)
{
    double penalty = attr_float_or(op, "mask_filter_value", -10000);
    Value *scores = matmul(parts[QUERY], swap_axes(parts[KEY], 2, 3));

    scores = scale_for_head(scores, attr_float_or(op, "scale", 0), parts[QUERY]->shape.dims[3]);
    if (bias)
        scores = add(scores, broadcast_to(bias, scores->shape));
    if (mask) {
        Value *is_seen = is_unmasked(op, mask, scores->shape), *zero = number_like(scores, 0);
        mask = where(is_seen, zero, number_like(scores, penalty));
        scores = add(scores, broadcast_to(mask, scores->shape));
    }
    if (attr_int(op, "unidirectional"))
        scores = without_future(op, scores);
    set_output(op, 0, merge_heads(matmul(softmax(scores, 3, false), parts[VALUE])));
}

/* `packed` has queries, keys and values side by side. `past` stacks keys on values. */
static void attend_packed(Op *op, Value *packed, Value *mask, Value *past, Value *bias)
{
    int64_t width = fixed_size(op, dim_at(packed->shape, -1), "the weights' width"), start = 0;
    int64_t widths[ROLES];
    Value *parts[ROLES], *present[2];

    require_off(op, "do_rotary");
    require_off(op, "past_present_share_buffer");
    attr_ints(op, "qkv_hidden_sizes", ROLES, width / ROLES, widths);
    if (past) {
        require_rank(op, past, 5, 5);
        require_equal(op->m, past->shape.dims[0], dim(2), "past's first size and 2");
    }
    for (int role = 0; role < ROLES; start += widths[role++]) {
        if (widths[role] < 0 || widths[role] > width - start)
            refuse(op, "qkv_hidden_sizes don't fit the weights\nhelp: check them");
        parts[role] =
            split_into_heads(op, slice(packed, -1, dim(start), dim(widths[role]), 1), "num_heads");
        if (role != QUERY && past)
            parts[role] = concat((Value *[]){pick(past, 0, dim(role - KEY)), parts[role]}, 2, 2);
        if (role != QUERY)
            present[role - KEY] = unsqueeze(parts[role], 0);
    }
    attend(op, parts, mask, bias);
    if (has_output(op, 1))
        set_output(op, 1, concat(present, 2, 0));
}

static void decompose_attention(Op *op)
{
    Value *x = input(op, 0), *packed = matmul(x, input(op, 1));
    Value *mask = optional_input(op, 3), *past = optional_input(op, 4);

    require_absent(op, 6);
    packed = plus_input(op, packed, 2);
    attend_packed(op, packed, mask, past, optional_input(op, 5));
}

static void decompose_quantized_attention(Op *op)
{
    Value *x = real_values(quantized_operand(op, 0, 3, 6, -1));
    Value *packed = matmul(x, real_values(quantized_operand(op, 1, 4, 7, -1)));
    Value *mask = optional_input(op, 5), *past = optional_input(op, 8);

    attend_packed(op, plus_input(op, packed, 2), mask, past, NULL);
}

/* Keys and values of rank 4 are an earlier run's, with their heads split and their bias added. */
static void decompose_multi_head_attention(Op *op)
{
    Value *parts[ROLES], *bias = optional_input(op, 3), *mask = optional_input(op, 4);
    Dim start = dim(0);

    require_absent(op, 8);
    if (has_output(op, 3))
        refuse(op, "onnxc does not give its scores\nhelp: compile the model as it was exported");
    for (int role = 0; role < ROLES; role++) {
        Value *x = input(op, role);
        require_rank(op, x, 3, role == QUERY ? 3 : 4);
        if (bias && x->shape.rank == 3) {
            Dim first = start;
            start = dim_add(start, x->shape.dims[2]);
            require_rank(op, bias, 1, 1);
            require_at_most(op->m, start, bias->shape.dims[0], STATUS_BAD_DIMENSION,
                            "the bias must cover the queries, keys and values");
            x = add(x, slice(bias, 0, first, x->shape.dims[2], 1));
        }
        parts[role] = x->shape.rank == 3 ? split_into_heads(op, x, "num_heads") : x;
        if (role != QUERY && has_input(op, 5 + role))
            parts[role] = concat((Value *[]){input(op, 5 + role), parts[role]}, 2, 2);
        if (role != QUERY)
            set_output(op, role, parts[role]);
    }
    attend(op, parts, mask, optional_input(op, 5));
}

static Value *embedding(Op *op, int table, Value *ids)
{
    return widen(gather(raw_input(op, table), 0, ids));
}

static void decompose_embed_layer_norm(Op *op)
{
    Value *ids = input(op, 0), *sum = embedding(op, 2, ids);

    require_rank(op, ids, 2, 2);
    require_rank(op, sum, 3, 3);
    ignore_attr(op, "mask_index_type");
    sum = add(sum,
              embedding(op, 3, has_input(op, 8) ? input(op, 8) : iota(op->m, ids->shape.dims[1])));
    if (has_input(op, 1))
        sum = add(sum, embedding(op, 4, input(op, 1)));

    Value *y = normalize(sum, 2, true, attr_float(op, "epsilon"));
    Value *mask =
        has_input(op, 7) ? reshape(input(op, 7), ids->shape) : zeros(op->m, ids->type, ids->shape);
    Value *lengths = reduce(S_ADD, cast(with_number(S_EQUAL, mask, 1), ids->type), 1u << 1);
    set_output(op, 0, plus_input(op, multiply(y, input(op, 5)), 6));
    set_output(op, 1, pick(lengths, 1, dim(0)));
    set_output(op, 2, sum);
}

const OpRow transformer_blocks_ops[] = {
    {"Attention", decompose_attention, .domain = "com.microsoft"},
    {"QAttention", decompose_quantized_attention, .domain = "com.microsoft"},
    {"MultiHeadAttention", decompose_multi_head_attention, .domain = "com.microsoft"},
    {"EmbedLayerNormalization", decompose_embed_layer_norm, .domain = "com.microsoft"},
    {0},
};
