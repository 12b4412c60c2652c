/* The attention primitive: softmax(scores(q k')) v, without the scores of all queries in memory.
 *
 * Its operands are q[batch..., M, D], k[batch..., N, D] and v[batch..., N, E], all float32, and
 * then those of `scores`, each [batch..., M, N]. Its output is [batch..., M, E], but with M moved
 * to `queries_axis`. */
#ifndef IR_ATTENTION_H
#define IR_ATTENTION_H

#include "ir/graph.h"

enum { IN_QUERIES, IN_KEYS, IN_VALUES, IN_SCORE_OPERANDS };

struct Attention {
    const Expr *scores; /* scales and masks each product, which is its S_RESULT; or NULL */
    /* Rounds each result of the softmax, which is its S_RESULT and only operand; or NULL */
    const Expr *weights;
    bool drops_nans;  /* a weight that is a NaN counts as zero */
    int queries_axis; /* where M is in the output */
};

/* Gives [batch..., M, E]: the output, with M moved back. */
Value *attention(Value *const *in, int count, Attention attributes);
const char *attention_text(Arena *arena, const Attention *attributes);
int64_t attention_macs(const Node *n);

#endif
