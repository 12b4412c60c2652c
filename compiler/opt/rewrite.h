/* The driver of passes. It owns traversal, replacement, use counts and dead nodes. */
#ifndef OPT_REWRITE_H
#define OPT_REWRITE_H

#include "ir/build.h"
#include "ir/known.h"

/* Returns what should replace the node's one output, or NULL to keep it. It may build nodes; any
 * that end up unused are swept away. Operands have already been rewritten, and `uses` is never too
 * low. */
typedef Value *(*Rule)(Node *n, void *data);
typedef Value *(*NodeRule)(Node *n); /* one that keeps no data */

/* Offers each node with one output to the rule, in order. Returns whether any was replaced. */
bool rewrite_each(Graph *g, Rule rule, void *data);
bool apply_rule(Graph *g, NodeRule rule);
/* Also counts every value's uses. */
void remove_dead_nodes(Graph *g);

/* A copy of `n` with one operand changed. */
Node *rebuild(const Node *n, int index, Value *operand);
/* The same view of another value with the shape of its source. */
Value *reapply_view(const Node *view_node, Value *source);
/* v's node, if nothing else reads v. */
static inline Node *sole_producer(const Value *v, Prim prim)
{
    return v && v->uses == 1 ? produced_by(v, prim) : NULL;
}

/* The axis of a matmul's or a conv's weights that runs along its output channels. */
static inline int weight_channel_axis(const Node *n)
{
    return n->prim == PRIM_CONV ? 0 : n->in[IN_WEIGHTS]->shape.rank - 1;
}

#endif
