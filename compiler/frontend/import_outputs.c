/* --output: keeps some of a model's outputs, and the nodes that they need. */
#include <string.h>

#include "frontend/import.h"

static bool is_wanted(const Options *options, const char *name)
{
    bool is_named = !options->outputs.count;

    for (int i = 0; i < options->outputs.count; i++)
        is_named |= streq(options->outputs.items[i], name);
    for (int i = 0; i < options->states.count; i++)
        is_named |= streq(options->states.items[i].right, name);
    return is_named;
}

static void require_output(Context *context, const Words *names, const char *wanted)
{
    Text known = new_text(context->arena);

    for (int i = 0; i < names->count; i++) {
        if (streq(names->items[i], wanted))
            return;
        text_join(&known, ", ", quoted(context->arena, names->items[i]));
    }
    fail(context, "--output names %s, which is not an output\nhelp: the outputs are: %s",
         quoted(context->arena, wanted), text_string(&known));
}

const Pb__Graph *with_wanted_outputs(Context *context, const Pb__Graph *proto, Words *all_names)
{
    const Options *options = context->options;
    Pb__Graph *kept = arena_copy(context->arena, proto, 1, sizeof *proto);

    kept->output = NEW_ARRAY(context->arena, Pb__ValueInfo *, proto->n_output);
    kept->n_output = 0;
    for (size_t i = 0; i < proto->n_output; i++) {
        const char *name = or_empty(proto->output[i]->name);
        list_add(context->arena, all_names, name);
        if (is_wanted(options, name))
            kept->output[kept->n_output++] = proto->output[i];
    }
    for (int i = 0; i < options->outputs.count; i++)
        require_output(context, all_names, options->outputs.items[i]);
    return kept;
}

static void mark_values(bool *is_read, const OnnxValues *values)
{
    for (int i = 0; i < values->count; i++)
        if (values->items[i])
            is_read[values->items[i]->id] = true;
}

void drop_unread_nodes(Arena *arena, const Model *model)
{
    OnnxGraph *g = model->graph;
    bool *is_read = NEW_ARRAY(arena, bool, model->value_count + 1);
    int first_kept = g->nodes.count;

    mark_values(is_read, &g->outputs);
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        OnnxNode *node = g->nodes.items[i];
        bool is_needed = false;
        for (int k = 0; k < node->outputs.count; k++)
            is_needed |= node->outputs.items[k] && is_read[node->outputs.items[k]->id];
        if (!is_needed)
            continue;
        mark_values(is_read, &node->inputs);
        mark_values(is_read, &node->captures);
        g->nodes.items[--first_kept] = node;
    }
    g->nodes.count -= first_kept;
    memmove(g->nodes.items, g->nodes.items + first_kept,
            (size_t)g->nodes.count * sizeof(OnnxNode *));
}
