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
} TileSums;

/* C for the first column of vector `j`, and for its lanes in use, as lanes_in_use gives them. */
const char *vector_column(const TileSums *t, const char *j);
const char *vector_lanes(const TileSums *t, const char *j);

/* Gives templates ${HEIGHT}, ${VECTORS}, ${HAS_BIAS} and `%call load_bias(name, j)`. One that
 * includes kernel/vector/store_sums.c.in also needs `%call store_sum(sum, i, j)`. */
void set_up_tile_sums(TileSums *t, bool has_epilogue);

#endif
