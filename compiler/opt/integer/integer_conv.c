/* quantize(conv(dequantize(x), dequantize(W)) + b) -> requantize(conv(x, W) + b), in integers
 *
 * A matmul by constant weights becomes a 1x1 convolution, so integer kernels know one primitive.
 * The result is within one step of ONNX's, which rounds each product to float. */
#include "opt/integer/integer_conv.h"

#include <math.h>
#include <stdlib.h>

#include "opt/layout/views.h"
#include "opt/passes.h"

/* The shift that tuned kernels requantise by, and one that only an epilogue takes. */
enum { KERNELS_SHIFT = 32, FINEST_SHIFT = 56 };

/* The parameter of each channel, or NULL if it varies within one. */
static const Tensor *per_channel(Value *parameter)
{
    Shape shape = parameter->shape;
    Value *compact = without_broadcast(parameter);
    const Tensor *given = known_tensor(compact);

    if (!given || !tensor_count(given))
        return NULL;

    Tensor *firsts = new_tensor(module_of(parameter)->arena, given->type, SHAPE(shape.dims[0]));
    int64_t rows = given->shape.dims[0].constant, width = tensor_count(given) / rows;
    for (int64_t i = 0; i < tensor_count(given); i++)
        if (tensor_number(given, i) != tensor_number(given, i - i % width))
            return NULL;
    for (int64_t c = 0; c < tensor_count(firsts); c++)
        copy_element(firsts, c, given, c % rows * width);
    return firsts;
}

/* Shifts a channel into int8, by its whole zero point if that fits. */
static void store_channel(Filters *f, const Tensor *given, int64_t c, int32_t zero)
{
    int64_t shift = zero, spacing = f->spacing, half = 128 / spacing;

    for (int64_t i = c * f->taps; i < (c + 1) * f->taps; i++)
        if (tensor_int(given, i) - zero < -half || tensor_int(given, i) - zero >= half)
            shift = is_signed(given->type) ? 0 : half;
    for (int64_t i = c * f->taps; i < (c + 1) * f->taps; i++)
        set_int(f->weights, i, (tensor_int(given, i) - shift) * spacing);
    f->zeros[c] = (int32_t)((zero - shift) * spacing);
    f->has_zeros |= f->zeros[c] != 0;
}

bool match_filters(Value *weights, Filters *f)
{
    Arena *arena = module_of(weights)->arena;
    Value *operands[3];

    if (!dequantize_operands(weights, operands) || !is_constant(operands[0]) ||
        (type_bits(operands[0]->type) != 8 && type_bits(operands[0]->type) != 4))
        return false;

    const Tensor *scales = per_channel(operands[1]), *zeros = per_channel(operands[2]);
    const Tensor *given = scales && zeros ? known_tensor(operands[0]) : NULL;
    if (!given || !tensor_count(given))
        return false;

    int64_t channels = given->shape.dims[0].constant;
    *f = (Filters){new_tensor(arena, TYPE_INT8, given->shape), channels,
                   tensor_count(given) / channels, NEW_ARRAY(arena, double, channels),
                   .zeros = NEW_ARRAY(arena, int32_t, channels)};
    /* A 4-bit weight takes the high half of its byte, which is how kernels know to pack it. */
    f->spacing = 1 << (8 - type_bits(given->type));
    for (int64_t c = 0; c < channels; c++) {
        f->scales[c] = tensor_number(scales, c) / f->spacing;
        store_channel(f, given, c, (int32_t)tensor_int(zeros, c));
        if (!isnormal(f->scales[c]))
            return false;
    }
    return true;
}

/* Gives up packing, for sums that are 16 times smaller. */
static void close_spacing(Filters *f)
{
    for (int64_t i = 0; i < f->channels * f->taps; i++)
        set_int(f->weights, i, tensor_int(f->weights, i) / f->spacing);
    for (int64_t c = 0; c < f->channels; c++) {
        f->scales[c] *= f->spacing;
        f->zeros[c] /= f->spacing;
    }
    f->spacing = 1;
}

/* The bias in units of the sum. NULL if it is absurd, or if those units are so coarse that it moves
 * by over half a step. *reach is the most that any sum can be in magnitude, even where a kernel has
 * folded the input's zero point into the bias. */
static Tensor *integer_bias(Arena *arena, const Tensor *given, const Quantized *x, const Filters *f,
                            const Quantizer *y, double *reach)
{
    double largest_input = fmax(-(double)type_lowest(x->q->type), (double)type_highest(x->q->type));
    double *sums = NEW_ARRAY(arena, double, f->channels);

    *reach = 0;
    for (int64_t c = 0; c < f->channels; c++) {
        double exact = given ? tensor_number(given, c) : 0, unit = x->scale * f->scales[c];
        double magnitude = 0;
        sums[c] = rint(exact / unit);
        if (fabs(sums[c] * unit - exact) > y->scale / 2)
            return NULL;

        double folded = sums[c];
        for (int64_t i = c * f->taps; i < (c + 1) * f->taps; i++) {
            int weight = (int)((const int8_t *)f->weights->data)[i];
            folded -= (double)x->zero * (weight - f->zeros[c]);
            magnitude += abs(weight) + abs(f->zeros[c]);
        }
        if (!(fabs(folded) < 0x1p50))
            return NULL;
        *reach = fmax(*reach, fabs(folded) + magnitude * largest_input);
    }

    Tensor *bias =
        new_tensor(arena, *reach < INT32_MAX ? TYPE_INT32 : TYPE_INT64, SHAPE(dim(f->channels)));
    for (int64_t c = 0; c < f->channels; c++)
        set_int(bias, c, (int64_t)sums[c]);
    return bias;
}

/* Returns the multipliers; NULL if fixed point would cost more than a quarter of a step. */
static const Tensor *choose_rounding(Arena *arena, const Quantized *x, const Filters *f,
                                     const Quantizer *y, double reach, int shift, Rounding *r)
{
    int32_t *multipliers = NEW_ARRAY(arena, int32_t, f->channels);
    double largest = 0;

    for (int64_t c = 0; c < f->channels; c++)
        largest = fmax(largest, fabs(x->scale * f->scales[c] / y->scale));
    while (shift < 62 && reach > ldexp(1, shift - 1))
        shift++;
    shift = largest_shift(largest, INT32_MAX, shift);
    if (!shift || reach > ldexp(1, shift - 1) || reach * ldexp(largest, shift) > 0x1p62)
        return NULL;
    *r = rounding_for(y, shift);
    for (int64_t c = 0; c < f->channels; c++) {
        double unit = x->scale * f->scales[c];
        multipliers[c] = (int32_t)rint(ldexp(unit / y->scale, shift));
        allow_for_ties_of(r, unit, y->scale, multipliers[c]);
    }
    return tensor_of(arena, TYPE_INT32, f->channels, multipliers);
}

/* The kernels multiply signed 16-bit numbers. */
static Quantized as_signed(Quantized x)
{
    if (x.q->type == TYPE_UINT16) {
        x.q = cast(with_number(S_ADD, cast(x.q, TYPE_INT32), INT16_MIN), TYPE_INT16);
        x.zero += INT16_MIN;
    }
    return x;
}

/* Where `rows` is a flattened transpose, as after a convolution, gives the rows in the order that
 * they lie in, and moves the weights to match. */
static Value *without_transpose(Value *rows, Value **weights)
{
    Value *image = is_reshape(rows) ? rows->node->in[0] : rows;
    int rank = image->shape.rank;

    if (rank < 3 || !shape_is_fixed(sub_shape(image->shape, 1, rank)) ||
        !dim_equal(image->shape.dims[0], rows->shape.dims[0]) || !produced_by(image, PRIM_VIEW))
        return rows;

    Value *stored = move_axis(image, 1, -1);
    if (spread_of(stored) != SPREAD_DENSE)
        return rows;

    Shape shape = (*weights)->shape;
    *weights = reshape(*weights, with_dim(image->shape, 0, shape.dims[0]));
    *weights = reshape(move_axis(*weights, 1, -1), shape);
    return reshape(stored, rows->shape);
}

static Value *as_convolution(const Node *layer, Value *x, Value *weights, Value *bias)
{
    if (layer->prim == PRIM_CONV)
        return conv(x, weights, bias, layer->conv.window, layer->conv.groups);

    Dim rows = x->shape.dims[0], inner = x->shape.dims[1];
    Window single = {2, {{1, 1, 1, .outputs = rows}, {1, 1, 1, .outputs = dim(1)}}};
    x = without_transpose(x, &weights);
    x = reshape(x, SHAPE(dim(1), rows, dim(1), inner));
    weights = reshape(weights, SHAPE(weights->shape.dims[0], dim(1), dim(1), inner));
    return conv(x, weights, bias, &single, 1);
}

Value *integer_convolution(const Node *layer, Value *x, Value *zero, const Filters *f,
                           const Tensor *bias)
{
    Module *m = module_of(x);
    Value *weights = constant(m, f->weights), *biases = bias ? constant(m, bias) : NULL;
    Value *zeros =
        f->has_zeros ? constant(m, tensor_of(m->arena, TYPE_INT32, f->channels, f->zeros)) : NULL;
    Value *sums = with_zero_points(as_convolution(layer, x, weights, biases), zero, zeros,
                                   bias ? bias->type : TYPE_INT32);

    inherit_origins(sums->node, layer);
    return sums;
}

/* Where the output has few steps, each matters, and a bias that is rounded to whole units of the
 * sum would move too many results by one. */
static bool needs_fine_bias(const Tensor *given, const Tensor *whole, const Quantized *x,
                            const Filters *f, const Quantizer *y)
{
    enum { FEW_STEPS = 64 };

    if (!given || y->high - y->low >= FEW_STEPS || type_bits(x->q->type) != 8)
        return false;
    for (int64_t c = 0; c < f->channels; c++)
        if (fabs(tensor_number(whole, c) * x->scale * f->scales[c] - tensor_number(given, c)) >
            ldexp(y->scale, -16))
            return true;
    return false;
}

/* Adds the bias in the epilogue instead, with as many bits of fraction as int32 has room for. */
static Value *with_fine_bias(const Node *layer, const Tensor *given, const Quantized *x,
                             const Filters *f, const Quantizer *y, double reach)
{
    Module *m = layer->graph->module;
    int bits = largest_shift(reach + 1, 0x1p30, 30);
    Quantized finer = {x->q, ldexp(x->scale, -bits), x->zero};
    Rounding *r = NEW(m->arena, Rounding);
    const Tensor *multipliers = choose_rounding(m->arena, &finer, f, y, 0x1p30, FINEST_SHIFT, r);

    if (!bits || !multipliers)
        return NULL;

    Tensor *bias = new_tensor(m->arena, TYPE_INT32, SHAPE(dim(f->channels)));
    for (int64_t c = 0; c < f->channels; c++)
        set_int(bias, c, (int64_t)rint(tensor_number(given, c) / (finer.scale * f->scales[c])));

    Value *sums = integer_convolution(layer, x->q, integer(m, x->q->type, x->zero), f, NULL);
    sums = with_number(S_MUL, sums, ldexp(1, bits));
    sums = add(sums, constant(m, bias));
    return requantize(sums, constant(m, multipliers), r, y->type);
}

static Value *integer_conv(const Node *layer, const Quantizer *y)
{
    Module *m = layer->graph->module;
    Quantized x;
    Filters f;
    double reach;

    if (layer->prim != PRIM_CONV && !(layer->prim == PRIM_MATMUL && layer->out[0]->shape.rank == 2))
        return NULL;

    const Tensor *given_bias = layer->in[IN_BIAS] ? known_tensor(layer->in[IN_BIAS]) : NULL;
    if ((layer->in[IN_BIAS] && !given_bias) || !match_quantized(layer->in[IN_DATA], &x) ||
        !match_filters(move_axis(layer->in[IN_WEIGHTS], weight_channel_axis(layer), 0), &f))
        return NULL;
    x = as_signed(x);

    const Tensor *bias = integer_bias(m->arena, given_bias, &x, &f, y, &reach);
    if (bias && bias->type == TYPE_INT64 && f.spacing > 1) { /* which no tuned kernel takes */
        close_spacing(&f);
        bias = integer_bias(m->arena, given_bias, &x, &f, y, &reach);
    }
    if (!bias)
        return NULL;

    Value *fine = needs_fine_bias(given_bias, bias, &x, &f, y)
                      ? with_fine_bias(layer, given_bias, &x, &f, y, reach)
                      : NULL;
    if (fine)
        return fine;

    Rounding *r = NEW(m->arena, Rounding);
    const Tensor *multipliers = choose_rounding(m->arena, &x, &f, y, reach, KERNELS_SHIFT, r);
    if (!multipliers)
        return NULL;

    Value *sums = integer_convolution(layer, x.q, integer(m, x.q->type, x.zero), &f, bias);
    return requantize(sums, constant(m, multipliers), r, y->type);
}

Value *rule_integer_conv(Node *n)
{
    return quantize_layers(n, integer_conv);
}
