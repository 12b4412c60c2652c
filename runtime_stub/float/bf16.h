/* Products of bf16 pairs, summed in float32. A pair is two neighbours along the depth in an int32,
 * the first in the low half. The functions that go lane by lane give the bits of AVX-512 BF16's
 * instructions, which a target's own stub may put in their place. */
#ifndef RUNTIME_STUB_FLOAT_BF16_H
#define RUNTIME_STUB_FLOAT_BF16_H

#include "runtime_stub/float/products.h"

/* A subnormal number becomes a zero of its sign. */
OX_INLINE uint32_t ox_flushed_bits(uint32_t bits)
{
    return (bits & 0x7f800000u) != 0 ? bits : bits & 0x80000000u;
}

/* With `is_exact`, x is a bf16 already, and is kept even if it is subnormal. */
OX_INLINE uint32_t ox_bf16_half(float x, int is_exact)
{
    uint32_t bits = ox_bits_of_f32(x);
    return is_exact ? bits >> 16 : ox_f32_to_bf16(ox_f32_of_bits(ox_flushed_bits(bits)));
}

/* Lane i pairs element i * step of a and b, end to end, with the one that is `gap` further on. */
OX_INLINE ox_vi ox_vf_pair_by_lanes(ox_vf a, ox_vf b, int step, int gap, int is_exact)
{
    float lanes[2 * OX_VF_LANES];
    uint32_t pairs[OX_VF_LANES];
    ox_vi all;
    ox_vf_store(lanes, a);
    ox_vf_store(lanes + OX_VF_LANES, b);
    for (int i = 0; i < OX_VF_LANES; i++)
        pairs[i] = ox_bf16_half(lanes[i * step], is_exact) |
                   ox_bf16_half(lanes[i * step + gap], is_exact) << 16;
    memcpy(&all, pairs, sizeof pairs);
    return all;
}

/* Neighbouring lanes: a's, and then b's. */
#define ox_vf_pair_along(a, b, is_exact) ox_vf_pair_by_lanes(a, b, 2, 1, is_exact)

/* Each lane of a with the same lane of b. */
#define ox_vf_pair_across(a, b, is_exact) ox_vf_pair_by_lanes(a, b, 1, OX_VF_LANES, is_exact)

/* A multiply-add of floats' bits that flushes subnormal operands and results. A double holds the
 * product exactly, and has digits enough that rounding the sum twice is like rounding it once. */
OX_INLINE uint32_t ox_flushing_fma(uint32_t a, uint32_t b, uint32_t sum)
{
    double total =
        (double)ox_f32_of_bits(ox_flushed_bits(a)) * (double)ox_f32_of_bits(ox_flushed_bits(b)) +
        (double)ox_f32_of_bits(ox_flushed_bits(sum));
    int is_tiny = total < 0x1.ffffffp-127 && total > -0x1.ffffffp-127;
    return ox_bits_of_f32((float)(is_tiny ? total * 0.0 : total));
}

OX_INLINE ox_vf ox_vf_dot_by_lanes(ox_vf sum, ox_vi pairs, uint32_t pair)
{
    uint32_t sums[OX_VF_LANES], lanes[OX_VF_LANES];
    memcpy(sums, &sum, sizeof sums);
    memcpy(lanes, &pairs, sizeof lanes);
    for (int i = 0; i < OX_VF_LANES; i++)
        sums[i] =
            ox_flushing_fma(lanes[i] << 16, pair << 16,
                            ox_flushing_fma(lanes[i] & 0xffff0000u, pair & 0xffff0000u, sums[i]));
    memcpy(&sum, sums, sizeof sums);
    return sum;
}

/* Each lane gains the dot product of its own pair with `pair`: second halves, and then first. */
#define OX_ADD_PAIRS(sum, pairs, pair) ((sum) = ox_vf_dot_by_lanes(sum, pairs, (uint32_t)(pair)))

OX_INLINE ox_vf ox_vf_of_second_halves(ox_vi pairs)
{
    return ox_vf_of_bits(ox_vi_and(pairs, ox_vi_set(~0xffff)));
}

OX_INLINE ox_vf ox_vf_dot_widened(ox_vf sum, ox_vi a, ox_vi b)
{
    sum = ox_vf_fma(ox_vf_of_second_halves(a), ox_vf_of_second_halves(b), sum);
    return ox_vf_fma(ox_vf_of_bf16(a), ox_vf_of_bf16(b), sum);
}

/* The same in float32's own arithmetic, which keeps subnormals. */
#define OX_ADD_WIDENED_PAIRS(sum, pairs, pair) \
    ((sum) = ox_vf_dot_widened(sum, pairs, ox_vi_set(pair)))

/* Either, where no subnormal can arise. */
#define OX_ADD_SAFE_PAIRS OX_ADD_WIDENED_PAIRS

/* Lanes past `count`, which may be any number, are zero. */
OX_INLINE ox_vf ox_vf_load_up_to(const float *p, int first, int stride, int count)
{
    int used = ox_min_i32(count - first, OX_VF_LANES);
    if (used <= 0)
        return ox_vf_set(0.0f);
    if (stride == 1)
        return ox_vf_load_part(p + first, used);
    return ox_vf_load_strided(p + first * stride, stride, used);
}

/* Pairs neighbours in a row. It writes whole vectors, which end in zeros. */
OX_INLINE void ox_pair_row(int32_t *pairs, const float *row, int stride, int count, int is_exact)
{
    int whole = stride == 1 ? count - count % (2 * OX_VF_LANES) : 0;
    for (int i = 0; i < whole; i += 2 * OX_VF_LANES)
        ox_vi_store_32(
            &pairs[i / 2],
            ox_vf_pair_along(ox_vf_load(&row[i]), ox_vf_load(&row[i + OX_VF_LANES]), is_exact));
    for (int i = whole; i < count; i += 2 * OX_VF_LANES)
        ox_vi_store_32(&pairs[i / 2],
                       ox_vf_pair_along(ox_vf_load_up_to(row, i, stride, count),
                                        ox_vf_load_up_to(row, i + OX_VF_LANES, stride, count),
                                        is_exact));
}

/* Pairs each two rows of a matrix. Zeros pad the rows to whole vectors, and their count to even. */
OX_INLINE void ox_pair_rows(int32_t *pairs, const float *rows, int stride, int count, int length,
                            int is_exact)
{
    for (int row = 0; row < count; row += 2) {
        for (int i = 0; i < length; i += OX_VF_LANES, pairs += OX_VF_LANES) {
            ox_vf first = ox_vf_load_up_to(rows + row * stride, i, 1, length);
            ox_vf second = ox_vf_set(0.0f);
            if (row + 1 < count)
                second = ox_vf_load_up_to(rows + (row + 1) * stride, i, 1, length);
            ox_vi_store_32(pairs, ox_vf_pair_across(first, second, is_exact));
        }
    }
}

OX_INLINE ox_vm ox_vf_is_tiny(ox_vf x, float least)
{
    ox_vf size = ox_vf_abs(x);
    return ox_vm_and(ox_vf_less(ox_vf_set(0.0f), size), ox_vf_less(size, ox_vf_set(least)));
}

/* Whether any half is smaller than `least`, but not zero. It clears the vector after the last. */
OX_INLINE int ox_has_tiny_pairs(int32_t *pairs, int count, float least)
{
    ox_vf found = ox_vf_set(0.0f);
    ox_vi_store_32(&pairs[count], ox_vi_set(0));
    for (int i = 0; i < count; i += OX_VF_LANES) {
        ox_vi some = ox_vi_load_i32(&pairs[i]);
        ox_vm is_tiny = ox_vm_or(ox_vf_is_tiny(ox_vf_of_bf16(some), least),
                                 ox_vf_is_tiny(ox_vf_of_second_halves(some), least));
        found = ox_vf_select(is_tiny, ox_vf_set(1.0f), found);
    }
    return ox_vf_largest(found) > 0.0f;
}

#endif
