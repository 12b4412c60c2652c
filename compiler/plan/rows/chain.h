/* A chain of layers that could become a row fusion: when each must run, and which rows it must
 * keep. */
#ifndef PLAN_ROWS_CHAIN_H
#define PLAN_ROWS_CHAIN_H

#include "plan/lifetimes.h"
#include "plan/rows/locality.h"

enum { MOST_CHAINED_NODES = 16, MOST_LINKS = 2 * MOST_CHAINED_NODES, NO_LINK = -1 };

typedef struct {
    const Node *node; /* NULL if it just loads `value` from outside, so that it can be padded */
    Value *value;
    Stage stage;
    int64_t rate; /* its rows for each of the chain's */
} Link;

typedef struct {
    Link links[MOST_LINKS];
    int count;
    const Node *totals; /* what combines all the rows of the last link, or NULL */
} Chain;

/* Returns false if the nodes can't keep step. Only the last one's output may be read after them. */
bool link_chain(Chain *chain, Node *const *nodes, int count);
int operand_count(const Link *link);
Value *link_operand(const Link *link, int operand);
Reach link_reach(const Link *link, int operand);
/* The link whose buffer the operand is read from, or NO_LINK. */
int feeding_link(const Chain *chain, int reader, int operand);
/* How many rows the buffer has taken in since the first that the reader needs. */
int64_t lag_behind(const Chain *chain, int reader, int operand);
int64_t buffer_bytes(const Chain *chain);
/* How many bytes before `storage` the chain's output must start to overwrite it. */
int64_t chain_lead(const Chain *chain, const Value *storage);

/* Adds the fusion to the graph being built. */
Value *build_fusion(const Chain *chain);

#endif
