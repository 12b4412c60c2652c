/* map(heavy(x), others) -> heavy(x) with the map as its epilogue, applied before each store. */
#include "opt/fuse/fusion.h"
#include "opt/passes.h"

static bool takes_epilogue(const Node *n)
{
    switch (n->prim) {
    case PRIM_CONV:
    case PRIM_MATMUL:
    case PRIM_REDUCE:
    case PRIM_RESAMPLE:
    case PRIM_NORMALIZE:
    case PRIM_SOFTMAX:
        return true;
    case PRIM_POOL:
        return is_float(n->out[0]->type);
    default:
        return false;
    }
}

/* Of several candidates the newest is taken, so that nothing else has to wait for it. */
static int operand_to_fuse(const Node *n)
{
    int best = -1;

    for (int k = 0; k < n->in_count; k++) {
        const Value *v = n->in[k];
        if (spread_of(v) == SPREAD_OTHER)
            return -1;
        if (v->uses == 1 && !v->node->expr && takes_epilogue(v->node) &&
            (best < 0 || v->id > n->in[best]->id))
            best = k;
    }
    return best;
}

Value *rule_fuse_epilogues(Node *n)
{
    Module *m = n->graph->module;
    int fused_at = n->prim == PRIM_MAP && !is_packed(n->out[0]->type) ? operand_to_fuse(n) : -1;

    if (fused_at < 0)
        return NULL;

    const Node *heavy = n->in[fused_at]->node;
    Values in = {0};
    for (int k = 0; k < heavy->in_count; k++)
        list_add(m->arena, &in, heavy->in[k]);

    const Expr *epilogue = as_epilogue(n, fused_at, &in);
    Node *fused = clone_node(m, heavy, in.items, in.count);
    fused->expr = epilogue;
    fused->expr_start = heavy->in_count;
    fused->out[0]->type = n->out[0]->type;
    return fused->out[0];
}
