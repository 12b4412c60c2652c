/* Attention, one head at a time.
 *
 * With many queries, each lane is a query. Keys and values are then read one element at a time
 * through any strides, with no packing, and the softmax never crosses lanes. With few queries, as
 * in a decoding step, the lanes run along the features and the keys instead. */
#include "kernels/rows/attention.h"

enum { MOST_TOGETHER = 4 };

#include "kernel/vector/vector.h"

static const char *matrix_index(const Head *h, int operand, const char *row, const char *column)
{
    Loops loops = {.shape = h->kernel->node->in[IN_QUERIES]->shape};

    loops.index[h->rank - 2] = row;
    loops.index[h->rank - 1] = column;
    return index_code(h->kernel, &loops, &h->operands[operand].access);
}

/* Where the lanes of a vector of scores lie. */
typedef struct {
    const char *query, *key, *count;
    bool runs_along_keys;
} Lanes;

static void score_lane_by_lane(const Head *h, Text *out, const char *pointer, Lanes at)
{
    Kernel *k = h->kernel;
    const Node *n = k->node;
    const char **operands = NEW_ARRAY(k->arena, const char *, n->in_count);
    const char **moving = at.runs_along_keys ? &at.key : &at.query;
    const char *score = format(k->arena, "(%s)[lane]", pointer);

    *moving = format(k->arena, "(%s + lane)", *moving);
    for (int i = IN_SCORE_OPERANDS; i < n->in_count; i++)
        operands[i] = element(k, &h->operands[i], matrix_index(h, i, at.query, at.key));
    text_open(out, "for (int lane = 0; lane < %s; lane++)", at.count ? at.count : "OX_VF_LANES");
    text_line(out, "%s = %s;", score,
              expr_code(k, out, n->attention->scores, operands + IN_SCORE_OPERANDS, score));
    text_close(out);
}

/* Turns the products at `pointer` into scores. It has room for a whole vector. */
static void score(const Head *h, Text *out, const char *pointer, Lanes at)
{
    Kernel *k = h->kernel;
    const Node *n = k->node;
    const char **operands = NEW_ARRAY(k->arena, const char *, n->in_count);

    if (!has_vector_form(n->attention->scores)) {
        score_lane_by_lane(h, out, pointer, at);
        return;
    }
    for (int i = IN_SCORE_OPERANDS; i < n->in_count; i++)
        operands[i] =
            load_vector(k, out, &h->operands[i], matrix_index(h, i, at.query, at.key),
                        at.runs_along_keys ? column_stride(h, i) : row_stride(h, i), at.count);
    text_line(out, "ox_vf_store(%s, %s);", pointer,
              vector_expr_code(k, out, n->attention->scores, operands + IN_SCORE_OPERANDS,
                               format(k->arena, "ox_vf_load(%s)", pointer)));
}

static bool has_whole_tiles(const Head *h)
{
    Dim tiles, queries = dim_at(h->kernel->node->in[IN_QUERIES]->shape, -2);

    return dim_divides(queries, dim((int64_t)h->width * h->kernel->isa->lanes), &tiles);
}

/* %call score_queries(pointer, first query, count) */
static void call_score_queries(void *head, Text *out, const char *const *arguments)
{
    score(head, out, arguments[0],
          (Lanes){arguments[1], "key", has_whole_tiles(head) ? NULL : arguments[2], false});
}

static void score_keys(Kernel *k, Text *out, const void *head, const char *count)
{
    (void)k;
    score(head, out, "scores + key", (Lanes){"query", "key", count, true});
}

/* %call score_keys() */
static void call_score_keys(void *head, Text *out, const char *const *arguments)
{
    Kernel *k = ((Head *)head)->kernel;

    (void)arguments;
    vector_loop(k, out, "key", 0, dim_at(k->node->in[IN_KEYS]->shape, -2), score_keys, head);
}

/* %call round_weights(pointer, factor): turns a vector of powers into the model's own weights. */
static void call_round_weights(void *head, Text *out, const char *const *arguments)
{
    Kernel *k = ((Head *)head)->kernel;
    const char *weight = format(k->arena, "weight%d", k->temporaries++);

    text_line(out, "ox_vf %s = ox_vf_mul(ox_vf_load(%s), %s);", weight, arguments[0], arguments[1]);
    text_line(out, "ox_vf_store(%s, %s);", arguments[0],
              vector_expr_code(k, out, k->node->attention->weights, NULL, weight));
}

static void write_tiles(Head *h)
{
    Kernel *k = h->kernel;

    kernel_int(k, "width", h->width);
    kernel_int(k, "has_whole_tiles", has_whole_tiles(h));
    kernel_int(k, "has_dense_queries", dim_is(column_stride(h, IN_QUERIES), 1));
    kernel_size(k, "feature_stride", column_stride(h, IN_QUERIES));
    kernel_callback(k, "score_queries", call_score_queries, h);
    set_up_products(h);
    kernel_render(k, "kernels/rows/attention_tiles.c.in");
}

static int64_t score_stride(const KernelPlan *p)
{
    return round_up(max64(dim_high(dim_at(p->node->in[IN_VALUES]->shape, -2)), 1), p->isa->lanes);
}

static void write_rows(Head *h)
{
    Kernel *k = h->kernel;

    kernel_size(k, "key_stride", row_stride(h, IN_KEYS));
    kernel_size(k, "value_stride", row_stride(h, IN_VALUES));
    kernel_int(k, "together", h->together);
    kernel_int(k, "mixed", h->together > 3 ? 2 : 4);
    kernel_int(k, "score_stride", score_stride(k->plan));
    name_c_variables(k, "key query");
    kernel_callback(k, "score_keys", call_score_keys, h);
    kernel_render(k, "kernels/rows/attention_rows.c.in");
}

static int queries_together(const Isa *isa, Dim queries)
{
    bool are_few = is_fixed(queries) && queries.constant <= min64(isa->lanes / 2, MOST_TOGETHER);

    return are_few && is_application_core(isa) ? (int)max64(queries.constant, 1) : 1;
}

static bool suits_rows(const Head *h, int64_t queries, int lanes)
{
    for (int i = IN_QUERIES; i <= IN_VALUES; i++)
        if (!dim_is(column_stride(h, i), 1))
            return false;
    return queries == h->together || 4 * queries <= lanes;
}

/* The output's strides, with its axes in the order of the queries'. */
static Operand plan_results(KernelPlan *p)
{
    Operand y = plan_output(p, 0, "y");
    int rank = p->node->out[0]->shape.rank, from = p->node->attention->queries_axis;
    Dim queries = y.access.strides[from];

    for (int axis = from; axis < rank - 2; axis++)
        y.access.strides[axis] = y.access.strides[axis + 1];
    y.access.strides[rank - 2] = queries;
    return y;
}

static const char *operand_name(Arena *arena, int operand)
{
    static const char *const names[] = {"queries", "keys", "values"};

    return operand < IN_SCORE_OPERANDS ? names[operand]
                                       : format(arena, "mask%d", operand - IN_SCORE_OPERANDS);
}

static bool plan_attention(KernelPlan *p)
{
    const Node *n = p->node;
    Shape shape = n->in[IN_QUERIES]->shape;
    int64_t lanes = p->isa->lanes, queries = dim_high(dim_at(shape, -2)),
            vectors = ceil_div(queries, lanes);
    int64_t keys = max64(dim_high(dim_at(n->in[IN_VALUES]->shape, -2)), 1);
    int64_t features = max64(dim_high(dim_at(shape, -1)), dim_high(dim_at(n->out[0]->shape, -1)));
    Head *h = PLAN_CHOICES(p, Head);

    *h = (Head){.operands = NEW_ARRAY(p->arena, Operand, n->in_count + 1), .rank = shape.rank};
    p->threads = (int)max64(min64(p->threads, most_elements(sub_shape(shape, 0, -2))), 1);
    p->has_shares = p->threads > 1;
    for (int i = 0; i < n->in_count; i++)
        h->operands[i] =
            plan_strided(p, n->in[i], format(p->arena, "all_%s", operand_name(p->arena, i)));
    h->operands[n->in_count] = plan_results(p);
    h->together = queries_together(p->isa, dim_at(shape, -2));
    if (suits_rows(h, queries, (int)lanes)) {
        plan_own_scratch(p, TYPE_FLOAT32, h->together * score_stride(p), "weights");
    } else {
        h->width = vectors % 2 == 0 || vectors > 8 ? 2 : 1;
        plan_own_scratch(p, TYPE_FLOAT32, h->width * lanes * keys, "scores");
        plan_own_scratch(p, TYPE_FLOAT32, h->width * lanes * round_up(features, lanes), "features");
        plan_products(p, h);
    }
    return plan_gain(p, 3.0 * (double)lanes, 1000);
}

/* Opens the loops over heads, and declares a pointer to the head in each operand. */
static Loops open_heads(Head *h, Shape heads)
{
    Kernel *k = h->kernel;
    const Node *n = k->node;
    Loops loops = open_loops(k, heads, "head");
    Access in_order = dense_access(heads);

    if (k->plan->has_shares) {
        const char *head = index_code(k, &loops, &in_order);
        text_line(&k->body, "if (%s < share_start || %s >= share_end)", head, head);
        text_line(&k->body, "    continue;");
    }
    for (int i = 0; i <= n->in_count; i++) {
        Operand *x = &h->operands[i];
        bool is_output = i == n->in_count;
        const char *name = is_output ? "results" : operand_name(k->arena, i);
        text_line(&k->body, "%s%s *%s = %s;", is_output ? "" : "const ", c_type(x->type), name,
                  address_code(k, x, index_code(k, &loops, &x->access)));
        x->name = name;
    }
    return loops;
}

static void write_attention(Kernel *k)
{
    const Node *n = k->node;
    Shape queries = n->in[IN_QUERIES]->shape, values = n->in[IN_VALUES]->shape;
    Shape heads = sub_shape(queries, 0, -2);
    Head h = *(const Head *)k->plan->choices;

    h.kernel = k;
    h.operands = arena_copy(k->arena, h.operands, (size_t)n->in_count + 1, sizeof(Operand));
    open_shares(k, element_count(heads), 1);

    Loops loops = open_heads(&h, heads);
    kernel_int(k, "has_scores", n->attention->scores != NULL);
    kernel_int(k, "rounds_weights", n->attention->weights != NULL);
    kernel_callback(k, "round_weights", call_round_weights, &h);
    kernel_int(k, "drops_nans", n->attention->drops_nans);
    kernel_size(k, "query_count", dim_at(queries, -2));
    kernel_size(k, "key_count", dim_at(values, -2));
    kernel_size(k, "key_size", dim_at(queries, -1));
    kernel_size(k, "value_size", dim_at(values, -1));
    kernel_size(k, "query_stride", row_stride(&h, IN_QUERIES));
    kernel_size(k, "result_stride", row_stride(&h, n->in_count));
    name_c_variables(k, "features row scores top");
    (h.width ? write_tiles : write_rows)(&h);
    close_loops(k, &loops);
    close_shares(k);
}

const KernelRow attention_kernels[] = {
    {"attention", PRIM_ATTENTION, plan_attention, write_attention},
    {0},
};
