#include "decompose/core/map_inputs.h"

#include "frontend/schema.h"

typedef struct {
    Module *m;
    const OnnxValue *map;
    const Tensor *keys;
    bool has_reader;
} KeySearch;

static const Tensor *keys_below(Module *m, int64_t count)
{
    enum { MOST_KEYS = 1 << 24 };

    if (count < 1 || count > MOST_KEYS)
        fail(m->context, "max_map is %" PRId64 "\nhelp: it can be from 1 to %d", count, MOST_KEYS);

    Tensor *keys = new_tensor(m->arena, TYPE_INT64, SHAPE(dim(count)));
    for (int64_t i = 0; i < count; i++)
        set_int(keys, i, i);
    return keys;
}

static const Tensor *keys_read_by(Module *m, const OnnxNode *node)
{
    const Attribute *form = find_attribute(node, "map_form");

    if (form && streq(tensor_string(form->value, 0), "SPARSE"))
        return keys_below(m, tensor_int(attribute_value(m->arena, node, "max_map"), 0));
    for (int i = 0; i < node->attributes.count; i++) {
        const Attribute *a = &node->attributes.items[i];
        if (is_one_of(a->name, "string_vocabulary int64_vocabulary") && tensor_count(a->value))
            return a->value;
    }
    return NULL;
}

static void find_readers(void *data, OnnxGraph *graph)
{
    KeySearch *search = data;
    Module *m = search->m;

    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        if (node_input(node, 0) != search->map)
            continue;

        const Tensor *keys = keys_read_by(m, node);
        if (search->has_reader && !same_elements(m->arena, keys, search->keys))
            fail(m->context,
                 "two nodes look up different keys in input %s\nhelp: give each a map of its own",
                 quoted(m->arena, search->map->name));
        search->keys = keys;
        search->has_reader = true;
    }
}

const OnnxValue *map_as_vector(Decomposer *d, const OnnxValue *input, const Tensor **keys)
{
    Arena *arena = d->m->arena;
    KeySearch search = {d->m, .map = input};
    OnnxValue *vector = arena_copy(arena, input, 1, sizeof *input);
    Declaration *declaration = NEW(arena, Declaration);
    OnnxDim *length = NEW(arena, OnnxDim);

    for_each_graph(d->model->graph, find_readers, &search);
    *keys = search.keys;
    length->size = search.keys ? tensor_count(search.keys) : -1;
    *declaration = (Declaration){input->type, .rank = 1, .dims = length};
    vector->declaration = declaration;
    return vector;
}
