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

static bool has_bare_sum(const char *code)
{
    for (int depth = 0; *code; code++) {
        depth += (*code == '(') - (*code == ')');
        if (!depth && strchr("+-", *code))
            return true;
    }
    return false;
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
    return format(k->arena, has_bare_sum(code) ? "(%s) * %s" : "%s * %s", code,
                  size_code(k, factor));
}

static const char *divided(const Kernel *k, const char *code, char symbol, Dim divisor)
{
    int64_t number;

    if (read_integer(code, &number) && is_fixed(divisor) && divisor.constant)
        return size_code(
            k, dim(symbol == '/' ? number / divisor.constant : number % divisor.constant));
    return format(k->arena, has_bare_sum(code) ? "(%s) %c %s" : "%s %c %s", code, symbol,
                  size_code(k, divisor));
}

const char *quotient_of(const Kernel *k, const char *code, Dim divisor)
{
    return dim_is(divisor, 1) ? code : divided(k, code, '/', divisor);
}

const char *remainder_of(const Kernel *k, const char *code, Dim divisor)
{
    return dim_is(divisor, 1) ? "0" : divided(k, code, '%', divisor);
}

const char *plus_number(const Kernel *k, int64_t number)
{
    return number ? format(k->arena, " %c %lld", number < 0 ? '-' : '+', llabs(number)) : "";
}

const char *address_code(const Kernel *k, const Operand *operand, const char *index)
{
    return streq(index, "0") ? operand->name : format(k->arena, "&%s[%s]", operand->name, index);
}
