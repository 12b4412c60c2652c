/* The right side of a product: matrices of [depth][columns], read a vector of columns at a time.
 *
 * Constant ones are packed into panels of columns, in the order that they are read. Narrow ones
 * stay narrow, and are decoded in registers. */
#ifndef KERNEL_WEIGHTS_WEIGHTS_H
#define KERNEL_WEIGHTS_WEIGHTS_H

#include "kernel/vector/vector.h"
#include "kernel/weights/stored.h"

typedef struct {
    int64_t count, depth, columns;
    int64_t run;        /* the depth is whole runs of this; each is one inner loop */
    bool is_depth_last; /* in the source, as a convolution's filters are */
} Matrices;

/* How stored numbers become a vector of floats. */
typedef struct {
    ElemType type;       /* of the array that holds them */
    int bits;            /* of one; several may share a byte */
    const char *load;    /* a function of a pointer */
    const char *convert; /* a function of that result, or NULL */
    int cost;            /* in vector operations */
} Decoder;

/* Scales or zero points: one for each block of depth and of columns. */
typedef struct {
    const char *name;     /* NULL if there are none */
    int64_t column_block; /* 1, or whole vectors */
    int64_t width;        /* of a row of the table */
    bool is_blocked;      /* along the depth */
} Factors;

typedef struct {
    const char *name;
    const Decoder *decoder;
    Matrices matrices;
    Matrices unfolded;   /* as the source has them, if folded or paired; else all zero */
    int panel_vectors;   /* side by side in a panel */
    int64_t matrix_size; /* once packed, in the array's elements */
    Dim row_stride;      /* of run-time weights, which are not packed */
    bool is_packed;

    StoredWeights source;
    int64_t code_shift; /* taken from integer codes and zero points alike */
    double unit;        /* what a decoded one is worth */
    int64_t block;      /* how much of a run shares its factors; 0 if the whole depth does */
    Factors zeros, scales;
    bool scales_sums; /* rather than each weight */
} Weights;

/* Returns false if v is not constant, or can't be decoded. */
bool find_weights(const KernelPlan *plan, const Value *v, Matrices matrices, Weights *w);
Weights float_weights(const Tensor *t, Matrices matrices);
Weights run_time_weights(const char *name, Dim row_stride);
/* Floats without factors, as pairs of bf16 along the depth, which load as an ox_vi. A zero pads
 * each odd run. Rows of run-time ones must be whole vectors. */
Weights paired_weights(Weights w);

bool is_paired(const Weights *w);
/* Whether they are float constants that need no decoding. */
bool is_plain(const Weights *w);
/* Puts each `fold` rows of plain weights side by side, column by column. Zeros pad each run. */
void fold_weights(Weights *w, int fold);
/* Declares the kernel's constants. Panels hold `vectors`, a multiple of vectors_per_load unless one
 * panel holds all. */
void plan_weights(KernelPlan *plan, Weights *w, int vectors, Packer pack);
/* What that Packer returns. */
const Tensor *pack_codes(const KernelPlan *plan, const Weights *given);
/* A convolution's filters as `groups` matrices. Run-time ones are to be transposed into scratch. */
Weights plan_filters(KernelPlan *plan, int64_t groups, int64_t run);
/* Does that transposing, if there is any. */
void write_filters(Kernel *k, const Weights *w);
int vectors_per_load(const Weights *w);
/* Whether codes index a table of their values. */
bool is_looked_up(const Weights *w);
/* The rows of factors that each matrix has. */
int64_t block_count(const Weights *w, const Factors *factors);
/* The distance between the rows of a panel. */
Dim panel_stride(const Isa *isa, const Weights *w, int vectors);

/* Where a vector of weights lies; all are C. */
typedef struct {
    const char *matrix, *block, *column;
} WeightPlace;

/* NULL if there are no such factors. */
const char *factor_code(const Kernel *k, const Weights *w, const Factors *factors, WeightPlace at);

/* A vector of weights, at `column` of the panel's row that starts at array[row]; all are C. */
typedef struct {
    const char *array, *row, *column;
    const char *lanes, *zero, *scale; /* each may be NULL */
} WeightVector;

const char *weight_code(const Kernel *k, const Weights *w, WeightVector v);

#endif
