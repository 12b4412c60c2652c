/* Every vector operation, lane by lane in C99: ox_vf holds floats, ox_vi int32s and ox_vm truths.
 *
 * An instruction set's stub gives OX_VF_LANES, and replaces the operations that it does better
 * where OX_VF_NATIVE holds. Pointers need only their element's alignment. */
#ifndef RUNTIME_STUB_VECTOR_PORTABLE_H
#define RUNTIME_STUB_VECTOR_PORTABLE_H

#include "runtime_stub/formats.h"
#include "runtime_stub/scalars.h"

/* Without an optimiser, forced inlining only swells the code, the stack and the compile time. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define OX_INLINE static inline __attribute__((always_inline, unused))
#elif defined(__GNUC__)
#define OX_INLINE static inline __attribute__((unused))
#else
#define OX_INLINE static inline
#endif

/* On AArch64, tcc passes a struct of 9 to 16 bytes in two registers, and does not save what the
 * second one held. It passes a larger struct by address, and saves every register first. */
#if defined(__TINYC__) && defined(__aarch64__)
#define OX_TCC_PADDING char padding[16];
#else
#define OX_TCC_PADDING
#endif

typedef struct {
    float lanes[OX_VF_LANES];
    OX_TCC_PADDING
} ox_vf;

typedef struct {
    int32_t lanes[OX_VF_LANES];
    OX_TCC_PADDING
} ox_vi;

typedef ox_vi ox_vm;

#define OX_LANE(vector, i) (vector).lanes[i]

#define OX_RETURN_FLOATS(lane_i)            \
    ox_vf result = {{0}};                   \
    for (int i = 0; i < OX_VF_LANES; i++) { \
        OX_LANE(result, i) = (lane_i);      \
    }                                       \
    return result

#define OX_RETURN_INTEGERS(lane_i)          \
    ox_vi result = {{0}};                   \
    for (int i = 0; i < OX_VF_LANES; i++) { \
        OX_LANE(result, i) = (lane_i);      \
    }                                       \
    return result

/* Floats in memory */

OX_INLINE ox_vf ox_vf_set(float x)
{
    OX_RETURN_FLOATS(x);
}

OX_INLINE ox_vf ox_vf_load(const float *p)
{
    OX_RETURN_FLOATS(p[i]);
}

/* The first `count` lanes, from none to all. The others are zero, and touch no memory. */
OX_INLINE ox_vf ox_vf_load_part(const float *p, int count)
{
    OX_RETURN_FLOATS(i < count ? p[i] : 0);
}

OX_INLINE ox_vf ox_vf_load_strided(const float *p, int stride, int count)
{
    OX_RETURN_FLOATS(i < count ? p[i * stride] : 0);
}

OX_INLINE ox_vf ox_vf_load_f16(const uint16_t *p)
{
    OX_RETURN_FLOATS(ox_f16_to_f32(p[i]));
}

OX_INLINE void ox_vf_store(float *p, ox_vf x)
{
    for (int i = 0; i < OX_VF_LANES; i++)
        p[i] = OX_LANE(x, i);
}

OX_INLINE void ox_vf_store_part(float *p, ox_vf x, int count)
{
    for (int i = 0; i < OX_VF_LANES && i < count; i++)
        p[i] = OX_LANE(x, i);
}

/* Arithmetic */

OX_INLINE ox_vf ox_vf_add(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(a, i) + OX_LANE(b, i));
}

OX_INLINE ox_vf ox_vf_sub(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(a, i) - OX_LANE(b, i));
}

OX_INLINE ox_vf ox_vf_mul(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(a, i) * OX_LANE(b, i));
}

OX_INLINE ox_vf ox_vf_div(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(a, i) / OX_LANE(b, i));
}

/* a * b + c, rounded once or twice. */
OX_INLINE ox_vf ox_vf_fma(ox_vf a, ox_vf b, ox_vf c)
{
#if defined(__GNUC__) && defined(__FP_FAST_FMAF)
    OX_RETURN_FLOATS(__builtin_fmaf(OX_LANE(a, i), OX_LANE(b, i), OX_LANE(c, i)));
#else
    OX_RETURN_FLOATS(OX_LANE(a, i) * OX_LANE(b, i) + OX_LANE(c, i));
#endif
}

OX_INLINE ox_vf ox_vf_neg(ox_vf x)
{
    OX_RETURN_FLOATS(-OX_LANE(x, i));
}

OX_INLINE ox_vf ox_vf_abs(ox_vf x)
{
    OX_RETURN_FLOATS(ox_f32_of_bits(ox_bits_of_f32(OX_LANE(x, i)) & 0x7fffffffu));
}

OX_INLINE ox_vf ox_vf_sqrt(ox_vf x)
{
    OX_RETURN_FLOATS(sqrtf(OX_LANE(x, i)));
}

OX_INLINE ox_vf ox_vf_floor(ox_vf x)
{
    OX_RETURN_FLOATS(floorf(OX_LANE(x, i)));
}

OX_INLINE ox_vf ox_vf_ceil(ox_vf x)
{
    OX_RETURN_FLOATS(ceilf(OX_LANE(x, i)));
}

OX_INLINE ox_vf ox_vf_round(ox_vf x)
{
    OX_RETURN_FLOATS(rintf(OX_LANE(x, i)));
}

/* A NaN wins. */
OX_INLINE ox_vf ox_vf_min(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(ox_min_f32(OX_LANE(a, i), OX_LANE(b, i)));
}

/* A NaN wins. */
OX_INLINE ox_vf ox_vf_max(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(ox_max_f32(OX_LANE(a, i), OX_LANE(b, i)));
}

/* The maximum, where b is not a NaN. */
OX_INLINE ox_vf ox_vf_at_least(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(a, i) < OX_LANE(b, i) ? OX_LANE(b, i) : OX_LANE(a, i));
}

/* The minimum, where b is not a NaN. */
OX_INLINE ox_vf ox_vf_at_most(ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(b, i) < OX_LANE(a, i) ? OX_LANE(b, i) : OX_LANE(a, i));
}

/* Across lanes */

OX_INLINE float ox_vf_sum(ox_vf x)
{
    float sum = OX_LANE(x, 0);
    for (int i = 1; i < OX_VF_LANES; i++)
        sum += OX_LANE(x, i);
    return sum;
}

/* A NaN may or may not win. */
OX_INLINE float ox_vf_largest(ox_vf x)
{
    float largest = OX_LANE(x, 0);
    for (int i = 1; i < OX_VF_LANES; i++)
        largest = largest < OX_LANE(x, i) ? OX_LANE(x, i) : largest;
    return largest;
}

/* Of as many rows as there are lanes. */
OX_INLINE void ox_vf_transpose(ox_vf *rows)
{
    for (int i = 1; i < OX_VF_LANES; i++) {
        for (int j = 0; j < i; j++) {
            float below = OX_LANE(rows[i], j);
            OX_LANE(rows[i], j) = OX_LANE(rows[j], i);
            OX_LANE(rows[j], i) = below;
        }
    }
}

/* Truths: all bits of a lane, or none */

OX_INLINE ox_vm ox_vf_equal(ox_vf a, ox_vf b)
{
    OX_RETURN_INTEGERS(-(OX_LANE(a, i) == OX_LANE(b, i)));
}

OX_INLINE ox_vm ox_vf_less(ox_vf a, ox_vf b)
{
    OX_RETURN_INTEGERS(-(OX_LANE(a, i) < OX_LANE(b, i)));
}

OX_INLINE ox_vm ox_vf_less_equal(ox_vf a, ox_vf b)
{
    OX_RETURN_INTEGERS(-(OX_LANE(a, i) <= OX_LANE(b, i)));
}

OX_INLINE ox_vf ox_vf_select(ox_vm c, ox_vf a, ox_vf b)
{
    OX_RETURN_FLOATS(OX_LANE(c, i) ? OX_LANE(a, i) : OX_LANE(b, i));
}

OX_INLINE ox_vm ox_vm_first(int count)
{
    OX_RETURN_INTEGERS(-(i < count));
}

OX_INLINE ox_vm ox_vi_nonzero(ox_vi x)
{
    OX_RETURN_INTEGERS(-(OX_LANE(x, i) != 0));
}

#define ox_vm_and ox_vi_and

#define ox_vm_or ox_vi_or

#define ox_vm_xor ox_vi_xor

OX_INLINE ox_vm ox_vm_not(ox_vm x)
{
    OX_RETURN_INTEGERS(~OX_LANE(x, i));
}

/* Integers */

OX_INLINE ox_vi ox_vi_set(int32_t x)
{
    OX_RETURN_INTEGERS(x);
}

OX_INLINE ox_vi ox_vi_load_i8(const int8_t *p)
{
    OX_RETURN_INTEGERS(p[i]);
}

OX_INLINE ox_vi ox_vi_load_u8(const uint8_t *p)
{
    OX_RETURN_INTEGERS(p[i]);
}

OX_INLINE ox_vi ox_vi_load_i16(const int16_t *p)
{
    OX_RETURN_INTEGERS(p[i]);
}

OX_INLINE ox_vi ox_vi_load_u16(const uint16_t *p)
{
    OX_RETURN_INTEGERS(p[i]);
}

OX_INLINE ox_vi ox_vi_load_i32(const int32_t *p)
{
    OX_RETURN_INTEGERS(p[i]);
}

/* Keeps each lane's low bits. */
OX_INLINE void ox_vi_store_8(void *p, ox_vi x)
{
    for (int i = 0; i < OX_VF_LANES; i++)
        ((uint8_t *)p)[i] = (uint8_t)OX_LANE(x, i);
}

/* Keeps each lane's low bits. */
OX_INLINE void ox_vi_store_16(void *p, ox_vi x)
{
    for (int i = 0; i < OX_VF_LANES; i++)
        ((uint16_t *)p)[i] = (uint16_t)OX_LANE(x, i);
}

OX_INLINE void ox_vi_store_32(void *p, ox_vi x)
{
    memcpy(p, &x, OX_VF_LANES * sizeof(int32_t));
}

/* Wraps. */
OX_INLINE ox_vi ox_vi_add(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS((int32_t)((uint32_t)OX_LANE(a, i) + (uint32_t)OX_LANE(b, i)));
}

/* Wraps. */
OX_INLINE ox_vi ox_vi_sub(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS((int32_t)((uint32_t)OX_LANE(a, i) - (uint32_t)OX_LANE(b, i)));
}

OX_INLINE ox_vi ox_vi_and(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS(OX_LANE(a, i) & OX_LANE(b, i));
}

OX_INLINE ox_vi ox_vi_or(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS(OX_LANE(a, i) | OX_LANE(b, i));
}

OX_INLINE ox_vi ox_vi_xor(ox_vi a, ox_vi b)
{
    OX_RETURN_INTEGERS(OX_LANE(a, i) ^ OX_LANE(b, i));
}

OX_INLINE ox_vi ox_vi_shift_left(ox_vi x, int bits)
{
    OX_RETURN_INTEGERS((int32_t)((uint32_t)OX_LANE(x, i) << bits));
}

/* Copies the sign. */
OX_INLINE ox_vi ox_vi_shift_right(ox_vi x, int bits)
{
    OX_RETURN_INTEGERS(OX_LANE(x, i) >> bits);
}

OX_INLINE ox_vf ox_vf_of_vi(ox_vi x)
{
    OX_RETURN_FLOATS((float)OX_LANE(x, i));
}

OX_INLINE ox_vf ox_vf_of_f16(ox_vi codes)
{
    OX_RETURN_FLOATS(ox_f16_to_f32((uint16_t)OX_LANE(codes, i)));
}

/* Rounds to float16, and widens again. */
OX_INLINE ox_vf ox_vf_through_f16(ox_vf x)
{
    OX_RETURN_FLOATS(ox_f16_to_f32(ox_f32_to_f16(OX_LANE(x, i))));
}

OX_INLINE ox_vi ox_vf_to_f16(ox_vf x)
{
    OX_RETURN_INTEGERS(ox_f32_to_f16(OX_LANE(x, i)));
}

OX_INLINE ox_vi ox_vi_of_bits(ox_vf x)
{
    OX_RETURN_INTEGERS((int32_t)ox_bits_of_f32(OX_LANE(x, i)));
}

OX_INLINE ox_vf ox_vf_of_bits(ox_vi x)
{
    OX_RETURN_FLOATS(ox_f32_of_bits((uint32_t)OX_LANE(x, i)));
}

#endif
