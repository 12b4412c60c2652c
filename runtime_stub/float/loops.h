/* What the loops of float kernels need. */
#ifndef RUNTIME_STUB_FLOAT_LOOPS_H
#define RUNTIME_STUB_FLOAT_LOOPS_H

#include "runtime_stub/vector/portable.h"

#define OX_PRAGMA(words) _Pragma(#words)

/* Shares the next loops, which are nested, among threads. */
#if defined(_OPENMP)
#define OX_PARALLEL(threads, loops) OX_PRAGMA(omp parallel for collapse(loops) num_threads(threads))
#else
#define OX_PARALLEL(threads, loops)
#endif

/* Channels from `first` on, of an input that gives each of its own `repeats` times. */
OX_INLINE ox_vf ox_vf_load_repeated(const float *p, int first, int repeats, int count)
{
    float lanes[OX_VF_LANES];
    for (int i = 0; i < OX_VF_LANES; i++)
        lanes[i] = i < count ? p[(first + i) / repeats] : 0;
    return ox_vf_load(lanes);
}

#endif
