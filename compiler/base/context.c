#include "base/context.h"

#include <string.h>

const char *describe_origin(Arena *arena, const Origin *origin)
{
    Text text = new_text(arena);
    const char *op_type = quoted(arena, origin->op_type);

    text_printf(&text, "node %d ", origin->index);
    if (*origin->name)
        text_printf(&text, "%s ", quoted(arena, origin->name));
    text_printf(&text, "(%.*s", (int)strlen(op_type) - 2, op_type + 1);
    text_add(&text, origin->opset ? format(arena, ", opset %d)", origin->opset) : ")");
    if (origin->within)
        text_printf(&text, " in %s", origin->within);
    return text.data;
}

/* Whatever went into a message, it holds no control codes, and only its first line is at the
 * margin. */
static void deliver(Context *context, Severity severity, const char *body)
{
    static const char *const labels[] = {"note", "warning", "error"};
    Text text = new_text(context->arena);

    if (context->is_quiet && severity != SEVERITY_ERROR)
        return;
    if (context->file)
        text_printf(&text, "%s: ", printable(context->arena, context->file));
    text_printf(&text, "%s: ", labels[severity]);
    if (context->origin)
        text_printf(&text, "%s: ", describe_origin(context->arena, context->origin));
    for (size_t length; *body; body += length + (body[length] == '\n')) {
        length = strcspn(body, "\n");
        text_add_printable(&text, body, length);
        text_add(&text, body[length] ? "\n  " : "");
    }
    context->errors += severity == SEVERITY_ERROR;
    if (context->deliver)
        context->deliver(context->listener, severity, text.data);
}

void report(Context *context, Severity severity, const char *format, ...)
{
    Text body = new_text(context->arena);

    PRINT_ARGUMENTS(&body, format);
    deliver(context, severity, body.data);
}

void show(Context *context, const char *text)
{
    if (context->deliver)
        context->deliver(context->listener, SEVERITY_OUTPUT, text);
}

bool dumps_after(const Context *context, const char *step)
{
    return context->options->dump_ir && streq(context->options->dump_ir, step);
}

void show_progress(Context *context, const char *text)
{
    if (context->deliver)
        context->deliver(context->listener, SEVERITY_PROGRESS, text);
}

void fail(Context *context, const char *format, ...)
{
    Text body = new_text(context->arena);

    PRINT_ARGUMENTS(&body, format);
    deliver(context, SEVERITY_ERROR, body.data);
    give_up(context);
}

void give_up(Context *context)
{
    longjmp(*context->escape, 1);
}

bool attempt(Context *context, void (*work)(void *), void *data)
{
    jmp_buf here;
    jmp_buf *outer = context->escape;
    const Origin *origin = context->origin;
    volatile bool finished = false;

    context->escape = &here;
    if (!setjmp(here)) {
        work(data);
        finished = true;
    }
    context->escape = outer;
    context->origin = origin;
    return finished;
}
