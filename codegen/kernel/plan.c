#include "kernel/plan.h"

Operand operand_of(const Value *v)
{
    const Node *view = produced_by(v, PRIM_VIEW);

    return (Operand){.type = v->type, .access = view ? *view->access : dense_access(v->shape)};
}

Parameter *find_parameter(const KernelPlan *p, const char *name)
{
    for (int i = p->parameters.count - 1; i >= 0; i--)
        if (streq(p->parameters.items[i].operand.name, name))
            return &p->parameters.items[i];
    return NULL;
}

static Operand add_parameter(KernelPlan *p, Parameter parameter)
{
    list_add(p->arena, &p->parameters, parameter);
    return parameter.operand;
}

/* A view of a constant is laid out now, unless that would repeat its elements many times. */
static bool is_stored_as_array(const Value *v)
{
    enum { MOST_REPEATED_BYTES = 4096 };

    return is_constant(v) &&
           (stored_elements(v) == most_elements(v->shape) || most_bytes(v) <= MOST_REPEATED_BYTES);
}

static Operand add_reader(KernelPlan *p, const Value *v, Dim offset, Operand operand)
{
    bool is_array = is_stored_as_array(v);

    p->weight_bytes += is_array ? most_bytes(v) : 0;
    return add_parameter(p, (Parameter){is_array ? PARAMETER_CONSTANT : PARAMETER_READ, operand, v,
                                        .offset = offset});
}

Operand plan_input(KernelPlan *p, const Value *v, const char *name)
{
    return v ? add_reader(p, v, dim(0), (Operand){name, v->type, dense_access(v->shape)})
             : (Operand){0};
}

Operand plan_strided(KernelPlan *p, const Value *v, const char *name)
{
    const Node *view = produced_by(v, PRIM_VIEW);

    if (!view)
        return plan_input(p, v, name);

    /* The offset goes into the pointer, so kernels can be shared, unless it may split a byte. */
    Operand operand = {name, v->type, *view->access};
    Dim offset = is_packed(v->type) ? dim(0) : operand.access.offset;
    operand.access.offset = dim_sub(operand.access.offset, offset);
    return add_reader(p, view->in[0], offset, operand);
}

Operand plan_output(KernelPlan *p, int index, const char *name)
{
    const Value *v = p->node->out[index];

    return add_parameter(
        p, (Parameter){PARAMETER_WRITTEN, {name, v->type, dense_access(v->shape)}, .value = v});
}

void plan_result(KernelPlan *p)
{
    const Node *n = p->node;

    p->first_extra = p->parameters.count;
    for (int i = n->expr_start; i < n->in_count; i++)
        plan_strided(p, n->in[i], format(p->arena, "extra%d", i - n->expr_start));
    plan_output(p, 0, "y");
}

/* An element is read before the one at the same index is written, and that is no further along. */
Operand *plan_elementwise(KernelPlan *p, int count, bool goes_in_order)
{
    const Node *n = p->node;
    Operand *operands = NEW_ARRAY(p->arena, Operand, count + 1);
    ElemType result = n->out[0]->type;

    for (int i = 0; i < count; i++) {
        const Value *v = n->prim == PRIM_VIEW ? n->out[0] : n->in[i];
        operands[i] = plan_strided(p, v, count == 1 ? "x" : format(p->arena, "x%d", i));
        if (goes_in_order && spread_of(v) == SPREAD_DENSE && !is_packed(result) &&
            type_bits(result) <= type_bits(v->type))
            plan_overwrite(p, operands[i].name, 0);
    }
    operands[count] = plan_output(p, 0, "y");
    return operands;
}

void plan_constant(KernelPlan *p, const Tensor *t, const char *name, const char *layout)
{
    plan_packed(p, t->type, tensor_count(t), NULL, name, layout);
    find_parameter(p, name)->tensor = t;
}

void plan_packed(KernelPlan *p, ElemType type, int64_t count, Packer pack, const char *name,
                 const char *layout)
{
    p->weight_bytes += type_bytes(type, count);
    add_parameter(
        p, (Parameter){PARAMETER_CONSTANT, {name, .type = type}, .pack = pack, .layout = layout});
}

void plan_scratch(KernelPlan *p, ElemType type, int64_t count, const char *name)
{
    p->scratch_bytes += type_bytes(type, count);
    add_parameter(p, (Parameter){PARAMETER_SCRATCH, {name, .type = type}, .count = count});
}

static void set_lead(Parameter *parameter, Lead lead)
{
    parameter->may_be_overwritten = parameter->kind == PARAMETER_READ;
    parameter->lead = lead;
}

void plan_overwrite(KernelPlan *p, const char *name, int64_t lead)
{
    set_lead(find_parameter(p, name), (Lead){.bytes = lead});
}

void plan_replace(KernelPlan *p, const char *name)
{
    set_lead(find_parameter(p, name), (Lead){.is_exact = true});
}

bool plan_gain(KernelPlan *p, double speedup, int64_t code_bytes)
{
    p->cycles /= speedup;
    p->code_bytes += code_bytes;
    return true;
}

double flash_waits(const KernelPlan *p, double bytes)
{
    return p->wait_states * bytes / FLASH_READ_BYTES;
}
