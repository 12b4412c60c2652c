/* quantize(softmax(dequantize(q))) -> a table of exponentials and integer divisions. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

/* Up to this length, 32-bit sums leave each exponential enough bits for an 8-bit result. */
enum { LONGEST_NARROW_ROW = 1024 };
/* Each exponential is off by up to 2^-30 of the largest, and a row must not add that up to a step.
 */
enum { POWER_BITS = 29, TABLE_SIZE = 256, RECIPROCAL_BITS = 12 };

/* exp(-i * step) * 2^bits for each byte i, up to the first zero. Returns the last index. */
static int add_exponentials(Call *call, const char *name, double step, int bits)
{
    uint32_t table[TABLE_SIZE];
    int count = 0;

    do
        table[count] = (uint32_t)rint(ldexp(exp(-count * step), bits));
    while (table[count++] && count < TABLE_SIZE);
    call_table(call, name, TYPE_UINT32, count, table);
    return count - 1;
}

static Value *integer_softmax(Node *n, void *data)
{
    Quantizer y;
    Quantized x;

    (void)data;
    if (!match_quantizer(n, &y))
        return NULL;

    const Node *layer = sole_producer(y.x, PRIM_SOFTMAX);
    if (!layer || layer->normalization.is_logarithmic || !match_quantized(layer->in[0], &x) ||
        y.scale >= 0.5 || y.scale < ldexp(1, -type_bits(y.type) - 3))
        return NULL;

    Shape shape = y.x->shape;
    Dim length = dim_at(shape, -1);
    if (dim_high(length) > (int64_t)1 << (POWER_BITS - max64(type_bits(y.type), 10)))
        return NULL;

    bool has_two_bytes = type_bits(x.q->type) == 16;
    bool is_wide =
        dim_high(length) > LONGEST_NARROW_ROW || type_bits(y.type) == 16 || has_two_bytes;
    int bits = is_wide ? 31 : largest_shift((double)dim_high(length) + 1, 0x1p32, 31);

    Call call = new_call(module_of(x.q), "quantized_softmax");
    call_input(&call, "x", x.q);
    call_int(&call, "last", add_exponentials(&call, "powers", x.scale, bits));
    call_int(&call, "has_two_bytes", has_two_bytes);
    if (has_two_bytes)
        call_int(&call, "last_coarse", add_exponentials(&call, "coarse", 256 * x.scale, bits));
    call_output(&call, "y", y.type, shape);
    call_size(&call, "count", element_count(shape));
    call_size(&call, "length", length);
    call_int(&call, "is_wide", is_wide);
    call_text(&call, "sum_type", is_wide ? "uint64_t" : "uint32_t");
    call_int(&call, "scale", (int64_t)rint(ldexp(y.scale, 32)));
    call_int(&call, "reciprocal", (int64_t)rint(ldexp(1 / y.scale, RECIPROCAL_BITS)));
    call_int(&call, "reciprocal_bits", RECIPROCAL_BITS);
    call_quantizer(&call, &y);

    Value *result = finish_call(&call)[0];
    inherit_origins(result->node, layer);
    return result;
}

bool pass_integer_softmax(Graph *g)
{
    return rewrite_each(g, integer_softmax, NULL);
}
