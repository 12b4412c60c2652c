/* Nodes that compute the same thing from the same operands become one. */
#include "opt/passes.h"
#include "opt/rewrite.h"

/* Large constants are left to the emitter, which stores equal arrays once. */
enum { LARGEST_COMPARED_CONSTANT = 4096 };

typedef struct {
    Arena *arena;
    Table values; /* by all that decides what they hold */
} Seen;

static Value *find_earlier(Node *n, void *data)
{
    Seen *seen = data;
    Value *v = n->out[0];
    Text key = new_text(seen->arena);

    if (n->prim == PRIM_INPUT ||
        (n->prim == PRIM_CONSTANT && most_bytes(v) > LARGEST_COMPARED_CONSTANT))
        return NULL;
    text_printf(&key, "%d %d %d:", n->prim, v->type, v->shape.rank);
    for (int k = 0; k < n->in_count; k++)
        text_printf(&key, "%d,", n->in[k] ? n->in[k]->id : -1);
    text_write(&key, (const char *)v->shape.dims, (size_t)v->shape.rank * sizeof(Dim));
    if (n->prim == PRIM_CONSTANT)
        text_write(&key, n->tensor->data, (size_t)most_bytes(v));
    else if (n->prim == PRIM_VIEW)
        text_write(&key, (const char *)n->access, (size_t)(1 + v->shape.rank) * sizeof(Dim));
    else
        text_add(&key, attributes_text(n));

    Value *earlier = table_find(&seen->values, key.data, key.length);
    if (!earlier)
        table_insert(seen->arena, &seen->values, key.data, key.length, v);
    return earlier;
}

bool pass_remove_duplicates(Graph *g)
{
    Seen seen = {.arena = inner_arena(g->module->arena)};
    bool changed = rewrite_each(g, find_earlier, &seen);

    arena_free(seen.arena);
    return changed;
}
