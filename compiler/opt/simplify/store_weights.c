/* --store-weights: replaces large float32 weights by narrower ones, and their decoding.
 *
 * This is the one pass that changes results by more than rounding. It runs after BatchNorm has been
 * folded in, so each weight is rounded once. */
#include <float.h>
#include <math.h>

#include "ir/magnitudes.h"
#include "opt/layout/views.h"
#include "opt/passes.h"

enum { FEWEST_WEIGHTS = 512, FEWEST_PER_SCALE = 8 };

typedef struct {
    const char *name;
    ElemType type;
    bool is_scaled;
    int block; /* weights to a scale, if that divides a channel's; else a channel has one */
} Format;

static const Format formats[] = {
    {"bf16", TYPE_BFLOAT16, false, 0},
    {"fp16", TYPE_FLOAT16, false, 0},
    {"fp8e4m3fn", TYPE_FLOAT8E4M3FN, true, 0},
    {"fp8e5m2", TYPE_FLOAT8E5M2, true, 0},
    {"int8", TYPE_INT8, true, 0},
    {"int4", TYPE_INT4, true, 32},
};

/* Weights as [outer, depth, inner], where each run along `depth` has one scale. */
typedef struct {
    int64_t outer, depth, inner;
    Shape shape, scale_shape; /* how the decoding sees the weights and the scales */
} Grouping;

typedef struct {
    const Format *format;
    Table decoded[2]; /* by constant value, for channels that come last and first */
} Storer;

/* Channels run along the first axis, or else are a matrix's columns. */
static Grouping group_weights(Context *context, Shape shape, bool has_channels_first, int block)
{
    int first = has_channels_first ? 1 : shape.rank - 2, end = shape.rank - !has_channels_first;
    Shape before = sub_shape(shape, 0, first), after = sub_shape(shape, end, shape.rank);
    Grouping g = {most_elements(before), most_elements(sub_shape(shape, first, end)),
                  most_elements(after), shape, shape};

    for (int axis = first; axis < end; axis++)
        g.scale_shape.dims[axis] = dim(1);
    if (block && g.depth > block && g.depth % block == 0) {
        before = join_shapes(context, before, SHAPE(dim(g.depth / block), dim(block)));
        g.shape = join_shapes(context, before, after);
        g.scale_shape = with_dim(g.shape, first + 1, dim(1));
        g.outer *= g.depth / block;
        g.depth = block;
    }
    return g;
}

/* Each scale maps its group's largest magnitude to the format's. */
static Tensor *choose_scales(Arena *arena, const float *weights, const Grouping *g, ElemType type)
{
    Tensor *t = new_tensor(arena, TYPE_FLOAT32, g->scale_shape);
    float *scales = t->data, largest = (float)type_largest(type);

    for (int64_t row = 0; row < g->outer * g->depth; row++) {
        float *scale = scales + row / g->depth * g->inner;
        for (int64_t i = 0; i < g->inner; i++)
            scale[i] = fmaxf(scale[i], fabsf(*weights++));
    }
    for (int64_t i = 0; i < g->outer * g->inner; i++)
        scales[i] = fmaxf(scales[i] / largest, FLT_MIN);
    return t;
}

static Tensor *encode(Arena *arena, const float *weights, const Tensor *scales, const Grouping *g,
                      ElemType type)
{
    Tensor *t = new_tensor(arena, type, g->shape);

    for (int64_t row = 0, at = 0; row < g->outer * g->depth; row++) {
        const float *scale = scales ? (float *)scales->data + row / g->depth * g->inner : NULL;
        for (int64_t i = 0; i < g->inner; i++, at++) {
            float x = scale ? weights[at] / scale[i] : weights[at];
            store_scalar(type, t->data, at,
                         is_float(type) ? (Scalar){.f = x} : (Scalar){.i = lrintf(x)});
        }
    }
    return t;
}

/* A scale must be a normal float, and so must a weight that has none. */
static bool is_in_range(const Value *weights, ElemType type, bool is_scaled)
{
    double greatest = magnitudes_of(weights).greatest, largest = type_largest(type);

    return greatest <= (is_scaled ? FLT_MAX : largest) &&
           (greatest == 0 || greatest / (is_scaled ? largest : 1) >= FLT_MIN);
}

/* Whether all the weights of some output, or all those of some input, are subnormal in fp16. Single
 * ones do no harm, as they err by less than the rounding of their neighbours. */
static bool underflows_fp16(Arena *arena, const float *weights, const Tensor *scales,
                            const Grouping *g)
{
    int64_t channels = g->outer * g->inner;
    float *largest = NEW_ARRAY(arena, float, channels + g->depth), *of_inputs = largest + channels;

    for (int64_t row = 0; row < g->outer * g->depth; row++) {
        float *of_input = &of_inputs[row % g->depth];
        for (int64_t i = 0, channel = row / g->depth * g->inner; i < g->inner; i++, channel++) {
            float x = fabsf(*weights++) / (scales ? ((float *)scales->data)[channel] : 1);
            largest[channel] = fmaxf(largest[channel], x);
            *of_input = fmaxf(*of_input, x);
        }
    }
    for (int64_t i = 0; i < channels + g->depth; i++)
        if (largest[i] > 0 && largest[i] < 0x1p-14f)
            return true;
    return false;
}

/* NULL if the weights are better left as they are. */
static Value *store(const Format *format, Value *weights, bool has_channels_first)
{
    Module *m = module_of(weights);
    Grouping g = group_weights(m->context, weights->shape, has_channels_first, format->block);
    const Tensor *t = known_tensor(weights);
    bool is_faint_fp16 =
        format->type == TYPE_FLOAT16 && underflows_fp16(m->arena, t->data, NULL, &g);
    bool is_scaled = format->is_scaled || is_faint_fp16;

    if ((is_scaled && g.depth < FEWEST_PER_SCALE) || !is_in_range(weights, format->type, is_scaled))
        return NULL;

    const Tensor *scales = is_scaled ? choose_scales(m->arena, t->data, &g, format->type) : NULL;
    if (is_faint_fp16 && underflows_fp16(m->arena, t->data, scales, &g))
        return NULL;

    Value *q = constant(m, encode(m->arena, t->data, scales, &g, format->type));
    Value *scale = scales ? constant(m, scales) : NULL;
    q->name = weights->name;
    m->stored_weights.count++;
    m->stored_weights.bytes_before += tensor_bytes(t);
    m->stored_weights.bytes_after += most_bytes(q) + (scales ? tensor_bytes(scales) : 0);
    if (is_integer(q->type))
        return reshape(dequantize(q, scale, scalar(m, q->type, 0)), weights->shape);
    return reshape(scale ? multiply(widen(q), scale) : widen(q), weights->shape);
}

static bool is_large_weight(const Value *v)
{
    int long_axes = 0;

    for (int axis = 0; axis < v->shape.rank; axis++)
        long_axes += !dim_is(v->shape.dims[axis], 1);
    return v->type == TYPE_FLOAT32 && long_axes > 1 && is_constant(v) && fills_shape(v) &&
           stored_elements(v) >= FEWEST_WEIGHTS;
}

static Value *store_operand(Node *n, void *data)
{
    Storer *s = data;
    bool is_table = n->prim == PRIM_GATHER && n->axis == 0;
    int index = is_table ? 0 : IN_WEIGHTS;

    if ((!is_table && n->prim != PRIM_MATMUL && n->prim != PRIM_CONV) ||
        !is_large_weight(n->in[index]))
        return NULL;

    bool has_channels_first = n->prim != PRIM_MATMUL;
    Table *known = &s->decoded[has_channels_first];
    Value *decoded = table_find(known, &n->in[index], sizeof(Value *));
    if (!decoded && !(decoded = store(s->format, n->in[index], has_channels_first)))
        return NULL;
    table_insert(n->graph->module->arena, known, &n->in[index], sizeof(Value *), decoded);
    return rebuild(n, index, decoded)->out[0];
}

bool pass_store_weights(Graph *g)
{
    const char *name = g->module->context->options->store_weights;

    for (int i = 0; name && i < COUNT_OF(formats); i++)
        if (streq(formats[i].name, name))
            return rewrite_each(g, store_operand, &(Storer){.format = &formats[i]});
    return false;
}
