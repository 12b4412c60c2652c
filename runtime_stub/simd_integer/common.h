/* Steps of integer kernels that are the same on every instruction set. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_COMMON_H
#define RUNTIME_STUB_SIMD_INTEGER_COMMON_H

#define OX_BLOCK (2 * OX_VF_LANES)

/* Unsigned division takes fewer instructions. */
OX_INLINE int ox_row_of(int pixel, int columns)
{
    return (int)((unsigned)pixel / (unsigned)columns);
}

OX_INLINE void ox_look_up_each(uint8_t *y, const uint8_t *x, int count, const uint8_t *table)
{
    for (int i = 0; i < count; i++)
        y[i] = table[x[i]];
}

/* Inverts the bits of `flip` in each byte: 0x80 turns uint8 into int8, and back. */
OX_INLINE void ox_copy_bytes(void *to, const void *from, int count, int flip)
{
    const int width = count < 4 * OX_VF_LANES ? count : 4 * OX_VF_LANES, last = count - width;
    for (int i = 0; i < last; i += 4 * OX_VF_LANES)
        ox_copy_vector((uint8_t *)to + i, (const uint8_t *)from + i, 4 * OX_VF_LANES, flip);
    ox_copy_vector((uint8_t *)to + last, (const uint8_t *)from + last, width, flip);
}

OX_INLINE void ox_fill_words(int16_t *to, int word, int count)
{
    const int width = count < OX_BLOCK ? count : OX_BLOCK, last = count - width;
    for (int i = 0; i < last; i += OX_BLOCK)
        ox_vs_store(to + i, ox_vs_set(word), OX_BLOCK);
    ox_vs_store(to + last, ox_vs_set(word), width);
}

OX_INLINE ox_vs ox_vs_minus(ox_vs x, int zero)
{
    return zero ? ox_vs_add(x, ox_vs_set(-zero)) : x;
}

/* y = table[x], for a vector's bytes or fewer. */
OX_INLINE void ox_look_up(void *y, const void *x, int count, const void *table)
{
    if (count == 4 * OX_VF_LANES)
        ox_look_up_vector((uint8_t *)y, (const uint8_t *)x, (const uint8_t *)table);
    else
        ox_look_up_each((uint8_t *)y, (const uint8_t *)x, count, (const uint8_t *)table);
}

OX_INLINE void ox_widen_block(int16_t *to, const uint8_t *from, int is_signed, int zero)
{
    ox_vs x = is_signed ? ox_vs_load_i8((const int8_t *)from, OX_BLOCK)
                        : ox_vs_load_u8((const uint8_t *)from, OX_BLOCK);
    ox_vs_store(to, ox_vs_minus(x, zero), OX_BLOCK);
}

/* Takes `zero` from each byte. */
OX_INLINE void ox_widen_bytes(int16_t *to, const void *from, int count, int is_signed, int zero)
{
    const uint8_t *bytes = (const uint8_t *)from;
    if (count < OX_BLOCK) {
        for (int i = 0; i < count; i++)
            to[i] = (int16_t)((is_signed ? (int8_t)bytes[i] : bytes[i]) - zero);
        return;
    }
    for (int i = 0; i < count - OX_BLOCK; i += OX_BLOCK)
        ox_widen_block(to + i, bytes + i, is_signed, zero);
    ox_widen_block(to + count - OX_BLOCK, bytes + count - OX_BLOCK, is_signed, zero);
}

/* sum * multiplier / 2^shift, rounded once, plus `offset`. The sum must fit in `shift` bits. */
OX_INLINE ox_vi ox_vi_scale(ox_vi sum, ox_vi multiplier, int shift, int offset)
{
    ox_vi steps = ox_vi_multiply_high(ox_vi_shift_left(sum, 32 - shift), multiplier);
    return offset ? ox_vi_add(steps, ox_vi_set(offset)) : steps;
}

/* The same, but a product within `margin` of a tie goes to the even step. */
OX_INLINE ox_vi ox_vi_scale_to_even(ox_vi sum, ox_vi multiplier, int shift, int offset, int margin)
{
    const ox_vi one = ox_vi_set(1), reach = ox_vi_set(margin << (32 - shift));
    ox_vi steps = ox_vi_scale(sum, multiplier, shift, 0);
    ox_vi fraction = ox_vi_multiply(ox_vi_shift_left(sum, 32 - shift), multiplier);
    ox_vi past_tie = ox_vi_xor(fraction, ox_vi_set(INT32_MIN));
    /* Its sign is set where the tie is out of reach, on either side. */
    ox_vi far = ox_vi_or(ox_vi_add(past_tie, reach), ox_vi_multiply_add(reach, past_tie, -1));
    ox_vi is_tie = ox_vi_add(ox_vi_shift_right(far, 31), one);
    ox_vi was_lowered = ox_vi_and(ox_vi_shift_right(past_tie, 31), is_tie);
    ox_vi upper = ox_vi_add(steps, was_lowered);
    return ox_vi_add(ox_vi_sub(upper, ox_vi_and(upper, is_tie)), ox_vi_set(offset));
}

OX_INLINE ox_vs ox_sums_scale(ox_sums sums, ox_sums multipliers, int shift, int offset)
{
    sums.first = ox_vi_scale(sums.first, multipliers.first, shift, offset);
    sums.second = ox_vi_scale(sums.second, multipliers.second, shift, offset);
    return ox_vs_of_sums(sums);
}

OX_INLINE ox_vs ox_sums_scale_to_even(ox_sums sums, ox_sums multipliers, int shift, int offset,
                                      int margin)
{
    sums.first = ox_vi_scale_to_even(sums.first, multipliers.first, shift, offset, margin);
    sums.second = ox_vi_scale_to_even(sums.second, multipliers.second, shift, offset, margin);
    return ox_vs_of_sums(sums);
}

/* Rounds down. */
OX_INLINE ox_vs ox_sums_shift(ox_sums sums, int shift)
{
    sums.first = ox_vi_shift_right(sums.first, shift);
    sums.second = ox_vi_shift_right(sums.second, shift);
    return ox_vs_of_sums(sums);
}

/* As ox_shift_to_even. */
OX_INLINE ox_vi ox_vi_shift_to_even(ox_vi raised, int shift, int margin)
{
    ox_vi slack = ox_vi_sub(ox_vi_set(2 * margin), ox_vi_and(raised, ox_vi_set((1 << shift) - 1)));
    return ox_vi_and(ox_vi_shift_right(raised, shift),
                     ox_vi_or(ox_vi_shift_right(slack, 31), ox_vi_set(~1)));
}

OX_INLINE ox_vs ox_sums_shift_to_even(ox_sums sums, int shift, int margin)
{
    sums.first = ox_vi_shift_to_even(sums.first, shift, margin);
    sums.second = ox_vi_shift_to_even(sums.second, shift, margin);
    return ox_vs_of_sums(sums);
}

/* To the nearest, ties to even, for totals of up to 1,024 differences of bytes. A quarter is added
 * to a total whose quotient rounds down to an odd number, and taken from any other, so no tie is
 * left for the rounded reciprocal to get wrong. */
OX_INLINE ox_vi ox_vi_divide(ox_vi total, int count)
{
    const ox_vi reciprocal = ox_vi_set(count ? ((1 << 30) + count / 2) / count : 0);
    const ox_vi quarters = ox_vi_shift_left(total, 2);
    ox_vi below = ox_vi_multiply_high(ox_vi_add(quarters, ox_vi_set(2 - 2 * count)), reciprocal);
    ox_vi nudge = ox_vi_sub(ox_vi_shift_left(ox_vi_and(below, ox_vi_set(1)), 1), ox_vi_set(1));
    return ox_vi_multiply_high(ox_vi_add(quarters, nudge), reciprocal);
}

OX_INLINE ox_vs ox_sums_divide(ox_sums sums, int count)
{
    sums.first = ox_vi_divide(sums.first, count);
    sums.second = ox_vi_divide(sums.second, count);
    return ox_vs_of_sums(sums);
}

OX_INLINE ox_sums ox_sums_set(int32_t x)
{
    ox_sums sums = {ox_vi_set(x), ox_vi_set(x)};
    return sums;
}

OX_INLINE ox_sums ox_sums_add(ox_sums a, ox_sums b)
{
    a.first = ox_vi_add(a.first, b.first);
    a.second = ox_vi_add(a.second, b.second);
    return a;
}

OX_INLINE ox_sums ox_sums_multiply_add(ox_sums sums, ox_sums x, int32_t factor)
{
    sums.first = ox_vi_multiply_add(sums.first, x.first, factor);
    sums.second = ox_vi_multiply_add(sums.second, x.second, factor);
    return sums;
}

/* Stores zero + steps as bytes, clamped to [low, high]. */
OX_INLINE void ox_store_bytes(void *y, ox_vs steps, int count, int zero, int low, int high)
{
    const int is_signed = low < 0;
    if (zero)
        steps = ox_vs_add(steps, ox_vs_set(zero));
    if (low != (is_signed ? -128 : 0))
        steps = ox_vs_max(steps, ox_vs_set(low));
    if (high != (is_signed ? 127 : 255))
        steps = ox_vs_min(steps, ox_vs_set(high));
    ox_vs_store_8(y, steps, count, is_signed);
}

/* Stores 16-bit values, clamped to [low, high]. Unsigned ones, and their bounds, come less 2^15. */
OX_INLINE void ox_store_words(void *y, ox_vs x, int count, int is_signed, int low, int high)
{
    if (low != -32768)
        x = ox_vs_max(x, ox_vs_set(low));
    if (high != 32767)
        x = ox_vs_min(x, ox_vs_set(high));
    ox_vs_store(y, is_signed ? x : ox_vs_flip_sign(x), count);
}

#endif
