/* Matrix products: as tiles along the columns, or as dot products where the right operand comes
 * transposed at run time. */
#include <math.h>

#include "ir/build.h"
#include "kernels/product/float/product.h"

enum { DOTS_AT_ONCE = 4 };

bool is_float_layer(const Node *n, const void *traits)
{
    (void)traits;
    return n->in[IN_DATA]->type == TYPE_FLOAT32 && most_elements(n->in[IN_DATA]->shape) &&
           most_elements(n->in[IN_WEIGHTS]->shape) &&
           (n->prim != PRIM_CONV || window_size(n->conv.window) <= LONGEST_PLAIN_SUM);
}

static Axes one_axis(Shape shape, const Access *access, int axis)
{
    return (Axes){SHAPE(shape.dims[axis]), {.strides = {access->strides[axis]}}};
}

static Product describe_matmul(Kernel *k, const Operand *x)
{
    Shape shape = k->node->in[IN_DATA]->shape;

    return (Product){x->name, .batch = {sub_shape(shape, 0, -2), x->access},
                     .rows = one_axis(shape, &x->access, shape.rank - 2),
                     .depth = one_axis(shape, &x->access, shape.rank - 1),
                     .columns = dim_at(k->node->out[0]->shape, -1)};
}

static bool find_matrices(Kernel *k, const Value *b, Weights *weights)
{
    int64_t depth = dim_at(b->shape, -2).constant, columns = dim_at(b->shape, -1).constant;
    int64_t count = most_elements(sub_shape(b->shape, 0, -2));

    return shape_is_fixed(b->shape) &&
           (count == 1 || stored_elements(b) == most_elements(b->shape)) &&
           find_weights(k, b, (Matrices){count, depth, columns, depth, false}, weights);
}

static double dot_cycles(const Kernel *k, const Product *p)
{
    double steps = (double)ceil_div(most_elements(p->depth.shape), lanes_of(k));
    int64_t columns = dim_high(p->columns), dots = min64(columns, DOTS_AT_ONCE);
    double step = is_application_core(k) ? 3 : 2 * (double)dots + 4;
    double lane_sum = is_application_core(k) ? 3 : 12;

    if (!dim_is(depth_stride(p), 1) || steps > LONGEST_PLAIN_SUM)
        return INFINITY;
    return (double)(most_elements(p->rows.shape) * ceil_div(columns, dots)) *
           (steps * step + (double)dots * lane_sum + 4);
}

static double transposing_cycles(const Kernel *k, const Product *p)
{
    return (double)(most_elements(p->depth.shape) * dim_high(p->columns)) *
           (is_application_core(k) ? 0.4 : 4);
}

/* Each column of `b` is contiguous. */
static void write_dots(Kernel *k, const Product *p, const Operand *b)
{
    Access output = dense_access(k->node->out[0]->shape);
    Dim depth = p->depth.shape.dims[0], lanes = dim(lanes_of(k));
    int64_t dots = min64(dim_high(p->columns), DOTS_AT_ONCE);
    Loops batch = open_loops(k, p->batch.shape, "g");

    kernel_size(k, "rows", p->rows.shape.dims[0]);
    kernel_size(k, "columns", p->columns);
    kernel_size(k, "depth", depth);
    kernel_size(k, "whole", dim_mul(dim_div(depth, lanes), lanes));
    kernel_int(k, "has_rest",
               lanes.constant > 1 && (!is_fixed(depth) || depth.constant % lanes.constant));
    kernel_int(k, "dots", dots);
    kernel_int(k, "has_bias", k->node->in[IN_BIAS] != NULL);
    kernel_text(k, "row",
                sum_of(k, index_code(k, &batch, &p->batch.x), times(k, "m", p->rows.x.strides[0])));
    kernel_text(k, "matrix", index_code(k, &batch, &b->access));
    kernel_size(k, "column_stride", b->access.strides[p->batch.shape.rank + 1]);
    kernel_text(k, "output", sum_of(k, index_code(k, &batch, &output), times(k, "m", p->columns)));
    kernel_render(k, "kernels/product/float/dots.c.in");
    close_loops(k, &batch);
}

static void write_tiles(Kernel *k, Product *p, const Operand *x, const Tiling *tiling)
{
    write_product(k, p, tiling);
    if (!p->batch.shape.rank && tiling->block_rows == tiling->height)
        allow_overwriting(k, x, NULL, tiling->height);
}

/* Tiles need each row of the right operand contiguous, and have it copied if it is not. */
static void write_run_time_matmul(Kernel *k, Product *p, const Operand *x)
{
    Value *value = k->node->in[IN_WEIGHTS];
    int last = value->shape.rank - 1;
    Access access;

    view_source(value, &access);
    p->weights = run_time_weights("weights", dim(0));

    bool needs_copy = !dim_is(access.strides[last], 1) && !dim_is(p->columns, 1);
    Tiling tiling = choose_tiling(k, p);
    double tile_cycles = tiling.cycles + (needs_copy ? transposing_cycles(k, p) : 0);
    bool takes_dots = dim_is(access.strides[last - 1], 1) && dot_cycles(k, p) < tile_cycles;
    Operand b = (needs_copy && !takes_dots ? kernel_input : kernel_strided)(k, value, "weights");

    if (takes_dots) {
        write_dots(k, p, &b);
        return;
    }
    p->weights.row_stride = b.access.strides[last - 1];
    p->weight_batch = b.access;
    write_tiles(k, p, x, &tiling);
}

void write_float_matmul(Kernel *k)
{
    const Node *n = k->node;
    Operand x = kernel_strided(k, n->in[IN_DATA], "x");
    Product p = describe_matmul(k, &x);

    if (n->in[IN_BIAS])
        kernel_input(k, n->in[IN_BIAS], "bias");
    kernel_vector_result(k);
    if (!find_matrices(k, n->in[IN_WEIGHTS], &p.weights)) {
        write_run_time_matmul(k, &p, &x);
        return;
    }

    Tiling tiling = choose_tiling(k, &p);
    write_tiles(k, &p, &x, &tiling);
}
