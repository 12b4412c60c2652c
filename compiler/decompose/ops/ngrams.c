/* Counting n-grams. Tokens become numbers, and the n-grams a trie of those. */
#include <stdlib.h>

#include "decompose/support/selection.h"

typedef struct TrieNode {
    int64_t token, column; /* the column is negative if no counted n-gram ends here */
    LIST(struct TrieNode *) children;
} TrieNode;

typedef struct {
    Op *op;
    TrieNode root;
    Table edges; /* by Edge */
} Trie;

typedef struct {
    const TrieNode *parent;
    int64_t token;
} Edge;

static TrieNode *child_for(Trie *trie, TrieNode *parent, int64_t token)
{
    Arena *arena = trie->op->arena;
    Edge edge = {parent, token};
    TrieNode *child = table_find(&trie->edges, &edge, sizeof edge);

    if (!child) {
        child = NEW(arena, TrieNode);
        *child = (TrieNode){token, .column = -1};
        list_add(arena, &parent->children, child);
        table_insert(arena, &trie->edges, arena_copy(arena, &edge, 1, sizeof edge), sizeof edge,
                     child);
    }
    return child;
}

/* `tokens` is the pool: all the 1-grams, then the 2-grams and so on. */
static void add_ngrams(Trie *trie, const Tensor *tokens, const Tensor *columns)
{
    Op *op = trie->op;
    const Tensor *starts = required_list(op, "ngram_counts", ANY_COUNT);
    int64_t shortest = attr_int(op, "min_gram_length"), longest = attr_int(op, "max_gram_length");
    int64_t ngram = 0, total = tensor_count(tokens);

    for (int64_t n = 1; n <= tensor_count(starts); n++) {
        int64_t at = tensor_int(starts, n - 1);
        int64_t end = n < tensor_count(starts) ? tensor_int(starts, n) : total;
        if (at < 0 || at > end || end > total || (end - at) % n ||
            ngram + (end - at) / n > tensor_count(columns))
            refuse(op,
                   "its %" PRId64 "-grams don't fit the pool or ngram_indexes\n"
                   "help: check ngram_counts",
                   n);
        for (; at < end; at += n, ngram++) {
            TrieNode *node = &trie->root;
            if (n < shortest || n > longest)
                continue;
            for (int64_t i = at; i < at + n; i++)
                node = child_for(trie, node, tensor_int(tokens, i));
            node->column = tensor_int(columns, ngram);
        }
    }
}

static int compare_tokens(const void *a, const void *b)
{
    return (int)((*(TrieNode *const *)a)->token - (*(TrieNode *const *)b)->token);
}

/* Breadth first, so that node i's children are nodes firsts[i] to firsts[i + 1], by token. */
static void call_trie(Call *call, Trie *trie)
{
    Module *m = call->module;
    LIST(TrieNode *) nodes = {0};
    Integers firsts = {0}, labels = {0}, columns = {0};

    list_add(m->arena, &nodes, &trie->root);
    for (int i = 0; i < nodes.count; i++) {
        TrieNode *node = nodes.items[i];
        list_add(m->arena, &firsts, nodes.count);
        list_add(m->arena, &labels, node->token);
        list_add(m->arena, &columns, node->column + 1);
        if (node->children.count)
            qsort(node->children.items, (size_t)node->children.count, sizeof node, compare_tokens);
        for (int k = 0; k < node->children.count; k++)
            list_add(m->arena, &nodes, node->children.items[k]);
    }
    list_add(m->arena, &firsts, nodes.count);
    call_input(call, "firsts", index_table(m, &firsts));
    call_input(call, "labels", integer_table(m, TYPE_INT32, &labels));
    call_input(call, "ends", index_table(m, &columns));
}

static int64_t column_count(Op *op, const Tensor *columns)
{
    int64_t count = 0;

    for (int64_t i = 0; i < tensor_count(columns); i++) {
        int64_t column = tensor_int(columns, i);
        if (column < 0 || column >= MAX_ELEMENTS)
            refuse(op, "ngram_indexes holds %" PRId64 "\nhelp: give positions in the output",
                   column);
        count = max64(count, column + 1);
    }
    return count;
}

static Value *count_ngrams(Op *op, Value *x)
{
    const Tensor *pool = required_list(op, "pool_strings pool_int64s", ANY_COUNT);
    const Tensor *columns = required_list(op, "ngram_indexes", ANY_COUNT);
    const Tensor *vocabulary = distinct_keys(op->arena, pool, NULL);
    Shape shape = with_dim(x->shape, -1, dim(column_count(op, columns)));
    Trie trie = {op, .root = {.column = -1}};
    Call call = new_call(op->m, "count_ngrams");

    add_ngrams(&trie, evaluate(op, key_positions(op, model_constant(op, pool), vocabulary), "pool"),
               columns);
    call_input(&call, "tokens", key_positions(op, x, vocabulary));
    call_trie(&call, &trie);
    call_size(&call, "rows", element_count(sub_shape(shape, 0, -1)));
    call_size(&call, "length", dim_at(x->shape, -1));
    call_size(&call, "columns", dim_at(shape, -1));
    call_int(&call, "most_skips",
             min64(max64(attr_int(op, "max_skip_count"), 0), dim_high(dim_at(x->shape, -1))));
    call_output(&call, "y", TYPE_FLOAT32, shape);
    return *finish_call(&call);
}

/* Weights go by output column, as in ONNX's reference and ONNX Runtime. */
static void decompose_tf_idf(Op *op)
{
    enum { TF, IDF, TFIDF };
    int mode = attr_choice(op, "mode", "TF IDF TFIDF");
    const Tensor *weights = attr_list(op, "weights");
    Value *x = input(op, 0);

    require_rank(op, x, 0, 2);

    Value *y = count_ngrams(op, x->shape.rank ? x : unsqueeze(x, 0));
    if (mode == IDF)
        y = with_number(S_MIN, y, 1);
    if (mode != TF && weights) {
        Dim columns = dim_at(y->shape, -1);
        require_at_most(op->m, columns, dim(tensor_count(weights)), STATUS_BAD_DIMENSION,
                        "each column needs a weight");
        y = multiply(y, slice(constant(op->m, weights), 0, dim(0), columns, 1));
    }
    set_output(op, 0, y);
}

const OpRow ngrams_ops[] = {
    {"TfIdfVectorizer", .decompose = decompose_tf_idf},
    {0},
};
