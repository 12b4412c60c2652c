/* Numbers and statuses as C. */
#include <math.h>

#include "c/unit.h"

static const struct {
    const char *macro, *meaning;
} statuses[STATUS_COUNT] = {
    [STATUS_OK] = {"OK", "success"},
    [STATUS_BAD_DIMENSION] = {"ERROR_DIMENSION", "a dimension is out of range, or two disagree"},
    [STATUS_BAD_INDEX] = {"ERROR_INDEX", "an index is out of range"},
    [STATUS_NO_CAPACITY] = {"ERROR_CAPACITY",
                            "a sequence, a string or a loop is over its capacity"},
    [STATUS_BAD_VALUE] = {"ERROR_VALUE", "an input has a value that an operator does not allow"},
    [STATUS_BAD_WEIGHTS] = {"ERROR_WEIGHTS", "the weights file is not set, or is not this model's"},
    [STATUS_CUSTOM_FAILED] = {"ERROR_CUSTOM", "a custom operator's function failed"},
    [STATUS_CANCELLED] = {"ERROR_CANCELLED", "the poll function cancelled the run"},
};

const char *status_macro(const Unit *u, Status status)
{
    return format(u->arena, "%s_%s", u->macro_prefix, statuses[status].macro);
}

const char *status_meaning(Status status)
{
    return status < STATUS_COUNT ? statuses[status].meaning : "an unknown status";
}

/* Short decimals are exact and easy to read. Anything else is in hex, which every compiler reads
 * to the same bits. */
static const char *float_literal(Arena *arena, double x, const char *suffix)
{
    if (isnan(x))
        return "NAN";
    if (isinf(x))
        return x < 0 ? "-INFINITY" : "INFINITY";
    if (fabs(x) < 1e6 && x * 16 == floor(x * 16))
        return format(arena, x == floor(x) ? "%.1f%s" : "%.10g%s", x, suffix);
    return format(arena, "%a%s", x, suffix);
}

const char *literal(Arena *arena, ElemType type, Scalar value)
{
    if (is_float(type))
        return float_literal(arena, value.f, type == TYPE_FLOAT64 ? "" : "f");
    if (type == TYPE_UINT64 || type == TYPE_UINT32)
        return format(arena, "%" PRIu64 "%s", (uint64_t)value.i, type == TYPE_UINT64 ? "ull" : "u");
    if (type_bits(type) >= 32 && value.i == type_lowest(type))
        return type == TYPE_INT64 ? "INT64_MIN" : "INT32_MIN";
    return format(arena, "%" PRId64 "%s", value.i, value.i == (int32_t)value.i ? "" : "ll");
}
