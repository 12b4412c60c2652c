/* Calls to library kernels. */
#include "ir/build.h"

Call new_call(Module *m, const char *name)
{
    Call call = {.module = m, .routine = NEW(m->arena, Routine)};

    call.routine->name = name;
    return call;
}

static void add_argument(Call *call, Argument argument)
{
    list_add(call->module->arena, &call->routine->arguments, argument);
}

void call_input(Call *call, const char *name, Value *v)
{
    add_argument(call, (Argument){ARGUMENT_INPUT, name, .index = call->inputs.count});
    list_add(call->module->arena, &call->inputs, v);
}

void call_table(Call *call, const char *name, ElemType type, int64_t count, const void *elements)
{
    Module *m = call->module;

    call_input(call, name, constant(m, tensor_of(m->arena, type, count, elements)));
}

void call_output(Call *call, const char *name, ElemType type, Shape shape)
{
    add_argument(call, (Argument){ARGUMENT_OUTPUT, name, .index = call->outputs.count});
    list_add(call->module->arena, &call->outputs, ((Tensor){type, shape, NULL}));
}

void call_scratch(Call *call, const char *name, ElemType type, int64_t count)
{
    add_argument(call, (Argument){ARGUMENT_SCRATCH, name, .type = type, .size = dim(count)});
}

void call_size(Call *call, const char *name, Dim size)
{
    add_argument(call, (Argument){ARGUMENT_SIZE, name, .size = size});
}

void call_int(Call *call, const char *name, int64_t number)
{
    call_size(call, name, dim(number));
}

void call_float(Call *call, const char *name, ElemType type, double number)
{
    add_argument(call, (Argument){ARGUMENT_FLOAT, name, .type = type, .number = number});
}

void call_text(Call *call, const char *name, const char *text)
{
    add_argument(call, (Argument){ARGUMENT_TEXT, name, .text = text});
}

Dim call_result_size(Call *call, const char *name, int64_t most)
{
    Dim size = new_symbol(&call->module->dims, name, 0, most);

    call_size(call, name, size);
    call->routine->has_effects = true;
    return size;
}

Value **finish_call(Call *call)
{
    Node *n = add_node(call->module, PRIM_CALL, call->inputs.items, call->inputs.count);

    n->routine = call->routine;
    for (int i = 0; i < call->outputs.count; i++)
        add_output(n, call->outputs.items[i].type, call->outputs.items[i].shape);
    return n->out;
}

bool is_routine(const Node *n, const char *name)
{
    return n->prim == PRIM_CALL && !n->routine->is_custom && streq(n->routine->name, name);
}

Argument *find_argument(const Routine *routine, const char *name)
{
    Argument *argument = routine->arguments.items;

    while (!streq(argument->name, name))
        argument++;
    return argument;
}

Routine *copy_routine(Arena *arena, const Routine *routine)
{
    Routine *copy = arena_copy(arena, routine, 1, sizeof *routine);

    copy->arguments.items = arena_copy(arena, routine->arguments.items,
                                       (size_t)routine->arguments.count, sizeof(Argument));
    return copy;
}
