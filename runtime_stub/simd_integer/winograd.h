/* Winograd's transforms along one axis of a square, for sides of 2 and 4. A step is the distance
 * between the vectors of a line. Inputs grow at most tenfold, and sums wrap. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_WINOGRAD_H
#define RUNTIME_STUB_SIMD_INTEGER_WINOGRAD_H

#include "runtime_stub/simd_integer/portable.h"

OX_INLINE void ox_transform_inputs2(int16_t *to, int to_step, const int16_t *from, int step)
{
    const ox_vs d1 = ox_vs_load(from + step), d2 = ox_vs_load(from + 2 * step);

    ox_vs_store(to, ox_vs_sub(ox_vs_load(from), d2), OX_BLOCK);
    ox_vs_store(to + to_step, ox_vs_add(d1, d2), OX_BLOCK);
    ox_vs_store(to + 2 * to_step, ox_vs_sub(d2, d1), OX_BLOCK);
    ox_vs_store(to + 3 * to_step, ox_vs_sub(d1, ox_vs_load(from + 3 * step)), OX_BLOCK);
}

OX_INLINE void ox_transform_inputs4(int16_t *to, int to_step, const int16_t *from, int step)
{
    const ox_vs d1 = ox_vs_load(from + step), d2 = ox_vs_load(from + 2 * step);
    const ox_vs d3 = ox_vs_load(from + 3 * step), d4 = ox_vs_load(from + 4 * step);
    const ox_vs even = ox_vs_sub(d4, d2), odd = ox_vs_sub(d3, d1), twice_odd = ox_vs_add(odd, odd);
    const ox_vs far_even = ox_vs_sub(d4, ox_vs_times_4(d2)),
                far_odd = ox_vs_sub(d3, ox_vs_times_4(d1));
    const ox_vs first = ox_vs_sub(ox_vs_load(from), d2),
                last = ox_vs_sub(ox_vs_load(from + 5 * step), d3);

    ox_vs_store(to, ox_vs_add(even, ox_vs_times_4(first)), OX_BLOCK);
    ox_vs_store(to + to_step, ox_vs_add(far_even, far_odd), OX_BLOCK);
    ox_vs_store(to + 2 * to_step, ox_vs_sub(far_even, far_odd), OX_BLOCK);
    ox_vs_store(to + 3 * to_step, ox_vs_add(even, twice_odd), OX_BLOCK);
    ox_vs_store(to + 4 * to_step, ox_vs_sub(even, twice_odd), OX_BLOCK);
    ox_vs_store(to + 5 * to_step, ox_vs_sub(last, ox_vs_times_4(odd)), OX_BLOCK);
}

/* The results take the place of the first sums. */
OX_INLINE void ox_transform_sums2(int32_t *m, int step)
{
    const ox_vi m1 = ox_vi_load_i32(m + step), m2 = ox_vi_load_i32(m + 2 * step);

    ox_vi_store_32(m, ox_vi_add(ox_vi_add(m1, m2), ox_vi_load_i32(m)));
    ox_vi_store_32(m + step, ox_vi_sub(ox_vi_sub(m1, m2), ox_vi_load_i32(m + 3 * step)));
}

/* The last point's weights are a quarter of their due, to fit in 16 bits. */
OX_INLINE void ox_transform_sums4(int32_t *m, int step)
{
    const ox_vi m1 = ox_vi_load_i32(m + step), m2 = ox_vi_load_i32(m + 2 * step);
    const ox_vi m3 = ox_vi_load_i32(m + 3 * step), m4 = ox_vi_load_i32(m + 4 * step);
    const ox_vi even = ox_vi_add(m1, m2), odd = ox_vi_sub(m1, m2);
    const ox_vi far_even = ox_vi_add(m3, m4), far_odd = ox_vi_shift_left(ox_vi_sub(m3, m4), 1);
    const ox_vi last = ox_vi_add(far_odd, ox_vi_load_i32(m + 5 * step));

    ox_vi_store_32(m, ox_vi_add(ox_vi_add(even, far_even), ox_vi_load_i32(m)));
    ox_vi_store_32(m + step, ox_vi_add(odd, far_odd));
    ox_vi_store_32(m + 2 * step, ox_vi_add(even, ox_vi_shift_left(far_even, 2)));
    ox_vi_store_32(m + 3 * step, ox_vi_add(odd, ox_vi_shift_left(last, 2)));
}

/* Divides transformed sums by 4. */
#define ox_true_sums2(p) ox_vi_shift_right(ox_vi_load_i32(p), 2)

/* Divides them by 9 * 64. The factor is the inverse of 9, modulo 2^32. */
#define ox_true_sums4(p) \
    ox_vi_shift_right(ox_vi_multiply(ox_vi_load_i32(p), ox_vi_set(0x38e38e39)), 6)

#endif
