/* One tile of a product. Its sums are named sum<row>_<vector>. */
#ifndef TARGETS_FLOAT_TILE_H
#define TARGETS_FLOAT_TILE_H

#include "kernels/product/float/product.h"

typedef struct {
    Kernel *kernel;
    const Product *product;
    const Tiling *tiling;
    const Loops *batch;
    const Panels *panels;
    int height;
    const char *matrix, *row, *column; /* C for where it starts */
} Tile;

void write_tile(const Tile *t);

/* Where it lies (tile_rows.c) */

const char *row_code(const Tile *t, int i);
const char *column_code(const Tile *t, int j);
void declare_row_starts(const Tile *t);
/* Points at the rows' runs of x, for one tap. */
void declare_row_pointers(const Tile *t, const Loops *taps);
/* C for element `position` of row i's run. */
const char *input_code(const Tile *t, int i, const char *position);

/* Its sums (tile_sums.c) */

/* How many each row has while it goes through the depth. */
int sums_per_row(const Tile *t);
void declare_sums(const Tile *t);
void store_sums(const Tile *t);

#endif
