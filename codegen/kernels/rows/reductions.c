/* Sums, minima and maxima, and the positions of those. Lanes run along whichever axis is
 * contiguous: a reduced one, or the last one that is kept. */
#include <math.h>

#include "ir/build.h"
#include "kernel/vector/vector.h"

enum { MOST_CHAINS = 8, SUM_BLOCK = 256, LONGEST_SEARCH = 1 << 24 };

typedef struct {
    Shape kept, reduced;
    Operand x, y; /* along the kept axes */
    Operand within;
    Loops outside;
} Reduction;

static Reduction describe_reduction(const Node *n, Operand x)
{
    Reduction r = {n->out[0]->shape, reduced_shape(n->in[0]->shape, ~n->combine.axes), .within = x};
    Operand outer[] = {x, {.access = dense_access(r.kept)}};

    merge_axes(&r.kept, outer, 2);
    merge_axes(&r.reduced, &r.within, 1);
    r.x = outer[0];
    r.y = outer[1];
    r.within.access.offset = dim(0);
    return r;
}

static bool ends_in_a_row(Shape shape, const Operand *x, int lanes)
{
    return shape.rank && dim_is(x->access.strides[shape.rank - 1], 1) &&
           2 * dim_high(dim_at(shape, -1)) >= lanes;
}

/* Lanes may run on from one row of the output into the next, which a channel's operand can't. */
static bool can_store_vectors(const Node *n, const Reduction *r)
{
    return !reads_channels(n) || dim_equal(dim_at(r->kept, -1), dim_at(n->out[0]->shape, -1));
}

static bool has_vector_reduction(const Node *n, Reduction r, int lanes)
{
    bool has_rows = ends_in_a_row(r.reduced, &r.within, lanes);

    if (n->in[0]->type != TYPE_FLOAT32 || n->combine.op == S_MUL || !r.reduced.rank ||
        !most_elements(r.reduced))
        return false;
    if (n->combine.keep != KEEP_VALUE)
        return has_rows && dim_low(r.reduced.dims[0]) > 0 &&
               most_elements(r.reduced) <= LONGEST_SEARCH;
    return has_rows || (ends_in_a_row(r.kept, &r.x, lanes) && can_store_vectors(n, &r));
}

static bool plan_reduce(KernelPlan *p)
{
    Reduction *r = PLAN_CHOICES(p, Reduction);

    *r = describe_reduction(p->node, plan_strided(p, p->node->in[0], "x"));
    plan_result(p);
    return p->isa->lanes > 1 && has_vector_reduction(p->node, *r, p->isa->lanes) &&
           plan_gain(p, p->isa->lanes, 150);
}

static const char *input_index(Kernel *k, const Reduction *r, const Loops *inside)
{
    const char *start = index_code(k, &r->outside, &r->x.access);

    return sum_of(k, start, index_code(k, inside, &r->within.access));
}

/* Many rows' sums are added in double, so that they do not drift. */
static void reduce_along_rows(Kernel *k, Reduction *r)
{
    ScalarOp op = k->node->combine.op;
    Shape rows = sub_shape(r->reduced, 0, -1);
    bool is_long_sum = op == S_ADD && most_elements(rows) > 16 * (int64_t)SUM_BLOCK;

    r->outside = open_loops(k, r->kept, "i");
    if (rows.rank)
        text_line(&k->body, "%s total = %s;", is_long_sum ? "double" : "float",
                  identity_code(k, op, TYPE_FLOAT32));

    Loops inside = open_loops(k, rows, "j");
    const char *row = format(k->arena, "ox_row_%s(%s, %s)", scalar_info(op)->name,
                             address_code(k, &r->x, input_index(k, r, &inside)),
                             size_code(k, dim_at(r->reduced, -1)));
    if (rows.rank)
        text_line(&k->body, "total = %s;", scalar_code(k, op, TYPE_FLOAT32, "total", row));
    else
        text_line(&k->body, "float total = %s;", row);
    close_loops(k, &inside);
    store_result(k, &k->body, index_code(k, &r->outside, &r->y.access),
                 is_long_sum ? "(float)total" : "total", NULL);
    close_loops(k, &r->outside);
}

static void search_rows(Kernel *k, Reduction *r)
{
    Combination combine = k->node->combine;
    const char *length = size_code(k, r->reduced.dims[0]);

    r->outside = open_loops(k, r->kept, "i");
    text_line(&k->body, "const float *row = %s;",
              address_code(k, &r->x, index_code(k, &r->outside, &r->x.access)));
    text_line(&k->body, "int64_t position = ox_row_find(row, %s, ox_row_%s(row, %s), %d);", length,
              scalar_info(combine.op)->name, length, combine.keep == KEEP_LAST_INDEX ? 1 : -1);
    store_result(k, &k->body, index_code(k, &r->outside, &r->y.access), "position", NULL);
    close_loops(k, &r->outside);
}

static const char *shifted(Kernel *k, const char *index, int vectors)
{
    return vectors ? format(k->arena, "%s + %d", index, vectors * k->isa->lanes) : index;
}

/* Long sums go through partial ones, which are emptied now and then. */
static void empty_parts(Kernel *k, int chains, int64_t terms)
{
    text_open(&k->body, "if (++terms %% %d == 0)",
              (int)fmax(SUM_BLOCK, exp2(ceil(log2((double)terms) / 2))));
    for (int c = 0; c < chains; c++) {
        text_line(&k->body, "blocks%d = ox_vf_add(blocks%d, total%d);", c, c, c);
        text_line(&k->body, "total%d = ox_vf_set(0);", c);
    }
    text_close(&k->body);
}

/* Reduces `chains` vectors of neighbouring columns at once. */
static void reduce_columns(Kernel *k, const Reduction *r, int chains, const char *count)
{
    const Node *n = k->node;
    Text *out = &k->body;
    bool in_blocks = n->combine.op == S_ADD && most_elements(r->reduced) > 4 * (int64_t)SUM_BLOCK;
    const char *identity = identity_code(k, n->combine.op, TYPE_FLOAT32);

    for (int c = 0; c < chains; c++)
        text_line(out, "ox_vf total%d = ox_vf_set(%s)%s;", c, identity,
                  in_blocks ? format(k->arena, ", blocks%d = total%d", c, c) : "");
    if (in_blocks)
        text_line(out, "int terms = 0;");

    Loops inside = open_loops(k, r->reduced, "j");
    for (int c = 0; c < chains; c++) {
        const char *total = format(k->arena, "total%d", c);
        const char *x =
            load_vector(k, out, &r->x, shifted(k, input_index(k, r, &inside), c), dim(1), count);
        text_line(out, "%s = %s;", total, vector_op_code(k, n->combine.op, total, x));
    }
    if (in_blocks)
        empty_parts(k, chains, most_elements(r->reduced));
    close_loops(k, &inside);
    for (int c = 0; c < chains; c++)
        store_vector_result(k, out, shifted(k, index_code(k, &r->outside, &r->y.access), c),
                            in_blocks ? format(k->arena, "ox_vf_add(blocks%d, total%d)", c, c)
                                      : format(k->arena, "total%d", c),
                            shifted(k, "i", c), count);
}

static void reduce_one_column(Kernel *k, Text *out, const void *data, const char *count)
{
    (void)out;
    reduce_columns(k, data, 1, count);
}

/* As few passes over the rows as the registers allow, of about equal widths. */
static void reduce_across_rows(Kernel *k, Reduction *r)
{
    Dim width = dim_at(r->kept, -1);
    int64_t vectors = is_fixed(width) ? width.constant / k->isa->lanes : 0, done = 0;

    r->outside = open_loops(k, with_dim(r->kept, -1, dim(1)), "i");
    r->outside.index[r->kept.rank - 1] = "i";
    if (vectors > 1) {
        int64_t passes = ceil_div(vectors, min64(MOST_CHAINS, k->isa->registers / 2));
        int chains = (int)ceil_div(vectors, passes);
        done = vectors / chains * chains * k->isa->lanes;
        text_open(&k->body, "for (int i = 0; i < %" PRId64 "; i += %d)", done,
                  chains * k->isa->lanes);
        reduce_columns(k, r, chains, NULL);
        text_close(&k->body);
    }
    vector_loop(k, &k->body, "i", done, width, reduce_one_column, r);
    close_loops(k, &r->outside);
}

static void write_reduce(Kernel *k)
{
    Reduction r = *(const Reduction *)k->plan->choices;

    if (k->node->combine.keep != KEEP_VALUE)
        search_rows(k, &r);
    else if (ends_in_a_row(r.reduced, &r.within, k->isa->lanes))
        reduce_along_rows(k, &r);
    else
        reduce_across_rows(k, &r);
}

const KernelRow vector_reduce_kernels[] = {
    {"reduce", PRIM_REDUCE, plan_reduce, write_reduce},
    {0},
};
