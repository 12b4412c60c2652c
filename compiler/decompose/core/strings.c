/* The size of a string's slot. */
#include <string.h>

#include "decompose/core/decomposer.h"

enum { DEFAULT_LONGEST_STRING = 63 };

static int64_t longest_in(const Tensor *t, int64_t longest)
{
    for (int64_t i = 0, count = t && is_string(t->type) ? tensor_count(t) : 0; i < count; i++)
        longest = max64(longest, (int64_t)strlen(tensor_string(t, i)));
    return longest;
}

static int64_t longest_in_graph(const OnnxGraph *graph, int64_t longest)
{
    for (int i = 0; i < graph->initializers.count; i++)
        longest = longest_in(graph->initializers.items[i]->initializer, longest);
    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        for (int k = 0; k < node->attributes.count; k++) {
            const Attribute *a = &node->attributes.items[k];
            longest =
                a->graph ? longest_in_graph(a->graph, longest) : longest_in(a->value, longest);
        }
    }
    return longest;
}

static int64_t longest_in_datum(const Datum *datum, int64_t longest)
{
    for (int i = 0; datum && i < datum->tensors.count; i++)
        longest = longest_in(datum->tensors.items[i], longest);
    return longest;
}

ElemType choose_string_type(const Decomposer *d)
{
    enum { LONGEST_STRING = 65535 };
    int64_t longest = d->m->context->options->max_string;

    if (!longest) {
        longest = longest_in_graph(d->model->graph, DEFAULT_LONGEST_STRING);
        for (int i = 0; i < d->model->graph->inputs.count; i++) {
            longest = longest_in_datum(d->facts[i].constant, longest);
            if (!d->m->context->options->keeps_capacities)
                longest = longest_in_datum(d->facts[i].sample, longest);
        }
    }
    return string_slot_type((int)min64(longest, LONGEST_STRING) + 1);
}

Value *core_constant(Decomposer *d, const Tensor *t)
{
    const Tensor *stored = is_string(t->type) ? restring(d->m->arena, t, d->string_type) : t;

    if (!stored)
        fail(d->m->context,
             "a string of %" PRId64 " bytes is over the limit of %" PRId64 "\n"
             "help: raise it with --max-string",
             longest_in(t, 0), type_bytes(d->string_type, 1) - 1);
    return constant(d->m, stored);
}

ElemType string_type(const Op *op)
{
    return op->decomposer->string_type;
}

Value *model_constant(Op *op, const Tensor *t)
{
    return core_constant(op->decomposer, t);
}
