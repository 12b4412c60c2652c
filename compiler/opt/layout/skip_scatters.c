/* Assignments to parts of a cache, as in cache[0] = f(cache[0]); cache[1] = g(cache[1]).
 *
 * Each is a scatter that copies all the rest. But a view of what a scatter leaves alone may as well
 * read its operand, and scatters that between them replace everything are a concat. */
#include "opt/layout/views.h"
#include "opt/passes.h"

enum { MOST_PARTS = 32 };

/* Elements [first, end) of a tensor. */
typedef struct {
    int64_t first, end;
    Value *updates;
} Part;

/* Whether n is a scatter that replaces one run of elements. */
static bool find_part(const Node *n, Part *part)
{
    if (!n || n->combine.op != S_INPUT || !is_constant(n->in[1]) ||
        !shape_is_fixed(n->in[0]->shape))
        return false;

    const Tensor *indices = known_tensor(n->in[1]);
    int64_t count = tensor_count(indices), first = count ? tensor_int(indices, 0) : -1;
    int64_t width = n->in[0]->shape.dims[1].constant;
    if (first < 0 || first > n->in[0]->shape.dims[0].constant - count)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (tensor_int(indices, i) != first + i)
            return false;
    *part = (Part){first * width, (first + count) * width, n->in[2]};
    return true;
}

static const Node *earlier_scatter(const Node *n)
{
    return produced_by(is_reshape(n->in[0]) ? source_of(n->in[0]) : n->in[0], PRIM_SCATTER);
}

/* If n and the scatters before it replace each element once: how many, and their parts in order. */
static int find_cover(const Node *n, Part *in_order)
{
    Part parts[MOST_PARTS];
    int count = 0;
    int64_t end = 0;

    for (const Node *s = n; count < MOST_PARTS && find_part(s, &parts[count]);
         s = earlier_scatter(s))
        count++;
    for (int i = 0; i < count; i++) {
        const Part *next = parts;
        while (next < parts + count && next->first != end)
            next++;
        if (next == parts + count)
            return 0;
        in_order[i] = *next;
        end = next->end;
    }
    return end == most_elements(n->out[0]->shape) ? count : 0;
}

static bool misses(const Node *view_node, const Part *part)
{
    Shape shape = view_node->out[0]->shape;
    int64_t first = view_node->access->offset.constant, last = first;

    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t span = view_node->access->strides[axis].constant * (shape.dims[axis].constant - 1);
        *(span < 0 ? &first : &last) += span;
    }
    return last < part->first || first >= part->end;
}

static Value *view_past_scatters(const Node *n)
{
    Value *x = NULL;
    Part part;

    if (!shape_is_fixed(n->out[0]->shape) || depends_on_run_time(n))
        return NULL;
    for (const Node *s = produced_by(n->in[0], PRIM_SCATTER);
         s && s->out[0]->mark && find_part(s, &part) && misses(n, &part); s = earlier_scatter(s))
        x = s->in[0];
    return x ? reapply_view(n, x) : NULL;
}

static Value *skip_scatter(Node *n, void *data)
{
    Part parts[MOST_PARTS];
    Value *updates[MOST_PARTS];
    int count = n->prim == PRIM_SCATTER ? find_cover(n, parts) : 0;

    (void)data;
    if (n->prim == PRIM_VIEW)
        return view_past_scatters(n);
    for (int i = 0; i < count; i++)
        updates[i] = reshape(parts[i].updates, SHAPE(dim(parts[i].end - parts[i].first)));
    return count ? reshape(concat(updates, count, 0), n->out[0]->shape) : NULL;
}

/* Views pass only the scatters that are marked as part of a cover. Any other stays, and could no
 * longer work in place if its operand were read after it. */
bool pass_skip_scatters(Graph *g)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        Part parts[MOST_PARTS];

        if (n->prim != PRIM_SCATTER)
            continue;
        n->out[0]->mark = false;
        for (int left = find_cover(n, parts); left; left--, n = earlier_scatter(n))
            n->out[0]->mark = true;
    }
    return rewrite_each(g, skip_scatter, NULL);
}
