/* Maps and transposes. Lanes run along the output's last axis. An operand that lies the other way
 * is read in squares, which are transposed in registers. */
#include "kernel/expression.h"
#include "kernel/vector/kernels.h"

enum { NO_AXIS = -1, MOST_LEFT_TO_SCALARS = 16 };

typedef struct {
    const Expr *expr;  /* NULL copies the one operand */
    Operand *operands; /* the output is last */
    int count;         /* without the output */
    Shape shape;
    int tile_axis; /* that the squares span, along with the last */
    Loops loops;
} Map;

static Dim lane_stride(const Map *m, int operand)
{
    return m->operands[operand].access.strides[m->shape.rank - 1];
}

static bool is_scattered(const Map *m, int operand)
{
    return !dim_is(lane_stride(m, operand), 0) && !dim_is(lane_stride(m, operand), 1);
}

static bool is_transposed(const Map *m, int operand, int axis)
{
    return axis != NO_AXIS && is_scattered(m, operand) &&
           m->operands[operand].type == TYPE_FLOAT32 &&
           dim_is(m->operands[operand].access.strides[axis], 1);
}

static Map plan_map(const Node *n, Operand *operands, int lanes)
{
    Map m = {n->expr, operands, n->in_count, n->out[0]->shape, .tile_axis = NO_AXIS};

    merge_axes(&m.shape, operands, m.count + 1);
    for (int axis = 0; axis < m.shape.rank - 1; axis++)
        for (int i = 0; i < m.count; i++)
            if (is_transposed(&m, i, axis) && 2 * dim_high(m.shape.dims[axis]) >= lanes)
                m.tile_axis = axis;
    return m;
}

/* Vectors that are mostly empty, or filled lane by lane, pay only for costly operations. A few
 * elements read better as a plain loop, unless that would call libm. */
static bool pays(const Map *m, const VectorTraits *traits)
{
    bool is_tiny = most_elements(m->shape) <= MOST_LEFT_TO_SCALARS;

    if (!m->shape.rank || (is_tiny && !(m->expr && spares_libm(m->expr))))
        return false;
    for (int i = 0; m->expr && i < m->expr->count; i++)
        if (scalar_info(m->expr->items[i].op)->is_costly)
            return true;
    for (int i = 0; i < m->count; i++)
        if (is_scattered(m, i) && !is_transposed(m, i, m->tile_axis))
            return false;
    return 2 * dim_high(dim_at(m->shape, -1)) >= traits->lanes;
}

/* The plan for a map or a view, before its pointers are declared. */
static Map preview(const Node *n, const VectorTraits *traits)
{
    Operand *operands = NEW_ARRAY(n->graph->module->arena, Operand, n->in_count + 1);

    for (int i = 0; i < n->in_count; i++)
        operands[i] = operand_of(n->prim == PRIM_VIEW ? n->out[0] : n->in[i]);
    operands[n->in_count].access = dense_access(n->out[0]->shape);
    return plan_map(n, operands, traits->lanes);
}

bool is_vector_map(const Node *n, const void *traits)
{
    Map m = preview(n, traits);

    return has_vector_form(n->expr) && pays(&m, traits);
}

bool is_vector_transpose(const Node *n, const void *traits)
{
    Map m = preview(n, traits);

    return m.tile_axis != NO_AXIS && pays(&m, traits);
}

static bool reads_operand(const Map *m, int operand)
{
    for (int i = 0; m->expr && i < m->expr->count; i++)
        if (m->expr->items[i].op == S_INPUT && m->expr->items[i].args[0] == operand)
            return true;
    return !m->expr;
}

static void write_vector(Kernel *k, Text *out, const void *data, const char *count)
{
    const Map *m = data;
    const Operand *y = &m->operands[m->count];
    const char **values = NEW_ARRAY(k->arena, const char *, m->count);

    for (int i = 0; i < m->count; i++) {
        const Operand *x = &m->operands[i];
        if (is_transposed(m, i, m->tile_axis))
            values[i] = format(k->arena, "%s_tile[row]", x->name);
        else if (reads_operand(m, i))
            values[i] = load_vector(k, out, x, index_code(k, &m->loops, &x->access),
                                    lane_stride(m, i), count);
    }
    store_vector(k, out, y, index_code(k, &m->loops, &y->access),
                 m->expr ? vector_expr_code(k, out, m->expr, values, NULL) : values[0], count);
}

static void write_tile(Kernel *k, Text *out, const void *data, const char *count)
{
    Map m = *(const Map *)data;

    for (int i = 0; i < m.count; i++) {
        const Operand *x = &m.operands[i];
        if (!is_transposed(&m, i, m.tile_axis))
            continue;
        text_line(out, "ox_vf %s_tile[OX_VF_LANES];", x->name);
        text_line(out, "ox_vf_load_transposed(%s_tile, %s, %s, rows, %s);", x->name,
                  address_code(k, x, index_code(k, &m.loops, &x->access)),
                  size_code(k, lane_stride(&m, i)), count ? count : "OX_VF_LANES");
    }
    m.loops.index[m.tile_axis] = "(top + row)";
    text_open(out, "for (int row = 0; row < rows; row++)");
    write_vector(k, out, &m, count);
    text_close(out);
}

static void write_band(Kernel *k, Text *out, const void *data, const char *rows)
{
    const Map *m = data;

    text_line(out, "const int rows = %s;", rows ? rows : "OX_VF_LANES");
    vector_loop(k, out, "i", 0, dim_at(m->shape, -1), write_tile, m);
}

static void write_loops(Kernel *k, Operand *operands)
{
    Map m = plan_map(k->node, operands, vector_traits(k->target)->lanes);
    Shape outer = with_dim(m.shape, -1, dim(1));
    bool has_tiles = m.tile_axis != NO_AXIS;

    m.loops = open_loops(k, has_tiles ? with_dim(outer, m.tile_axis, dim(1)) : outer, "i");
    m.loops.index[m.shape.rank - 1] = "i";
    if (has_tiles) {
        m.loops.index[m.tile_axis] = "top";
        vector_loop(k, &k->body, "top", 0, m.shape.dims[m.tile_axis], write_band, &m);
    } else {
        vector_loop(k, &k->body, "i", 0, dim_at(m.shape, -1), write_vector, &m);
    }
    close_loops(k, &m.loops);
}

void write_vector_map(Kernel *k)
{
    write_loops(k, declare_map(k, preview(k->node, k->traits).tile_axis == NO_AXIS));
}

void write_vector_transpose(Kernel *k)
{
    Operand x = kernel_strided(k, k->node->out[0], "x");

    write_loops(k, (Operand[]){x, kernel_output(k, 0, "y")});
}
