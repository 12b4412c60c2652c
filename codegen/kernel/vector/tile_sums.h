/* What the tiles of float kernels share: rows of sums, named sum<row>_<vector>, over one panel. */
#ifndef KERNEL_VECTOR_TILE_SUMS_H
#define KERNEL_VECTOR_TILE_SUMS_H

#include "kernel/vector/vector.h"

typedef struct {
    Kernel *kernel;
    const Panels *panels;
    const char *column;     /* C for the panel's first */
    const char *first_bias; /* C for where the biases of column 0 lie; NULL if there are none */
    int height;
    const char *add_one, *add_two; /* macros that add products to sums */
    const char *waiting;           /* the arguments of a product that has no partner yet */
} TileSums;

/* C for the first column of vector `j`, and for its lanes in use, as lanes_in_use gives them. */
const char *vector_column(const TileSums *t, const char *j);
const char *vector_lanes(const TileSums *t, const char *j);

/* Whether products are multiplied and then added, two at a time so that neither waits. */
bool pairs_products(const KernelPlan *plan);
/* On a core without vectors: of adding one product to a sum, and of starting and storing one sum.
 */
double product_cycles(const KernelPlan *plan);
double finishing_cycles(const KernelPlan *plan);

/* Gives templates ${HEIGHT}, ${VECTORS}, ${HAS_BIAS}, ${PAIRS_PRODUCTS} and:
 *
 *     %call load_bias(name, j)
 *     %call add_product(sum, a, b)   which may be put off until the next
 *     %call end_products()           which adds any that was
 *
 * One that includes kernel/vector/store_sums.c.in also needs `%call store_sum(sum, i, j)`. */
void set_up_tile_sums(TileSums *t, bool has_epilogue);

#endif
