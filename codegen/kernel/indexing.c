/* Arithmetic on indices as C text, with what is constant worked out. */
#include <stdlib.h>
#include <string.h>

#include "kernel/writer.h"

const char *sum_of(const Kernel *k, const char *a, const char *b)
{
    int64_t x, y;

    if (read_integer(a, &x) && read_integer(b, &y))
        return size_code(k, dim(x + y));
    if (streq(a, "0") || streq(b, "0"))
        return streq(a, "0") ? b : a;
    return format(k->arena, "%s %c %s", a, *b == '-' ? '-' : '+', b + (*b == '-'));
}

const char *plus(const Kernel *k, const char *base, Dim offset)
{
    return sum_of(k, base, size_code(k, offset));
}

const char *times(const Kernel *k, const char *code, Dim factor)
{
    int64_t number;

    if (read_integer(code, &number))
        return size_code(k, dim_times(factor, number));
    if (dim_is(factor, 0))
        return "0";
    if (dim_is(factor, 1))
        return code;
    return format(k->arena, strpbrk(code, "+-") ? "(%s) * %s" : "%s * %s", code,
                  size_code(k, factor));
}

const char *plus_number(const Kernel *k, int64_t number)
{
    return number ? format(k->arena, " %c %lld", number < 0 ? '-' : '+', llabs(number)) : "";
}

const char *address_code(const Kernel *k, const Operand *operand, const char *index)
{
    return streq(index, "0") ? operand->name : format(k->arena, "&%s[%s]", operand->name, index);
}
