/* gather(x, constant indices) -> view(x), where the indices step evenly at several scales.
 *
 * Nearest-neighbour enlarging (0 0 1 1 2 2) and sliding windows (0 1 2 1 2 3) are written so. As
 * views they merge with each other, and their readers often need no copy at all. */
#include "opt/layout/views.h"
#include "opt/passes.h"

typedef struct {
    Shape shape;
    Access access; /* in positions along the gathered axis */
} Lattice;

/* Adds the outermost axis so far, whose points are `unit` indices apart. Returns its size. */
static int64_t add_axis(Lattice *lattice, const Tensor *indices, int64_t unit, Context *context)
{
    int64_t first = tensor_int(indices, 0), step = tensor_int(indices, unit) - first, size = 2;

    while (size * unit < tensor_count(indices) &&
           tensor_int(indices, size * unit) == first + size * step)
        size++;
    for (int axis = lattice->shape.rank; axis > 0; axis--)
        lattice->access.strides[axis] = lattice->access.strides[axis - 1];
    lattice->access.strides[0] = dim(step);
    lattice->shape = insert_dim(context, lattice->shape, 0, dim(size));
    return size;
}

static bool find_lattice(const Node *n, const Tensor *indices, Lattice *lattice)
{
    enum { MOST_SCALES = 3 };
    Shape shape = n->in[0]->shape;
    int64_t count = tensor_count(indices), covered = 1;

    for (int64_t i = 0; i < count; i++)
        if (tensor_int(indices, i) < 0 || tensor_int(indices, i) >= dim_low(shape.dims[n->axis]))
            return false;
    *lattice = (Lattice){.access.offset = dim(tensor_int(indices, 0))};
    while (covered < count && lattice->shape.rank < min64(MOST_SCALES, MAX_RANK - shape.rank))
        covered *= add_axis(lattice, indices, covered, n->graph->module->context);
    for (int64_t i = 0; covered == count && i < count; i++)
        if (tensor_int(indices, i) != element_position(lattice->shape, &lattice->access, i))
            return false;
    return covered == count;
}

static Value *view_of_lattice(Value *x, int axis, const Lattice *lattice)
{
    Context *context = module_of(x)->context;
    Access dense = dense_access(x->shape), access = dense;
    Shape shape = join_shapes(context, sub_shape(x->shape, 0, axis), lattice->shape);

    access.offset = dim_mul(lattice->access.offset, dense.strides[axis]);
    for (int i = 0; i < lattice->shape.rank; i++)
        access.strides[axis + i] = dim_mul(lattice->access.strides[i], dense.strides[axis]);
    for (int i = axis + 1; i < x->shape.rank; i++) {
        access.strides[shape.rank] = dense.strides[i];
        shape.dims[shape.rank++] = x->shape.dims[i];
    }
    return in_one_copy(view(x, shape, &access));
}

Value *rule_gather_as_view(Node *n)
{
    const Tensor *indices = n->prim == PRIM_GATHER ? known_tensor(n->in[1]) : NULL;
    Lattice lattice;

    if (!indices || !tensor_count(indices) || !find_lattice(n, indices, &lattice))
        return NULL;
    return reshape(view_of_lattice(n->in[0], n->axis, &lattice), n->out[0]->shape);
}
