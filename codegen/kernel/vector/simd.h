/* The kernels of simd_integer/, which are written in the operations of
 * runtime_stub/simd_integer/portable.h. */
#ifndef TARGETS_SIMD_INTEGER_KERNELS_H
#define TARGETS_SIMD_INTEGER_KERNELS_H

#include "kernel/integer_layer.h"
#include "kernel/vector/vector.h"

typedef struct {
    ElemType dot_type;       /* that 8-bit inputs become: int16, or else the stub's ox_dot_input */
    ElemType depthwise_type; /* int16 where widening is slower than loading twice the bytes */
    int accumulators;        /* vectors of sums in a convolution's tile */
    int panel_vectors;       /* how many of them lie side by side, given enough pixels */
    int depthwise_pixels;    /* that share each load of the weights */
    int64_t band_bytes;      /* of scratch, unless a layer needs more */
} SimdTraits;

/* The channels in an ox_vs or an ox_sums. */
static inline int64_t block_size(const Kernel *k)
{
    return 2 * (int64_t)vector_traits(k->target)->lanes;
}

static inline bool is_byte(ElemType type)
{
    return type == TYPE_INT8 || type == TYPE_UINT8;
}

/* ox_vs_load_i8 or ox_vs_load_u8. */
static inline const char *byte_loader(ElemType type)
{
    return type == TYPE_INT8 ? "ox_vs_load_i8" : "ox_vs_load_u8";
}

/* Runs `c` up to `end`, `width` at a time, rendering a template that takes ${count} of them. */
void render_in_steps(Kernel *k, Text *out, Dim end, int64_t width, const char *path);
/* Sets ${LANES}, ${BLOCK} and %call steps(end, width, path), which does the above. */
void set_block_variables(Kernel *k);
/* Sets ${TIES}, the suffix of ox_vi_scale and its kin, and ${SCALING}, their last arguments;
 * ${STORE}, the function that stores its result in the output's type; and ${BOUNDS}, the last
 * arguments of that. */
void set_store_variables(Kernel *k, Rounding r);

bool is_byte_pool(const Node *n, const void *traits);
bool is_byte_rescale(const Node *n, const void *traits);
bool is_byte_lookup(const Node *n, const void *traits);
bool is_simd_layer(const Node *n, const void *traits);
bool is_simd_depthwise(const Node *n, const void *traits);
bool is_helium_conv(const Node *n, const void *traits);

void write_simd_pool(Kernel *k);
void write_simd_rescale(Kernel *k);
void write_simd_lookup(Kernel *k);
void write_simd_conv(Kernel *k);
void write_helium_conv(Kernel *k);
void write_simd_depthwise(Kernel *k);

#endif
