/* Chooses how weights are stored, and writes the code that decodes them. */
#include "kernel/weights/weights.h"

#include <math.h>

enum { F32, BF16, F16, FINITE_F16, E4M3, E5M2, I16, I8, I4, I2, TABLE8, TABLE4, PAIRS };

enum { LARGEST_F16 = 65504 };

static const Decoder decoders[] = {
    [F32] = {TYPE_FLOAT32, 32, "ox_vf_load", NULL, 0},
    [BF16] = {TYPE_BFLOAT16, 16, "ox_vi_load_u16", "ox_vf_of_bf16", 2},
    [F16] = {TYPE_FLOAT16, 16, "ox_vf_load_f16", NULL, 1},
    [FINITE_F16] = {TYPE_FLOAT16, 16, "ox_vf_load_finite_f16", NULL, 1},
    [E4M3] = {TYPE_INT8, 8, "ox_vf_load_e4m3", NULL, 4},
    [E5M2] = {TYPE_INT8, 8, "ox_vf_load_e5m2", NULL, 3},
    [I16] = {TYPE_INT16, 16, "ox_vi_load_i16", "ox_vf_of_vi", 2},
    [I8] = {TYPE_INT8, 8, "ox_vi_load_i8", "ox_vf_of_vi", 2},
    [I4] = {TYPE_INT8, 4, "ox_vf_load_field", NULL, 3},
    [I2] = {TYPE_INT8, 2, "ox_vf_load_field", NULL, 3},
    [TABLE8] = {TYPE_UINT8, 8, "ox_vi_load_u8", "ox_vf_look_up", 2},
    [TABLE4] = {TYPE_INT8, 4, "ox_vi_load_field", "ox_vf_look_up", 3},
    [PAIRS] = {TYPE_INT32, 32, "ox_vi_load_i32", NULL, 0},
};

/* These decode with fp16's exponent bias, and know no infinity or NaN. */
static const struct {
    ElemType type;
    int decoder;
    double unit, largest;
} quick_floats[] = {
    {TYPE_FLOAT16, FINITE_F16, 1, LARGEST_F16}, {TYPE_FLOAT8E4M3FN, E4M3, 256, 448},
    {TYPE_FLOAT8E4M3FNUZ, E4M3, 128, 240},      {TYPE_FLOAT8E5M2, E5M2, 1, 57344},
    {TYPE_FLOAT8E5M2FNUZ, E5M2, 0.5, 28672},
};

static double factor_at(const Tensor *factors, int64_t i, double otherwise)
{
    return factors ? tensor_number(factors, i) : otherwise;
}

static bool is_within(const StoredWeights *w, double limit)
{
    for (int64_t i = 0, count = tensor_count(w->codes); i < count; i++) {
        double code = tensor_number(w->codes, i) - factor_at(w->zeros, i, 0);
        if (!(fabs(code * factor_at(w->scales, i, 1)) <= limit))
            return false;
    }
    return true;
}

static int float_decoder(const KernelPlan *plan, Weights *w)
{
    ElemType type = w->source.codes->type;
    bool is_table_quicker = plan->isa->lanes == 1 && type_bits(type) == 8;

    for (int i = 0; i < COUNT_OF(quick_floats) && !is_table_quicker; i++) {
        if (quick_floats[i].type == type &&
            is_within(&(StoredWeights){.codes = w->source.codes}, quick_floats[i].largest)) {
            w->unit = quick_floats[i].unit;
            return quick_floats[i].decoder;
        }
    }
    if (type_bits(type) <= 8)
        return type_bits(type) == 8 ? TABLE8 : TABLE4;
    return type == TYPE_FLOAT32 ? F32 : type == TYPE_BFLOAT16 ? BF16 : F16;
}

static int integer_decoder(Weights *w)
{
    ElemType type = w->source.codes->type;
    int bits = type_bits(type);

    w->code_shift = is_signed(type) ? 0 : (int64_t)1 << (bits - 1);
    return bits == 16 ? I16 : bits == 8 ? I8 : bits == 4 ? I4 : I2;
}

static bool is_all(const Tensor *factors, double number, double otherwise)
{
    return (!factors || is_uniform(factors)) && factor_at(factors, 0, otherwise) == number;
}

/* Finds the blocks within which the factors do not change, and narrows w->block to suit. */
static Factors find_blocks(const KernelPlan *plan, Weights *w, const Tensor *t, const char *name)
{
    const Matrices *m = &w->matrices;
    int64_t down = m->is_depth_last ? 1 : m->columns, across = m->is_depth_last ? m->depth : 1;
    Factors factors = {.name = name};

    for (int64_t i = 0, count = t ? tensor_count(t) : 0; i < count; i++) {
        int64_t row = i / down % m->depth, column = i / across % m->columns;
        double factor = tensor_number(t, i);
        if (row && factor != tensor_number(t, i - down)) {
            factors.is_blocked = true;
            w->block = common_divisor(w->block, row % m->run);
        }
        if (column && factor != tensor_number(t, i - across))
            factors.column_block = common_divisor(factors.column_block, column);
    }
    if (!factors.column_block)
        factors.column_block = round_up(m->columns, plan->isa->lanes);
    if (factors.column_block % plan->isa->lanes)
        factors.column_block = 1;
    factors.width = ceil_div(round_up(m->columns, plan->isa->lanes), factors.column_block);
    return factors;
}

static void plan_factors(const KernelPlan *plan, Weights *w)
{
    const StoredWeights *source = &w->source;

    if (!is_all(source->zeros, (double)w->code_shift, 0))
        w->zeros = find_blocks(plan, w, source->zeros, "zeros");
    if (!is_all(source->scales, 1 / w->unit, 1))
        w->scales = find_blocks(plan, w, source->scales, "scales");
    if (!w->block && (w->zeros.is_blocked || w->scales.is_blocked))
        w->block = w->matrices.run;
    w->scales_sums = w->scales.name && !w->scales.is_blocked && !source->rounding;
}

bool find_weights(const KernelPlan *plan, const Value *v, Matrices matrices, Weights *w)
{
    StoredWeights source = stored_weights(v);

    if (!source.codes || source.codes->type == TYPE_BOOL)
        return false;
    /* Scaling a sum, and the quick way to round, are sound only while nothing overflows. */
    if ((source.scales || source.rounding) &&
        !is_within(&source, source.rounding == TYPE_FLOAT16 ? LARGEST_F16 : 1e30))
        return false;
    *w = (Weights){"weights", .matrices = matrices, .is_packed = true, .source = source, .unit = 1};
    w->decoder =
        &decoders[is_float(source.codes->type) ? float_decoder(plan, w) : integer_decoder(w)];
    plan_factors(plan, w);
    return true;
}

Weights float_weights(const Tensor *t, Matrices matrices)
{
    return (Weights){.name = "weights",
                     .decoder = &decoders[F32],
                     .matrices = matrices,
                     .is_packed = true,
                     .source.codes = t,
                     .unit = 1};
}

Weights run_time_weights(const char *name, Dim row_stride)
{
    return (Weights){name, &decoders[F32], .row_stride = row_stride};
}

Weights paired_weights(Weights w)
{
    Matrices from = w.matrices;
    int64_t run = ceil_div(from.run, 2);
    Weights paired = {w.name,
                      &decoders[PAIRS],
                      .row_stride = w.row_stride,
                      .is_packed = w.is_packed,
                      .source.codes = w.source.codes,
                      .unit = 1};

    if (w.is_packed) {
        paired.unfolded = from;
        paired.matrices =
            (Matrices){from.count, from.depth / from.run * run, from.columns, run, false};
    }
    return paired;
}

Weights plan_filters(KernelPlan *plan, int64_t groups, int64_t run)
{
    const Value *filters = plan->node->in[IN_WEIGHTS];
    Dim count = filters->shape.dims[0];
    int64_t depth = most_elements(remove_dim(filters->shape, 0));
    Weights weights;

    if (find_weights(plan, filters, (Matrices){groups, depth, count.constant / groups, run, true},
                     &weights))
        return weights;
    plan_strided(plan, filters, "filters");
    plan_scratch(plan, TYPE_FLOAT32, most_elements(filters->shape), "weights");
    return run_time_weights("weights", count);
}

void write_filters(Kernel *k, const Weights *w)
{
    if (w->is_packed)
        return;

    Shape shape = k->node->in[IN_WEIGHTS]->shape;
    Operand filters = kernel_operand(k, "filters");
    Access transposed = dense_access(shape);
    for (int axis = 0; axis < shape.rank; axis++)
        transposed.strides[axis] = axis ? dim_mul(transposed.strides[axis], shape.dims[0]) : dim(1);

    Loops loops = open_loops(k, shape, "i");
    text_line(&k->body, "weights[%s] = %s;", index_code(k, &loops, &transposed),
              element_at(k, &loops, &filters));
    close_loops(k, &loops);
}

bool is_plain(const Weights *w)
{
    return w->is_packed && w->decoder == &decoders[F32] && !w->zeros.name && !w->scales.name &&
           !w->source.rounding;
}

bool is_paired(const Weights *w)
{
    return w->decoder == &decoders[PAIRS];
}

bool is_looked_up(const Weights *w)
{
    return w->decoder == &decoders[TABLE8] || w->decoder == &decoders[TABLE4];
}

int vectors_per_load(const Weights *w)
{
    return type_bits(w->decoder->type) / w->decoder->bits;
}

Dim panel_stride(const Isa *isa, const Weights *w, int vectors)
{
    return w->is_packed ? dim(ceil_div(vectors, vectors_per_load(w)) * isa->lanes) : w->row_stride;
}

int64_t block_count(const Weights *w, const Factors *factors)
{
    const Matrices *m = &w->matrices;

    return factors->is_blocked ? m->depth / m->run * ceil_div(m->run, w->block) : 1;
}

const char *factor_code(const Kernel *k, const Weights *w, const Factors *factors, WeightPlace at)
{
    if (!factors->name)
        return NULL;

    const char *row = sum_of(k, times(k, at.matrix, dim(block_count(w, factors))),
                             factors->is_blocked ? at.block : "0");
    const char *start = times(k, row, dim(factors->width));
    if (factors->column_block == 1)
        return format(k->arena, "ox_vf_load(&%s[%s])", factors->name, sum_of(k, start, at.column));
    if (factors->width > 1)
        start =
            sum_of(k, start, format(k->arena, "(%s) / %" PRId64, at.column, factors->column_block));
    return format(k->arena, "ox_vf_set(%s[%s])", factors->name, start);
}

const char *weight_code(const Kernel *k, const Weights *w, WeightVector v)
{
    const Decoder *d = w->decoder;
    const char *index = sum_of(k, v.row, v.column);

    if (!w->is_packed && !is_paired(w))
        return load_floats_at(k, v.array, index, v.lanes);

    const char *code =
        vectors_per_load(w) > 1
            ? format(k->arena, "%s(&%s[%s], %s, %d)", d->load, v.array, v.row, v.column, d->bits)
            : format(k->arena, "%s(&%s[%s])", d->load, v.array, index);
    if (is_looked_up(w))
        code = format(k->arena, "%s(table, %s, %d)", d->convert, code, d->bits);
    else if (d->convert)
        code = format(k->arena, "%s(%s)", d->convert, code);
    if (v.zero)
        code = format(k->arena, "ox_vf_sub(%s, %s)", code, v.zero);
    if (v.scale)
        code = format(k->arena, "ox_vf_mul(%s, %s)", code, v.scale);
    if (w->source.rounding)
        code =
            format(k->arena, "ox_vf_round_to_%s(%s)", type_info(w->source.rounding)->codec, code);
    return code;
}
