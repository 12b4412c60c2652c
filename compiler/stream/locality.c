/* Which frames of its operands each primitive reads. */
#include <math.h>

#include "ir/attention.h"
#include "ir/window.h"
#include "stream/routines.h"

static const char reads_all[] = "each of its results depends on the whole length of time";

const Tensor *single(Arena *arena, ElemType type, double number)
{
    Tensor *t = new_tensor(arena, type, SCALAR_SHAPE);

    set_number(t, 0, number);
    return t;
}

static int matmul_operand_axis(int k, int axis, int rank)
{
    if (k == IN_BIAS)
        return axis == rank - 1 ? 0 : NO_AXIS;
    return axis == (k == IN_DATA ? rank - 1 : rank - 2) || k > IN_BIAS ? NO_AXIS : axis;
}

static int gather_operand_axis(const Node *n, int k, int axis)
{
    int index_rank = n->in[1]->shape.rank;

    if (axis == n->axis && index_rank == 1 && is_constant(n->in[1]))
        return k ? NO_AXIS : axis;
    if (axis >= n->axis && axis < n->axis + index_rank)
        return k ? axis - n->axis : NO_AXIS;
    return k ? NO_AXIS : axis < n->axis ? axis : axis - index_rank + 1;
}

static int attention_operand_axis(const Node *n, int k, int axis)
{
    int rank = n->out[0]->shape.rank, queries = n->attention->queries_axis;

    if (axis == rank - 1)
        return NOT_LOCAL;
    if (axis == queries)
        return k == IN_KEYS || k == IN_VALUES ? NO_AXIS : rank - 2;
    return axis < queries ? axis : axis - 1;
}

int operand_axis(const Node *n, int k, int axis)
{
    int last = n->out[0]->shape.rank - 1, first_only = k ? NO_AXIS : axis;

    if (n->expr && k >= n->expr_start)
        return axis;
    switch (n->prim) {
    case PRIM_RESCALE:
    case PRIM_CONCAT:
        return axis;
    case PRIM_LOOKUP:
    case PRIM_PAD:
    case PRIM_CUMULATE:
        return first_only;
    case PRIM_CONV:
    case PRIM_POOL:
    case PRIM_SOFTMAX:
    case PRIM_NORMALIZE:
        return axis == last ? NOT_LOCAL : first_only;
    case PRIM_REDUCE:
        return n->combine.axes >> axis & 1 ? NOT_LOCAL : axis;
    case PRIM_RESAMPLE:
        return axis == n->axis ? NOT_LOCAL : first_only;
    case PRIM_MATMUL:
        return matmul_operand_axis(k, axis, last + 1);
    case PRIM_GATHER:
        return gather_operand_axis(n, k, axis);
    case PRIM_ATTENTION:
        return attention_operand_axis(n, k, axis);
    case PRIM_CALL:
        return routine_operand_axis(n, k, axis);
    default:
        return NOT_LOCAL;
    }
}

static bool is_pointwise(const WindowAxis *w)
{
    return w->size == 1 && w->stride == 1 && dim_is(w->before, 0) && dim_is(w->after, 0);
}

/* What a window's padding acts as. False if only run time knows. */
static bool find_padding(const Node *n, double *number)
{
    *number = n->prim == PRIM_CONV       ? 0
              : n->pool.kind == POOL_MAX ? -INFINITY
                                         : (double)n->pool.zero;
    return !is_quantized_product(n) || uniform_number(n->in[IN_ZERO], number);
}

static const char *window_reach(const Streamer *s, const Node *n, int axis, Reach *reach)
{
    const WindowAxis *w = &window_of(n)->axes[axis - 1];

    reach->step = w->stride;
    reach->low = -w->before.constant;
    reach->high = reach->low + window_extent(w) - 1;
    reach->taps = w->size;
    if (reach->low >= 0)
        return NULL;

    double padding;
    if (!find_padding(n, &padding))
        return "it pads with a zero point that is settled at run time";
    reach->fill = single(s->m->arena, n->in[0]->type, padding);
    if (s->is_endless && skips_padding(n) && !is_float(n->out[0]->type))
        return "it averages integers, and leaves its padding in time out of the count";
    return NULL;
}

static const char *shift_reach(const Streamer *s, int64_t before, const Value *fill, Reach *reach)
{
    Scalar number;

    reach->low = reach->high = -before;
    if (!before)
        return NULL;
    if (!uniform_scalar(fill, &number))
        return "it puts something other than one constant before the signal";

    Tensor *t = new_tensor(s->m->arena, fill->type, SCALAR_SHAPE);
    store_scalar(t->type, t->data, 0, number);
    reach->fill = t;
    return NULL;
}

/* A gather pads by reflection, or with its first frame, if it then takes one frame after another.
 */
static const char *mirror_reach(const Streamer *s, const Node *n, Locality *locality)
{
    const Tensor *t = s->is_endless ? known_tensor(n->in[1]) : NULL;
    int64_t count = t && t->shape.rank == 1 ? tensor_count(t) : 0, edge = 0;
    int64_t length = signal_of(s, n->in[0])->length;

    while (edge + 1 < count && (tensor_int(t, edge) || !tensor_int(t, edge + 1)))
        edge++;

    bool reflects = count && tensor_int(t, 0), is_mirror = count >= edge + length;
    for (int64_t i = 0; is_mirror && i < edge + length; i++)
        is_mirror = tensor_int(t, i) == (i < edge ? reflects * (edge - i) : i - edge);
    locality->reaches[0].low = locality->reaches[0].high = -edge;
    locality->mirror = (Mirror){edge, reflects};
    return is_mirror ? NULL : "it picks frames by their numbers";
}

/* What is joined to a signal pads it. An endless one never reaches what comes after it. */
static const char *join_reach(const Streamer *s, const Node *n, int k, Reach *reach)
{
    for (int i = 0; i < n->in_count; i++)
        if (k > 1 || (i < k && track_of(s, n->in[i])->varies) || (i > k && signal_of(s, n->in[i])))
            return "it joins stretches of time, as padding by reflection does";
    return shift_reach(s, k ? n->in[0]->shape.dims[n->axis].constant : 0, n->in[0], reach);
}

static bool moves_along(const Node *n, int axis)
{
    Reach reach;

    switch (n->prim) {
    case PRIM_CONV:
    case PRIM_POOL:
        return axis > 0 && !is_pointwise(&window_of(n)->axes[axis - 1]);
    case PRIM_PAD:
        return !dim_equal(n->in[0]->shape.dims[axis], n->out[0]->shape.dims[axis]);
    case PRIM_GATHER:
        return axis == n->axis && n->in[1]->shape.rank == 1 && is_constant(n->in[1]);
    case PRIM_CONCAT:
        return axis == n->axis;
    case PRIM_CUMULATE:
        return axis == n->combine.axis;
    default:
        return n->prim == PRIM_CALL && routine_reach(n, axis, &reach);
    }
}

/* For the operand that the node moves along. */
static const char *moving_reach(const Streamer *s, const Node *n, int k, Locality *locality)
{
    Reach *reach = &locality->reaches[k];
    int axis = locality->axis;

    if (n->in[k]->shape.dims[axis].constant != signal_of(s, n->in[k])->length)
        return "it works along an axis that merges time with another";
    switch (n->prim) {
    case PRIM_PAD:
        return shift_reach(s, n->padding->before[axis].constant, n->in[1], reach);
    case PRIM_CONCAT:
        return join_reach(s, n, k, reach);
    case PRIM_GATHER:
        return mirror_reach(s, n, locality);
    case PRIM_CUMULATE:
        locality->carries = true;
        reach->fill = single(s->m->arena, n->in[0]->type, n->combine.op == S_MUL);
        return s->is_endless ? NULL : "its running total starts again with each window";
    case PRIM_CALL:
        return routine_reach(n, axis, reach) && reach->step ? NULL : reads_all;
    default:
        return window_reach(s, n, axis, reach);
    }
}

static bool is_time_axis(const Streamer *s, const Node *n, int axis)
{
    for (int k = 0; k < n->in_count; k++)
        if (signal_of(s, n->in[k]) && operand_axis(n, k, axis) != signal_of(s, n->in[k])->axis)
            return false;
    return true;
}

static const char *find_reaches(const Streamer *s, const Node *n, Locality *locality)
{
    bool moves = moves_along(n, locality->axis);

    locality->length = moves ? n->out[0]->shape.dims[locality->axis].constant : 0;
    for (int k = 0; k < n->in_count; k++) {
        const Signal *signal = signal_of(s, n->in[k]);
        const char *obstacle = NULL;
        locality->reaches[k] = (Reach){.step = 1, .unit = 1};
        if (signal && moves && k < n->expr_start)
            obstacle = moving_reach(s, n, k, locality);
        else if (signal && locality->length && locality->length != signal->length)
            obstacle = "its operands lay time out differently";
        else if (signal)
            locality->length = signal->length;
        if (obstacle)
            return obstacle;
    }
    return moves && n->prim != PRIM_CONCAT && !signal_of(s, n->in[0])
               ? "it mixes a signal with values that differ from frame to frame"
               : NULL;
}

static const char *find_view_locality(const Streamer *s, const Node *n, Locality *locality)
{
    Framing f;

    if (!find_framing(signal_of(s, n->in[0]), n->out[0]->shape, n->access, TIME_WIDEST, &f))
        return "it reverses time, or takes a fixed part of it";
    locality->axis = f.axis;
    locality->length = f.shape.dims[f.time].constant;
    locality->reaches[0] = f.reach;
    if (f.reach.step == f.reach.unit && f.reach.high < f.reach.unit)
        locality->mirror = signal_of(s, n->in[0])->mirror;
    return NULL;
}

static bool has_plain_results(const Node *n)
{
    for (int k = 0; k < n->in_count; k++)
        if (n->in[k] && !shape_is_fixed(n->in[k]->shape))
            return false;
    for (int k = 0; k < n->out_count; k++)
        if (!shape_is_fixed(n->out[k]->shape) || !most_elements(n->out[k]->shape) ||
            is_string(n->out[k]->type))
            return false;
    return n->out_count > 0;
}

static bool moves_with_iteration(const Streamer *s, const Node *n)
{
    Dim offset = n->prim == PRIM_VIEW ? n->access->offset : dim(0), step;

    return !is_fixed(s->iteration) && !is_fixed(offset) &&
           dim_divides(dim_plus(offset, -offset.constant), s->iteration, &step) && is_fixed(step);
}

const char *find_locality(Streamer *s, const Node *n, Locality *locality)
{
    *locality = (Locality){.reaches = NEW_ARRAY(s->m->arena, Reach, n->in_count)};
    if (!has_plain_results(n))
        return "it works on text, or on sizes that are settled at run time";
    if (n->prim == PRIM_LOOP)
        return find_batched_locality(s, n, locality) ? NULL : find_loop_locality(s, n, locality);
    if (n->out_count > 1 || (depends_on_run_time(n) && !moves_with_iteration(s, n)))
        return "onnxc can't tell which frames it reads";
    if (n->prim == PRIM_VIEW)
        return find_view_locality(s, n, locality);
    for (; locality->axis < n->out[0]->shape.rank; locality->axis++)
        if (is_time_axis(s, n, locality->axis))
            return find_reaches(s, n, locality);
    return reads_all;
}
