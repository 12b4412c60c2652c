/* matmul(softmax(map(matmul(q, k'))), v) -> attention(q, k, v)
 *
 * The map is whatever scales and masks the scores. In a bf16 or fp16 model, another rounds the
 * softmax's results, and attention does that too. Heads stay where the projections wrote them, and
 * the output is laid out as its reader wants it, so nothing is transposed. Results differ only by
 * rounding. */
#include "ir/attention.h"
#include "ir/magnitudes.h"
#include "opt/fuse/fusion.h"
#include "opt/layout/views.h"
#include "opt/passes.h"

enum { FEWEST_QUERIES = 8 }; /* fewer would leave most lanes of a vector empty */

typedef struct {
    Arena *arena;
    Values in;
    Attention attributes;
    LIST(const Node *) absorbed;
} Match;

/* The node behind any reshapes of v, if it is that primitive and nothing else reads it. */
static const Node *behind_reshapes(Value *v, Prim prim)
{
    while (sole_producer(v, PRIM_VIEW) && is_reshape(v))
        v = v->node->in[0];
    return sole_producer(v, prim);
}

/* Whether it multiplies two run-time matrices. Constant ones are faster packed, in a matmul. */
static bool is_plain_product(const Node *n)
{
    if (!n || n->prim != PRIM_MATMUL || n->in[IN_BIAS] || n->out[0]->type != TYPE_FLOAT32)
        return false;

    const Value *b = source_of(n->in[IN_WEIGHTS]);
    return b->type == TYPE_FLOAT32 && !is_made_of_constants(b);
}

/* select(not(x == x), 0, x), which exporters put after the softmax for wholly masked rows. */
static bool zeroes_nans(const Node *n)
{
    if (!n || last_step(n->expr)->op != S_SELECT)
        return false;

    const Step *steps = n->expr->items;
    const int *choice = last_step(n->expr)->args;
    const Step *test = &steps[choice[0]], *zero = &steps[choice[1]], *x = &steps[choice[2]];
    const Step *equal = test->op == S_NOT ? &steps[test->args[0]] : NULL;
    return n->in_count == 1 && x->op == S_INPUT && zero->op == S_CONSTANT &&
           zero->constant.f == 0 && equal && equal->op == S_EQUAL && equal->args[0] == choice[2] &&
           equal->args[1] == choice[2];
}

/* Takes a constant factor off an operand, for the scores to apply. */
static Value *take_factor(Match *match, Value *x, double *factor)
{
    const Node *view_node = sole_producer(x, PRIM_VIEW);
    const Node *n = sole_producer(view_node ? view_node->in[0] : x, PRIM_MAP);

    if (!n || n->expr->count != 3 || last_step(n->expr)->op != S_MUL)
        return x;
    for (int i = 0; i < 2; i++) {
        if (n->expr->items[i].op != S_CONSTANT || n->expr->items[1 - i].op != S_INPUT ||
            !is_mild_factor(n->expr->items[i].constant.f))
            continue;
        *factor *= n->expr->items[i].constant.f;
        list_add(match->arena, &match->absorbed, n);
        return view_node ? reapply_view(view_node, n->in[0]) : n->in[0];
    }
    return x;
}

/* The scores as `body` makes them of factor * result. `body` may be NULL. */
static const Expr *scaled(Arena *arena, const Expr *body, double factor)
{
    if (factor == 1)
        return body;

    Expr *expr = NEW(arena, Expr);
    int result = add_step(arena, expr, (Step){.op = S_RESULT, .type = TYPE_FLOAT32});
    int number = add_step(
        arena, expr, (Step){S_CONSTANT, TYPE_FLOAT32, .constant = scalar_of(TYPE_FLOAT32, factor)});
    result = add_step(arena, expr, (Step){S_MUL, TYPE_FLOAT32, .args = {result, number}});
    return body ? trim_expr(arena, expr, append_steps(arena, expr, body, NULL, result)) : expr;
}

static bool match_scores(Match *match, Value *scores, Value *values)
{
    const Node *mask = behind_reshapes(scores, PRIM_MAP);
    const Node *product = behind_reshapes(scores, PRIM_MATMUL);
    int at = -1;
    double factor = 1;

    mask = mask ? with_wide_choices(mask) : NULL;
    while (mask && !is_plain_product(product) && ++at < mask->in_count)
        product = behind_reshapes(mask->in[at], PRIM_MATMUL);
    for (int k = 0; mask && k < mask->in_count; k++)
        if (is_packed(mask->in[k]->type))
            return false; /* a head might start within a byte */
    if (!is_plain_product(product))
        return false;

    Value *queries = take_factor(match, product->in[IN_DATA], &factor);
    Value *keys = swap_axes(take_factor(match, product->in[IN_WEIGHTS], &factor), -1, -2);
    list_add(match->arena, &match->in, queries);
    list_add(match->arena, &match->in, keys);
    list_add(match->arena, &match->in, values);
    list_add(match->arena, &match->absorbed, product);
    if (mask) {
        match->attributes.scores = as_epilogue(mask, at, &match->in);
        list_add(match->arena, &match->absorbed, mask);
    }
    match->attributes.scores = scaled(match->arena, match->attributes.scores, factor);
    return true;
}

static bool match_attention(Match *match, const Node *n)
{
    Value *weights = n->in[IN_DATA];
    const Node *after = behind_reshapes(weights, PRIM_MAP);

    match->attributes.drops_nans = zeroes_nans(after);
    after = after ? with_wide_choices(after) : NULL;
    if (after && only_rounds(after))
        match->attributes.weights = as_epilogue(after, 0, &match->in);
    if (match->attributes.drops_nans || match->attributes.weights) {
        list_add(match->arena, &match->absorbed, after);
        weights = after->in[0];
    }

    const Node *softmax_node = behind_reshapes(weights, PRIM_SOFTMAX);
    if (!softmax_node || softmax_node->normalization.is_logarithmic ||
        !match_scores(match, softmax_node->in[0], n->in[IN_WEIGHTS]))
        return false;
    list_add(match->arena, &match->absorbed, softmax_node);

    Shape shape = n->in[IN_DATA]->shape;
    return dim_equal(dim_at(shape, -1), dim_at(softmax_node->in[0]->shape, -1)) &&
           dim_equal(dim_at(shape, -1), dim_at(match->in.items[IN_KEYS]->shape, -2)) &&
           dim_equal(dim_at(shape, -2), dim_at(match->in.items[IN_QUERIES]->shape, -2));
}

/* Gives every operand these batch axes, and each head this many queries. */
static void rebatch(const Match *match, Shape batch, Dim queries)
{
    Value **in = match->in.items;
    Context *context = module_of(in[0])->context;
    Dim keys = dim_at(in[IN_KEYS]->shape, -2);

    for (int k = 0; k < match->in.count; k++) {
        Shape matrix = SHAPE(k == IN_KEYS || k == IN_VALUES ? keys : queries,
                             k < IN_SCORE_OPERANDS ? dim_at(in[k]->shape, -1) : keys);
        in[k] = reshape(in[k], join_shapes(context, batch, matrix));
    }
}

/* Makes each of `groups` runs of queries a head of its own. */
static void share_keys(const Match *match, Dim groups)
{
    Value **in = match->in.items;

    for (int k = IN_KEYS; k <= IN_VALUES; k++) {
        Value *x = unsqueeze(in[k], -3);
        in[k] = broadcast_to(x, with_dim(x->shape, -3, groups));
    }
}

/* Exporters merge batches with heads, and groups of heads with their members or their queries.
 * Strides can follow only the axes as they were before that. */
static void split_batches(const Match *match, int operand)
{
    Value *x = match->in.items[operand];
    Dim queries = dim_at(match->in.items[IN_QUERIES]->shape, -2);
    Split split;

    if (!find_split(x, &split))
        return;

    int rank = split.shape.rank, rows_axis = x->shape.rank - 2;
    bool splits_rows = split.parent[rank - 3] == rows_axis;
    if (split.parent[rank - 2] != rows_axis || (rank > 3 && split.parent[rank - 4] == rows_axis))
        return;
    if (splits_rows) {
        queries = dim_at(split.shape, -2);
        if (operand == IN_KEYS || operand == IN_VALUES || dim_high(queries) < FEWEST_QUERIES)
            return;
        share_keys(match, dim_at(split.shape, -3));
    }
    rebatch(match, sub_shape(split.shape, 0, -2), queries);
}

/* Vectors run across queries, so a mask that many heads share is worth laying out that way. */
static Value *queries_last(Value *mask)
{
    Value *compact = without_broadcast(mask);

    if (compact == mask || dim_high(dim_at(compact->shape, -2)) < FEWEST_QUERIES ||
        dim_is(dim_at(compact->shape, -1), 1))
        return mask;
    return broadcast_to(swap_axes(dense_copy(swap_axes(compact, -1, -2)), -1, -2), mask->shape);
}

static Value *fuse_attention(Node *n)
{
    Match match = {.arena = n->graph->module->arena};

    if (!is_plain_product(n) || !match_attention(&match, n))
        return NULL;

    Value **in = match.in.items;
    rebatch(&match, sub_shape(n->out[0]->shape, 0, -2), dim_at(n->out[0]->shape, -2));
    for (int k = 0; k < match.in.count; k++)
        split_batches(&match, k);
    for (int k = IN_SCORE_OPERANDS; k < match.in.count; k++)
        in[k] = queries_last(in[k]);
    match.attributes.queries_axis = in[IN_QUERIES]->shape.rank - 2;

    Value *y = attention(in, match.in.count, match.attributes);
    for (int i = 0; i < match.absorbed.count; i++)
        inherit_origins(y->node, match.absorbed.items[i]);
    return reshape(y, n->out[0]->shape);
}

static Value *mapped_like(const Node *map_node, Value *x)
{
    Value *y = map(map_node->expr, &x, 1, x->shape);

    inherit_origins(y->node, map_node);
    return y;
}

/* transpose(attention(...)) -> attention(...), if moving its queries' axis is all that it takes. A
 * map that rounds the output may come between. */
static Value *absorb_transpose(Node *view_node)
{
    const Node *between = behind_reshapes(view_node->in[0], PRIM_MAP);
    const Node *rounding = between && only_rounds(between) ? between : NULL;
    const Node *n = behind_reshapes((rounding ? rounding : view_node)->in[0], PRIM_ATTENTION);

    if (!n || is_reshape(view_node->out[0]) ||
        n->attention->queries_axis != n->out[0]->shape.rank - 2)
        return NULL;
    for (Attention moved = *n->attention; moved.queries_axis-- > 0;) {
        Value *y = attention(n->in, n->in_count, moved);
        Value *output = source_of(y);
        y = reapply_view(view_node, y);
        inherit_origins(output->node, n);
        if (y == output || (is_reshape(y) && source_of(y) == output))
            return rounding ? mapped_like(rounding, y) : y;
    }
    return NULL;
}

Value *rule_fuse_attention(Node *n)
{
    return n->prim == PRIM_VIEW ? absorb_transpose(n) : fuse_attention(n);
}
