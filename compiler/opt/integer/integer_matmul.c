/* quantize(matmul(dequantize(a), dequantize(b))) -> a product of integers, rounded once.
 *
 * For what can't become a convolution: chiefly two activations, as in attention. */
#include <math.h>

#include "opt/integer/quantized.h"
#include "opt/passes.h"

enum { WIDEST_TILE = 4 };

/* How many columns are summed together. */
static int choose_tile(Dim columns)
{
    int tile = WIDEST_TILE;

    while (tile > 1 && !dim_is(dim_mod(columns, dim(tile)), 0))
        tile--;
    return tile;
}

static Value *integer_matmul(const Node *layer, const Quantizer *y)
{
    Quantized a, b;

    if (layer->prim != PRIM_MATMUL || layer->in[IN_BIAS] ||
        !match_quantized(layer->in[IN_DATA], &a) || !match_quantized(layer->in[IN_WEIGHTS], &b))
        return NULL;

    /* The multiplier must be precise to a quarter of a step, and its products must fit. */
    Shape shape = layer->out[0]->shape;
    Dim inner = dim_at(a.q->shape, -1), columns = dim_at(shape, -1);
    int a_bits = type_bits(a.q->type);
    double reach = ldexp((double)dim_high(inner), a_bits + type_bits(b.q->type));
    double factor = a.scale * b.scale / y->scale;
    int shift = largest_shift(factor, fmin(INT32_MAX, 0x1p62 / reach), 62);
    if (!dim_high(inner) || !shift || ldexp(factor, shift) < ldexp(1, type_bits(y->type) + 2))
        return NULL;

    int64_t multiplier = (int64_t)rint(ldexp(factor, shift));
    Rounding rounding = rounding_for(y, shift);
    allow_for_ties_of(&rounding, a.scale * b.scale, y->scale, multiplier);

    Call call = new_call(layer->graph->module, "quantized_matmul");
    call_input(&call, "a", a.q);
    call_input(&call, "b", swap_axes(b.q, -2, -1));
    call_output(&call, "y", y->type, shape);
    call_scratch(&call, "row", a_bits == 8 ? TYPE_INT16 : TYPE_INT32, dim_high(inner));
    call_size(&call, "batch", element_count(sub_shape(shape, 0, -2)));
    call_size(&call, "rows", dim_at(shape, -2));
    call_size(&call, "inner", inner);
    call_size(&call, "columns", columns);
    call_int(&call, "tile", choose_tile(columns));
    call_text(&call, "sum_type", 2 * reach < INT32_MAX ? "int32_t" : "int64_t");
    call_int(&call, "a_zero", a.zero);
    call_int(&call, "b_zero", b.zero);
    call_int(&call, "multiplier", multiplier);
    call_int(&call, "has_ties", rounding.has_ties);
    call_int(&call, "margin", rounding.margin);
    call_int(&call, "shift", shift);
    call_quantizer(&call, y);
    return finish_call(&call)[0];
}

static Value *quantize_products(Node *n, void *data)
{
    (void)data;
    return quantize_layers(n, integer_matmul);
}

bool pass_integer_matmul(Graph *g)
{
    return rewrite_each(g, quantize_products, NULL);
}
