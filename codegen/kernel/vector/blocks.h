/* Integer kernels in vector registers work on blocks of channels, with the operations of
 * runtime_stub/simd_integer/portable.h. */
#ifndef KERNEL_VECTOR_BLOCKS_H
#define KERNEL_VECTOR_BLOCKS_H

#include "kernel/integer_layer.h"

static inline bool has_simd(const Isa *isa)
{
    return isa->simd.band_bytes > 0;
}

/* The channels in an ox_vs or an ox_sums. */
static inline int64_t block_size(const Isa *isa)
{
    return 2 * (int64_t)isa->lanes;
}

static inline const char *byte_loader(ElemType type)
{
    return type == TYPE_INT8 ? "ox_vs_load_i8" : "ox_vs_load_u8";
}

/* Sets ${BLOCK}; ${TIES}, the suffix of ox_vi_scale and its kin, and ${SCALING}, their last
 * arguments; ${STORE}, the function that stores the result; and ${BOUNDS}, its last arguments. */
void set_block_variables(Kernel *k, Rounding r);

#endif
