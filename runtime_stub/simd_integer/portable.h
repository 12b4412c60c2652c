/* What integer kernels add to the vector layer, lane by lane in C99. Each instruction set's stub
 * replaces these operations with ones that give the same bits.
 *
 * A block is as many channels as an ox_vs has 16-bit lanes. An ox_sums holds a block at 32 bits, in
 * an order that is the instruction set's own. Sums wrap. Where there is a `count`, only that many
 * lanes touch memory. */
#ifndef RUNTIME_STUB_SIMD_INTEGER_PORTABLE_H
#define RUNTIME_STUB_SIMD_INTEGER_PORTABLE_H

#include "runtime_stub/quantize.h"
#include "runtime_stub/simd_integer/common.h"

typedef struct {
    int16_t lanes[OX_BLOCK];
    OX_TCC_PADDING
} ox_vs;

typedef struct {
    ox_vi first, second;
} ox_sums;

#define OX_RETURN_BLOCK(lane_i)              \
    ox_vs result;                            \
    for (int i = 0; i < OX_BLOCK; i++)       \
        result.lanes[i] = (int16_t)(lane_i); \
    return result

#define OX_RETURN_SUMS(lane_i)                \
    ox_sums result;                           \
    for (int i = 0; i < OX_BLOCK; i++)        \
        *ox_sums_lane(&result, i) = (lane_i); \
    return result

OX_INLINE int32_t *ox_sums_lane(ox_sums *sums, int i)
{
    return &(i < OX_VF_LANES ? &sums->first : &sums->second)->lanes[i % OX_VF_LANES];
}

OX_INLINE int32_t ox_multiply_add(int32_t sum, int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)sum + (uint32_t)a * (uint32_t)b);
}

/* Bytes */

/* Copies a vector's bytes or fewer, with the bits of `flip` inverted. */
OX_INLINE void ox_copy_vector(uint8_t *to, const uint8_t *from, int count, int flip)
{
    for (int i = 0; i < count; i++)
        to[i] = (uint8_t)(from[i] ^ flip);
}

#define ox_fill_bytes(to, byte, count) memset(to, byte, (size_t)(count))

#define ox_look_up_vector(y, x, table) ox_look_up_each(y, x, 4 * OX_VF_LANES, table)

/* 16-bit lanes */

OX_INLINE ox_vs ox_vs_set(int x)
{
    OX_RETURN_BLOCK(x);
}

OX_INLINE ox_vs ox_vs_load_i8(const int8_t *p, int count)
{
    OX_RETURN_BLOCK(i < count ? p[i] : 0);
}

OX_INLINE ox_vs ox_vs_load_u8(const uint8_t *p, int count)
{
    OX_RETURN_BLOCK(i < count ? p[i] : 0);
}

OX_INLINE ox_vs ox_vs_load(const int16_t *p)
{
    OX_RETURN_BLOCK(p[i]);
}

OX_INLINE void ox_vs_store(void *p, ox_vs x, int count)
{
    memcpy(p, &x, (size_t)count * sizeof(int16_t));
}

/* Saturates to int8 if `is_signed`, else to uint8. */
OX_INLINE void ox_vs_store_8(void *p, ox_vs x, int count, int is_signed)
{
    for (int i = 0; i < count; i++)
        ((uint8_t *)p)[i] =
            (uint8_t)ox_confine(x.lanes[i], -128 * is_signed, 255 - 128 * is_signed);
}

OX_INLINE ox_vs ox_vs_flip_sign(ox_vs x)
{
    OX_RETURN_BLOCK(x.lanes[i] ^ ~0x7fff);
}

/* Saturates. */
OX_INLINE ox_vs ox_vs_add(ox_vs a, ox_vs b)
{
    OX_RETURN_BLOCK(ox_confine(a.lanes[i] + b.lanes[i], -32768, 32767));
}

/* Saturates. */
OX_INLINE ox_vs ox_vs_sub(ox_vs a, ox_vs b)
{
    OX_RETURN_BLOCK(ox_confine(a.lanes[i] - b.lanes[i], -32768, 32767));
}

OX_INLINE ox_vs ox_vs_times_4(ox_vs x)
{
    OX_RETURN_BLOCK(4 * x.lanes[i]);
}

OX_INLINE ox_vs ox_vs_spread_pair(const int16_t *p)
{
    OX_RETURN_BLOCK(p[i % 2]);
}

OX_INLINE ox_vs ox_vs_min(ox_vs a, ox_vs b)
{
    OX_RETURN_BLOCK(a.lanes[i] < b.lanes[i] ? a.lanes[i] : b.lanes[i]);
}

OX_INLINE ox_vs ox_vs_max(ox_vs a, ox_vs b)
{
    OX_RETURN_BLOCK(a.lanes[i] > b.lanes[i] ? a.lanes[i] : b.lanes[i]);
}

/* The lanes of `low` and then those of `high`, saturated. */
OX_INLINE ox_vs ox_vs_join(ox_vi low, ox_vi high)
{
    ox_sums both = {low, high};
    OX_RETURN_BLOCK(ox_confine(*ox_sums_lane(&both, i), -32768, 32767));
}

/* Saturates. */
OX_INLINE ox_vs ox_vs_of_sums(ox_sums sums)
{
    return ox_vs_join(sums.first, sums.second);
}

/* 32-bit lanes */

OX_INLINE ox_vi ox_vi_multiply(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS(ox_multiply_add(0, a.lanes[i], b.lanes[i]));
}

OX_INLINE ox_vi ox_vi_multiply_add(ox_vi sum, ox_vi x, int32_t factor)
{
    OX_RETURN_INTEGERS(ox_multiply_add(sum.lanes[i], x.lanes[i], factor));
}

/* a * b / 2^32, to the nearest, with ties going up. */
OX_INLINE ox_vi ox_vi_multiply_high(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS((int32_t)(((int64_t)a.lanes[i] * b.lanes[i] + 0x80000000) >> 32));
}

/* Each lane gains the product of its own pair with its own two `weights`. */
OX_INLINE ox_vi ox_vi_dot_pairs(ox_vi sum, ox_vs pairs, const int16_t *weights)
{
    for (int i = 0; i < OX_BLOCK; i++)
        sum.lanes[i / 2] = ox_multiply_add(sum.lanes[i / 2], pairs.lanes[i], weights[i]);
    return sum;
}

/* Each lane gains the product of four inputs with its own four `weights`. */
OX_INLINE ox_vi ox_vi_dot_bytes(ox_vi sum, const ox_dot_input *x, const int8_t *weights)
{
    for (int i = 0; i < 4 * OX_VF_LANES; i++)
        sum.lanes[i / 4] = ox_multiply_add(sum.lanes[i / 4], x[i % 4], weights[i]);
    return sum;
}

/* The same with two of each. */
OX_INLINE ox_vi ox_vi_dot_words(ox_vi sum, const int16_t *x, const int8_t *weights)
{
    for (int i = 0; i < 2 * OX_VF_LANES; i++)
        sum.lanes[i / 2] = ox_multiply_add(sum.lanes[i / 2], x[i % 2], weights[i]);
    return sum;
}

/* sum * doubled / 2^33, to the nearest with ties going up, for results that fit in 15 bits; others
 * saturate there. It may read one multiplier too many. */
OX_INLINE ox_vs ox_vs_scale(ox_vi low, ox_vi high, const int32_t *doubled)
{
    ox_sums both = {low, high};
    OX_RETURN_BLOCK(
        (ox_confine((int32_t)((int64_t)*ox_sums_lane(&both, i) * doubled[i] >> 32), -32768, 32767) +
         1) >>
        1);
}

/* Zipped vectors take turns to hold four channels of a block. This is the lane, among those of
 * both, that holds channel i. */
OX_INLINE int ox_zipped_lane(int i)
{
    return i / 4 % 2 * OX_VF_LANES + i / 8 * 4 + i % 4;
}

/* Saturates. */
OX_INLINE ox_vs ox_vs_unzip(ox_vi low, ox_vi high)
{
    const ox_vs zipped = ox_vs_join(low, high);
    OX_RETURN_BLOCK(zipped.lanes[ox_zipped_lane(i)]);
}

OX_INLINE ox_vs ox_vs_scale_zipped(ox_vi low, ox_vi high, const int32_t *doubled)
{
    const ox_vs zipped = ox_vs_scale(low, high, doubled);
    OX_RETURN_BLOCK(zipped.lanes[ox_zipped_lane(i)]);
}

/* Each zipped lane gains its channel of two blocks, times its own two `weights`. */
OX_INLINE void ox_add_pair(ox_vi *low, ox_vi *high, ox_vs a, ox_vs b, const int16_t *weights)
{
    for (int i = 0; i < OX_BLOCK; i++) {
        const int lane = ox_zipped_lane(i);
        int32_t *sum = &(lane < OX_VF_LANES ? low : high)->lanes[lane % OX_VF_LANES];
        *sum = ox_multiply_add(ox_multiply_add(*sum, a.lanes[i], weights[2 * lane]), b.lanes[i],
                               weights[2 * lane + 1]);
    }
}

/* Each byte of the result is the one of x[0] to x[15] that its pick names, or 0 for a pick of -1.
 */
OX_INLINE ox_vi ox_vi_pick(const uint8_t *x, const int8_t *picks)
{
    uint8_t bytes[4 * OX_VF_LANES];
    ox_vi result;
    for (int i = 0; i < 4 * OX_VF_LANES; i++)
        bytes[i] = picks[i] < 0 ? 0 : x[picks[i]];
    memcpy(result.lanes, bytes, sizeof bytes);
    return result;
}

/* Each lane gains the product of its own four `bytes` and four `weights`. Each half of that
 * saturates to 16 bits. */
OX_INLINE ox_vi ox_vi_dot_matched(ox_vi sum, ox_vi bytes, const int8_t *weights)
{
    const uint8_t *x = (const uint8_t *)bytes.lanes;
    for (int i = 0; i < 4 * OX_VF_LANES; i += 2)
        sum.lanes[i / 4] = ox_multiply_add(
            sum.lanes[i / 4],
            ox_confine(x[i] * weights[i] + x[i + 1] * weights[i + 1], -32768, 32767), 1);
    return sum;
}

/* Each lane gains the product of eight inputs with its own eight unsigned 4-bit weights: those in
 * the low halves of its bytes, and then those in the high halves. A `part` starts at zero, takes up
 * to four of these, and has a form of the instruction set's own until ox_vi_end_nibbles. */
OX_INLINE ox_vi ox_vi_dot_nibbles(ox_vi part, const int8_t *x, ox_vi codes)
{
    for (int i = 0; i < OX_VF_LANES; i++)
        for (int k = 0; k < 8; k++)
            part.lanes[i] += x[k] * (int)((uint32_t)codes.lanes[i] >> (k % 4 * 8 + k / 4 * 4) & 15);
    return part;
}

#define ox_vi_end_nibbles(part) (part)

OX_INLINE ox_sums ox_sums_load(const int32_t *p)
{
    OX_RETURN_SUMS(p[i]);
}

OX_INLINE ox_sums ox_sums_of_vs(ox_vs x)
{
    OX_RETURN_SUMS(x.lanes[i]);
}

OX_INLINE ox_sums ox_sums_add_products(ox_sums sums, ox_vs a, ox_vs b)
{
    OX_RETURN_SUMS(ox_multiply_add(*ox_sums_lane(&sums, i), a.lanes[i], b.lanes[i]));
}

#endif
