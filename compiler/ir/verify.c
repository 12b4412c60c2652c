/* The invariants that every pass keeps: values are defined before they are read, and each node has
 * the operands, types and shapes that its primitive takes. */
#include "ir/attention.h"
#include "ir/build.h"
#include "ir/window.h"

/* The type of an operand or of a result. SAME is that of the result, before any epilogue. */
typedef enum { ABSENT, ANY, SAME, FLOAT, INTEGER, BYTE, INT32, INT64, BOOL } TypeRule;

typedef struct {
    TypeRule result;                       /* ABSENT if there is no output */
    TypeRule operands[QUANTIZED_OPERANDS]; /* before those of the epilogue */
    int required;                          /* the operands after these may be NULL */
    TypeRule others;                       /* of any number of further operands */
    bool has_many_outputs;
} Signature;

static const Signature signatures[PRIM_COUNT] = {
    [PRIM_INPUT] = {.result = ANY},
    [PRIM_CONSTANT] = {.result = ANY},
    [PRIM_IOTA] = {.result = INT64},
    [PRIM_DIMENSION] = {.result = ANY},
    [PRIM_SIZE] = {ABSENT, {INT64}, .required = 1},
    [PRIM_VIEW] = {ANY, {SAME}, .required = 1},
    [PRIM_PAD] = {ANY, {SAME, SAME}, .required = 2},
    [PRIM_CONCAT] = {ANY, .required = 1, .others = SAME},
    [PRIM_GATHER] = {ANY, {SAME, INTEGER}, .required = 2},
    [PRIM_SCATTER] = {ANY, {SAME, INTEGER, SAME}, .required = 3},
    [PRIM_MAP] = {.result = ANY},
    [PRIM_LOOKUP] = {ANY, {BYTE, SAME}, .required = 2},
    [PRIM_RESCALE] = {INTEGER, {INTEGER, INTEGER}, .required = 1},
    [PRIM_REDUCE] = {ANY, {SAME}, .required = 1},
    [PRIM_CUMULATE] = {ANY, {SAME}, .required = 1},
    [PRIM_MATMUL] = {ANY, {SAME, SAME, SAME}, .required = 2},
    [PRIM_CONV] = {ANY, {SAME, SAME, SAME}, .required = 2},
    [PRIM_POOL] = {ANY, {SAME}, .required = 1},
    [PRIM_RESAMPLE] = {ANY, {SAME, INT32, SAME}, .required = 3},
    [PRIM_SOFTMAX] = {FLOAT, {SAME}, .required = 1},
    [PRIM_NORMALIZE] = {FLOAT, {SAME}, .required = 1},
    [PRIM_ATTENTION] = {FLOAT, {SAME, SAME, SAME}, .required = 3, .others = ANY},
    [PRIM_IF] = {ANY, {BOOL}, .required = 1, .others = ANY, .has_many_outputs = true},
    [PRIM_LOOP] = {ANY, {INT64, BOOL}, .required = 2, .others = ANY, .has_many_outputs = true},
    [PRIM_FUSED_ROWS] = {ANY, .others = ANY},
    [PRIM_CHECK] = {ABSENT, .operands = {BOOL}},
    [PRIM_CALL] = {ANY, .others = ANY, .has_many_outputs = true},
};

/* In some forms of a primitive, the result does not have the operands' type. */
static Signature signature_of(const Node *n)
{
    if (is_quantized_product(n))
        return (Signature){INTEGER, {INTEGER, INTEGER, SAME, INTEGER, INTEGER}, .required = 2};
    if (n->prim == PRIM_REDUCE && n->combine.keep != KEEP_VALUE)
        return (Signature){INT64, {ANY}, .required = 1};
    if (n->prim == PRIM_NORMALIZE && n->normalization.scales)
        return (Signature){INT32, {INTEGER}, .required = 1};
    if ((n->prim == PRIM_POOL && n->pool.rescaling) ||
        (n->prim == PRIM_SOFTMAX && n->normalization.scales))
        return (Signature){INTEGER, {INTEGER}, .required = 1};
    return signatures[n->prim];
}

static bool has_type(const Node *n, TypeRule rule, ElemType type)
{
    static const ElemType exact[] = {
        [INT32] = TYPE_INT32, [INT64] = TYPE_INT64, [BOOL] = TYPE_BOOL};

    return rule == ANY || type == (rule == SAME ? result_type(n) : exact[rule]) ||
           (rule == FLOAT && is_float(type)) || (rule == INTEGER && is_integer(type)) ||
           (rule == BYTE && type_bits(type) == 8);
}

static void verify_types(Context *context, const Node *n)
{
    Signature s = signature_of(n);

    ASSERT(context, s.has_many_outputs || n->out_count == (s.result != ABSENT));
    ASSERT(context, !n->out_count || has_type(n, s.result, result_type(n)));
    ASSERT(context, n->expr_start >= s.required);
    for (int k = 0; k < n->expr_start; k++) {
        TypeRule rule = k < COUNT_OF(s.operands) && s.operands[k] ? s.operands[k] : s.others;
        ASSERT(context, n->in[k] ? has_type(n, rule, n->in[k]->type) : k >= s.required);
    }
}

/* Sizes that differ only in their symbols pass, since a check at run time may make them equal. */
static bool shapes_agree(Shape a, Shape b)
{
    for (int axis = 0; axis < a.rank && a.rank == b.rank; axis++)
        if (!dim_equal(a.dims[axis], b.dims[axis]) && never_equal(a.dims[axis], b.dims[axis]))
            return false;
    return a.rank == b.rank;
}

static Shape weights_shape(const Node *n, Shape x, Shape own)
{
    if (n->prim == PRIM_MATMUL) { /* one matrix, or one for each of x's */
        Shape matrices = own.rank == 2 ? own : with_dim(x, -1, dim_at(own, -1));
        return with_dim(matrices, -2, dim_at(x, -1));
    }
    for (int axis = 0; axis < n->conv.window->rank; axis++)
        own.dims[1 + axis] = dim(n->conv.window->axes[axis].size);
    return with_dim(own, -1, dim_div(dim_at(x, -1), dim(n->conv.groups)));
}

/* The shape that operand k must have, given the first. Where it is free, that is its own. */
static Shape operand_shape(const Node *n, int k)
{
    Shape own = n->in[k]->shape, x = n->in[0] ? n->in[0]->shape : own;

    switch (n->prim) {
    case PRIM_SIZE:
    case PRIM_IF:
    case PRIM_LOOP:
        return k < signatures[n->prim].required ? SCALAR_SHAPE : own;
    case PRIM_PAD:
        return k ? SCALAR_SHAPE : own;
    case PRIM_CONCAT:
        return with_dim(x, n->axis, own.dims[n->axis]);
    case PRIM_SCATTER:
        return k < 2 ? sub_shape(own, 0, 2 - k) : SHAPE(n->in[1]->shape.dims[0], x.dims[1]);
    case PRIM_LOOKUP:
        return k ? SHAPE(dim(UINT8_MAX + 1)) : own;
    case PRIM_RESCALE:
        return x;
    case PRIM_MATMUL:
    case PRIM_CONV:
        if (k == IN_DATA || k == IN_WEIGHTS)
            return k == IN_DATA ? own : weights_shape(n, x, own);
        return k == IN_BIAS || (k == IN_WEIGHT_ZEROS && n->prim == PRIM_CONV)
                   ? SHAPE(dim_at(n->out[0]->shape, -1))
                   : SCALAR_SHAPE;
    case PRIM_RESAMPLE:
        return k ? sub_shape(n->in[1]->shape, 0, 2) : own;
    case PRIM_ATTENTION: {
        Dim keys = dim_at(n->in[IN_KEYS]->shape, -2);
        if (k == IN_KEYS || k == IN_VALUES)
            return with_dim(k == IN_KEYS ? x : with_dim(x, -1, dim_at(own, -1)), -2, keys);
        return k == IN_QUERIES ? own : with_dim(x, -1, keys);
    }
    default:
        return own;
    }
}

static void verify_view(Context *context, const Node *n)
{
    Shape shape = n->out[0]->shape;
    Dim first = n->access->offset, last = first, size = element_count(n->in[0]->shape);

    for (int axis = 0; axis < shape.rank; axis++) {
        Dim reach = dim_mul(n->access->strides[axis], dim_plus(shape.dims[axis], -1));
        Dim *end = dim_high(reach) <= 0 ? &first : &last;
        *end = dim_add(*end, reach);
    }
    /* An empty source is allowed if the view may be empty too, which a run-time check ensures. */
    bool reads = dim_is(size, 0) ? dim_low(element_count(shape)) > 0 : most_elements(shape) > 0;
    if (reads && is_fixed(first) && is_fixed(last) && is_fixed(size))
        ASSERT(context, first.constant >= 0 && last.constant < size.constant);
}

/* A body's inputs are the operands, but for the condition. Its last outputs become the node's. */
static void verify_body(Context *context, const Node *n, const Graph *body)
{
    const Values *inputs = &body->inputs, *outputs = &body->outputs;
    bool is_loop = n->prim == PRIM_LOOP;

    ASSERT(context, inputs->count == n->in_count - 1 && outputs->count == n->out_count + is_loop);
    for (int k = is_loop; k < inputs->count; k++)
        ASSERT(context, inputs->items[k]->type == n->in[k + 1]->type);
    for (int k = 0; k < n->out_count; k++)
        ASSERT(context, outputs->items[k + is_loop]->type == n->out[k]->type);
}

static void verify_shapes(Context *context, const Node *n)
{
    ASSERT(context, !window_of(n) || n->in[0]->shape.rank == window_of(n)->rank + 2);
    for (int k = 0; k < n->expr_start; k++)
        ASSERT(context, !n->in[k] || shapes_agree(n->in[k]->shape, operand_shape(n, k)));
    if (n->prim == PRIM_VIEW)
        verify_view(context, n);
    else if (n->prim == PRIM_CONSTANT)
        ASSERT(context, n->out[0]->type == n->tensor->type &&
                            shape_equal(n->out[0]->shape, n->tensor->shape));
    else if (n->in_count && n->out_count && n->prim != PRIM_CALL && !n->bodies[0])
        ASSERT(context, shapes_agree(n->out[0]->shape, ruled_shape(n)));
    for (int b = 0; b < 2 && n->bodies[b] && n->prim != PRIM_FUSED_ROWS; b++)
        verify_body(context, n, n->bodies[b]);
}

static void verify_expr(Context *context, const Node *n)
{
    ASSERT(context, n->expr != NULL);
    for (int i = n->expr_start; i < n->in_count; i++)
        ASSERT(context, shape_equal(n->in[i]->shape, n->out[0]->shape));
    for (int i = 0; i < n->expr->count; i++) {
        const Step *step = &n->expr->items[i];
        for (int k = 0; k < scalar_info(step->op)->arity; k++)
            ASSERT(context, step->args[k] < i);
        if (step->op == S_INPUT) {
            ASSERT(context, n->expr_start + step->args[0] < n->in_count);
            ASSERT(context, n->in[n->expr_start + step->args[0]]->type == step->type);
        }
    }
    ASSERT(context, last_step(n->expr)->type == n->out[0]->type);
}

static void verify_nodes(const Graph *g, bool *is_defined)
{
    Context *context = g->module->context;

    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        context->origin = n->origins.count ? n->origins.items[0] : NULL;
        ASSERT(context, n->graph == g);
        for (int k = 0; k < n->in_count; k++)
            ASSERT(context, !n->in[k] || (is_defined[n->in[k]->id] && n->in[k]->node->graph == g));
        for (int k = 0; k < n->out_count; k++) {
            ASSERT(context, n->out[k]->node == n && !is_defined[n->out[k]->id]);
            is_defined[n->out[k]->id] = true;
        }
        verify_types(context, n);
        verify_shapes(context, n);
        if (n->expr || n->prim == PRIM_MAP)
            verify_expr(context, n);
        for (int b = 0; b < 2 && n->bodies[b]; b++)
            verify_nodes(n->bodies[b], is_defined);
    }
    for (int i = 0; i < g->outputs.count; i++)
        ASSERT(context,
               is_defined[g->outputs.items[i]->id] && g->outputs.items[i]->node->graph == g);
}

void verify_graph(const Graph *g)
{
    Module *m = g->module;
    const Origin *origin = m->context->origin;
    bool *is_defined = NEW_ARRAY(m->arena, bool, m->value_count);

    verify_nodes(g, is_defined);
    m->context->origin = origin;
    arena_release(m->arena, is_defined, (size_t)m->value_count);
}
