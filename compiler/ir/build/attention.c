#include "ir/attention.h"

#include "ir/build.h"

Value *attention(Value *const *in, int count, Attention attributes)
{
    Module *m = module_of(in[IN_QUERIES]);
    Node *n = add_node(m, PRIM_ATTENTION, in, count);

    n->attention = arena_copy(m->arena, &attributes, 1, sizeof attributes);
    return move_axis(add_ruled_output(n, TYPE_FLOAT32), attributes.queries_axis, -2);
}

const char *attention_text(Arena *arena, const Attention *attributes)
{
    return format(arena, " queries on axis %d%s scores {%s}%s", attributes->queries_axis,
                  attributes->drops_nans ? " dropping NaNs" : "",
                  attributes->scores ? expr_text(arena, attributes->scores) : "result",
                  attributes->weights
                      ? format(arena, " weights {%s}", expr_text(arena, attributes->weights))
                      : "");
}

int64_t attention_macs(const Node *n)
{
    return (most_elements(n->in[IN_QUERIES]->shape) + most_elements(n->out[0]->shape)) *
           dim_high(dim_at(n->in[IN_KEYS]->shape, -2));
}
