/* A float matmul whose 4-bit weights have a scale for each block, and which allows 8-bit inputs.
 * Each block of a row is rounded to int8 with a scale of its own, and sums in integers. */
#ifndef KERNELS_PRODUCT_NIBBLES_BLOCKS_H
#define KERNELS_PRODUCT_NIBBLES_BLOCKS_H

#include "kernel/weights/stored.h"
#include "kernel/writer.h"

/* The choices of its kernels. */
typedef struct {
    StoredWeights weights;
    Dim rows;
    int64_t depth, filters, block, blocks;
    bool shares_zero;
} Blocks;

/* NULL for any other matmul. A block is a multiple of 16. Declares `x`, `bias` and the result. */
const Blocks *plan_blocks(KernelPlan *p);
/* What one of the weights' tensors holds for a filter, at position k of the depth. */
double block_entry(const Blocks *b, const Tensor *t, int64_t k, int64_t filter);
/* Sets ${ROWS}, ${DEPTH}, ${FILTERS}, ${BLOCK}, ${BLOCKS}, ${HAS_BIAS}, ${SHARES_ZERO} and
 * ${ZERO}. */
void set_blocks_variables(Kernel *k);

#endif
