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

static bool count_repeat(Context *context, const char *body)
{
    NodeErrors *errors = context->node_errors;

    if (!errors || !context->origin || !context->deliver)
        return false;

    const char *text = format(errors->arena, "%s %s", context->origin->op_type, body);
    const char *node = describe_origin(errors->arena, context->origin);
    NodeError *error = table_get(&errors->by_text, text);
    if (error) {
        error->repeats += !streq(error->last, node);
        error->last = node;
        return true;
    }
    error = NEW(errors->arena, NodeError);
    error->first = error->last = node;
    table_set(errors->arena, &errors->by_text, text, error);
    list_add(errors->arena, &errors->all, error);
    return false;
}

/* Whatever went into a message, it holds no control codes, and only its first line is at the
 * margin. */
static void deliver(Context *context, Severity severity, const char *body)
{
    static const char *const labels[] = {"note", "warning", "error"};
    Text text = new_text(context->arena);

    if (context->is_quiet && severity != SEVERITY_ERROR)
        return;
    context->errors += severity == SEVERITY_ERROR;
    if (severity == SEVERITY_ERROR && count_repeat(context, body))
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
    if (context->deliver)
        context->deliver(context->listener, severity, text.data);
}

void report(Context *context, Severity severity, const char *format, ...)
{
    Text body = new_text(context->arena);

    PRINT_ARGUMENTS(&body, format);
    deliver(context, severity, body.data);
}

void report_repeats(Context *context)
{
    for (int i = 0; i < context->node_errors->all.count; i++) {
        const NodeError *error = context->node_errors->all.items[i];
        if (error->repeats)
            report(context, SEVERITY_NOTE, "the error of %s is also that of %d more, up to %s",
                   error->first, error->repeats, error->last);
    }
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
