/* Layer normalisation, RMS normalisation and softmax, written out in simpler operators, become
 * their primitives. Results differ only by rounding. */
#include "opt/layout/views.h"
#include "opt/passes.h"

typedef struct {
    Shape shape; /* of the tensor that is normalised */
    int axis;    /* that all its statistics run along, once one has been seen */
    LIST(const Node *) absorbed;
} RowMatch;

/* The node behind any reshapes of v, if it applies `op`. */
static const Node *match_op(RowMatch *match, Value *v, ScalarOp op)
{
    const Node *n = v ? produced_by_op(is_reshape(v) ? source_of(v) : v, op) : NULL;

    if (n)
        list_add(module_of(v)->arena, &match->absorbed, n);
    return n;
}

/* The x of v = op(x, number). */
static Value *match_number(RowMatch *match, Value *v, ScalarOp op, double number)
{
    const Node *n = match_op(match, v, op);

    return n && is_number(n->in[1], number) ? n->in[0] : NULL;
}

/* The statistic that v repeats along each row. */
static Value *match_repeat(RowMatch *match, Value *v)
{
    Value *statistic = source_of(v);

    for (int axis = 0; axis < v->shape.rank && statistic != v; axis++) {
        Shape kept = with_dim(v->shape, axis, dim(1));
        Access repeated = dense_access(kept);
        bool is_same = dim_is(v->node->access->offset, 0) && !dim_is(v->shape.dims[axis], 1) &&
                       dim_equal(element_count(kept), element_count(statistic->shape));
        for (int i = 0; i < kept.rank; i++)
            is_same &= dim_equal(repeated.strides[i], v->node->access->strides[i]);
        if (is_same && (match->axis < 0 || match->axis == axis)) {
            match->axis = axis;
            return statistic;
        }
    }
    return NULL;
}

/* The x whose rows v reduces with `op`. */
static Value *match_reduction(RowMatch *match, Value *v, ScalarOp op)
{
    const Node *n = v ? produced_by(is_reshape(v) ? source_of(v) : v, PRIM_REDUCE) : NULL;

    if (!n || n->combine.op != op || n->combine.keep != KEEP_VALUE ||
        n->combine.axes != 1u << match->axis || !shape_equal(n->in[0]->shape, match->shape))
        return NULL;
    list_add(module_of(v)->arena, &match->absorbed, n);
    return n->in[0];
}

static Value *match_mean(RowMatch *match, Value *v)
{
    if (!v || !is_fixed(match->shape.dims[match->axis]))
        return NULL;

    double length = (double)match->shape.dims[match->axis].constant;
    return match_reduction(match, match_number(match, v, S_DIV, length), S_ADD);
}

/* The x of v = x - mean(x). */
static Value *match_centring(RowMatch *match, Value *v)
{
    const Node *n = produced_by_op(v, S_SUB);

    if (!n || match_mean(match, match_repeat(match, n->in[1])) != n->in[0])
        return NULL;
    return match_op(match, v, S_SUB)->in[0];
}

/* The x of v = sqrt(x), or of v = 1 / sqrt(x). */
static Value *match_root(RowMatch *match, Value *v, bool is_inverse)
{
    const Node *n = match_op(match, v, is_inverse ? S_DIV : S_SQRT);

    if (!n)
        return match_number(match, v, S_POW, is_inverse ? -0.5 : 0.5);
    if (!is_inverse)
        return n->in[0];
    return is_number(n->in[0], 1) ? match_root(match, n->in[1], false) : NULL;
}

/* The x of v = mean(x * x) + epsilon. */
static Value *match_variance(RowMatch *match, Value *v, double *epsilon)
{
    const Node *sum = match_op(match, v, S_ADD);

    for (int k = 0; sum && k < 2; k++)
        if (uniform_number(sum->in[k], epsilon))
            v = sum->in[1 - k];

    Value *squares = match_mean(match, v);
    const Node *n = squares && !is_reshape(squares) ? match_op(match, squares, S_MUL) : NULL;
    return n && n->in[0] == n->in[1] ? n->in[0] : NULL;
}

/* Whether the rows will be contiguous once transposes have sunk through the maps that make x. If
 * not, reductions and maps do better than a primitive between two transposes. */
static bool has_dense_rows(Value *x, int axis, int depth)
{
    enum { DEEPEST = 4 };
    const Node *n = produced_by(x, PRIM_MAP);
    int64_t strides[MAX_RANK];

    if (!n) {
        measure_strides(x, strides);
        return strides[axis] == 1;
    }
    for (int k = 0; k < n->in_count; k++)
        if (depth == DEEPEST ||
            (fills_shape(n->in[k]) && has_dense_rows(n->in[k], axis, depth + 1)))
            return true;
    return false;
}

static Value *with_origins(Value *y, const RowMatch *match)
{
    for (int i = 0; i < match->absorbed.count; i++)
        inherit_origins(source_of(y)->node, match->absorbed.items[i]);
    return y;
}

/* `scaled` times or over `factor`. Some models apply the gain before they divide. */
static Value *recognise_normalization(Value *scaled, Value *factor, bool multiplies)
{
    RowMatch match = {scaled->shape, .axis = -1};
    double epsilon = 0;
    Value *root = match_root(&match, match_repeat(&match, factor), multiplies);
    Value *x = match_variance(&match, root, &epsilon), *gain = NULL;
    const Node *product = scaled == x ? NULL : produced_by_op(scaled, S_MUL);

    if (product && (product->in[0] == x || product->in[1] == x))
        gain = product->in[product->in[0] == x];
    if (!x || (scaled != x && !gain) || !has_dense_rows(x, match.axis, 0))
        return NULL;

    Value *uncentred = match_centring(&match, x);
    Value *y = move_axis(uncentred ? uncentred : x, match.axis, -1);
    y = with_origins(normalize(y, x->shape.rank - 1, uncentred != NULL, epsilon), &match);
    y = move_axis(y, -1, match.axis);
    return gain ? multiply(y, gain) : y;
}

/* Without the shift by the maximum, it would overflow where the primitive does not. */
static Value *recognise_softmax(Value *powers, Value *total)
{
    RowMatch match = {powers->shape, .axis = -1};

    if (is_reshape(powers) || match_reduction(&match, match_repeat(&match, total), S_ADD) != powers)
        return NULL;

    const Node *power = match_op(&match, powers, S_EXP);
    const Node *shift =
        power && !is_reshape(power->in[0]) ? match_op(&match, power->in[0], S_SUB) : NULL;
    if (!shift ||
        match_reduction(&match, match_repeat(&match, shift->in[1]), S_MAX) != shift->in[0])
        return NULL;
    return with_origins(softmax(shift->in[0], match.axis, false), &match);
}

Value *rule_recognise_rows(Node *n)
{
    Value *v = n->out[0], *y = NULL;

    if (!is_float(v->type) || !most_elements(v->shape))
        return NULL;
    if (produced_by_op(v, S_DIV) && !(y = recognise_softmax(n->in[0], n->in[1])))
        return recognise_normalization(n->in[0], n->in[1], false);
    for (int k = 0; k < 2 && !y && produced_by_op(v, S_MUL); k++)
        y = recognise_normalization(n->in[k], n->in[1 - k], true);
    return y;
}
