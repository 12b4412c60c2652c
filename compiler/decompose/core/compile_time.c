/* Operands whose values are needed now, since they decide a shape or an axis. */
#include "decompose/core/decomposer.h"
#include "decompose/support/sizes.h"
#include "frontend/schema.h"

/* What a value is computed from. */
typedef struct {
    Values inputs;
    bool needs_run_time; /* it involves run-time sizes, control flow or random numbers */
    double work;
} Roots;

static Roots find_roots(Module *m, Value *v)
{
    Roots roots = {0};
    Values waiting = {0};
    Table seen = {0};

    list_add(m->arena, &waiting, v);
    while (waiting.count) {
        v = waiting.items[--waiting.count];
        if (!v || entry_for(&seen, v))
            continue;
        set_entry(&seen, v, v);
        roots.needs_run_time |= depends_on_run_time(v->node);
        roots.work += node_work(v->node);
        if (v->node->prim == PRIM_INPUT)
            list_add(m->arena, &roots.inputs, v);
        for (int k = 0; k < v->node->in_count; k++)
            list_add(m->arena, &waiting, v->node->in[k]);
    }
    return roots;
}

static const Tensor *run_evaluator(Module *m, Value *v)
{
    enum { MOST_STEPS = 1000 * 1000 * 1000 };
    const Tensor *result = v->node->prim == PRIM_INPUT ? v->node->tensor : NULL;

    if (find_roots(m, v).work > MOST_STEPS)
        fail(m->context,
             "working out its operand when compiling is over the limit of %d steps\n"
             "help: compute that operand before exporting, and store it as an initializer",
             MOST_STEPS);
    if (!result)
        m->evaluator.run(m->evaluator.data, &(Values){&v, 1, 1}, &result);
    return result;
}

static bool is_empty(const Value *v)
{
    return shape_is_fixed(v->shape) && !most_elements(v->shape);
}

bool can_evaluate(Op *op, Value *v)
{
    return is_empty(v) || (!v->reads_input && !find_roots(op->m, v).needs_run_time);
}

const Tensor *try_evaluate(Op *op, Value *v)
{
    if (is_constant(v))
        return known_tensor(v);
    if (is_empty(v))
        return new_tensor(op->arena, v->type, v->shape);
    return can_evaluate(op, v) ? run_evaluator(op->m, v) : NULL;
}

static bool looks_like_shape(const Value *input)
{
    return input->node->graph == module_of(input)->main && input->shape.rank <= 1 &&
           most_elements(input->shape) <= 2 * (int64_t)MAX_MODEL_RANK;
}

/* A sample's values stand in only for a shape or an axis, never for data. */
static bool may_use_sample(const Value *input)
{
    return input->node->tensor && looks_like_shape(input);
}

bool depends_on_data(Op *op, Value *v)
{
    Roots roots = find_roots(op->m, v);

    for (int i = 0; i < roots.inputs.count; i++)
        if (!looks_like_shape(roots.inputs.items[i]))
            return true;
    return roots.needs_run_time;
}

const Tensor *evaluate(Op *op, Value *v, const char *role)
{
    const Tensor *t = try_evaluate(op, v);

    if (t)
        return t;

    Roots roots = find_roots(op->m, v);
    for (int i = 0; i < roots.inputs.count; i++) {
        const Value *input = roots.inputs.items[i];
        if (input->node->graph != op->m->main)
            refuse(op,
                   "its %s must be known when compiling, but changes as the loop runs\n"
                   "help: unroll the loop when exporting",
                   role);
        if (!may_use_sample(input) && !(roots.needs_run_time && most_elements(input->shape) > 1))
            refuse(op,
                   "its %s must be known when compiling, but depends on input %s\n"
                   "help: give that input's value with --const %s=FILE, or numbers for FILE",
                   role, quoted(op->arena, input->name), quoted(op->arena, input->name));
    }
    if (roots.needs_run_time)
        refuse(op,
               "its %s must be known when compiling, but depends on run-time sizes or data\n"
               "help: fix the dimensions with --dim NAME=SIZE, or an input with --const INPUT=FILE",
               role);

    Table *tied = &op->decomposer->tied_inputs;
    for (int i = 0; i < roots.inputs.count; i++) {
        const char *name = roots.inputs.items[i]->name;
        if (!table_get(tied, name))
            report(op->m->context, SEVERITY_NOTE,
                   "input %s decides its %s, so the given value is taken as a constant",
                   quoted(op->arena, name), role);
        table_set(op->arena, tied, name, name);
    }
    return run_evaluator(op->m, v);
}

const Tensor *constant_input(Op *op, int index)
{
    return evaluate(op, raw_input(op, index), parameter_at(op->node->schema->inputs, index)->name);
}

int64_t int_input(Op *op, int index)
{
    const Tensor *t = constant_input(op, index);

    if (tensor_count(t) != 1)
        refuse(op, "its input %d has %" PRId64 " elements\nhelp: it must have one", index,
               tensor_count(t));
    return tensor_int(t, 0);
}

const Tensor *attr_or_input(Op *op, const char *name, int index)
{
    return has_input(op, index) ? constant_input(op, index) : attr_tensor(op, name);
}
