/* The register-tiled product that matmuls and convolutions come down to:
 *
 *     y[g, row, column] = bias[column] + sum over k of x[g, row, k] * w[g, k, column]
 *
 * The batch (g), rows and depth (k) may each be several axes, which x is read along by strides. */
#ifndef TARGETS_FLOAT_PRODUCT_H
#define TARGETS_FLOAT_PRODUCT_H

#include "kernel/weights/weights.h"

typedef struct {
    Shape shape;
    Access x;
} Axes;

typedef struct {
    const char *x;
    Axes batch, rows, depth;
    Dim columns;
    Weights weights;
    Access weight_batch; /* of run-time weights */
    /* Where reads may fall in the padding. Then the rows are [image, position...] and the depth is
     * [tap..., channel]. */
    const Window *window;
    bool is_grouped; /* the batch lies along y's columns */
    /* If set, bare sums go here in place of y, with the batch this far apart. */
    const char *sums;
    int64_t sums_stride;
} Product;

/* A tile's sums stay in registers throughout the depth. */
typedef struct {
    int height, vectors;
    /* Where columns are too few to fill the vectors, each takes this many lanes, for neighbours
     * along the depth. One panel then holds them all. */
    int fold;
    Span bands[2]; /* rows whose tiles have one height */
    int band_count;
    int64_t block_rows; /* that meet every panel before the next rows do; 0 for all */
    bool prefetches;    /* the next panel */
    double cycles;      /* estimated, for one of the batch */
} Tiling;

static inline Dim depth_stride(const Product *p)
{
    return p->depth.x.strides[p->depth.shape.rank - 1];
}

/* Joins the axes that x steps through evenly, leaving at least one. */
Axes merged_axes(Axes axes);
Tiling choose_tiling(const Kernel *k, const Product *p);
/* Whether each tile's rows are evenly spaced in x. */
bool has_even_rows(const Product *p, const Tiling *tiling);
/* The caller has declared x, the bias and the result. Weights are packed here. */
void write_product(Kernel *k, Product *p, const Tiling *tiling);

/* Convolutions (conv.c, winograd.c) */

/* The node's filters as `groups` matrices. Run-time ones are transposed into scratch. */
Weights filter_weights(Kernel *k, int64_t groups, int64_t run);
bool affords_padded_copy(const Kernel *k);
/* Writes the whole convolution, or nothing where the direct way is better. */
bool try_winograd(Kernel *k, const Operand *x, double direct_cycles);

#endif
