/* Attention -> Softmax(Q K' * scale + mask) V. */
#include <math.h>

#include "quantize/prepare/prepare.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

#define HIDDEN (-1e9)

static OnnxValue *swap_with_axis_2(Draft *d, OnnxValue *x, int axis)
{
    int64_t order[] = {0, 1, axis, 3};

    order[axis] = 2;
    x = APPLY(d, "Transpose", x);
    put_ints(d, x->producer, "perm", 4, order);
    return x;
}

/* As [batch, heads, positions, size]. Keys and values follow those of earlier runs, and are an
 * output too. */
static OnnxValue *by_head(Draft *d, const OnnxNode *node, int role, int rank, int64_t heads)
{
    OnnxValue *x = node_input(node, role);
    OnnxValue *past = role == QUERY ? NULL : node_input(node, MASK + role);

    if (rank == 3) {
        x = APPLY(d, "Reshape", x, draft_ints(d, 4, (int64_t[]){0, 0, heads, -1}));
        x = swap_with_axis_2(d, x, 1);
    }
    if (past) {
        x = APPLY(d, "Concat", past, x);
        put_int(d, x->producer, "axis", 2);
    }
    if (role != QUERY && role < node->outputs.count && node->outputs.items[role])
        APPLY_INTO(d, "Identity", node->outputs.items[role], x);
    return x;
}

/* Several heads of queries may share one of keys and values. */
static OnnxValue *repeat_heads(Draft *d, OnnxValue *x, int64_t heads, int64_t wanted)
{
    int64_t *sources = NEW_ARRAY(d->arena, int64_t, wanted);

    if (heads == wanted)
        return x;
    for (int64_t h = 0; h < wanted; h++)
        sources[h] = h / (wanted / heads);
    x = APPLY(d, "Gather", x, draft_ints(d, (int)wanted, sources));
    put_int(d, x->producer, "axis", 1);
    return x;
}

static OnnxValue *future_mask(Draft *d, OnnxValue *queries, OnnxValue *keys, OnnxValue *past)
{
    OnnxValue *rows = APPLY(d, "Shape", queries), *columns = APPLY(d, "Shape", keys);

    put_int(d, rows->producer, "start", 2);
    put_int(d, rows->producer, "end", 3);
    put_int(d, columns->producer, "start", 3);

    OnnxValue *shape = APPLY(d, "Concat", rows, columns);
    put_int(d, shape->producer, "axis", 0);

    OnnxValue *all = APPLY(d, "Expand", draft_scalar(d, TYPE_FLOAT32, HIDDEN), shape);
    OnnxValue *first_hidden = draft_scalar(d, TYPE_INT64, 1);
    if (past) {
        OnnxValue *sizes = APPLY(d, "Shape", past);
        first_hidden = APPLY(d, "Add", first_hidden,
                             APPLY(d, "Gather", sizes, draft_scalar(d, TYPE_INT64, 2)));
    }
    return APPLY(d, "Trilu", all, first_hidden);
}

static OnnxValue *masked(Draft *d, OnnxValue *scores, OnnxValue *mask)
{
    if (mask->type.elem == TYPE_BOOL) {
        OnnxValue *zero = draft_scalar(d, TYPE_FLOAT32, 0);
        mask = APPLY(d, "Where", mask, zero, draft_scalar(d, TYPE_FLOAT32, HIDDEN));
    }
    return APPLY(d, "Add", scores, mask);
}

static bool can_expand(const Job *job, const OnnxNode *node)
{
    enum { SCORES_OUTPUT = 3 };
    const OnnxValue *mask = node_input(node, MASK), *past = node_input(node, PAST_KEY);
    int64_t keys = size_at(shape_of(job, node_input(node, KEY)), -2) +
                   (past ? size_at(shape_of(job, past), -2) : 0);

    if (node_input(node, KEY_COUNTS) || number_attribute(node, "softcap", 0, 0) ||
        (node->outputs.count > SCORES_OUTPUT && node->outputs.items[SCORES_OUTPUT]))
        return false;
    return is_float32(first_output(node)) && !is_excluded(job, node) &&
           (!mask || ((is_float32(mask) || mask->type.elem == TYPE_BOOL) &&
                      size_at(shape_of(job, mask), -1) == keys));
}

/* Where(mask, HIDDEN, x) -> x + Where(mask, HIDDEN, 0), since such a sum loses x in float32. */
static bool add_mask(Draft *d, const OnnxNode *where)
{
    for (int k = 1; k <= 2; k++) {
        OnnxValue *x = node_input(where, 3 - k), *choices[3] = {node_input(where, 0)};
        double filler;
        if (!is_float32(x) || onnx_constant(x) ||
            !is_scalar_constant(node_input(where, k), &filler) || filler > HIDDEN)
            continue;
        choices[k] = node_input(where, k);
        choices[3 - k] = draft_scalar(d, TYPE_FLOAT32, 0);
        APPLY_INTO(d, "Add", first_output(where), x,
                   APPLY(d, "Where", choices[0], choices[1], choices[2]));
        return true;
    }
    return false;
}

static bool expand_node(Draft *d, OnnxNode *node, void *data)
{
    const Job *job = data;

    if (is_operator(node, "Where") && !is_excluded(job, node))
        return add_mask(d, node);
    if (!is_operator(node, "Attention") || !can_expand(job, node))
        return false;

    Shape q = shape_of(job, node_input(node, QUERY)), k = shape_of(job, node_input(node, KEY));
    int64_t heads =
        q.rank == 4 ? size_at(q, 1) : (int64_t)number_attribute(node, "q_num_heads", 0, 1);
    int64_t key_heads =
        q.rank == 4 ? size_at(k, 1) : (int64_t)number_attribute(node, "kv_num_heads", 0, 1);
    int64_t head_size = q.rank == 4 ? size_at(q, 3) : size_at(q, 2) / heads;
    OnnxValue *parts[MASK];
    for (int role = QUERY; role < MASK; role++) {
        int64_t given = role == QUERY ? heads : key_heads;
        parts[role] = by_head(d, node, role, q.rank, given);
        parts[role] = repeat_heads(d, parts[role], given, heads);
    }

    parts[KEY] = swap_with_axis_2(d, parts[KEY], 3);

    double scale = number_attribute(node, "scale", 0, 1 / sqrt((double)head_size));
    OnnxValue *y = APPLY(d, "MatMul", parts[QUERY], parts[KEY]);
    y = APPLY(d, "Mul", y, draft_scalar(d, TYPE_FLOAT32, scale));
    if (node_input(node, MASK))
        y = masked(d, y, node_input(node, MASK));
    if (number_attribute(node, "is_causal", 0, 0))
        y = masked(d, y, future_mask(d, parts[QUERY], parts[KEY], node_input(node, PAST_KEY)));
    y = APPLY(d, "MatMul", APPLY(d, "Softmax", y), parts[VALUE]);
    if (q.rank == 3) {
        y = swap_with_axis_2(d, y, 1);
        y = APPLY(d, "Reshape", y, draft_ints(d, 3, (int64_t[]){0, 0, -1}));
    }
    hand_over(y, first_output(node));
    return true;
}

void expand_attention(Job *job)
{
    rewrite_nodes(job->draft, job->draft->model->graph, expand_node, job);
}
