#include "plan/rows/chain.h"

#include <math.h>

#include "ir/build.h"
#include "ir/known.h"
#include "ir/window.h"
#include "plan/lead.h"

bool is_read_by_rows(const Node *n, int operand)
{
    return operand == 0 || operand >= n->expr_start || n->prim == PRIM_RESCALE ||
           n->prim == PRIM_CONCAT;
}

static Reach reach_of(const Node *n, int operand)
{
    if (operand || !window_of(n))
        return (Reach){.stride = 1, .extent = 1};

    const WindowAxis *rows = window_of(n)->axes;
    return (Reach){rows->stride, window_extent(rows), rows->before.constant,
                   reads_padding(rows, n->in[0]->shape.dims[1])};
}

static bool has_rows(const Value *v)
{
    return v->shape.rank >= 3 && shape_is_fixed(v->shape) && dim_is(v->shape.dims[0], 1) &&
           most_elements(v->shape) && !is_packed(v->type) && !is_string(v->type) &&
           !(produced_by(v, PRIM_VIEW) && depends_on_run_time(v->node));
}

static bool is_local_to_rows(const Node *n)
{
    switch (n->prim) {
    case PRIM_MAP:
    case PRIM_LOOKUP:
    case PRIM_RESCALE:
        return true;
    case PRIM_CONV:
        return !is_quantized_product(n) || is_constant(n->in[IN_ZERO]);
    case PRIM_POOL: /* an average must know which rows are padding */
        return n->pool.kind == POOL_MAX || !reach_of(n, 0).is_padded;
    case PRIM_MATMUL:
        return n->in[IN_WEIGHTS]->shape.rank == 2;
    default:
        return n->prim == PRIM_CONCAT && n->axis > 1;
    }
}

bool works_by_rows(const Node *n)
{
    if (!is_local_to_rows(n) || !has_rows(n->out[0]) || dim_is(n->out[0]->shape.dims[1], 1))
        return false;
    for (int k = 0; k < n->in_count; k++)
        if (n->in[k] &&
            !(is_read_by_rows(n, k) ? has_rows(n->in[k]) : is_decoded_constant(n->in[k])))
            return false;
    return !window_of(n) || is_fixed(window_of(n)->axes[0].before);
}

int64_t row_elements(const Value *v)
{
    return most_elements(remove_dim(v->shape, 1));
}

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

/* Whether a view has the very rows of its storage. */
static bool keeps_rows(const Value *v)
{
    const Value *storage = storage_of(v);

    return v == storage || (v->node->in[0] == storage && is_contiguous(v->shape, v->node->access) &&
                            dim_equal(v->shape.dims[1], storage->shape.dims[1]) &&
                            row_elements(v) == row_elements(storage));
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
    chain->links[chain->count++] = (Link){n, v, .stage.rows = v->shape.dims[1].constant};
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

bool link_chain(Chain *chain, Node *const *nodes, int count)
{
    chain->count = 0;
    for (int i = 0; i < count; i++) {
        if (reach_of(nodes[i], 0).is_padded && producing_link(chain, nodes[i]->in[0]) == NO_LINK)
            add_link(chain, NULL, nodes[i]->in[0]);
        add_link(chain, nodes[i], nodes[i]->out[0]);
    }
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
    int64_t bytes = 0;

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
    walk.axes[0].bytes = link_reach(link, operand).stride * bytes_apart(v->type, access.strides[1]);
    return least_lead(&walk) - bytes_apart(v->type, access.offset);
}

int64_t chain_lead(const Chain *chain, const Value *storage)
{
    const Link *last = &chain->links[chain->count - 1];
    int64_t lead = 0;

    for (int i = 0; i < chain->count; i++)
        for (int k = 0; k < operand_count(&chain->links[i]); k++)
            if (storage_of(link_operand(&chain->links[i], k)) == storage &&
                feeding_link(chain, i, k) == NO_LINK)
                lead = max64(lead, operand_lead(&chain->links[i], k, last));
    return lead;
}
