/* The layers of the language models that ONNX Runtime's model builder writes. */
#include "decompose/core/delegate.h"
#include "decompose/support/heads.h"
#include "decompose/support/sizes.h"

/* x has its heads split. The tables of cosines and of sines are input `tables` and the next. */
static Value *rotate(Op *op, Value *x, int tables, Value *positions, int64_t is_interleaved)
{
    Value *inputs[] = {x, raw_input(op, tables), raw_input(op, tables + 1), positions};

    require_rank(op, inputs[1], 2, 2);

    int64_t width = 2 * fixed_size(op, inputs[1]->shape.dims[1], "the width of its tables");
    Attribute attributes[] = {int_attribute(op, "interleaved", is_interleaved),
                              int_attribute(op, "rotary_embedding_dim", width)};
    return *delegate(op, (StandardOperator){"RotaryEmbedding", 23, inputs, COUNT_OF(inputs),
                                            attributes, .attribute_count = COUNT_OF(attributes)});
}

/* One position stands for that of the first step. Without num_heads, the tables cover a head. */
static void decompose_rotary_embedding(Op *op)
{
    Value *x = input(op, 0), *positions = input(op, 1);
    bool has_heads = x->shape.rank == 4;
    Dim heads = dim(attr_int_or(op, "num_heads", 0));

    require_rank(op, x, 3, 4);
    require_rank(op, raw_input(op, 2), 2, 2);

    Dim rotated = dim_times(raw_input(op, 2)->shape.dims[1], 2);
    if (attr_int_or(op, "rotary_embedding_dim", 0))
        require_equal(op->m, dim(attr_int(op, "rotary_embedding_dim")), rotated,
                      "counts of features in rotary_embedding_dim and in the tables");
    if (attr_float_or(op, "scale", 1) != 1 || attr_int_or(op, "is_packed_batching", 0))
        refuse(op, "onnxc can't apply a scale or packed batches\nhelp: export it without them");
    if (!has_heads && dim_is(heads, 0))
        heads = dim_div(x->shape.dims[2], rotated);
    x = has_heads ? x : with_heads(op, x, heads);
    if (positions->shape.rank < 2)
        positions = add(unsqueeze(iota(op->m, x->shape.dims[2]), 0), flatten(positions, 0));
    x = rotate(op, x, 2, positions, attr_int_or(op, "interleaved", 0));
    set_output(op, 0, has_heads ? x : merge_heads(x));
}

enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, LAST_POSITIONS, TOTAL, TABLES, POSITIONS = 9 };

/* Without keys, the first input has the heads of all three side by side. */
static void split_roles(Op *op, Value **parts)
{
    int64_t queries = attr_int(op, "num_heads"), keys = attr_int(op, "kv_num_heads");

    require_within(op, "num_heads", queries, 1);
    require_within(op, "kv_num_heads", keys, 1);

    Value *packed =
        has_input(op, KEY) ? NULL : with_heads(op, input(op, 0), dim(queries + 2 * keys));
    if (!packed && !has_input(op, VALUE))
        refuse(op, "it has keys but no values\nhelp: give both, or pack them with the queries");
    for (int role = QUERY; role <= VALUE; role++) {
        Dim heads = dim(role == QUERY ? queries : keys);
        Dim first = dim(role == QUERY ? 0 : queries + (role - KEY) * keys);
        parts[role] =
            packed ? slice(packed, 1, first, heads, 1) : with_heads(op, input(op, role), heads);
    }
}

/* [batch, 1]: how many rows of the cache are in use. A prompt, which may be padded, finds none. */
static Value *cached_counts(Op *op, Dim batch, Dim steps, Dim total)
{
    Value *last = reshape(cast(input(op, LAST_POSITIONS), TYPE_INT64), SHAPE(batch, dim(1)));
    Value *counts = subtract(last, dimension(op->m, TYPE_INT64, dim_plus(steps, -1)));
    Value *most = dimension(op->m, TYPE_INT64, dim_sub(total, steps));

    require_true(binary(S_LESS_EQUAL, counts, most), STATUS_BAD_VALUE,
                 "seqlens_k must be below total_sequence_length");
    return with_number(S_MAX, counts, 0);
}

/* `rows` rows: the cache's first `counts`, then x, then zeros. */
static Value *appended(Op *op, int past, Value *x, Value *counts, Dim rows)
{
    Module *m = op->m;
    Value *parts[] = {has_input(op, past) ? input(op, past) : slice(x, 2, dim(0), dim(0), 1), x,
                      zeros(m, x->type, with_dim(x->shape, 2, dim(1)))};
    Value *all = concat(parts, COUNT_OF(parts), 2), *row = iota(m, rows);
    const Dim *d = all->shape.dims;
    Value *cached = dimension(m, TYPE_INT64, parts[0]->shape.dims[2]);

    require_true(binary(S_LESS_EQUAL, counts, cached), STATUS_BAD_VALUE,
                 "the cache must hold the earlier steps");

    Value *fresh = add(subtract(row, counts), cached);
    fresh = binary(S_MIN, fresh, dimension(m, TYPE_INT64, dim_plus(d[2], -1)));
    row = unsqueeze(where(binary(S_LESS, row, counts), row, fresh), 1);

    Value *starts = reshape(iota(m, dim_mul(d[0], d[1])), SHAPE(d[0], d[1], dim(1)));
    starts = multiply(starts, dimension(m, TYPE_INT64, d[2]));
    return gather(flatten(all, 3), 0, add(starts, row));
}

/* `now` is [batch, steps]. */
static Value *attention_weights(Op *op, Value *queries, Value *keys, Value *now)
{
    Value *scores = grouped_product(op, queries, swap_axes(keys, 2, 3));
    int64_t window = attr_int(op, "local_window_size");

    scores = scale_for_head(scores, attr_float_or(op, "scale", 0), queries->shape.dims[3]);
    scores = soft_cap(scores, attr_float_or(op, "softcap", 0));
    now = unsqueeze(unsqueeze(now, 1), 3);

    Value *age = subtract(now, iota(op->m, keys->shape.dims[2]));
    Value *is_seen = binary(S_LESS_EQUAL, number_like(age, 0), age);
    if (window >= 0)
        is_seen = binary(S_AND, is_seen, with_number(S_LESS, age, (double)window));
    return softmax(where(is_seen, scores, number_like(scores, -INFINITY)), 3, false);
}

static void require_plain_form(Op *op)
{
    bool has_extras = has_output(op, 3) || attr_int(op, "smooth_softmax") > 0;

    for (int i = POSITIONS + 1; i < input_count(op); i++)
        has_extras |= has_input(op, i);
    if (has_extras)
        refuse(op, "onnxc can't apply a bias, a sink or a quantised cache, nor give the scores\n"
                   "help: export it with ONNX's own Attention");
    if (attr_int_or(op, "do_rotary", 0) && (!has_input(op, TABLES) || !has_input(op, TABLES + 1)))
        refuse(op, "do_rotary is set, but a table is missing\nhelp: give cos_cache and sin_cache");
}

/* The cache either grows, or is a buffer that keeps its size. */
static void decompose_group_query_attention(Op *op)
{
    Value *parts[VALUE + 1];
    int64_t is_interleaved = attr_int_or(op, "rotary_interleaved", 0);

    require_plain_form(op);
    split_roles(op, parts);

    const Dim *d = parts[QUERY]->shape.dims;
    Dim cached = has_input(op, PAST_KEY) ? dim_at(input(op, PAST_KEY)->shape, -2) : dim(0);
    Dim total = size_from(input(op, TOTAL), "total_sequence_length", 0,
                          dim_high(dim_add(cached, d[2])), STATUS_BAD_DIMENSION);
    Value *counts = cached_counts(op, d[0], d[2], total), *now = add(counts, iota(op->m, d[2]));

    for (int role = QUERY; role <= KEY && attr_int_or(op, "do_rotary", 0); role++)
        parts[role] = rotate(op, parts[role], TABLES,
                             has_input(op, POSITIONS) ? input(op, POSITIONS) : now, is_interleaved);
    for (int role = KEY; role <= VALUE; role++) {
        parts[role] =
            appended(op, PAST_KEY + role - KEY, parts[role], counts, dim_max(total, cached));
        set_output(op, role, parts[role]);
    }

    Value *weights = attention_weights(op, parts[QUERY], parts[KEY], now);
    set_output(op, 0, merge_heads(grouped_product(op, weights, parts[VALUE])));
}

const OpRow decoder_blocks_ops[] = {
    {"RotaryEmbedding", decompose_rotary_embedding, .domain = "com.microsoft"},
    {"GroupQueryAttention", decompose_group_query_attention, .domain = "com.microsoft"},
    {0},
};
