/* scatter(x, constant indices) -> the same on wider rows, where the indices come in runs.
 *
 * PyTorch writes an assignment to a slice with an index for every element. Neighbouring rows that
 * are always updated together are one row, and need one index. */
#include "opt/passes.h"
#include "opt/rewrite.h"

/* The most rows that divide every run, and where it starts. 1 if an index is out of range. */
static int64_t common_run(const Tensor *indices, int64_t rows)
{
    int64_t run = common_divisor(rows, tensor_count(indices));

    for (int64_t i = 0; i < tensor_count(indices); i++) {
        int64_t index = tensor_int(indices, i);
        if (index < 0 || index >= rows)
            return 1;
        if (!i || index != tensor_int(indices, i - 1) + 1)
            run = common_divisor(run, common_divisor(index, i));
    }
    return run;
}

Value *rule_widen_scatters(Node *n)
{
    const Tensor *indices = n->prim == PRIM_SCATTER ? known_tensor(n->in[1]) : NULL;

    if (!indices || !tensor_count(indices) || !is_fixed(n->in[0]->shape.dims[0]))
        return NULL;

    Module *m = n->graph->module;
    Shape shape = n->in[0]->shape;
    int64_t rows = shape.dims[0].constant, run = common_run(indices, rows);
    if (run < 2)
        return NULL;

    Tensor *fewer = new_tensor(m->arena, indices->type, SHAPE(dim(tensor_count(indices) / run)));
    for (int64_t i = 0; i < tensor_count(fewer); i++)
        set_int(fewer, i, tensor_int(indices, i * run) / run);

    Value *wide = reshape(n->in[0], SHAPE(dim(rows / run), dim_times(shape.dims[1], run)));
    return reshape(scatter(wide, constant(m, fewer), n->in[2], n->combine.op), shape);
}
