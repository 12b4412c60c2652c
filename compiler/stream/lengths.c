/* An endless signal is compiled at some length. That must leave no trace in what a call computes.
 */
#include <string.h>

#include "stream/stream.h"

_Noreturn static void refuse_length(Context *context, const Node *n)
{
    context->origin = n && n->origins.count ? n->origins.items[0] : NULL;
    fail(context,
         "the model computes with the length of the signal, which an endless one lacks\n"
         "help: give the axis a length with --dim, and the model slides along as a window");
}

static bool same_constant(const Node *a, const Node *b)
{
    return a->prim != PRIM_CONSTANT || tensor_bytes(a->tensor) != tensor_bytes(b->tensor) ||
           !memcmp(a->tensor->data, b->tensor->data, (size_t)tensor_bytes(a->tensor));
}

/* The optimiser may choose otherwise at another length, so only graphs of one form are compared. */
static bool have_one_form(const Graph *a, const Graph *b)
{
    for (int i = 0; i < a->nodes.count && a->nodes.count == b->nodes.count; i++)
        if (a->nodes.items[i]->prim != b->nodes.items[i]->prim)
            return false;
    return a->nodes.count == b->nodes.count;
}

static void compare_numbers(const Graph *a, const Graph *b)
{
    Arena *arena = a->module->arena;

    for (int i = 0, count = have_one_form(a, b) ? a->nodes.count : 0; i < count; i++) {
        const Node *p = a->nodes.items[i], *q = b->nodes.items[i];
        if (!same_constant(p, q) ||
            (p->expr && q->expr && !streq(expr_text(arena, p->expr), expr_text(arena, q->expr))))
            refuse_length(a->module->context, p);
        for (int k = 0; k < 2 && p->bodies[k]; k++)
            compare_numbers(p->bodies[k], q->bodies[k]);
    }
}

void require_same_at_any_length(const Interface *a, const Interface *b)
{
    for (int i = 0; i < a->outputs.count; i++)
        if (a->outputs.items[i].delay != b->outputs.items[i].delay ||
            most_bytes(a->graph->outputs.items[i]) != most_bytes(b->graph->outputs.items[i]))
            refuse_length(a->graph->module->context, NULL);
    compare_numbers(a->graph, b->graph);
}
