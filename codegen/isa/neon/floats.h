/* Decodes narrow weights on a core that converts vectors of fp16, as x86 does too. */
#ifndef RUNTIME_STUB_FLOAT_F16_HARDWARE_H
#define RUNTIME_STUB_FLOAT_F16_HARDWARE_H

#include "runtime_stub/float/products.h"

#define ox_vf_load_finite_f16 ox_vf_load_f16

/* Each byte, shifted and masked, is an fp16 code. */
OX_INLINE ox_vf ox_vf_f8_by_f16(const int8_t *p, int shift, int16_t mask)
{
    ox_vi wide = ox_vi_shift_left(ox_vi_load_i8(p), shift);
    return ox_vf_of_f16(ox_vi_and(wide, ox_vi_set((uint16_t)mask)));
}

#define ox_vf_load_f8 ox_vf_f8_by_f16

#define ox_vf_round_to_f16(x) ox_vf_of_f16(ox_vf_to_f16(x))

#endif
