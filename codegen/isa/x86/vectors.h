/* What the vectors of AVX2 and of AVX-512 share. */
#ifndef RUNTIME_STUB_VECTOR_X86_H
#define RUNTIME_STUB_VECTOR_X86_H

#include "runtime_stub/vector/gnu.h"

/* Stores up to 8 lanes. A masked store is slow on many cores, and holds up any load that overlaps
 * its unused lanes, as the next row's may. */
OX_INLINE void ox_store_pieces(float *p, __m256 x, int count)
{
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 8)
        _mm256_storeu_ps(p, x);
    if (count & 4) {
        _mm_storeu_ps(p, rest);
        rest = _mm256_extractf128_ps(x, 1);
        p += 4;
    }
    if (count & 2) {
        memcpy(p, &rest, 2 * sizeof *p);
        rest = _mm_movehl_ps(rest, rest);
        p += 2;
    }
    if (count & 1)
        *p = rest[0];
}

#endif
