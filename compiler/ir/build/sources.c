/* Values that read nothing, and checks. */
#include <inttypes.h>

#include "ir/build.h"
#include "ir/known.h"

Value *graph_input(Module *m, ElemType type, Shape shape)
{
    Value *v = add_output(add_node(m, PRIM_INPUT, NULL, 0), type, shape);

    list_add(m->arena, &m->building->inputs, v);
    return v;
}

Value *constant(Module *m, const Tensor *t)
{
    Node *n = add_node(m, PRIM_CONSTANT, NULL, 0);

    n->tensor = t;
    return add_output(n, t->type, t->shape);
}

Value *scalar(Module *m, ElemType type, double number)
{
    Tensor *t = new_tensor(m->arena, type, SCALAR_SHAPE);

    set_number(t, 0, number);
    return constant(m, t);
}

Value *integer(Module *m, ElemType type, int64_t number)
{
    Tensor *t = new_tensor(m->arena, type, SCALAR_SHAPE);

    set_int(t, 0, number);
    return constant(m, t);
}

Value *number_like(const Value *like, double number)
{
    return scalar(module_of(like), like->type, number);
}

Value *zeros(Module *m, ElemType type, Shape shape)
{
    return broadcast_to(constant(m, new_tensor(m->arena, type, SCALAR_SHAPE)), shape);
}

Value *iota(Module *m, Dim count)
{
    if (!is_fixed(count) || count.constant > MOST_KNOWN_DIMS)
        return add_output(add_node(m, PRIM_IOTA, NULL, 0), TYPE_INT64, SHAPE(count));

    Tensor *t = new_tensor(m->arena, TYPE_INT64, SHAPE(count));
    for (int64_t i = 0; i < count.constant; i++)
        set_int(t, i, i);
    return constant(m, t);
}

Value *dimension_tensor(Module *m, ElemType type, Shape shape, const Dim *elements)
{
    Tensor *t = new_tensor(m->arena, type, shape);
    int64_t count = tensor_count(t);

    for (int64_t i = 0; i < count; i++) {
        if (!is_fixed(elements[i])) {
            Node *n = add_node(m, PRIM_DIMENSION, NULL, 0);
            n->elements = arena_copy(m->arena, elements, (size_t)count, sizeof(Dim));
            return add_output(n, type, shape);
        }
        set_int(t, i, elements[i].constant);
    }
    return constant(m, t);
}

Value *dimension(Module *m, ElemType type, Dim size)
{
    if (is_fixed(size))
        return integer(m, type, size.constant);

    bool fits_int32 = dim_low(size) >= INT32_MIN && dim_high(size) <= INT32_MAX;
    ElemType exact = fits_int32 && type != TYPE_INT64 ? TYPE_INT32 : TYPE_INT64;
    return cast(dimension_tensor(m, exact, SCALAR_SHAPE, &size), type);
}

void fail_to_fit(Module *m, const char *format, ...)
{
    Text message = new_text(m->arena);

    PRINT_ARGUMENTS(&message, format);
    if (!m->misfit)
        fail(m->context, "%s", message.data);
    if (!m->misfit->message)
        *m->misfit = (Misfit){m->context->origin, message.data};
    give_up(m->context);
}

static void check_size(Module *m, Dim never_negative, Status status, const char *meaning)
{
    add_node(m, PRIM_CHECK, NULL, 0)->requirement = (Requirement){status, meaning, never_negative};
}

/* A branch may be wrong for the sizes at hand and never be taken, so there it fails at run time. */
static bool may_not_run(const Module *m)
{
    return m->building != m->main;
}

Dim require_equal(Module *m, Dim a, Dim b, const char *what)
{
    if (dim_equal(a, b))
        return a;
    if (never_equal(a, b))
        fail_to_fit(m,
                    "the %s differ: %s and %s\nhelp: check the inputs' shapes, and any "
                    "given with --shape or --dim",
                    what, dim_text(m->arena, a), dim_text(m->arena, b));

    Dim excess = dim_sub(a, b);
    check_size(m, dim_min(excess, dim_times(excess, -1)), STATUS_BAD_DIMENSION,
               format(m->arena, "the %s must be equal", what));
    return is_fixed(b) || (!is_fixed(a) && dim_high(b) < dim_high(a)) ? b : a;
}

void require_at_most(Module *m, Dim a, Dim b, Status status, const char *what)
{
    if (always_at_most(a, b))
        return;
    if (always_at_most(dim_plus(b, 1), a))
        fail_to_fit(m, "%s, but %s is more than %s\nhelp: check the node's inputs and attributes",
                    what, dim_text(m->arena, a), dim_text(m->arena, b));
    check_size(m, dim_sub(b, a), status, what);
}

void require_true(Value *condition, Status status, const char *what)
{
    Module *m = module_of(condition);

    if (is_number(condition, 1) || !most_elements(condition->shape))
        return;
    if (is_constant(condition) && !may_not_run(m))
        fail(m->context, "%s\nhelp: check the node's constant inputs", what);
    add_node(m, PRIM_CHECK, &condition, 1)->requirement = (Requirement){status, what, dim(0)};
}

void set_size(Dim symbol, Value *number, Status status)
{
    Value *wide = cast(reshape(number, SCALAR_SHAPE), TYPE_INT64);

    add_node(module_of(number), PRIM_SIZE, &wide, 1)->requirement =
        (Requirement){status, "", symbol};
}

Dim size_from(Value *number, const char *name, int64_t low, int64_t high, Status status)
{
    Module *m = module_of(number);
    const Dim *known = known_dims(reshape(number, SCALAR_SHAPE));

    if (!known) {
        Dim symbol = new_symbol(&m->dims, name, low, min64(high, INT32_MAX));
        set_size(symbol, number, status);
        return symbol;
    }

    const char *what = format(m->arena, "%s must be from %" PRId64 " to %" PRId64, name, low, high);
    require_at_most(m, dim(low), *known, status, what);
    require_at_most(m, *known, dim(high), status, what);
    return dim_min(dim_max(*known, dim(low)), dim(high));
}
