/* Products with a constant matrix that is mostly zeros, such as a bank of mel filters. It may be on
 * either side. A filter is a column of a matrix on the right, or a row of one on the left, and a
 * line is what it meets in the other operand. */
#include "ir/build.h"
#include "kernel/writer.h"

enum { LEAST_WEIGHTS = 256, WEIGHTS_PER_TERM = 4 };

typedef struct {
    bool is_on_left;
    int64_t filters, depth;
    LIST(uint16_t) counts; /* of each filter's terms */
    LIST(uint16_t) places; /* of each term along the depth */
    LIST(float) weights;
} Sparse;

static bool is_one_matrix(const Value *w)
{
    Access access = operand_of(w).access;

    for (int axis = 0; axis < w->shape.rank - 2; axis++)
        if (!dim_is(w->shape.dims[axis], 1) && !dim_is(access.strides[axis], 0))
            return false;
    return is_constant(w) && (w == storage_of(w) || w->node->in[0] == storage_of(w));
}

/* Gives up as soon as there are too many, since most matrices are dense and some are huge. */
static bool list_terms(Arena *arena, const Value *w, Sparse *s)
{
    const float *elements = known_tensor(storage_of(w))->data;
    Access access = operand_of(w).access;
    int across = w->shape.rank - 1 - s->is_on_left, along = w->shape.rank - 2 + s->is_on_left;

    s->filters = w->shape.dims[across].constant;
    s->depth = w->shape.dims[along].constant;
    if (s->depth > UINT16_MAX || s->filters * s->depth < LEAST_WEIGHTS)
        return false;
    for (int64_t f = 0; f < s->filters; f++) {
        int64_t start = access.offset.constant + f * access.strides[across].constant;
        int before = s->places.count;

        for (int64_t k = 0; k < s->depth; k++) {
            float weight = elements[start + k * access.strides[along].constant];
            if (weight != 0) {
                list_add(arena, &s->places, (uint16_t)k);
                list_add(arena, &s->weights, weight);
            }
        }
        list_add(arena, &s->counts, (uint16_t)(s->places.count - before));
        if (s->places.count - before > LONGEST_PLAIN_SUM ||
            s->places.count > min64(f + 4, s->filters) * s->depth / WEIGHTS_PER_TERM)
            return false;
    }
    return s->places.count > 0;
}

static double line_cycles(const Isa *isa, const Sparse *s)
{
    if (is_application_core(isa))
        return 2.0 * s->places.count + 8.0 * (double)s->filters + 0.5 * (double)s->depth;
    return (12 + soft_product_cycles(isa)) * s->places.count + 18.0 * (double)s->filters +
           6.0 * (double)s->depth;
}

static bool plan_sparse(KernelPlan *p)
{
    const Node *n = p->node;
    Sparse *s = PLAN_CHOICES(p, Sparse);

    s->is_on_left = !is_constant(n->in[IN_WEIGHTS]);

    const Value *w = n->in[s->is_on_left ? IN_DATA : IN_WEIGHTS];
    if (w->type != TYPE_FLOAT32 || !is_one_matrix(w) || !most_elements(n->out[0]->shape) ||
        !list_terms(p->arena, w, s))
        return false;
    plan_strided(p, n->in[s->is_on_left ? IN_WEIGHTS : IN_DATA], "x");
    plan_input(p, n->in[IN_BIAS], "bias");
    plan_result(p);
    plan_constant(p, tensor_of(p->arena, TYPE_UINT16, s->filters, s->counts.items), "counts",
                  "how many weights of each filter are not zero");
    plan_constant(p, tensor_of(p->arena, TYPE_UINT16, s->places.count, s->places.items), "places",
                  "where each weight is in its filter");
    plan_constant(p, tensor_of(p->arena, TYPE_FLOAT32, s->places.count, s->weights.items),
                  "weights", "filter by filter, without the zeros");
    p->cycles =
        (double)most_elements(n->out[0]->shape) / (double)s->filters * line_cycles(p->isa, s);
    p->code_bytes += 160;
    return true;
}

static void write_sparse(Kernel *k)
{
    const Sparse *s = k->plan->choices;
    Shape shape = k->node->out[0]->shape;
    Operand x = kernel_operand(k, "x"), y = kernel_operand(k, "y");
    int lines = shape.rank - 2 + s->is_on_left, across = shape.rank - 1 - s->is_on_left;
    Loops batch = open_loops(k, sub_shape(shape, 0, -2), "n");

    kernel_text(k, "x", index_code(k, &batch, &x.access));
    kernel_text(k, "y", index_code(k, &batch, &y.access));
    kernel_size(k, "LINES", shape.dims[lines]);
    kernel_int(k, "FILTERS", s->filters);
    kernel_int(k, "DEPTH", s->depth);
    kernel_size(k, "X_LINE_STEP", x.access.strides[lines]);
    kernel_size(k, "X_STEP", x.access.strides[across]);
    kernel_size(k, "Y_LINE_STEP", y.access.strides[lines]);
    kernel_size(k, "Y_STEP", y.access.strides[across]);
    kernel_int(k, "is_on_left", s->is_on_left);
    kernel_int(k, "has_bias", k->node->in[IN_BIAS] != NULL);
    name_c_variables(k, "k");
    kernel_render(k, "kernels/product/sparse.c.in");
    close_loops(k, &batch);
}

const KernelRow sparse_kernels[] = {
    {"sparse", PRIM_MATMUL, plan_sparse, write_sparse},
    {0},
};
