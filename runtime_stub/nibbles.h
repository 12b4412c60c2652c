/* What kernels of 4-bit weights use. */
#ifndef RUNTIME_STUB_NIBBLES_H
#define RUNTIME_STUB_NIBBLES_H

#include "runtime_stub/quantize.h"
#include "runtime_stub/vector/convert.h"
#include "runtime_stub/vector/rows.h"

/* Unpacks weights into the high halves of bytes.
 *
 * A block is 16 bytes, whose low halves hold 16 weights and whose high halves hold the next 16.
 * Returns the end of the last block. */
static inline const int32_t *ox_unpack_nibbles(int32_t *restrict to, const int32_t *restrict from,
                                               int blocks)
{
    const int32_t *end = from + 4 * blocks;

    for (; from != end; from += 4, to += 8) {
        OX_HINT("GCC unroll 4")
        for (int i = 0; i < 4; i++) {
            uint32_t word = (uint32_t)from[i];
            OX_SETTLE(word);
            to[i] = (int32_t)(word << 4 & 0xf0f0f0f0u);
            to[i + 4] = (int32_t)(word & 0xf0f0f0f0u);
        }
    }
    return from;
}

/* Returns `count` weights from `first` on. */
static inline const int8_t *ox_unpack_panel(int32_t *restrict to, const int32_t *restrict weights,
                                            int first, int count)
{
    ox_unpack_nibbles(to, weights + first / 32 * 4, (first % 32 + count + 31) / 32);
    return (const int8_t *)to + first % 32;
}

/* Rounds `count` floats to int8, and pads them with zeros to `size`. Gives their sum, and returns
 * their scale, which is a NaN if any of them is.
 *
 * Each pair a, b becomes a * 2^16 + b. Times the weights v + w * 2^16, that has a v + b w in its
 * high half, so one multiply makes two products. Eight such sums fit in 16 bits. */
static inline float ox_quantize_block(uint32_t *pairs, int32_t *sum, const float *x, int count,
                                      int size)
{
    uint32_t largest_bits = 0;
    int32_t total = 0;
    float largest;

    for (int i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, x + i, 4);
        bits &= 0x7fffffff;
        largest_bits = bits > largest_bits ? bits : largest_bits;
    }
    memcpy((unsigned char *)&largest, (const unsigned char *)&largest_bits, 4);

    float factor = largest_bits ? 127 / largest : 0;
    for (int i = 0; i < size; i += 2) {
        int32_t a = i < count ? ox_quantize(x[i] * factor, 0, -127, 127) : 0;
        int32_t b = i + 1 < count ? ox_quantize(x[i + 1] * factor, 0, -127, 127) : 0;
        pairs[i / 2] = (uint32_t)(a * 65536 + b);
        total += a + b;
    }
    *sum = total;
    return largest / 127;
}

/* The same into plain bytes, a vector at a time. */
OX_INLINE float ox_round_block(int8_t *bytes, int32_t *sum, const float *x, int count, int size)
{
    ox_vf most = ox_vf_set(0), total = most;

    for (int i = 0; i < count; i += OX_VF_LANES)
        most = ox_vf_max(
            most, ox_vf_abs(ox_vf_load_filled(x + i, ox_min_i32(count - i, OX_VF_LANES), 0)));

    const float largest = ox_vf_max_lane(most);
    const ox_vf factor = ox_vf_set(largest > 0 ? 127 / largest : 0);
    if (count < size)
        memset(bytes, 0, (size_t)size);
    for (int i = 0; i < count; i += OX_VF_LANES) {
        ox_vf part = ox_vf_load_filled(x + i, ox_min_i32(count - i, OX_VF_LANES), 0);
        ox_vi steps = ox_vf_quantize(ox_vf_mul(part, factor), ox_vi_set(0), -127, 127);
        ox_vi_store_8(bytes + i, steps);
        total = ox_vf_add(total, ox_vf_of_vi(steps));
    }
    *sum = (int32_t)ox_vf_sum(total);
    return largest / 127;
}

#endif
