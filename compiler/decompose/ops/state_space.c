/* Sequence layers that carry a state of fixed size from one run to the next. */
#include "decompose/support/heads.h"
#include "decompose/support/sizes.h"
#include "decompose/support/windows.h"

enum { QUERY, KEY, VALUE, STATE, DECAY, BETA };
enum { IS_GATED = 1, CORRECTS = 2 }; /* the bits of an update rule */

/* The state of an earlier run, or zeros. */
static Value *initial_state(Op *op, ElemType type, Shape shape)
{
    if (!has_input(op, STATE))
        return zeros(op->m, type, shape);

    Value *state = cast(input(op, STATE), type);
    require_shape(op, state, shape, "sizes of the past and the present state");
    return reshape(state, shape);
}

/* A gate has a value for each feature of a head, for each head, or for all of them. */
static Value *gate_input(Op *op, int index, bool is_needed, Shape shape)
{
    if (has_input(op, index) != is_needed)
        refuse(op, "its update_rule %s input %s\nhelp: change one of the two",
               is_needed ? "needs" : "takes no", index == DECAY ? "decay" : "beta");
    if (!is_needed)
        return NULL;

    Value *gate = input(op, index);
    require_rank(op, gate, 3, 3);
    gate = dim_is(gate->shape.dims[2], 1) ? unsqueeze(gate, 1)
                                          : split_into_heads(op, gate, "kv_num_heads");
    return broadcast_to(gate, shape);
}

static Value *row_at(Value *x, Dim step)
{
    return slice(x, 2, step, dim(1), 1);
}

static Value *column_at(Value *x, Dim step)
{
    return swap_axes(row_at(x, step), 2, 3);
}

/* For each step: S = exp(g) S; S += k (beta (v - k S)), or plainly k v; y = q S. */
static void decompose_linear_attention(Op *op)
{
    Value *queries = split_into_heads(op, input(op, QUERY), "q_num_heads");
    Value *keys = split_into_heads(op, input(op, KEY), "kv_num_heads");
    Value *values = split_into_heads(op, input(op, VALUE), "kv_num_heads");
    int rule = attr_choice(op, "update_rule", "linear gated delta gated_delta");
    Dim size = queries->shape.dims[3];
    Shape steps = with_dim(queries->shape, 1, keys->shape.dims[1]);

    ignore_attr(op, "chunk_size");
    keys = broadcast_to(keys, steps);
    values = broadcast_to(values, with_dim(steps, 3, values->shape.dims[3]));

    Value *decay = gate_input(op, DECAY, rule & IS_GATED, steps);
    Value *beta = gate_input(op, BETA, rule & CORRECTS, values->shape);
    Value *state = initial_state(op, keys->type, with_dim(values->shape, 2, size));
    CountedLoop loop = begin_counted_loop(op->m, steps.dims[2], &state, 1);
    Value *written = row_at(values, loop.iteration);

    state = loop.carried.items[0];
    if (decay)
        state = multiply(state, unary(S_EXP, column_at(decay, loop.iteration)));
    if (beta) {
        written = subtract(written, matmul(row_at(keys, loop.iteration), state));
        written = multiply(written, row_at(beta, loop.iteration));
    }
    state = add(state, multiply(column_at(keys, loop.iteration), written));

    Value *y = grouped_product(op, row_at(queries, loop.iteration), state);
    y = pick(scale_for_head(y, attr_float(op, "scale"), size), 2, dim(0));

    Node *n = end_counted_loop(&loop, (Value *[]){state, y}, 2);
    set_output(op, 0, merge_heads(move_axis(n->out[1], 0, 2)));
    set_output(op, 1, n->out[0]);
}

/* A depthwise convolution whose padding is the end of the last run's input. */
static void decompose_causal_conv(Op *op)
{
    Value *x = input(op, 0), *weights = input(op, 1), *bias = optional_input(op, 2);

    require_rank(op, x, 3, 3);
    require_rank(op, weights, 3, 3);

    int64_t channels = fixed_size(op, weights->shape.dims[0], "the count of channels");
    int64_t taps = fixed_size(op, weights->shape.dims[2], "the kernel's size");
    require_within(op, "the weights' shape", min64(channels, taps), 1);

    Dim steps = x->shape.dims[2], kept = dim(taps - 1);
    Window window = {.rank = 1,
                     .axes = {{.size = taps, .stride = 1, .dilation = 1, .outputs = steps}}};
    Value *past = channels_last(initial_state(op, x->type, with_dim(x->shape, 2, kept)));
    x = concat((Value *[]){past, channels_last(x)}, 2, 1);

    Value *y = channels_first(conv(x, channels_last(weights), bias, &window, channels));
    if (attr_choice(op, "activation", "none silu swish"))
        y = multiply(y, unary(S_SIGMOID, y));
    set_output(op, 0, y);
    set_output(op, 1, channels_first(slice(x, 1, steps, kept, 1)));
}

const OpRow state_space_ops[] = {
    {"LinearAttention", .decompose = decompose_linear_attention},
    {"CausalConvWithState", .decompose = decompose_causal_conv},
    {0},
};
