/* Kernels from the templates in codegen/kernels/library/. */
#include "base/file.h"
#include "kernels/library/routines.h"

bool plan_routine(KernelPlan *p)
{
    const Routine *routine = p->node->routine;

    for (const Argument *a = routine->arguments.items; a < LIST_END(routine->arguments); a++) {
        if (a->kind == ARGUMENT_INPUT)
            plan_input(p, p->node->in[a->index], a->name);
        else if (a->kind == ARGUMENT_OUTPUT)
            plan_output(p, a->index, a->name);
        else if (a->kind == ARGUMENT_SCRATCH)
            plan_scratch(p, a->type, a->size.constant, a->name);
        p->reads_sizes |= !is_fixed(a->size);
    }
    p->name = path_name(routine->name);
    p->can_fail = routine->can_fail;
    p->code_bytes += 400;
    return !routine->is_custom;
}

static void pass_argument(Kernel *k, const Argument *a)
{
    switch (a->kind) {
    case ARGUMENT_INPUT:
        kernel_int(k, format(k->arena, "has_%s", a->name), k->node->in[a->index] != NULL);
        break;
    case ARGUMENT_OUTPUT:
    case ARGUMENT_SCRATCH:
        break;
    case ARGUMENT_SIZE:
        kernel_size(k, a->name, a->size);
        break;
    case ARGUMENT_FLOAT:
        kernel_text(k, a->name, literal(k->arena, a->type, scalar_of(a->type, a->number)));
        break;
    case ARGUMENT_TEXT:
        kernel_text(k, a->name, a->text);
        break;
    }
}

/* %call use(NAME) sets ${NAME} to a function made from library/helpers/NAME.c.in. */
static void use_helper(void *kernel, Text *out, const char *const *names)
{
    Kernel *k = kernel;

    (void)out;
    for (int i = 0; names[i]; i++) {
        const char *path = format(k->arena, "kernels/library/helpers/%s.c.in", names[i]);
        kernel_text(k, names[i], kernel_helper(k, names[i], path));
    }
}

void render_routine(Kernel *k, const char *name)
{
    const Routine *routine = k->node->routine;

    for (int i = 0; i < routine->arguments.count; i++)
        pass_argument(k, &routine->arguments.items[i]);
    kernel_int(k, "chains", k->isa->runs_out_of_order ? 8 : 1);
    kernel_callback(k, "use", use_helper, k);
    kernel_render(k, format(k->arena, "kernels/library/%s.c.in", name));
}

static void write_call(Kernel *k)
{
    render_routine(k, k->node->routine->name);
}

const KernelRow library_kernels[] = {
    {"call", PRIM_CALL, plan_routine, write_call},
    {0},
};
