/* gather(decode(table)) -> decode(gather(table))
 *
 * Exact, since decoding works element by element. An embedding then reads its few rows from a
 * narrow table, which is never expanded into RAM. Any map of constants that folding has left is
 * such a decoding. */
#include "opt/layout/views.h"
#include "opt/passes.h"

enum { MOST_VISITS = 32 };

typedef struct {
    int axis;
    Value *indices;
    int visits;
} Lookup;

static Shape gathered_shape(const Lookup *lookup, const Value *x)
{
    return replace_dim(module_of(x)->context, x->shape, lookup->axis, lookup->indices->shape);
}

/* A scale that all rows share needs no lookup. */
static Value *shared_row(const Lookup *lookup, Value *compact)
{
    Value *row = pick(compact, lookup->axis, dim(0));

    for (int i = 0; i < lookup->indices->shape.rank; i++)
        row = unsqueeze(row, lookup->axis);
    return row;
}

/* Whether the view only regroups the axes after `axis`, as joining blocks does. */
static bool keeps_rows(const Node *n, int axis)
{
    Shape from = n->in[0]->shape, to = n->out[0]->shape;

    return from.rank > axis && is_reshape(n->out[0]) &&
           shape_equal(sub_shape(from, 0, axis + 1), sub_shape(to, 0, axis + 1));
}

/* NULL unless x is made of constants by maps. */
static Value *gather_early(Lookup *lookup, Value *x)
{
    const Node *n = x->node;

    if (++lookup->visits > MOST_VISITS || x->shape.rank + lookup->indices->shape.rank > MAX_RANK)
        return NULL;

    Value *compact = without_broadcast(x);
    if (!shape_equal(compact->shape, x->shape)) {
        bool is_shared = !dim_equal(compact->shape.dims[lookup->axis], x->shape.dims[lookup->axis]);
        Value *rows = is_shared ? shared_row(lookup, compact) : gather_early(lookup, compact);
        return rows ? broadcast_to(rows, gathered_shape(lookup, x)) : NULL;
    }
    if (is_constant(x))
        return gather(x, lookup->axis, lookup->indices);
    if (n->prim != PRIM_MAP && (n->prim != PRIM_VIEW || !keeps_rows(n, lookup->axis)))
        return NULL;

    Value **in = NEW_ARRAY(module_of(x)->arena, Value *, n->in_count);
    for (int i = 0; i < n->in_count; i++)
        if (!(in[i] = gather_early(lookup, n->in[i])))
            return NULL;
    return n->prim == PRIM_MAP ? map(n->expr, in, n->in_count, gathered_shape(lookup, x))
                               : reshape(in[0], gathered_shape(lookup, x));
}

/* Whether the first operands lead down to a constant that is read in full. */
static bool decodes_table(const Value *v)
{
    for (int depth = 0; depth < MOST_VISITS && fills_shape(v); depth++, v = v->node->in[0]) {
        if (is_constant(v))
            return depth > 0;
        if (v->node->prim != PRIM_MAP && v->node->prim != PRIM_VIEW)
            break;
    }
    return false;
}

Value *rule_gather_before_decoding(Node *n)
{
    if (n->prim != PRIM_GATHER || !decodes_table(n->in[0]))
        return NULL;
    return gather_early(&(Lookup){.axis = n->axis, .indices = n->in[1]}, n->in[0]);
}
