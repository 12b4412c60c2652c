/* Chooses the row fusions. The schedule is cut into pieces, each a node as it is or a row fusion:
 * first so that the greatest piece is least, and then, within that, so that the least work is
 * fused. */
#include "plan/rows/fuse_rows.h"

#include "opt/rewrite.h"
#include "plan/rows/chain.h"

#define IMPOSSIBLE INT64_MAX

enum { NEGLIGIBLE_SHARE = 32 }; /* of the peak; saving less is not worth slower code */

/* A node that does work, and the pieces that end with it. Piece 0 is the node as it is, and piece k
 * a row fusion of k nodes. */
typedef struct {
    int step;
    int64_t scratch_bytes;
    int64_t bytes[MOST_CHAINED_NODES + 1];
    int choice;
} Candidate;

typedef struct {
    Lifetimes lifetimes;
    LIST(Node *) nodes;
    Candidate *candidates; /* in step with `nodes` */
    int next;              /* while rewriting */
} Chooser;

static int64_t overlap_saving(const Chooser *c, int last, Overwrite overwrite)
{
    Lifetime input = lifetime_of(&c->lifetimes, overwrite.input);
    int64_t output = output_bytes(&c->lifetimes, c->nodes.items[last]);

    if (input.last > c->candidates[last].step)
        return 0;

    /* Leads add up along a chain of layers, so what growth does not explain counts twice. */
    int64_t lead = max64(overwrite.lead, 0),
            creep = max64(lead - max64(output - input.bytes, 0), 0);
    return max64(min64(input.bytes, output - lead - creep), 0);
}

static int64_t plain_bytes(const Chooser *c, int first, int last)
{
    return c->lifetimes.live_before[c->candidates[first].step] +
           output_bytes(&c->lifetimes, c->nodes.items[last]);
}

static int64_t node_bytes(const Chooser *c, int index, const Footprint *footprint)
{
    int64_t saving = 0;

    for (int i = 0; i < footprint->overwrites.count; i++)
        saving = max64(saving, overlap_saving(c, index, footprint->overwrites.items[i]));
    return plain_bytes(c, index, index) + footprint->scratch_bytes - saving;
}

/* A kernel's scratch shrinks with its output, but seldom below a window's worth. */
static int64_t stage_scratch(const Chooser *c, int index)
{
    const Value *x = c->nodes.items[index]->in_count ? c->nodes.items[index]->in[0] : NULL;

    return x ? min64(c->candidates[index].scratch_bytes, type_bytes(x->type, row_elements(x))) : 0;
}

static int64_t fusion_bytes(const Chooser *c, int first, int last)
{
    int64_t saving = 0, scratch = 0;
    Chain chain;

    for (int i = first; i < last; i++)
        if (lifetime_of(&c->lifetimes, c->nodes.items[i]->out[0]).last > c->candidates[last].step)
            return IMPOSSIBLE;
    if (!link_chain(&chain, &c->nodes.items[first], last - first + 1))
        return IMPOSSIBLE;
    for (int i = first; i <= last; i++) {
        const Node *n = c->nodes.items[i];
        scratch = max64(scratch, stage_scratch(c, i));
        for (int k = 0; k < n->in_count; k++) {
            const Value *v = storage_of(n->in[k]);
            bool is_outside = lifetime_of(&c->lifetimes, v).bytes > 0;
            for (int j = first; j < i; j++)
                is_outside &= c->nodes.items[j]->out[0] != v;
            if (is_outside)
                saving =
                    max64(saving, overlap_saving(c, last, (Overwrite){v, chain_lead(&chain, v)}));
        }
    }
    return plain_bytes(c, first, last) + buffer_bytes(&chain) + scratch - saving;
}

static void weigh_pieces(Chooser *c, MeasureKernel measure, const void *data)
{
    for (int i = 0, fusable = 0; i < c->nodes.count; i++) {
        Candidate *candidate = &c->candidates[i];
        bool ends_chain = takes_totals(c->nodes.items[i]);
        fusable = ends_chain || works_by_rows(c->nodes.items[i]) ? fusable + 1 : 0;

        Footprint footprint = fusable ? measure(data, c->nodes.items[i]) : (Footprint){0};
        candidate->scratch_bytes = footprint.scratch_bytes;
        candidate->bytes[0] = node_bytes(c, i, &footprint);
        for (int k = 1; k <= MOST_CHAINED_NODES; k++)
            candidate->bytes[k] = k <= fusable ? fusion_bytes(c, i + 1 - k, i) : IMPOSSIBLE;
        fusable *= !ends_chain;
    }
}

static int nodes_in(int piece)
{
    return piece ? piece : 1;
}

/* best[i] is for the first i nodes, here and below. */
static int64_t least_peak(const Chooser *c, int64_t *best)
{
    for (int i = 0; i < c->nodes.count; i++) {
        best[i + 1] = IMPOSSIBLE;
        for (int k = 0; k <= MOST_CHAINED_NODES && k <= i + 1; k++)
            best[i + 1] =
                min64(best[i + 1], max64(best[i + 1 - nodes_in(k)], c->candidates[i].bytes[k]));
    }
    return best[c->nodes.count];
}

static void fuse_least(Chooser *c, int64_t peak, int64_t *best)
{
    for (int i = 0; i < c->nodes.count; i++) {
        int64_t work = 0;
        best[i + 1] = IMPOSSIBLE;
        for (int k = 0; k <= MOST_CHAINED_NODES && k <= i + 1; k++) {
            int64_t before = best[i + 1 - nodes_in(k)];
            work += k && c->nodes.items[i + 1 - k]->out_count
                        ? most_bytes(c->nodes.items[i + 1 - k]->out[0])
                        : 0;
            if (c->candidates[i].bytes[k] <= peak && before < best[i + 1] - work) {
                best[i + 1] = before + work;
                c->candidates[i].choice = k;
            }
        }
    }
    for (int i = c->nodes.count - 1; i >= 0; i -= nodes_in(c->candidates[i].choice))
        for (int k = 1; k < c->candidates[i].choice; k++)
            c->candidates[i - k].choice = 0;
}

static Value *replace_with_fusion(Node *n, void *data)
{
    Chooser *c = data;
    Chain chain;

    if (is_free(n))
        return NULL;
    while (c->nodes.items[c->next] != n)
        c->next++;

    int count = c->candidates[c->next].choice;
    return count && link_chain(&chain, &c->nodes.items[c->next + 1 - count], count)
               ? build_fusion(&chain)
               : NULL;
}

static bool reads(const Node *n, const Value *v)
{
    for (int k = 0; k < n->in_count; k++)
        if (n->in[k] == v)
            return true;
    return false;
}

/* A chain's nodes must be neighbours, and a variance has its mean between the squares and their
 * sum. Making the squares later costs nothing, if their operands live as long anyway. */
static void delay_until_totalled(Graph *g, const Lifetimes *lifetimes)
{
    Node **nodes = g->nodes.items;

    for (int i = g->nodes.count - 1; i >= 0; i--) {
        Node *n = nodes[i];
        int last = n->prim == PRIM_MAP ? lifetime_of(lifetimes, n->out[0]).last : 0;
        bool delays = last > i && last < g->nodes.count && takes_totals(nodes[last]);

        for (int k = 0; delays && k < n->in_count; k++) {
            Lifetime operand = lifetime_of(lifetimes, storage_of(n->in[k]));
            delays = !operand.bytes || operand.last >= last;
        }
        for (int at = i; delays && at + 1 < last && !reads(nodes[at + 1], n->out[0]); at++) {
            nodes[at] = nodes[at + 1];
            nodes[at + 1] = n;
        }
    }
}

void fuse_rows(Graph *g, bool io_in_arena, int64_t room, MeasureKernel measure, const void *data)
{
    Arena *arena = g->module->arena;
    Lifetimes scheduled = find_lifetimes(g, io_in_arena);

    delay_until_totalled(g, &scheduled);

    Chooser c = {find_lifetimes(g, io_in_arena),
                 .candidates = NEW_ARRAY(arena, Candidate, g->nodes.count)};

    for (int step = 0; step < g->nodes.count; step++) {
        if (is_free(g->nodes.items[step]))
            continue;
        c.candidates[c.nodes.count].step = step;
        list_add(arena, &c.nodes, g->nodes.items[step]);
    }
    weigh_pieces(&c, measure, data);

    int64_t *best = NEW_ARRAY(arena, int64_t, c.nodes.count + 1), peak = least_peak(&c, best);
    fuse_least(&c, max64(peak + peak / NEGLIGIBLE_SHARE, room), best);
    rewrite_each(g, replace_with_fusion, &c);
}
