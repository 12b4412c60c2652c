/* Unpacking 4-bit weights into the high halves of bytes. */
#ifndef RUNTIME_STUB_NIBBLES_H
#define RUNTIME_STUB_NIBBLES_H

#include "runtime_stub/integer_tiles.h"

/* A block is 16 bytes, whose low halves hold 16 weights and whose high halves hold the next 16.
 * Returns the end of the last block. */
static inline const int32_t *ox_unpack_nibbles(int32_t *restrict to, const int32_t *restrict from,
                                               int blocks)
{
    for (const int32_t *end = from + 4 * blocks; from != end; from += 4, to += 8) {
        OX_UNROLL_BY(4)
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

#endif
