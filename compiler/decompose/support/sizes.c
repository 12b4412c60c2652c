#include "decompose/support/sizes.h"

#include "decompose/control/iterate.h"
#include "decompose/core/decomposer.h"
#include "frontend/schema.h"
#include "ir/estimate.h"

/* A bound above this is no more than a type's range, and is no use for sizing memory. */
enum { LARGEST_USEFUL_BOUND = 1 << 24, DEFAULT_CAPACITY = 1024 };

static bool is_bounded(Estimate e)
{
    return is_exact(e) || (e.high <= LARGEST_USEFUL_BOUND && e.low >= -LARGEST_USEFUL_BOUND);
}

static bool is_short_list(const Value *v)
{
    return shape_is_fixed(v->shape) && most_elements(v->shape) <= MOST_KNOWN_DIMS;
}

static bool elements_are_bounded(const Value *v)
{
    for (int64_t i = 0; is_short_list(v) && i < most_elements(v->shape); i++)
        if (!is_bounded(estimate(v, i)))
            return false;
    return is_short_list(v);
}

bool has_bounds(Op *op, Value *v)
{
    return elements_are_bounded(v) || can_evaluate(op, v);
}

static Sizes new_sizes(Op *op, const Value *v)
{
    enum { LONGEST_LIST = 1000 * 1000 };
    int64_t count = fixed_size(op, element_count(v->shape), "the length of a list of sizes");

    if (count > LONGEST_LIST)
        refuse(op, "its list of %" PRId64 " sizes is over the limit of %d\nhelp: check that input",
               count, LONGEST_LIST);
    return (Sizes){(int)count, NEW_ARRAY(op->arena, Dim, count)};
}

static int64_t size_capacity(Op *op)
{
    Context *context = op->m->context;

    if (context->options->max_size)
        return context->options->max_size;
    if (!op->decomposer->has_noted_capacity)
        report(context, SEVERITY_NOTE,
               "data decides a size, and it has room for %d, as has any other without a bound\n"
               "help: for another number, pass --max-size N",
               DEFAULT_CAPACITY);
    op->decomposer->has_noted_capacity = true;
    return DEFAULT_CAPACITY;
}

static Dim size_at(Op *op, Value *v, int index)
{
    Estimate e = estimate(v, index);

    if (is_exact(e))
        return with_bounded_steps(op, e.size);

    double room = is_bounded(e) ? LARGEST_USEFUL_BOUND : (double)size_capacity(op);
    double high = fmin(e.high, room), low = fmin(fmax(e.low, -room), high);
    return size_from(pick(flatten(v, 0), 1, dim(index)), "size", (int64_t)low, (int64_t)high,
                     is_bounded(e) ? STATUS_BAD_DIMENSION : STATUS_NO_CAPACITY);
}

static bool is_left_to_run_time(Op *op, Value *v)
{
    return is_short_list(v) && !can_evaluate(op, v) &&
           (elements_are_bounded(v) || op->m->context->options->max_size || depends_on_data(op, v));
}

Sizes sizes_of(Op *op, Value *v, const char *role)
{
    Sizes sizes = new_sizes(op, v);
    bool is_symbolic = known_dims(v) || is_left_to_run_time(op, v);
    const Tensor *t = is_symbolic ? NULL : evaluate(op, v, role);

    for (int i = 0; i < sizes.count; i++)
        sizes.items[i] = t ? dim(tensor_int(t, i)) : size_at(op, v, i);
    return sizes;
}

Sizes clamped_sizes(Op *op, Value *v, int64_t limit)
{
    return sizes_of(op, clamp(cast(v, TYPE_INT64), (double)-limit, (double)limit), "positions");
}

Sizes sizes_input(Op *op, int index)
{
    return sizes_of(op, raw_input(op, index), parameter_at(op->node->schema->inputs, index)->name);
}

Dim valid_size(Module *m, Dim size)
{
    require_at_most(m, dim(0), size, STATUS_BAD_DIMENSION, "a size must not be negative");
    return dim_max(size, dim(0));
}

Shape shape_input(Op *op, int index)
{
    Sizes sizes = sizes_input(op, index);
    Shape shape = {0};

    for (int i = 0; i < sizes.count; i++)
        shape = join_shapes(op->m->context, shape, SHAPE(valid_size(op->m, sizes.items[i])));
    return shape;
}

Value *list_operand(Op *op, const char *name, int index)
{
    const Tensor *given = has_input(op, index) ? NULL : attr_tensor(op, name);

    if (!given && !has_input(op, index))
        return NULL;

    Value *v = given ? constant(op->m, given) : raw_input(op, index);
    int64_t count =
        fixed_size(op, element_count(v->shape), format(op->arena, "the length of %s", name));
    return cast(reshape(v, SHAPE(dim(count))), TYPE_INT64);
}

void require_count(Op *op, int64_t count, int64_t wanted, const char *name)
{
    if (count != wanted)
        fail_to_fit(op->m, "%s has %" PRId64 " values\nhelp: here it needs %" PRId64, name, count,
                    wanted);
}

void require_within(Op *op, const char *name, int64_t value, int64_t lowest)
{
    if (value < lowest || value > MAX_ELEMENTS)
        refuse(op, "%s holds %" PRId64 "\nhelp: it must be at least %" PRId64 ", and below 2^31",
               name, value, lowest);
}

Dim split_evenly(Op *op, Dim size, Dim parts, const char *things, const char *among)
{
    Dim each = dim_div(size, parts);

    if (dim_high(parts) < 1 || never_equal(dim_mul(each, parts), size))
        fail_to_fit(
            op->m, "%s %s don't split evenly into %s %s\nhelp: check the attributes and the shapes",
            dim_text(op->arena, size), things, dim_text(op->arena, parts), among);
    require_equal(op->m, dim_mul(each, parts), size, "sizes of a whole and of its parts");
    return each;
}

void list_axes(Op *op, const Tensor *listed, int rank, int count, int *axes)
{
    if (listed) {
        axis_mask(op, listed, rank);
        require_count(op, tensor_count(listed), count, "axes");
    }
    for (int i = 0; i < count; i++) {
        int axis = valid_axis(op, listed ? tensor_int(listed, i) : i, rank);
        axes[i] = axis;
    }
}

bool falls_back_on_declared(Op *op, Value *v, int rank, Shape *declared)
{
    const Declaration *given = has_output(op, 0) ? op->node->outputs.items[0]->declaration : NULL;

    if (!given || given->rank != rank || rank > MAX_MODEL_RANK || has_bounds(op, v))
        return false;
    declared->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        OnnxDim size = given->dims[axis];
        const Dim *named = size.name ? table_get(&op->decomposer->symbols, size.name) : NULL;
        if (size.size < 0 && !named)
            return false;
        declared->dims[axis] = size.size < 0 ? *named : dim(size.size);
    }
    return true;
}

Value *size_vector(Module *m, const Dim *sizes, int count)
{
    return dimension_tensor(m, TYPE_INT64, SHAPE(dim(count)), sizes);
}

void require_sizes(Value *v, const Dim *sizes)
{
    Value *assumed = dimension_tensor(module_of(v), TYPE_INT64, v->shape, sizes);

    require_true(binary(S_EQUAL, v, assumed), STATUS_BAD_DIMENSION,
                 "the output must have the shape that the model declares");
}

Sizes output_sizes(Op *op, Value *v, const char *role, int rank, const int *axes)
{
    Shape declared;
    bool is_assumed = falls_back_on_declared(op, v, rank, &declared);
    Sizes sizes = is_assumed ? new_sizes(op, v) : sizes_of(op, v, role);

    for (int i = 0; i < sizes.count; i++)
        sizes.items[i] = is_assumed ? declared.dims[axes[i]] : valid_size(op->m, sizes.items[i]);
    if (is_assumed)
        require_sizes(v, sizes.items);
    return sizes;
}
