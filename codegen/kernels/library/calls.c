/* Kernels from the templates in codegen/kernels/library/. */
#include "kernels/plain/rows.h"
#include "program/emitter.h"

static void pass_argument(Kernel *k, const Argument *a)
{
    switch (a->kind) {
    case ARGUMENT_INPUT:
        kernel_int(k, format(k->arena, "has_%s", a->name), k->node->in[a->index] != NULL);
        if (k->node->in[a->index])
            kernel_input(k, k->node->in[a->index], a->name);
        break;
    case ARGUMENT_OUTPUT:
        kernel_output(k, a->index, a->name);
        break;
    case ARGUMENT_SCRATCH:
        kernel_scratch(k, a->type, a->size.constant, a->name);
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
static void use_helper(void *kernel, Text *out, const char *const *names, int count)
{
    Kernel *k = kernel;

    (void)out;
    for (int i = 0; i < count; i++) {
        const char *path = format(k->arena, "kernels/library/helpers/%s.c.in", names[i]);
        kernel_text(k, names[i], kernel_helper(k, names[i], path));
    }
}

void write_library_call(Kernel *k)
{
    const Routine *routine = k->node->routine;

    for (int i = 0; i < routine->arguments.count; i++)
        pass_argument(k, &routine->arguments.items[i]);
    k->emitter->draws_at_random |= streq(routine->name, "random");
    kernel_int(k, "chains", k->target->runs_out_of_order ? 8 : 1);
    kernel_callback(k, "use", use_helper, k);
    kernel_render(k, format(k->arena, "kernels/library/%s.c.in", routine->name));
}
