/* The limit of a binary weights file, checked on the tensors' headers alone. The emitter checks the
 * exact size later, so weights that may shrink on the way are not counted here. */
#include "frontend/proto.h"

/* The names that some node reads without making them smaller. */
static Table names_kept_whole(Arena *arena, const Pb__Graph *graph)
{
    Table names = {0};

    for (size_t i = 0; i < graph->n_node; i++) {
        const Pb__Node *node = graph->node[i];
        if (!is_one_of(or_empty(node->op_type), "Cast CastLike QuantizeLinear Shape Size Slice"))
            for (size_t k = 0; k < node->n_input; k++)
                table_set(arena, &names, node->input[k], node);
    }
    return names;
}

static double stored_bytes(const Pb__Tensor *tensor, const char *storage)
{
    if (tensor->data_type <= TYPE_NONE || tensor->data_type >= TYPE_COUNT ||
        tensor->data_type == TYPE_STRING)
        return 0;

    double bits = type_bits((ElemType)tensor->data_type);
    if (storage && tensor->data_type == TYPE_FLOAT32)
        bits = ends_with(storage, "16") ? 16 : streq(storage, "int4") ? 4 : 8;
    for (size_t axis = 0; axis < tensor->n_dims; axis++)
        bits *= (double)tensor->dims[axis];
    return bits / 8;
}

void limit_binary_weights(Context *context, const Pb__Graph *graph)
{
    if (context->options->placement.weights_file != WEIGHTS_IN_BINARY)
        return;

    Table kept = names_kept_whole(context->arena, graph);
    double bytes = 0;
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (table_get(&kept, or_empty(graph->initializer[i]->name)))
            bytes += stored_bytes(graph->initializer[i], context->options->store_weights);
    if (bytes > INT32_MAX)
        fail(context,
             "the weights take %.2f GiB, over the limit of 2 GiB for a binary file\n"
             "help: shrink them with --store-weights, or quantise the model",
             bytes / 0x1p30);
}
