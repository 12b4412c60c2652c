/* What tells one model from another: a hash, a version and metadata. */
#include <sha2.h>

#include "frontend/import.h"

static void hash_if_external(SHA2_CTX *hash, const Pb__Tensor *proto, const Tensor *t)
{
    if (proto && proto->data_location == DATA_IS_EXTERNAL && !is_string(t->type))
        SHA256Update(hash, t->data, (size_t)tensor_bytes(t));
}

static void hash_external_data(void *hash, OnnxGraph *graph)
{
    for (int i = 0; i < graph->initializers.count; i++) {
        const OnnxValue *v = graph->initializers.items[i];
        hash_if_external(hash, v->source, v->initializer);
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        for (int k = 0; k < node->attributes.count; k++) {
            const Attribute *a = &node->attributes.items[k];
            if (a->kind == ATTRIBUTE_TENSOR && a->source)
                hash_if_external(hash, ((const Pb__Attribute *)a->source)->t, a->value);
        }
    }
}

void *start_hash(Arena *arena, Bytes file)
{
    SHA2_CTX *hash = NEW(arena, SHA2_CTX);

    SHA256Init(hash);
    SHA256Update(hash, (const uint8_t *)file.data, file.size);
    return hash;
}

Identity identify_model(Arena *arena, const Pb__Model *proto, OnnxGraph *graph, void *hash)
{
    Identity identity = {.version = proto->model_version};

    for_each_graph(graph, hash_external_data, hash);
    identity.hash = SHA256End(hash, NEW_ARRAY(arena, char, SHA256_DIGEST_STRING_LENGTH));
    for (size_t i = 0; i < proto->n_metadata_props; i++) {
        const Pb__Entry *entry = proto->metadata_props[i];
        list_add(arena, &identity.metadata,
                 ((PairOption){or_empty(entry->key), or_empty(entry->value)}));
    }
    return identity;
}
