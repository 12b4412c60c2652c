/* Attention -> Softmax(Q K' * scale + mask) V, where it keeps no cache. */
#include <math.h>

#include "quantize/prepare/prepare.h"

enum { QUERY, KEY, VALUE, MASK };

#define HIDDEN (-1e9)

/* As [batch, heads, positions, size], or with the last two swapped. */
static OnnxValue *by_head(Draft *d, OnnxValue *x, int rank, int64_t heads, bool is_swapped)
{
    int64_t positions = rank == 3 ? 1 : 2;
    int64_t order[] = {0, 3 - positions, is_swapped ? 3 : positions, is_swapped ? positions : 3};

    if (rank == 3)
        x = APPLY(d, "Reshape", x, draft_ints(d, 4, (int64_t[]){0, 0, heads, -1}));
    x = APPLY(d, "Transpose", x);
    put_ints(d, x->producer, "perm", 4, order);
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

static OnnxValue *future_mask(Draft *d, OnnxValue *queries, OnnxValue *keys)
{
    OnnxValue *rows = APPLY(d, "Shape", queries), *columns = APPLY(d, "Shape", keys);

    put_int(d, rows->producer, "start", 2);
    put_int(d, rows->producer, "end", 3);
    put_int(d, columns->producer, "start", 3);

    OnnxValue *shape = APPLY(d, "Concat", rows, columns);
    put_int(d, shape->producer, "axis", 0);

    OnnxValue *all = APPLY(d, "Expand", draft_scalar(d, TYPE_FLOAT32, HIDDEN), shape);
    return APPLY(d, "Trilu", all, draft_scalar(d, TYPE_INT64, 1));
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
    const OnnxValue *mask = node_input(node, MASK);

    for (int k = MASK + 1; k < node->inputs.count; k++)
        if (node_input(node, k))
            return false;
    for (int k = 1; k < node->outputs.count; k++)
        if (node->outputs.items[k])
            return false;
    return is_float32(first_output(node)) && !is_excluded(job, node) &&
           !number_attribute(node, "softcap", 0, 0) &&
           (!mask || ((is_float32(mask) || mask->type.elem == TYPE_BOOL) &&
                      size_at(shape_of(job, mask), -1) ==
                          size_at(shape_of(job, node_input(node, KEY)), -2)));
}

static bool expand_node(Draft *d, OnnxNode *node, void *data)
{
    const Job *job = data;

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
        parts[role] = by_head(d, node_input(node, role), q.rank, given, role == KEY);
        parts[role] = repeat_heads(d, parts[role], given, heads);
    }

    double scale = number_attribute(node, "scale", 0, 1 / sqrt((double)head_size));
    OnnxValue *y = APPLY(d, "MatMul", parts[QUERY], parts[KEY]);
    y = APPLY(d, "Mul", y, draft_scalar(d, TYPE_FLOAT32, scale));
    if (node_input(node, MASK))
        y = masked(d, y, node_input(node, MASK));
    if (number_attribute(node, "is_causal", 0, 0))
        y = masked(d, y, future_mask(d, parts[QUERY], parts[KEY]));
    y = APPLY(d, "MatMul", APPLY(d, "Softmax", y), parts[VALUE]);
    if (q.rank == 3) {
        y = APPLY(d, "Transpose", y);
        put_ints(d, y->producer, "perm", 4, (int64_t[]){0, 2, 1, 3});
        y = APPLY(d, "Reshape", y, draft_ints(d, 3, (int64_t[]){0, 0, -1}));
    }
    hand_over(y, first_output(node));
    return true;
}

void expand_attention(Job *job)
{
    rewrite_nodes(job->draft, job->draft->model->graph, expand_node, job);
}
