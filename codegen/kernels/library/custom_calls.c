/* Calls to the user's functions, and their prototypes. */
#include <string.h>

#include "program/emitter.h"

typedef struct {
    Kernel *kernel;
    Strings parameters, arguments;
    Table names;
} CustomCall;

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

static void pass_argument(CustomCall *call, const Argument *a)
{
    Kernel *k = call->kernel;
    const Node *n = k->node;

    if (a->kind == ARGUMENT_INPUT) {
        const char *local = format(k->arena, "x%d", a->index);
        if (n->in[a->index])
            kernel_input(k, n->in[a->index], local);
        pass_tensor(call, a, n->in[a->index], local);
    } else if (a->kind == ARGUMENT_OUTPUT) {
        pass_tensor(call, a, n->out[a->index], kernel_output(k, a->index, a->name).name);
    } else if (a->kind == ARGUMENT_SIZE) {
        pass(call, "int64_t ", a->name,
             literal(k->arena, TYPE_INT64, (Scalar){.i = a->size.constant}));
    } else if (a->kind == ARGUMENT_FLOAT) {
        pass(call, "float ", a->name, literal(k->arena, TYPE_FLOAT32, (Scalar){.f = a->number}));
    } else {
        const char *local = format(k->arena, "text%d", call->arguments.count);
        kernel_constant(k, tensor_of(k->arena, TYPE_UINT8, (int64_t)strlen(a->text) + 1, a->text),
                        local);
        pass(call, "const char *", a->name, format(k->arena, "(const char *)%s", local));
    }
}

static void declare_function(Emitter *e, const char *function, const Strings *parameters)
{
    const char *earlier = table_get(&e->prototypes_by_function, function);
    Text prototype = new_text(e->arena);

    write_list(&prototype, format(e->arena, "int %s(", function), parameters->items,
               parameters->count, parameters->count ? ");" : "void);");
    if (earlier && !streq(earlier, prototype.data))
        fail(e->module->context,
             "two nodes need different prototypes for one function:\n%s%s"
             "help: bind each by its node's name, as in --custom-op NODE=FUNCTION",
             earlier, prototype.data);
    if (earlier)
        return;
    unique_name(e, function);
    table_set(e->arena, &e->prototypes_by_function, function, prototype.data);
    list_add(e->arena, &e->prototypes, prototype.data);
}

static void write_custom_call(Kernel *k)
{
    const Routine *routine = k->node->routine;
    CustomCall call = {.kernel = k};

    for (int i = 0; i < routine->arguments.count; i++)
        pass_argument(&call, &routine->arguments.items[i]);
    declare_function(k->emitter, routine->name, &call.parameters);
    write_list(&k->body, format(k->arena, "if (%s(", routine->name), call.arguments.items,
               call.arguments.count, "))");
    text_line(&k->body, "    return %s;", status_code(k, STATUS_CUSTOM_FAILED));
}

const char *first_custom_function(const Program *program)
{
    for (int i = 0; i < program->layers.count; i++) {
        const Node *n = program->layers.items[i].node;
        if (n->prim == PRIM_CALL && n->routine->is_custom)
            return n->routine->name;
    }
    return NULL;
}

const KernelRow custom_call_kernel = {"custom", PRIM_CALL, .write = write_custom_call};
