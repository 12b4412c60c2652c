/* Attention's two products, for a tile of queries. In bf16, the keys or values are paired along the
 * depth once for each head, and the other operand once for each tile. */
#include "kernel/vector/vector.h"
#include "kernels/rows/attention.h"

enum { LEAST_PAIRED_FEATURES = 16 };

/* The keys, or the transpose of the values. */
typedef struct {
    const char *name;
    ElemType type;
    Dim rows, depth, row_step, depth_step;
} Matrix;

static Matrix float_matrix(const Head *h, const Node *n, int operand)
{
    Dim keys = dim_at(n->in[operand]->shape, -2), features = dim_at(n->in[operand]->shape, -1);
    Dim down = row_stride(h, operand), across = column_stride(h, operand);

    if (operand == IN_KEYS)
        return (Matrix){"keys", TYPE_FLOAT32, keys, features, down, across};
    return (Matrix){"values", TYPE_FLOAT32, features, keys, across, down};
}

static Matrix paired_matrix(const Head *h, const KernelPlan *p, int operand)
{
    Matrix m = float_matrix(h, p->node, operand);
    Dim depth = pair_count(m.depth);

    if (operand == IN_KEYS)
        return (Matrix){"key_pairs", TYPE_INT32, m.rows, depth, depth, dim(1)};
    return (Matrix){"value_pairs", TYPE_INT32, m.rows,
                    depth,         dim(1),     paired_row_stride(p->isa, m.rows)};
}

static Dim pairs_in(const Matrix *m, int operand)
{
    return operand == IN_KEYS ? dim_mul(m->rows, m->row_step) : dim_mul(m->depth, m->depth_step);
}

/* Pairing takes time for each key, which only enough features and queries win back. Testing for
 * tiny numbers takes more. */
static Bf16Use use_if_it_pays(const KernelPlan *p, const Head *h, int operand, Holding other)
{
    const Value *v = p->node->in[operand];
    int64_t queries = dim_high(dim_at(p->node->in[IN_QUERIES]->shape, -2));
    Bf16Use use = bf16_use(p, holding_of(v), other);

    if (!dim_is(column_stride(h, operand), 1) ||
        dim_high(dim_at(v->shape, -1)) < LEAST_PAIRED_FEATURES ||
        (use == BF16_EXACT && queries <= p->isa->lanes))
        return BF16_UNUSED;
    return use;
}

void plan_products(KernelPlan *p, Head *h)
{
    int64_t deepest = 0;

    h->bf16[IN_KEYS] = use_if_it_pays(p, h, IN_KEYS, holding_of(p->node->in[IN_QUERIES]));
    h->bf16[IN_VALUES] =
        use_if_it_pays(p, h, IN_VALUES, holding_of_expr(p->node->attention->weights));
    for (int operand = IN_KEYS; operand <= IN_VALUES; operand++) {
        if (!h->bf16[operand])
            continue;

        Matrix m = paired_matrix(h, p, operand);
        plan_own_scratch(p, TYPE_INT32, room_for_pairs(p->isa, dim_high(pairs_in(&m, operand))),
                         m.name);
        deepest = max64(deepest, max64(dim_high(m.depth), 1));
    }
    if (deepest) {
        plan_own_scratch(p, TYPE_INT32, room_for_pairs(p->isa, deepest * h->width * p->isa->lanes),
                         "tile_pairs");
        p->name = "bf16_attention";
    }
}

/* Rows of a product's tile: as many as the registers hold, unless a few less leave none over. */
static int tile_rows(const Head *h, Dim rows)
{
    int registers = h->kernel->isa->registers;
    int most = (int)max64(min64((registers - h->width - 1) / h->width, 8), 1);

    for (int fewer = most; is_fixed(rows) && 4 * fewer >= 3 * most; fewer--)
        if (rows.constant % fewer == 0)
            return fewer;
    return (int)min64(most, max64(dim_high(rows), 1));
}

static void multiply(const Head *h, Text *out, const char *to, Matrix m, const char *from)
{
    Kernel *k = h->kernel;
    int height = tile_rows(h, m.rows);

    kernel_text(k, "to", to);
    kernel_text(k, "matrix", m.name);
    kernel_text(k, "from", from);
    kernel_text(k, "factor_type", c_type(m.type));
    kernel_int(k, "is_paired", m.type == TYPE_INT32);
    kernel_size(k, "rows", m.rows);
    kernel_size(k, "depth", m.depth);
    kernel_size(k, "row_step", m.row_step);
    kernel_size(k, "depth_step", m.depth_step);
    kernel_int(k, "height", height);
    kernel_int(k, "last_height", is_fixed(m.rows) ? m.rows.constant % height : height > 1);
    name_c_variables(k, "i j");
    kernel_render_into(k, "kernels/rows/attention_product.c.in", out);
}

static void call_multiply(void *head, Text *out, const char *const *arguments)
{
    const Head *h = head;
    const Kernel *k = h->kernel;
    const char *to = arguments[0], *from = arguments[2];
    int operand = streq(arguments[1], "keys") ? IN_KEYS : IN_VALUES;
    int length = h->width * k->isa->lanes;
    Matrix floats = float_matrix(h, k->node, operand), pairs = paired_matrix(h, k->plan, operand);

    if (!h->bf16[operand]) {
        multiply(h, out, to, floats, from);
        return;
    }
    kernel_text(h->kernel, "add_pairs", pairs_adder(h->bf16[operand]));
    text_line(out, "ox_pair_rows(tile_pairs, %s, %d, %s, %d, %d);", from, length,
              size_code(k, floats.depth), length, h->bf16[operand] == BF16_EXACT);
    if (h->bf16[operand] == BF16_ROUNDED) {
        multiply(h, out, to, pairs, "tile_pairs");
        return;
    }
    text_open(out, "if (has_tiny_%s || %s)", floats.name,
              tiny_test(k, "tile_pairs", dim_times(pairs.depth, length)));
    multiply(h, out, to, floats, from);
    text_else(out);
    multiply(h, out, to, pairs, "tile_pairs");
    text_close(out);
}

static void write_pairs(const Head *h, int operand)
{
    Kernel *k = h->kernel;
    Matrix floats = float_matrix(h, k->node, operand), pairs = paired_matrix(h, k->plan, operand);
    const char *rows = size_code(k, floats.rows), *depth = size_code(k, floats.depth);
    bool is_exact = h->bf16[operand] == BF16_EXACT;

    if (operand == IN_KEYS) {
        text_line(&k->body, "for (int key = 0; key < %s; key++)", rows);
        text_line(&k->body, "    ox_pair_row(&key_pairs[%s], &keys[%s], 1, %s, %d);",
                  times(k, "key", pairs.row_step), times(k, "key", floats.row_step), depth,
                  is_exact);
    } else {
        text_line(&k->body, "ox_pair_rows(value_pairs, values, %s, %s, %s, %d);",
                  size_code(k, floats.depth_step), depth, rows, is_exact);
    }
    if (is_exact)
        text_line(&k->body, "int has_tiny_%s = %s;", floats.name,
                  tiny_test(k, pairs.name, pairs_in(&pairs, operand)));
}

void set_up_products(Head *h)
{
    for (int operand = IN_KEYS; operand <= IN_VALUES; operand++)
        if (h->bf16[operand])
            write_pairs(h, operand);
    kernel_callback(h->kernel, "multiply", call_multiply, h);
}
