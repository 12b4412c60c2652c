#include "opt/integer/integer_segments.h"

#include <math.h>
#include <stdlib.h>

enum {
    CODES = 1 << 16,
    SLOPE_BITS = 15,
    BLOCK_BITS = 9, /* each block of codes knows its first segment */
    MOST_SEGMENTS = 1024,
};

typedef struct {
    int32_t values[CODES];
    int tolerance;
} Curve;

static int32_t slope_between(const Curve *c, int from, int to)
{
    return (int32_t)trunc(ldexp(c->values[to] - c->values[from], SLOPE_BITS) / (to - from));
}

/* With the arithmetic of follow_segments.c.in. */
static bool is_straight(const Curve *c, int from, int to)
{
    int32_t slope = slope_between(c, from, to);

    for (int code = from; code < to; code++) {
        int32_t rise = ((code - to) * slope + (1 << (SLOPE_BITS - 1))) >> SLOPE_BITS;
        if (abs(c->values[to] + rise - c->values[code]) > c->tolerance)
            return false;
    }
    return true;
}

/* The step doubles while the segment holds, and then halves. */
static int segment_end(const Curve *c, int from)
{
    int to = from + 1, step = 1;

    for (; to + step < CODES && is_straight(c, from, to + step); step *= 2)
        to += step;
    for (; step; step /= 2)
        if (to + step < CODES && is_straight(c, from, to + step))
            to += step;
    return to;
}

/* As a Relu or a Clip has, which then loses nothing. */
static bool has_few_segments(const Curve *c)
{
    enum { FEW = 16 };
    int end = 0;

    for (int count = 0; count < FEW && end < CODES - 1; count++)
        end = segment_end(c, end);
    return end == CODES - 1;
}

Value *follow_segments(Value *x, const Tensor *table)
{
    Module *m = module_of(x);
    Curve *curve = NEW(m->arena, Curve);
    uint16_t ends[MOST_SEGMENTS], firsts[CODES >> BLOCK_BITS];
    int32_t slopes[MOST_SEGMENTS];
    Tensor *values = new_tensor(m->arena, table->type, SHAPE(dim(MOST_SEGMENTS)));
    int count = 0, block = 0;

    for (int code = 0; code < CODES; code++)
        curve->values[code] = (int32_t)tensor_int(table, (uint16_t)(code + type_lowest(x->type)));
    if (type_bits(table->type) == 16 && !has_few_segments(curve))
        curve->tolerance = 1;
    for (int from = 0; from < CODES - 1; from = ends[count++]) {
        if (count == MOST_SEGMENTS)
            return NULL;
        ends[count] = (uint16_t)segment_end(curve, from);
        slopes[count] = slope_between(curve, from, ends[count]);
        set_int(values, count, curve->values[ends[count]]);
        while (block << BLOCK_BITS <= ends[count])
            firsts[block++] = (uint16_t)count;
    }

    Call call = new_call(m, "follow_segments");
    call_input(&call, "x", x);
    call_output(&call, "y", table->type, x->shape);
    call_table(&call, "firsts", TYPE_UINT16, COUNT_OF(firsts), firsts);
    call_table(&call, "ends", TYPE_UINT16, count, ends);
    call_table(&call, "values", table->type, count, values->data);
    call_table(&call, "slopes", TYPE_INT32, count, slopes);
    call_size(&call, "count", element_count(x->shape));
    call_int(&call, "offset", -type_lowest(x->type));
    call_int(&call, "block_bits", BLOCK_BITS);
    call_int(&call, "slope_bits", SLOPE_BITS);
    call_int(&call, "half", 1 << (SLOPE_BITS - 1));
    return finish_call(&call)[0];
}
