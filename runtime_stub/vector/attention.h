/* The parts of attention. The total of a query's weights is at least 1, unless it has none. */
#ifndef RUNTIME_STUB_VECTOR_ATTENTION_H
#define RUNTIME_STUB_VECTOR_ATTENTION_H

#include "runtime_stub/vector/rows.h"

OX_INLINE ox_vf ox_weight_factor(ox_vf total)
{
    return ox_vf_div(ox_vf_set(1), ox_vf_at_least(total, ox_vf_set(1)));
}

/* Element i of row j goes to lane j of the vector at lanes + i * step. There must be room for a
 * whole number of squares. */
OX_INLINE void ox_rows_to_lanes(float *lanes, int step, const float *rows, int stride, int count,
                                int length)
{
    for (int i = 0; i < length; i += OX_VF_LANES) {
        ox_vf tile[OX_VF_LANES];
        ox_vf_load_transposed(tile, rows + i, stride, ox_min_i32(length - i, OX_VF_LANES), count);
        for (int j = 0; j < OX_VF_LANES; j++)
            ox_vf_store(lanes + (i + j) * step, tile[j]);
    }
}

/* The way back, dividing each lane by its total. */
OX_INLINE void ox_lanes_to_rows(float *rows, int stride, const float *lanes, int step, int count,
                                int length, ox_vf total)
{
    ox_vf factor = ox_weight_factor(total);
    for (int i = 0; i < length; i += OX_VF_LANES) {
        int used = ox_min_i32(length - i, OX_VF_LANES);
        ox_vf tile[OX_VF_LANES];
        for (int j = 0; j < OX_VF_LANES; j++)
            tile[j] = j < used ? ox_vf_mul(ox_vf_load(lanes + (i + j) * step), factor) : factor;
        ox_vf_transpose(tile);
        for (int j = 0; j < count; j++)
            ox_vf_store_part(rows + j * stride + i, tile[j], used);
    }
}

/* Zeroes the weights and the total in each lane whose total is a NaN. */
OX_INLINE ox_vf ox_drop_nan_lanes(float *weights, int step, int count, ox_vf total)
{
    ox_vm is_number = ox_vf_equal(total, total);
    float any = ox_vf_sum(total);
    for (int i = 0; any != any && i < count; i++)
        ox_vf_store(weights + i * step,
                    ox_vf_select(is_number, ox_vf_load(weights + i * step), ox_vf_set(0)));
    return ox_vf_select(is_number, total, ox_vf_set(0));
}

OX_INLINE float ox_row_dot(const float *a, const float *b, int length)
{
    ox_vf sum = ox_vf_set(0);
    int whole = length - length % OX_VF_LANES;
    for (int i = 0; i < whole; i += OX_VF_LANES)
        sum = ox_vf_fma(ox_vf_load(a + i), ox_vf_load(b + i), sum);
    if (whole < length)
        sum = ox_vf_fma(ox_vf_load_part(a + whole, length - whole),
                        ox_vf_load_part(b + whole, length - whole), sum);
    return ox_vf_sum(sum);
}

#endif
