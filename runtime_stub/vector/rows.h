/* Passes over a row of floats, and over a square of them. */
#ifndef RUNTIME_STUB_VECTOR_ROWS_H
#define RUNTIME_STUB_VECTOR_ROWS_H

#include "runtime_stub/vector/maths.h"

/* Like ox_vf_load_part, with `fill` in the other lanes. */
OX_INLINE ox_vf ox_vf_load_filled(const float *p, int count, float fill)
{
    if (count == OX_VF_LANES)
        return ox_vf_load(p);
    return ox_vf_select(ox_vm_first(count), ox_vf_load_part(p, count), ox_vf_set(fill));
}

/* Folds x[0] to x[count - 1] into the lanes of `total` with step(total, vector). Four chains hide
 * the latency of a step, and `join` brings them together. A `neutral` element changes nothing. */
#define OX_FOLD_ROW(total, step, join, neutral)                                \
    do {                                                                       \
        int i = 0;                                                             \
        if (count >= 4 * OX_VF_LANES) {                                        \
            ox_vf second = total, third = total, fourth = total;               \
            for (; i + 4 * OX_VF_LANES <= count; i += 4 * OX_VF_LANES) {       \
                total = step(total, ox_vf_load(x + i));                        \
                second = step(second, ox_vf_load(x + i + OX_VF_LANES));        \
                third = step(third, ox_vf_load(x + i + 2 * OX_VF_LANES));      \
                fourth = step(fourth, ox_vf_load(x + i + 3 * OX_VF_LANES));    \
            }                                                                  \
            total = join(join(total, second), join(third, fourth));            \
        }                                                                      \
        for (; i + OX_VF_LANES <= count; i += OX_VF_LANES)                     \
            total = step(total, ox_vf_load(x + i));                            \
        if (i < count)                                                         \
            total = step(total, ox_vf_load_filled(x + i, count - i, neutral)); \
    } while (0)

/* Long sums go block by block, so that they do not drift. */
#define OX_SUM_BLOCK(length) ((length) > 1 << 24 ? 65536 : 4096)

OX_INLINE float ox_row_add(const float *x, int length)
{
    ox_vf sum = ox_vf_set(0);
    for (int left = length; left > 0; left -= OX_SUM_BLOCK(length)) {
        int count = ox_min_i32(left, OX_SUM_BLOCK(length));
        ox_vf part = ox_vf_set(0);
        OX_FOLD_ROW(part, ox_vf_add, ox_vf_add, 0);
        sum = ox_vf_add(sum, part);
        x += count;
    }
    return ox_vf_sum(sum);
}

#define OX_ADD_SQUARE(sum, x) ox_vf_add_square(sum, ox_vf_sub(x, ox_vf_set(centre)))

OX_INLINE ox_vf ox_vf_add_square(ox_vf sum, ox_vf x)
{
    return ox_vf_fma(x, x, sum);
}

/* The sum of the squares of the distances from `centre`. */
OX_INLINE float ox_row_squares(const float *x, int length, float centre)
{
    ox_vf sum = ox_vf_set(0);
    for (int left = length; left > 0; left -= OX_SUM_BLOCK(length)) {
        int count = ox_min_i32(left, OX_SUM_BLOCK(length));
        ox_vf part = ox_vf_set(0);
        OX_FOLD_ROW(part, OX_ADD_SQUARE, ox_vf_add, centre);
        sum = ox_vf_add(sum, part);
        x += count;
    }
    return ox_vf_sum(sum);
}

/* The largest lane. A NaN wins. */
OX_INLINE float ox_vf_max_lane(ox_vf x)
{
    float nans = ox_vf_sum(ox_vf_select(ox_vf_equal(x, x), ox_vf_set(0), x));
    return nans != nans ? nans : ox_vf_largest(x);
}

OX_INLINE float ox_row_max(const float *x, int count)
{
    ox_vf most = ox_vf_set(-INFINITY);
    OX_FOLD_ROW(most, ox_vf_max, ox_vf_max, -INFINITY);
    return ox_vf_max_lane(most);
}

OX_INLINE float ox_row_min(const float *x, int count)
{
    ox_vf least = ox_vf_set(INFINITY);
    OX_FOLD_ROW(least, ox_vf_min, ox_vf_min, INFINITY);
    return -ox_vf_max_lane(ox_vf_neg(least));
}

/* The first position, or with a `direction` of 1 the last, that holds `value` or a NaN. There must
 * be one, and a float must be able to count that far. */
OX_INLINE int ox_row_find(const float *x, int count, float value, float direction)
{
    static const float lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ox_vf none = ox_vf_set(-0x1p25f), best = none, sign = ox_vf_set(direction);
    for (int i = 0; i < count; i += OX_VF_LANES) {
        int used = ox_min_i32(count - i, OX_VF_LANES);
        ox_vf some = ox_vf_load_filled(x + i, used, 0);
        ox_vf rank = ox_vf_mul(ox_vf_add(ox_vf_load(lanes), ox_vf_set((float)i)), sign);
        ox_vm is_found =
            ox_vm_or(ox_vf_equal(some, ox_vf_set(value)), ox_vm_not(ox_vf_equal(some, some)));
        best =
            ox_vf_at_least(best, ox_vf_select(ox_vm_and(is_found, ox_vm_first(used)), rank, none));
    }
    return (int)(ox_vf_largest(best) * direction);
}

/* Means nothing if there is a NaN. */
OX_INLINE float ox_row_largest(const float *x, int count)
{
    ox_vf largest = ox_vf_set(-INFINITY);
    OX_FOLD_ROW(largest, ox_vf_at_least, ox_vf_at_least, -INFINITY);
    return ox_vf_largest(largest);
}

/* The sum of e^(x - largest). Each term also goes to `powers`, unless that is null. */
OX_INLINE float ox_row_powers(float *powers, const float *x, int length, float largest)
{
    ox_vf sum = ox_vf_set(0), shift = ox_vf_set(largest);
    int whole = length - length % OX_VF_LANES;
    for (int start = 0; start < whole; start += ox_min_i32(whole - start, OX_SUM_BLOCK(length))) {
        ox_vf part = ox_vf_set(0);
        for (int i = start; i < start + ox_min_i32(whole - start, OX_SUM_BLOCK(length));
             i += OX_VF_LANES) {
            ox_vf power = ox_vf_exp_flushed(ox_vf_sub(ox_vf_load(x + i), shift));
            part = ox_vf_add(part, power);
            if (powers)
                ox_vf_store(powers + i, power);
        }
        sum = ox_vf_add(sum, part);
    }
    if (whole < length) {
        ox_vf rest = ox_vf_load_filled(x + whole, length - whole, -INFINITY);
        ox_vf power = ox_vf_exp_flushed(ox_vf_sub(rest, shift));
        sum = ox_vf_add(sum, power);
        if (powers)
            ox_vf_store_part(powers + whole, power, length - whole);
    }
    return ox_vf_sum(sum);
}

/* Lane j of tile[i] is p[i + j * stride], for i below `rows` and j below `count`; else zero. */
OX_INLINE void ox_vf_load_transposed(ox_vf *tile, const float *p, int stride, int rows, int count)
{
    if (rows == OX_VF_LANES && count == OX_VF_LANES) {
        for (int j = 0; j < OX_VF_LANES; j++)
            tile[j] = ox_vf_load(p + j * stride);
    } else {
        for (int j = 0; j < OX_VF_LANES; j++)
            tile[j] = j < count ? ox_vf_load_part(p + j * stride, rows) : ox_vf_set(0);
    }
    ox_vf_transpose(tile);
}

#endif
