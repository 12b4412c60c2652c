/* Sorting nodes, by a depth-first walk that keeps its own stack. */
#include "frontend/import.h"

typedef enum { UNSEEN, OPEN, PLACED } Progress;

typedef struct {
    OnnxNode *node;
    Progress progress;
    int next; /* among its inputs and then its captures */
} Visit;

static const OnnxValue *dependency(const OnnxNode *node, int index)
{
    int inputs = node->inputs.count;

    return index < inputs ? node->inputs.items[index] : node->captures.items[index - inputs];
}

/* The next node that this one reads and that is not yet placed, or NULL. */
static Visit *next_unplaced(Context *context, Visit *visit, const Table *visits)
{
    const OnnxNode *node = visit->node;

    while (visit->next < node->inputs.count + node->captures.count) {
        const OnnxValue *value = dependency(node, visit->next++);
        Visit *source = value ? table_find(visits, &value->producer, sizeof(OnnxNode *)) : NULL;
        if (source && source->progress == OPEN) {
            context->origin = &node->origin;
            fail(context,
                 "the graph has a cycle: its input %s, from %s, depends on its own output\n"
                 "help: feed state back through an input and an output, or use a Loop",
                 quoted(context->arena, value->name),
                 describe_origin(context->arena, &source->node->origin));
        }
        if (source && source->progress == UNSEEN)
            return source;
    }
    return NULL;
}

void sort_nodes(Context *context, OnnxGraph *graph)
{
    int count = graph->nodes.count, placed = 0;
    Visit *visits = NEW_ARRAY(context->arena, Visit, count);
    Visit **stack = NEW_ARRAY(context->arena, Visit *, count);
    Table by_node = {0};

    for (int i = 0; i < count; i++) {
        visits[i].node = graph->nodes.items[i];
        table_insert(context->arena, &by_node, &visits[i].node, sizeof(OnnxNode *), &visits[i]);
    }
    for (int i = 0; i < count; i++) {
        int depth = 0;
        if (visits[i].progress == UNSEEN)
            stack[depth++] = &visits[i];
        while (depth) {
            Visit *visit = stack[depth - 1];
            visit->progress = OPEN;

            Visit *source = next_unplaced(context, visit, &by_node);
            if (source) {
                stack[depth++] = source;
            } else {
                visit->progress = PLACED;
                graph->nodes.items[placed++] = visit->node;
                depth--;
            }
        }
    }
}
