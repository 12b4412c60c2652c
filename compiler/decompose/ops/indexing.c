/* Gathers and scatters. Those with an index for several axes work on a flattened tensor. */
#include "decompose/support/formulas.h"
#include "decompose/support/indices.h"

/* For `indices` whose last axis holds positions along the axes of x after the first `batch`. */
typedef struct {
    Value *rows;  /* x, as a row for each thing that can be indexed */
    Value *flat;  /* the rows that are indexed */
    Shape chosen; /* of those rows together */
} Tuples;

/* Constant tuples are often joined from ranges, and grow too much for constant folding. But the
 * flat indices that come of them are far smaller than the RAM that it takes to make them. */
static Value *evaluated_if_constant(Op *op, Value *indices)
{
    enum { MOST_EVALUATED = 1 << 22 };
    int64_t count = most_elements(indices->shape);
    bool is_worth_it = count > MOST_KNOWN_DIMS && count <= MOST_EVALUATED && !is_constant(indices);
    const Tensor *t = is_worth_it ? try_evaluate(op, indices) : NULL;

    return t ? constant(op->m, t) : indices;
}

static Tuples index_tuples(Op *op, Value *x, Value *indices, int64_t batch)
{
    require_rank(op, indices, 1, MAX_RANK);
    indices = evaluated_if_constant(op, indices);

    Shape outer = sub_shape(indices->shape, 0, -1);
    int64_t length = fixed_size(op, dim_at(indices->shape, -1), "the length of an index");
    Value *positions[MAX_RANK];
    if (batch < 0 || batch > outer.rank || batch + length > x->shape.rank)
        fail_to_fit(
            op->m,
            "indices of shape %s with %" PRId64 " batch axes don't fit data of shape %s\n"
            "help: the batch axes and an index together can't be longer than the data's rank",
            shape_text(op->arena, indices->shape), batch, shape_text(op->arena, x->shape));

    int depth = (int)(batch + length);
    for (int axis = 0; axis < batch; axis++) {
        require_equal(op->m, outer.dims[axis], x->shape.dims[axis], "batch sizes");
        positions[axis] = positions_along(op->m, outer, axis);
    }
    for (int axis = (int)batch; axis < depth; axis++)
        positions[axis] =
            checked_indices(pick(indices, -1, dim(axis - batch)), x->shape.dims[axis]);

    Value *flat = flat_indices(op->m, x->shape, positions, depth, outer);
    return (Tuples){flatten(x, depth), flat,
                    join_shapes(op->m->context, outer, sub_shape(x->shape, depth, x->shape.rank))};
}

static void decompose_gather(Op *op)
{
    Value *x = raw_input(op, 0);

    set_output(op, 0, gather(x, attr_axis(op, "axis", x->shape.rank), raw_input(op, 1)));
}

static void decompose_gather_elements(Op *op)
{
    Value *x = raw_input(op, 0), *indices = raw_input(op, 1);

    set_output(op, 0, gather_elements(op, x, attr_axis(op, "axis", x->shape.rank), indices));
}

static void decompose_gather_nd(Op *op)
{
    Tuples t =
        index_tuples(op, raw_input(op, 0), raw_input(op, 1), attr_int_or(op, "batch_dims", 0));

    set_output(op, 0, reshape(gather(t.rows, 0, t.flat), t.chosen));
}

static const char updated_sizes[] = "sizes of the updates and of what is indexed";

/* Combines the node's updates into `rows` by its reduction, and sets the output. */
static void scatter_updates(Op *op, Value *rows, Value *flat, Shape chosen)
{
    static const ScalarOp for_numbers[] = {S_INPUT, S_ADD, S_MUL, S_MAX, S_MIN};
    static const ScalarOp for_bools[] = {S_INPUT, S_OR, S_AND, S_OR, S_AND};
    int reduction = attr_choice(op, "reduction", "none add mul max min");
    Value *updates = reduction ? input(op, 2) : raw_input(op, 2);

    if (reduction && is_string(rows->type))
        refuse(op, "strings can't be combined\nhelp: remove the reduction attribute");
    require_shape(op, updates, chosen, updated_sizes);
    rows = scatter(cast(rows, updates->type), flat, updates,
                   (rows->type == TYPE_BOOL ? for_bools : for_numbers)[reduction]);
    set_output(op, 0, reshape(rows, raw_input(op, 0)->shape));
}

static void decompose_scatter_elements(Op *op)
{
    Value *x = raw_input(op, 0), *indices = raw_input(op, 1);
    Value *flat = element_indices(op, x, indices, attr_axis(op, "axis", x->shape.rank));

    scatter_updates(op, flatten(x, x->shape.rank), flat, indices->shape);
}

static void decompose_scatter_nd(Op *op)
{
    Tuples t = index_tuples(op, raw_input(op, 0), raw_input(op, 1), 0);

    scatter_updates(op, t.rows, t.flat, t.chosen);
}

/* Writes a run of rows into a cache, at a position of its own for each batch. */
static void decompose_tensor_scatter(Op *op)
{
    Value *cache = raw_input(op, 0), *update = raw_input(op, 1), *positions[MAX_RANK];
    int axis = attr_axis(op, "axis", cache->shape.rank);

    if (axis == 0)
        refuse(op, "its axis is the batch axis\nhelp: name the sequence axis");
    require_rank(op, update, cache->shape.rank, cache->shape.rank);
    require_shape(op, update, with_dim(cache->shape, axis, update->shape.dims[axis]),
                  updated_sizes);

    Shape outer = sub_shape(update->shape, 0, axis + 1);
    Dim capacity = cache->shape.dims[axis];
    for (int i = 0; i <= axis; i++)
        positions[i] = positions_along(op->m, outer, i);
    if (has_input(op, 2))
        positions[axis] = add(positions[axis], along_axis(raw_input(op, 2), 0, outer.rank));
    if (attr_choice(op, "mode", "linear circular"))
        positions[axis] = binary(S_MOD, positions[axis], dimension(op->m, TYPE_INT64, capacity));
    require_indices(positions[axis], dim(0), capacity);

    Value *flat = flat_indices(op->m, cache->shape, positions, outer.rank, outer);
    Value *rows = scatter(flatten(cache, outer.rank), flat, update, S_INPUT);
    set_output(op, 0, reshape(rows, cache->shape));
}

static void decompose_reverse_sequence(Op *op)
{
    Value *x = raw_input(op, 0), *lengths = raw_input(op, 1), *positions[2];
    int time = attr_axis(op, "time_axis", 2), batch = attr_axis(op, "batch_axis", 2);

    require_rank(op, x, 2, MAX_RANK);
    if (time == batch)
        refuse(op, "time_axis and batch_axis are both %d\nhelp: make one 0 and the other 1", time);
    require_indices(lengths, dim(0), dim_plus(x->shape.dims[time], 1));

    Shape outer = sub_shape(x->shape, 0, 2);
    Value *steps = positions_along(op->m, outer, time);
    lengths = along_axis(reshape(lengths, SHAPE(outer.dims[batch])), batch, 2);

    Value *mirrored = subtract(with_number(S_SUB, lengths, 1), steps);
    positions[time] = where(binary(S_LESS, steps, lengths), mirrored, steps);
    positions[batch] = positions_along(op->m, outer, batch);

    Value *flat = flat_indices(op->m, outer, positions, 2, outer);
    set_output(op, 0, reshape(gather(flatten(x, 2), 0, flat), x->shape));
}

const OpRow indexing_ops[] = {
    {"Gather", .decompose = decompose_gather},
    {"GatherElements", .decompose = decompose_gather_elements},
    {"GatherND", .decompose = decompose_gather_nd},
    {"Scatter", .decompose = decompose_scatter_elements},
    {"ScatterElements", .decompose = decompose_scatter_elements},
    {"ScatterND", .decompose = decompose_scatter_nd},
    {"TensorScatter", .decompose = decompose_tensor_scatter},
    {"ReverseSequence", .decompose = decompose_reverse_sequence},
    {0},
};
