/* One tile of a product. */
#ifndef KERNELS_PRODUCT_FLOAT_TILE_H
#define KERNELS_PRODUCT_FLOAT_TILE_H

#include "kernel/vector/tile_sums.h"
#include "kernels/product/float/product.h"

typedef struct {
    TileSums sums;
    const Product *product;
    const Tiling *tiling;
    Loops batch, taps;
    const char *matrix, *row; /* C for where it starts */
} Tile;

void write_tile(Tile *t);
/* Opens t->taps, with a pointer a<row> at each row's run of x; even rows share one (tile_rows.c).
 */
void open_taps(Tile *t);

#endif
