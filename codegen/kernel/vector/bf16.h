/* When a product may multiply pairs of bf16, as runtime_stub/float/bf16.h does. */
#ifndef KERNEL_VECTOR_BF16_H
#define KERNEL_VECTOR_BF16_H

#include "kernel/weights/stored.h"
#include "kernel/writer.h"

typedef enum {
    BF16_UNUSED,
    BF16_ROUNDED, /* as --compute bf16 allows */
    /* Both operands are bf16 already. The instruction flushes subnormals, so a kernel must test for
     * tiny numbers, and multiply those in float32. */
    BF16_EXACT,
} Bf16Use;

/* What an operand holds. */
typedef enum { HOLDS_FLOATS, HOLDS_BF16, HOLDS_QUANTIZED } Holding;

Holding holding_of_expr(const Expr *expr);
Holding holding_of(const Value *v);
/* Constant weights with a tiny number among them do not count as bf16. */
Holding holding_of_weights(const StoredWeights *w);
/* Whether the target and the goal allow any use. */
bool offers_bf16(const KernelPlan *plan);
Bf16Use bf16_use(const KernelPlan *plan, Holding a, Holding b);

/* The scratch for this many pairs: a whole vector may be stored just after them. */
int64_t room_for_pairs(const Isa *isa, int64_t count);
/* C for whether any of them is too small for BF16_EXACT. */
const char *tiny_test(const Kernel *k, const char *pairs, Dim count);
/* To make `vectors` of pairs, and to test them if that is needed. */
double pairing_cycles(Bf16Use use, int64_t vectors);

/* The multiply-add, for BF16_EXACT once tiny numbers are ruled out. */
static inline const char *pairs_adder(Bf16Use use)
{
    return use == BF16_EXACT ? "OX_ADD_SAFE_PAIRS" : "OX_ADD_PAIRS";
}

static inline Dim pair_count(Dim floats)
{
    return dim_ceil_div(floats, dim(2));
}

/* The distance between the rows that ox_pair_rows writes. */
static inline Dim paired_row_stride(const Isa *isa, Dim length)
{
    return dim_times(dim_ceil_div(length, dim(isa->lanes)), isa->lanes);
}

#endif
