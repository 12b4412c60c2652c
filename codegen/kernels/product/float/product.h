/* The register-tiled product that matmuls and convolutions come down to:
 *
 *     y[g, row, column] = bias[column] + sum over k of x[g, row, k] * w[g, k, column]
 *
 * The batch (g), rows and depth (k) may each be several axes, which x is read along by strides. */
#ifndef KERNELS_PRODUCT_FLOAT_PRODUCT_H
#define KERNELS_PRODUCT_FLOAT_PRODUCT_H

#include "kernel/weights/weights.h"
#include "kernel/windows.h"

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
    int unroll;    /* the most steps along the depth in a turn of the loop */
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

/* A row in the padding points at zeros, or is NULL where it would need too many. */
static inline bool pads_with_null(const Product *p)
{
    return p->window && !dim_is(depth_stride(p), 1) && !dim_is(depth_stride(p), 0);
}

/* Joins the axes that x steps through evenly, leaving at least one. */
Axes merged_axes(Axes axes);
Tiling choose_tiling(const KernelPlan *plan, const Product *p);
/* Whether each tile's rows are evenly spaced in x. */
/* Whether a tile takes the instruction set's row_adder. */
bool adds_whole_rows(const KernelPlan *plan, const Product *p, int height, int vectors);
bool has_even_rows(const Product *p, const Tiling *tiling);
/* An axis of a padded copy of x. */
typedef struct {
    Dim size, before, after, source_stride;
    int axis;
} PaddedAxis;

/* The choices of every kernel here. */
typedef struct {
    Product product;
    Tiling tiling;
    PaddedAxis padded_axes[MAX_RANK]; /* outermost first */
    Operand padded;                   /* its name is NULL if there is no copy */
} ProductPlan;

/* Takes a float32 convolution or matmul that has work to do. Declares `x`, `bias` and the result.
 */
bool plan_float_layer(KernelPlan *plan);
/* Chooses the tiling, and declares the weights. `pack` may be NULL for the product's own. */
void plan_product(KernelPlan *plan, ProductPlan *c, Packer pack);
void write_product(Kernel *k);

/* Padded copies (padding.c) */

/* Whether the time that one saves is worth its RAM. */
bool affords_padded_copy(const KernelPlan *plan);
/* Of x, with the zeros that `window` reads around it. With `keeps_planes`, an input that has its
 * channels first stays so. */
void plan_padded_copy(KernelPlan *plan, ProductPlan *c, const Window *window, bool keeps_planes);
void write_padded_copy(Kernel *k);

#endif
