/* Maps and transposes. Lanes run along the output's last axis. An operand that lies the other way
 * is read in squares, which are transposed in registers. */
#include "kernel/vector/vector.h"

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

static Map describe_map(const Node *n, Operand *operands, int lanes)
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
static bool pays(const Map *m, int lanes)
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
    return 2 * dim_high(dim_at(m->shape, -1)) >= lanes;
}

static bool plan_map(KernelPlan *p)
{
    const Node *n = p->node;
    Map *m = PLAN_CHOICES(p, Map);

    if (!prefers_vectors(p->isa, n->expr))
        return false;
    *m = describe_map(n, plan_elementwise(p, n->in_count, true), p->isa->lanes);
    /* Squares are read out of order. */
    for (int i = 0; m->tile_axis != NO_AXIS && i < n->in_count; i++)
        p->parameters.items[i].may_be_overwritten = false;
    return (n->expr || m->tile_axis != NO_AXIS) && pays(m, p->isa->lanes) &&
           plan_gain(p, p->isa->lanes == 1 ? 1.1 : p->isa->lanes, 100);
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
        else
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

static void write_map(Kernel *k)
{
    Map m = *(const Map *)k->plan->choices;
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

const KernelRow vector_map_kernels[] = {
    {"transpose", PRIM_VIEW, plan_map, write_map},
    {"map", PRIM_MAP, plan_map, write_map},
    {0},
};
