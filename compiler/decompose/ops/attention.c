/* Scaled dot-product attention, and the rotary embedding that goes before it. */
#include "decompose/support/formulas.h"
#include "decompose/support/heads.h"
#include "decompose/support/sizes.h"
#include "ir/magnitudes.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

/* An input of rank 4 has its heads split already. */
static Value *heads_input(Op *op, int index, const char *attribute)
{
    Value *x = input(op, index);

    require_rank(op, x, 3, 4);
    if (x->shape.rank == 3)
        return split_into_heads(op, x, attribute);
    if (attr_int_or(op, attribute, 0))
        require_equal(op->m, x->shape.dims[1], dim(attr_int(op, attribute)), "counts of heads");
    return x;
}

/* ONNX scales each operand by the factor's root, to keep their product in range. A mild factor goes
 * on the scores instead, where it costs less. */
static Value *scaled_scores(Op *op, Value *queries, Value *keys)
{
    double factor = attr_float_or(op, "scale", 0);

    if (factor > 0 && !is_mild_factor(factor)) {
        queries = scale(queries, sqrt(factor));
        keys = scale(keys, sqrt(factor));
        factor = 1;
    }

    Value *scores = grouped_product(op, queries, swap_axes(keys, 2, 3));
    return scale_for_head(scores, factor, queries->shape.dims[3]);
}

/* Keys or values, after those of earlier runs. They are also an output. */
static Value *with_past(Op *op, int index, int past)
{
    Value *x = heads_input(op, index, "kv_num_heads");

    if (has_input(op, past))
        x = concat((Value *[]){input(op, past), x}, 2, 2);
    set_output(op, index, x);
    return x;
}

static Value *hide_unless(Value *is_seen, Value *scores)
{
    return where(is_seen, scores, number_like(scores, -INFINITY));
}

/* The keys past the end of a short mask are hidden. As in ONNX Runtime, a boolean mask stops short
 * of infinity: a padding token that sees no key must not give NaNs, which would reach the rest. */
static Value *apply_mask(Op *op, Value *scores, Value *mask)
{
    bool is_boolean = mask->type == TYPE_BOOL;

    mask = is_boolean ? mask : cast(mask, scores->type);
    if (mask->shape.rank && op->version >= 24) {
        Padding padding = {0};
        Dim missing = dim_sub(scores->shape.dims[3], dim_at(mask->shape, -1));
        padding.after[mask->shape.rank - 1] = valid_size(op->m, missing);
        mask = pad(mask, &padding, number_like(mask, is_boolean ? 0 : -INFINITY));
    }
    mask = broadcast_to(mask, scores->shape);
    return is_boolean ? where(mask, scores, number_like(scores, -type_largest(scores->type)))
                      : add(scores, mask);
}

static Value *apply_masks(Op *op, Value *scores)
{
    Value *keys = iota(op->m, scores->shape.dims[3]);

    if (has_input(op, MASK))
        scores = apply_mask(op, scores, input(op, MASK));
    if (attr_int(op, "is_causal")) {
        Dim past = has_input(op, PAST_KEY) ? raw_input(op, PAST_KEY)->shape.dims[2] : dim(0);
        Value *now = positions_along(op->m, scores->shape, 2);
        now = add(now, dimension(op->m, TYPE_INT64, past));
        scores = hide_unless(binary(S_LESS_EQUAL, keys, now), scores);
    }
    if (has_input(op, KEY_COUNTS)) {
        Value *counts = reshape(input(op, KEY_COUNTS), sub_shape(scores->shape, 0, 1));
        scores = hide_unless(binary(S_LESS, keys, along_axis(counts, 0, 4)), scores);
    }
    return scores;
}

static ElemType softmax_type(Op *op, const Value *scores)
{
    int64_t type = attr_int_or(op, "softmax_precision", scores->type);

    if (type <= TYPE_NONE || type >= TYPE_COUNT || !is_float((ElemType)type))
        refuse(op, "softmax_precision is %" PRId64 "\nhelp: name a float type, such as 1", type);
    return (ElemType)type;
}

static void decompose_attention(Op *op)
{
    enum { PRODUCT, CAPPED, MASKED, PROBABILITIES, STAGES };
    Value *queries = heads_input(op, QUERY, "q_num_heads"), *keys = with_past(op, KEY, PAST_KEY);
    Value *values = with_past(op, VALUE, PAST_VALUE), *stages[STAGES];
    int64_t shown = attr_int(op, "qk_matmul_output_mode");

    if (shown < 0 || shown >= STAGES)
        refuse(op, "qk_matmul_output_mode is %" PRId64 "\nhelp: it can be 0 to 3", shown);
    stages[PRODUCT] = scaled_scores(op, queries, keys);
    stages[CAPPED] = soft_cap(stages[PRODUCT], attr_float(op, "softcap"));
    stages[MASKED] = apply_masks(op, stages[CAPPED]);

    Value *scores = widen(cast(stages[MASKED], softmax_type(op, stages[MASKED])));
    stages[PROBABILITIES] = softmax(scores, 3, false);

    Value *y = grouped_product(op, cast(stages[PROBABILITIES], values->type), values);
    set_output(op, 0, raw_input(op, QUERY)->shape.rank == 3 ? merge_heads(y) : y);
    set_output(op, 3, stages[shown]);
}

/* Applies the subgraph of that name, if there is one, to x as `type`. */
static Value *modified(Op *op, const char *name, Value *x, ElemType type)
{
    const OnnxGraph *modifier = attr_graph(op, name);
    Value *y = cast(x, type);

    if (modifier)
        y = decompose_subgraph(op, modifier, &(Binding){.tensor = y})->tensor;
    if (!y)
        refuse(op, "its %s does not give a tensor\nhelp: it must keep its input's type", name);
    return widen(cast(broadcast_to(y, x->shape), type));
}

static void decompose_flex_attention(Op *op)
{
    Value *queries = input(op, QUERY), *keys = input(op, KEY), *values = input(op, VALUE);

    require_rank(op, queries, 4, 4);
    require_rank(op, keys, 4, 4);
    require_rank(op, values, 4, 4);

    ElemType type = softmax_type(op, queries);
    Value *scores = modified(op, "score_mod", scaled_scores(op, queries, keys), type);
    Value *weights = modified(op, "prob_mod", softmax(scores, 3, false), type);
    set_output(op, 0, grouped_product(op, weights, cast(values, weights->type)));
}

/* The cosines or sines for each step, ready to broadcast over `shape`. */
static Value *rotation_table(Op *op, int index, Shape shape)
{
    Value *table = raw_input(op, index);
    int rank = has_input(op, 3) ? 2 : 3;

    require_rank(op, table, rank, rank);
    require_equal(op->m, dim_at(table->shape, -1), shape.dims[3], "counts of angles and of pairs");
    if (has_input(op, 3)) {
        require_rank(op, raw_input(op, 3), 2, 2);
        table = gather(table, 0, raw_input(op, 3));
    }
    return broadcast_to(unsqueeze(widen(table), 1), shape);
}

/* Rotates pairs of features, which are either neighbours or half of the rotated part apart. */
static void decompose_rotary_embedding(Op *op)
{
    Value *x = heads_input(op, 0, "num_heads");
    int64_t given = attr_int(op, "rotary_embedding_dim");
    Dim size = x->shape.dims[3], rotated = given ? valid_size(op->m, dim(given)) : size;
    Dim pairs = split_evenly(op, rotated, dim(2), "rotated features", "halves");
    bool is_interleaved = attr_int(op, "interleaved");
    int step = is_interleaved ? 2 : 1, pair_axis = is_interleaved ? 4 : 3;

    require_at_most(op->m, rotated, size, STATUS_BAD_DIMENSION,
                    "rotary_embedding_dim must fit a head");

    Value *a = slice(x, 3, dim(0), pairs, step);
    Value *b = slice(x, 3, is_interleaved ? dim(1) : pairs, pairs, step);
    Value *cosine = rotation_table(op, 1, a->shape), *sine = rotation_table(op, 2, a->shape);
    Value *a_cosine = multiply(a, cosine), *a_sine = multiply(a, sine);
    Value *real = unsqueeze(subtract(a_cosine, multiply(b, sine)), pair_axis);
    Value *imaginary = unsqueeze(add(a_sine, multiply(b, cosine)), pair_axis);
    Value *y = concat((Value *[]){real, imaginary}, 2, pair_axis);

    y = reshape(y, with_dim(x->shape, 3, rotated));
    y = concat((Value *[]){y, slice(x, 3, rotated, dim_sub(size, rotated), 1)}, 2, 3);
    set_output(op, 0, raw_input(op, 0)->shape.rank == 3 ? merge_heads(y) : y);
}

const OpRow attention_ops[] = {
    {"Attention", .decompose = decompose_attention},
    {"FlexAttention", decompose_flex_attention, .domain = "ai.onnx.preview"},
    {"RotaryEmbedding", .decompose = decompose_rotary_embedding},
    {0},
};
