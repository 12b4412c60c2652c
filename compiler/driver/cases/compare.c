#include "driver/cases/compare.h"

#include <inttypes.h>
#include <math.h>

static double float_error(double got, double want)
{
    if (isnan(got) || isnan(want))
        return isnan(got) && isnan(want) ? 0 : INFINITY;
    return got == want ? 0 : fabs(got - want);
}

/* Infinite where no number says how far apart they are. */
static double element_error(const Tensor *got, const Tensor *want, int64_t i)
{
    if (is_string(want->type))
        return streq(tensor_string(got, i), tensor_string(want, i)) ? 0 : INFINITY;

    Scalar a = load_scalar(got->type, got->data, i), b = load_scalar(want->type, want->data, i);
    if (is_float(want->type))
        return float_error(a.f, b.f);
    if (want->type == TYPE_BOOL)
        return a.i == b.i ? 0 : INFINITY;

    bool is_below = want->type == TYPE_UINT64 ? (uint64_t)a.i < (uint64_t)b.i : a.i < b.i;
    return (double)(is_below ? (uint64_t)b.i - (uint64_t)a.i : (uint64_t)a.i - (uint64_t)b.i);
}

double relative_tolerance(Tolerance tolerance, ElemType type)
{
    return tolerance.rtol >= 0 ? tolerance.rtol : type == TYPE_BFLOAT16 ? 0x1p-6 : 1e-3;
}

static const char *compare_tensors(Arena *arena, const Tensor *got, const Tensor *want,
                                   Tolerance tolerance, double *largest_error)
{
    double rtol = relative_tolerance(tolerance, want->type);
    int64_t count = tensor_count(want), differing = 0, first = 0;

    if (got->type != want->type || !shape_equal(got->shape, want->shape))
        return format(arena, "got %s, but expected %s", type_text(arena, got->type, got->shape),
                      type_text(arena, want->type, want->shape));
    for (int64_t i = 0; i < count; i++) {
        double error = element_error(got, want, i);
        double relative = is_float(want->type) ? rtol * fabs(tensor_number(want, i)) : 0;
        *largest_error = fmax(*largest_error, error);
        if (isinf(error) || error > tolerance.atol + relative) {
            first = differing ? first : i;
            differing++;
        }
    }
    if (!differing)
        return NULL;
    return format(
        arena, "%" PRId64 " of %" PRId64 " differ; at %" PRId64 " got %s, but expected %s",
        differing, count, first, element_text(arena, got, first), element_text(arena, want, first));
}

const char *compare_data(Arena *arena, const Datum *got, const Datum *want, Tolerance tolerance,
                         double *largest_error)
{
    if (got->is_absent != want->is_absent)
        return got->is_absent ? "it is absent" : "it should be absent";
    if (got->tensors.count != want->tensors.count)
        return format(arena, "got %d tensors, but expected %d", got->tensors.count,
                      want->tensors.count);
    for (int i = 0; i < want->tensors.count; i++) {
        const char *difference = compare_tensors(arena, got->tensors.items[i],
                                                 want->tensors.items[i], tolerance, largest_error);
        if (difference)
            return difference;
    }
    return NULL;
}
