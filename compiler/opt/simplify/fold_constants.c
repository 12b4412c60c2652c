/* Evaluates, in one go, everything that depends on constants alone and is worth storing. */
#include "opt/passes.h"
#include "opt/rewrite.h"

enum {
    MOST_GROWTH_BYTES = 64 * 1024,
    MOST_EXTRA_STEPS = 100 * 1000 * 1000,
    SMALL_MATRIX = 64,
    SMALL_VECTOR = 16 * 1024,
};

enum { VARIES, FOLDABLE, WANTED }; /* values' marks */

typedef struct {
    const Tensor **results;
    bool widens_small_weights;
} Folder;

static bool is_small(const Value *v)
{
    int64_t count = most_elements(v->shape), longest = 1;

    for (int axis = 0; axis < v->shape.rank; axis++)
        longest = max64(longest, v->shape.dims[axis].constant);
    return count <= (longest == count ? SMALL_VECTOR : SMALL_MATRIX);
}

/* Narrow weights stay narrow in flash. */
static bool keeps_narrow(const Folder *f, const Node *n)
{
    const Value *v = n->out[0];
    bool dequantizes = produced_by_op(v, S_DEQUANTIZE);

    if ((!dequantizes && !produced_by_op(v, S_CAST)) || !is_float(v->type) || !n->in[0])
        return false;
    if (type_bits(n->in[0]->type) > 16 || n->in[0]->type == TYPE_BOOL ||
        type_bits(n->in[0]->type) >= type_bits(v->type))
        return false;
    return !is_small(v) || (dequantizes && !f->widens_small_weights);
}

static bool is_foldable(const Folder *f, const Node *n)
{
    int64_t read = 0, written = 0;

    if (n->prim == PRIM_INPUT || depends_on_run_time(n))
        return false;
    for (int k = 0; k < n->in_count; k++) {
        if (n->in[k] && n->in[k]->mark == VARIES)
            return false;
        read += n->in[k] ? type_bytes(n->in[k]->type, stored_elements(n->in[k])) : 0;
    }
    if (n->prim == PRIM_CONSTANT || n->prim == PRIM_VIEW)
        return true;
    for (int k = 0; k < n->out_count; k++)
        written += most_bytes(n->out[k]);
    return written <= read + MOST_GROWTH_BYTES &&
           node_work(n) <= (double)(read + written + MOST_EXTRA_STEPS) && !keeps_narrow(f, n);
}

/* A view of a constant costs nothing, so what it views is evaluated instead. */
static void want(Value *v, Values *wanted)
{
    if (!v || v->mark == VARIES)
        return;
    while (produced_by(v, PRIM_VIEW))
        v = v->node->in[0];
    if (v->node->prim != PRIM_CONSTANT && v->mark != WANTED) {
        v->mark = WANTED;
        list_add(module_of(v)->arena, wanted, v);
    }
}

static Values find_wanted(const Folder *f, const Graph *g)
{
    Values wanted = {0};

    for (int i = 0; i < g->nodes.count; i++) {
        const Node *n = g->nodes.items[i];
        bool folds = is_foldable(f, n);
        for (int k = 0; k < n->out_count; k++)
            n->out[k]->mark = folds ? FOLDABLE : VARIES;
        for (int k = 0; !folds && k < n->in_count; k++)
            want(n->in[k], &wanted);
    }
    for (int k = 0; k < g->outputs.count; k++)
        want(g->outputs.items[k], &wanted);
    return wanted;
}

/* Turns the value into a constant's output where it stands, so that its readers need no change. */
static void become_constant(Value *v, const Tensor *t)
{
    Module *m = module_of(v);
    Value *stand_in = constant(m, t);
    Node *old = v->node, *fresh = stand_in->node;

    for (int k = 0; k < old->out_count; k++)
        if (old->out[k] == v)
            old->out[k] = stand_in;
    stand_in->node = old;
    v->node = fresh;
    fresh->out[0] = v;
    inherit_origins(fresh, old);
}

static bool fold(Graph *g, bool widens_small_weights)
{
    Module *m = g->module;
    Folder f = {NULL, widens_small_weights};

    remove_dead_nodes(g);

    Values wanted = find_wanted(&f, g);
    if (!wanted.count)
        return false;
    f.results = NEW_ARRAY(m->arena, const Tensor *, wanted.count);
    m->evaluator.run(m->evaluator.data, &wanted, f.results);

    Graph before = *g, *outer = m->building;
    m->building = g;
    g->nodes.items = NULL;
    g->nodes.count = g->nodes.capacity = 0;
    for (int i = 0; i < wanted.count; i++)
        become_constant(wanted.items[i], f.results[i]);
    for (int i = 0; i < before.nodes.count; i++)
        list_add(m->arena, &g->nodes, before.nodes.items[i]);
    m->building = outer;
    remove_dead_nodes(g);
    return true;
}

bool pass_fold_constants(Graph *g)
{
    return fold(g, false);
}

bool pass_fold_small_weights(Graph *g)
{
    return fold(g, true);
}
