/* The register-tiled product that matmuls and convolutions come down to:
 *
 *     y[g, row, column] = bias[column] + sum over k of x[g, row, k] * w[g, k, column]
 *
 * The batch (g), rows and depth (k) may each be several axes, which x is read along by strides. */
#ifndef KERNELS_PRODUCT_FLOAT_PRODUCT_H
#define KERNELS_PRODUCT_FLOAT_PRODUCT_H

#include "kernel/vector/bf16.h"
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
    const char *add_pairs; /* the multiply-add, if the weights are pairs of bf16 */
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
    int streams;        /* that a tile reads its weights as */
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

/* Of x: floats, or pairs of bf16 as the weights then are too. */
static inline ElemType input_type(const Product *p)
{
    return is_paired(&p->weights) ? TYPE_INT32 : TYPE_FLOAT32;
}

/* `filters` and `shape` are those of the node's operands, but may count the depth in pairs. */
Product describe_conv(const Node *n, const Operand *x, Shape filters, bool tests_padding);
Product describe_matmul(const KernelPlan *plan, const Operand *x, Shape shape);
/* Returns false unless a matmul's right operand is constant, and can be packed. */
bool find_matrices(KernelPlan *plan, const Value *b, Weights *weights);
/* Declares one that is not, with each row contiguous. Returns the cycles of any copy for that. */
double plan_right_operand(KernelPlan *plan, const char *name);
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

/* How a copy of x turns floats into pairs of bf16. Its last axis then counts runs. */
typedef struct {
    Bf16Use use;
    Dim run, stride; /* the floats of a run, which a zero pads to even, and their distance in x */
} Pairing;

/* The choices of every kernel here. */
typedef struct {
    Product product;
    Tiling tiling;
    PaddedAxis padded_axes[MAX_RANK]; /* outermost first */
    Operand padded;                   /* its name is NULL if there is no copy */
    Dim padded_count;
    Pairing pairing;
} ProductPlan;

/* Takes a float32 convolution or matmul that has work to do. Declares `x`, `bias` and the result.
 */
bool plan_float_layer(KernelPlan *plan);
/* Chooses the tiling, and declares the weights. `pack` may be NULL for the product's own. */
void plan_product(KernelPlan *plan, ProductPlan *c, Packer pack);
void write_product(Kernel *k);
/* The same for another product or tiling than the plan's. */
void write_tiles(Kernel *k, const Product *p, const Tiling *tiling);

/* Padded copies (padding.c) */

/* Whether the time that one saves is worth its RAM. */
bool affords_padded_copy(const KernelPlan *plan);
/* Of x, with the zeros that `window` reads around it. With `keeps_planes`, an input that has its
 * channels first stays so. */
void plan_padded_copy(KernelPlan *plan, ProductPlan *c, const Window *window, bool keeps_planes);
/* The same as pairs, with the channels last. A matmul has no window. */
void plan_paired_copy(KernelPlan *plan, ProductPlan *c, const Window *window, Dim run);
void write_padded_copy(Kernel *k);

#endif
