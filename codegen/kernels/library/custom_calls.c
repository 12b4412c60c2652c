/* Calls to the user's functions, and their prototypes. */
#include <string.h>

#include "kernel/writer.h"

typedef struct {
    Kernel *kernel;
    Strings parameters, arguments;
    Table names;
} CustomCall;

static const char *local_name(Arena *arena, const Argument *a, int position)
{
    return format(arena, "%s%d", a->kind == ARGUMENT_INPUT ? "x" : "text", position);
}

static bool plan_custom_call(KernelPlan *p)
{
    const Routine *routine = p->node->routine;

    for (int i = 0; routine->is_custom && i < routine->arguments.count; i++) {
        const Argument *a = &routine->arguments.items[i];
        if (a->kind == ARGUMENT_INPUT)
            plan_input(p, p->node->in[a->index], local_name(p->arena, a, i));
        else if (a->kind == ARGUMENT_OUTPUT)
            plan_output(p, a->index, a->name);
        else if (a->kind == ARGUMENT_TEXT)
            plan_constant(p, tensor_of(p->arena, TYPE_UINT8, (int64_t)strlen(a->text) + 1, a->text),
                          local_name(p->arena, a, i), "An attribute's text");
    }
    p->name = format(p->arena, "call_%s", routine->name);
    p->can_fail = true;
    return routine->is_custom;
}

/* `type` ends with a space or a star. */
static void pass(CustomCall *call, const char *type, const char *name, const char *argument)
{
    Arena *arena = call->kernel->arena;

    name = claim_name(arena, &call->names, safe_identifier(arena, name, false));
    list_add(arena, &call->parameters, format(arena, "%s%s", type, name));
    list_add(arena, &call->arguments, argument);
}

/* A tensor goes as its elements, its shape and its rank. `v` is NULL if it is absent. */
static void pass_tensor(CustomCall *call, const Argument *a, const Value *v, const char *local)
{
    Kernel *k = call->kernel;
    const char *shape = v && v->shape.rank ? format(k->arena, "%s_shape", local) : "0";
    Text sizes = new_text(k->arena);

    for (int axis = 0; v && axis < v->shape.rank; axis++)
        text_join(&sizes, ", ", size_code(k, v->shape.dims[axis]));
    if (sizes.length)
        text_line(&k->body, "const int32_t %s[] = {%s};", shape, sizes.data);
    pass(call,
         format(k->arena, "%s%s *", a->kind == ARGUMENT_INPUT ? "const " : "",
                v ? c_type(v->type) : "void"),
         a->name, v ? local : "0");
    pass(call, "const int32_t *", format(k->arena, "%s_shape", a->name), shape);
    pass(call, "int ", format(k->arena, "%s_rank", a->name),
         format(k->arena, "%d", v ? v->shape.rank : 0));
}

static void pass_argument(CustomCall *call, const Argument *a, int position)
{
    Kernel *k = call->kernel;
    const Node *n = k->node;

    if (a->kind == ARGUMENT_INPUT) {
        pass_tensor(call, a, n->in[a->index], local_name(k->arena, a, position));
    } else if (a->kind == ARGUMENT_OUTPUT) {
        pass_tensor(call, a, n->out[a->index], a->name);
    } else if (a->kind == ARGUMENT_SIZE) {
        pass(call, "int64_t ", a->name,
             literal(k->arena, TYPE_INT64, (Scalar){.i = a->size.constant}));
    } else if (a->kind == ARGUMENT_FLOAT) {
        pass(call, "float ", a->name, literal(k->arena, TYPE_FLOAT32, (Scalar){.f = a->number}));
    } else {
        pass(call, "const char *", a->name,
             format(k->arena, "(const char *)%s", local_name(k->arena, a, position)));
    }
}

static void declare_function(Unit *u, const char *function, const Strings *parameters)
{
    const char *earlier = table_get(&u->prototypes_by_function, function);
    Text prototype = new_text(u->arena);

    write_list(&prototype, format(u->arena, "int %s(", function), parameters,
               parameters->count ? ");" : "void);");
    if (earlier && !streq(earlier, prototype.data))
        fail(u->context,
             "two nodes need different prototypes for one function:\n%s%s"
             "help: bind each by its node's name, as in --custom-op NODE=FUNCTION",
             earlier, prototype.data);
    if (earlier)
        return;
    table_set(u->arena, &u->prototypes_by_function, function, prototype.data);
    list_add(u->arena, &u->prototypes, prototype.data);
}

static void write_custom_call(Kernel *k)
{
    const Routine *routine = k->node->routine;
    CustomCall call = {.kernel = k};

    for (int i = 0; i < routine->arguments.count; i++)
        pass_argument(&call, &routine->arguments.items[i], i);
    declare_function(k->unit, routine->name, &call.parameters);
    write_list(&k->body, format(k->arena, "if (%s(", routine->name), &call.arguments, "))");
    text_line(&k->body, "    return %s;", status_macro(k->unit, STATUS_CUSTOM_FAILED));
}

const KernelRow custom_kernels[] = {
    {"custom", PRIM_CALL, plan_custom_call, write_custom_call},
    {0},
};
