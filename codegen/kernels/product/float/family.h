/* What the float kernels share. They are written once, on the vector layer, for every target. */
#ifndef TARGETS_FLOAT_FAMILY_H
#define TARGETS_FLOAT_FAMILY_H

#include "kernel/vector/vector.h"

typedef struct {
    int spare_registers; /* that a multiply-add needs besides its sums and one side's operands */
    int most_rows;       /* of a tile; each may take a pointer */
    int unroll;          /* the most for the innermost loop */
    int l1_kib, l2_kib;  /* zero for a microcontroller */
    bool loads_cycles;   /* ox_vf_load_cycle is one instruction */
} FloatTraits;

static inline const FloatTraits *float_traits(const Kernel *k)
{
    return k->traits;
}

static inline int lanes_of(const Kernel *k)
{
    return vector_traits(k->target)->lanes;
}

/* Anything else runs an instruction at a time, and has no RAM to spare. */
static inline bool is_application_core(const Kernel *k)
{
    return float_traits(k)->l2_kib > 0;
}

static inline int64_t l1_bytes(const Kernel *k)
{
    return (int64_t)float_traits(k)->l1_kib * 1024;
}

static inline int64_t l2_bytes(const Kernel *k)
{
    return (int64_t)float_traits(k)->l2_kib * 1024;
}

/* Whether large scratch areas are worth a gain in speed. */
static inline bool spends_memory(const Kernel *k)
{
    return is_application_core(k) && k->options->goal == GOAL_SPEED;
}

/* The kernels */

bool is_float_layer(const Node *n, const void *traits);
bool is_float_depthwise(const Node *n, const void *traits);
bool is_float_pool(const Node *n, const void *traits);
void write_float_matmul(Kernel *k);
void write_float_conv(Kernel *k);
void write_float_depthwise(Kernel *k);
void write_float_pool(Kernel *k);

/* Loops (spans.c) */

/* Positions [first, end), `step` at a time. */
typedef struct {
    Dim first, end;
    int64_t step;
    bool has_siblings; /* whose variables it must be kept apart from */
} Span;

/* Channels that are computed together, as `vectors` vectors. */
typedef struct {
    Span span;
    int vectors;
    bool is_ragged; /* the last vector may not be full */
} Panels;

/* Splits the channels into panels of `vectors`, and what is left. Returns 1 or 2. */
int split_channels(const Kernel *k, Dim channels, int vectors, Panels panels[2]);
/* The lanes that vector `j` uses of the panel at `first`, or NULL for all. */
const char *lanes_in_use(const Kernel *k, const Panels *panels, const char *first, int j);
/* Returns C for the position: `variable`, or a number where one step leaves no need for a loop. */
const char *open_span(Kernel *k, const char *variable, Span span);
void close_span(Kernel *k, Span span);
/* Like open_span, with the positions shared out among threads. */
const char *open_shared_span(Kernel *k, const char *variable, Span span);

/* Pieces of C (indexing.c) */

const char *sum_of(const Kernel *k, const char *a, const char *b);
const char *plus(const Kernel *k, const char *base, Dim offset);
const char *times(const Kernel *k, const char *code, Dim factor);
/* The position among all those of the loops. */
const char *flat_index(const Kernel *k, const Loops *loops);
/* The vector at array[index]. `lanes` is NULL for all. */
const char *load_floats_at(const Kernel *k, const char *array, const char *index,
                           const char *lanes);

/* Epilogues (tile_sums.c) */

/* Whether the epilogue is better in a loop than written out for each sum. */
bool has_long_epilogue(const Kernel *k);

/* Windows (windows.c) */

/* One past the last position that any window reads. */
Dim window_reach(const WindowAxis *axis);
bool reads_padding(const WindowAxis *axis, Dim size);
/* Copies x into scratch with the zeros that `window` reads around it, and returns the copy. With
 * `keeps_planes`, an input that has its channels first stays so. */
Operand write_padded_copy(Kernel *k, const Operand *x, const Window *window, bool keeps_planes);
/* Lets the output overwrite x, for a kernel that finishes `step` pixels or rows at a time, in
 * order. `window` is NULL for a matmul. */
void allow_overwriting(Kernel *k, const Operand *x, const Window *window, int64_t step);

#endif
