#include "plan/rows/chain.h"

#include <math.h>

#include "ir/build.h"
#include "ir/known.h"
#include "plan/lead.h"
#include "plan/plan.h"

int operand_count(const Link *link)
{
    return link->node ? link->node->in_count : 1;
}

Value *link_operand(const Link *link, int operand)
{
    return link->node ? link->node->in[operand] : link->value;
}

Reach link_reach(const Link *link, int operand)
{
    return link->node ? reach_of(link->node, operand) : (Reach){.stride = 1, .extent = 1};
}

static int producing_link(const Chain *chain, const Value *v)
{
    for (int i = 0; i < chain->count; i++)
        if (chain->links[i].node && chain->links[i].value == storage_of(v))
            return i;
    return NO_LINK;
}

int feeding_link(const Chain *chain, int reader, int operand)
{
    const Link *link = &chain->links[reader];
    int producer = producing_link(chain, link_operand(link, operand));

    return producer == NO_LINK && link_reach(link, operand).is_padded ? reader - 1 : producer;
}

static Scalar padding_for(const Node *n)
{
    ElemType type = n->in[0]->type;

    if (n->prim == PRIM_POOL)
        return is_float(type) ? (Scalar){.f = -INFINITY} : (Scalar){.i = type_lowest(type)};
    return (Scalar){.i = is_quantized_product(n) ? tensor_int(known_tensor(n->in[IN_ZERO]), 0) : 0};
}

/* Makes an earlier link run early and often enough for its reader. */
static bool serve_reader(Link *source, const Link *reader, int operand)
{
    Reach reach = link_reach(reader, operand);
    int64_t rate = reader->rate * reach.stride;
    int64_t ahead = reader->stage.ahead * reach.stride + reach.extent - 1 - reach.before;
    Stage *stage = &source->stage;

    if (source->node && !keeps_rows(link_operand(reader, operand)))
        return false;
    if (reader->node->prim == PRIM_CALL && reach.extent > 1)
        return false; /* a frame would have to shift for each new sample */
    if ((source->rate && source->rate != rate) || rate > stage->rows)
        return false;
    stage->ahead = source->rate ? max64(stage->ahead, ahead) : ahead;
    source->rate = rate;
    if (!reach.is_padded)
        return true;

    Scalar padding = padding_for(reader->node);
    if (stage->is_padded && stage->padding.i != padding.i)
        return false;
    stage->is_padded = true;
    stage->padding = padding;
    return true;
}

int64_t lag_behind(const Chain *chain, int reader, int operand)
{
    const Link *link = &chain->links[reader];
    Reach reach = link_reach(link, operand);

    return chain->links[feeding_link(chain, reader, operand)].stage.ahead -
           (link->stage.ahead * reach.stride - reach.before);
}

static void add_link(Chain *chain, const Node *n, Value *v)
{
    chain->links[chain->count++] = (Link){n, v, .stage.rows = row_count(v)};
}

/* A tick is the longest time that every link's period is a multiple of. */
static bool set_periods(Chain *chain)
{
    enum { MOST_TICKS_IN_A_ROW = 1024 };
    int64_t ticks = 1;

    for (int i = 0; i < chain->count && ticks <= MOST_TICKS_IN_A_ROW; i++)
        ticks *= chain->links[i].rate / common_divisor(ticks, chain->links[i].rate);
    for (int i = 0; i < chain->count; i++)
        chain->links[i].stage.period = ticks / chain->links[i].rate;
    return ticks <= MOST_TICKS_IN_A_ROW;
}

static void size_buffers(Chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        for (int k = 0; k < operand_count(&chain->links[i]); k++) {
            int source = feeding_link(chain, i, k);
            if (source == NO_LINK)
                continue;

            Stage *stage = &chain->links[source].stage;
            stage->kept_rows = max64(stage->kept_rows, lag_behind(chain, i, k) + 1);
        }
    }
}

/* A row must hold whole sets of channels, or a set whole rows. Sums run along a row, and then over
 * the rows. */
static bool can_total(const Chain *chain)
{
    const Node *n = chain->totals;
    const Value *x = n->in[0], *last = chain->links[chain->count - 1].value;
    int64_t channels = most_elements(n->out[0]->shape);

    for (int k = n->expr_start; k < n->in_count; k++)
        if (producing_link(chain, n->in[k]) != NO_LINK)
            return false;
    if (x != last && !(is_alias(x) && x->node->in[0] == last &&
                       most_elements(x->shape) == most_elements(last->shape)))
        return false;
    return (row_elements(last) % channels == 0 || channels % row_elements(last) == 0) &&
           max64(row_count(last), row_elements(last) / channels) <= LONGEST_PLAIN_SUM;
}

bool link_chain(Chain *chain, Node *const *nodes, int count)
{
    chain->count = 0;
    chain->totals = takes_totals(nodes[count - 1]) ? nodes[--count] : NULL;
    for (int i = 0; i < count; i++) {
        if (reach_of(nodes[i], 0).is_padded && producing_link(chain, nodes[i]->in[0]) == NO_LINK)
            add_link(chain, NULL, nodes[i]->in[0]);
        add_link(chain, nodes[i], nodes[i]->out[0]);
    }
    if (chain->totals && (!count || !can_total(chain)))
        return false;
    chain->links[chain->count - 1].stage.kept_rows = chain->totals != NULL;
    chain->links[chain->count - 1].rate = 1;
    for (int i = chain->count - 1; i >= 0; i--) {
        if (!chain->links[i].rate)
            return false;
        for (int k = 0; k < operand_count(&chain->links[i]); k++) {
            int source = feeding_link(chain, i, k);
            if (source != NO_LINK && !serve_reader(&chain->links[source], &chain->links[i], k))
                return false;
        }
    }
    size_buffers(chain);
    return set_periods(chain);
}

int64_t buffer_bytes(const Chain *chain)
{
    const Node *n = chain->totals;
    int64_t bytes = n ? type_bytes(totals_of(n).type, most_elements(n->out[0]->shape)) : 0;

    for (const Link *link = chain->links; link < chain->links + chain->count; link++)
        bytes += type_bytes(link->value->type, link->stage.kept_rows * row_elements(link->value));
    return bytes;
}

/* Whether later rows of v lie later in its storage, and if so how. */
static bool reads_forwards(Value *v, Access *access)
{
    if (view_source(v, access) != storage_of(v))
        return false;
    for (int axis = 0; axis < v->shape.rank; axis++)
        if (access->strides[axis].constant < 0)
            return false;
    return true;
}

static int64_t operand_lead(const Link *link, int operand, const Link *last)
{
    /* When the last link makes a row, the others have already had their turn. */
    int64_t first = link->stage.ahead + (link != last);
    int64_t rows =
        min64(ceil_div(max64(link->stage.rows - first, 0), link->rate), last->stage.rows);
    Value *v = link_operand(link, operand);
    Walk walk = {.rank = 1,
                 .axes = {{.count = rows, .stride = link->rate, .before = -first}},
                 .step_bytes = type_bytes(last->value->type, row_elements(last->value)),
                 .output_bytes = most_bytes(last->value),
                 .tile = 1,
                 .ahead = 1};
    Access access;

    if (!reads_forwards(v, &access))
        return least_lead(&walk);
    walk.axes[0].bytes =
        link_reach(link, operand).stride * bytes_apart(v->type, access.strides[row_axis(v)]);
    return least_lead(&walk) - bytes_apart(v->type, access.offset);
}

int64_t chain_lead(const Chain *chain, const Value *storage)
{
    const Link *last = &chain->links[chain->count - 1];
    int64_t lead = 0;

    if (chain->totals)
        return most_bytes(chain->totals->out[0]);
    for (int i = 0; i < chain->count; i++)
        for (int k = 0; k < operand_count(&chain->links[i]); k++)
            if (storage_of(link_operand(&chain->links[i], k)) == storage &&
                feeding_link(chain, i, k) == NO_LINK)
                lead = max64(lead, operand_lead(&chain->links[i], k, last));
    return lead;
}
