/* Integer convolutions on application cores. A tile is a few pixels by a panel of a few vectors of
 * filters, with a filter in each lane. Kernels differ in how they go through the depth. */
#ifndef KERNELS_PRODUCT_SIMD_TILES_H
#define KERNELS_PRODUCT_SIMD_TILES_H

#include "kernel/vector/filters.h"

typedef struct {
    Bands bands;
    int64_t pixels, vectors;
    Runs runs;
} DotTiling;

enum { MOST_TILE_PIXELS = 8 }; /* each needs a register for its address */

/* Estimates count vector instructions, of which a typical core starts this many in a cycle. */
enum { INSTRUCTIONS_PER_CYCLE = 4, FINISHING_INSTRUCTIONS = 12 /* for a vector of sums */ };

/* Takes any integer convolution but a depthwise one, whose 8-bit inputs become `type`. Panels have
 * at least `vectors`, where there are enough filters. */
bool describe_dot_tiles(KernelPlan *p, DotTiling *t, ElemType type, int64_t vectors);
/* Declares what else the tiles need, once the weights are, and estimates the cycles from the
 * instructions that one tile takes through the depth. */
void plan_dot_tiles(KernelPlan *p, DotTiling *t, double instructions);
/* The time that the planned constants take to arrive, which arithmetic partly hides. */
double fetching_cycles(const KernelPlan *p);
/* The template at `path` adds the products of the panel at filter `f`, of ${VECTORS}, to
 * sum<pixel><vector>. The pixels' windows start at x<pixel>. */
void write_dot_tiles(Kernel *k, const DotTiling *t, const char *path);

#endif
