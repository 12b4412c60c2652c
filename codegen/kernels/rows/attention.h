/* What the files of the attention kernel share. */
#ifndef KERNELS_ROWS_ATTENTION_H
#define KERNELS_ROWS_ATTENTION_H

#include "ir/attention.h"
#include "kernel/threads.h"
#include "kernel/vector/bf16.h"

typedef struct {
    Kernel *kernel;
    Operand *operands; /* the node's, then its output, each at the start of the current head */
    int rank;

    int width;                       /* of a tile of queries, in vectors; 0 to go by rows */
    int together;                    /* queries that go by rows at once */
    Bf16Use bf16[IN_SCORE_OPERANDS]; /* in the products by IN_KEYS and by IN_VALUES */
} Head;

static inline Dim row_stride(const Head *h, int operand)
{
    return h->operands[operand].access.strides[h->rank - 2];
}

static inline Dim column_stride(const Head *h, int operand)
{
    return h->operands[operand].access.strides[h->rank - 1];
}

/* The products of a tile of queries (attention_products.c) */

/* Chooses which of them multiply in bf16. */
void plan_products(KernelPlan *p, Head *h);
/* Readies a head's keys and values, and gives templates %call multiply(to, keys or values, from):
 * the keys times a tile, or the values' transpose. */
void set_up_products(Head *h);

#endif
