/* Any chain of maps from one 8-bit tensor to a quantize -> a table of its 256 results.
 *
 * Exact, since the table comes from running that same chain. From a 16-bit tensor, the table is
 * replaced by line segments that keep within one step of it. */
#include "opt/integer/integer_segments.h"
#include "opt/passes.h"
#include "opt/rewrite.h"

/* A value whose every element is a function of the same element of `source`. */
typedef struct {
    Value *source;
    Value *results; /* for each code of the source; built only when a table needs it */
} MapChain;

typedef struct {
    int source_bits;
    Table by_value;
} MapChains;

static MapChain *function_of(const MapChains *functions, const Value *v)
{
    return table_find(&functions->by_value, &v->id, sizeof v->id);
}

static void remember(MapChains *functions, const Value *v, MapChain *f)
{
    table_insert(module_of(v)->arena, &functions->by_value, &v->id, sizeof v->id, f);
}

static bool is_integer_of(const Value *v, int bits)
{
    return is_integer(v->type) && type_bits(v->type) == bits;
}

static Value *common_source(const MapChains *functions, const Node *n)
{
    Value *common = NULL;
    Scalar number;

    for (int k = 0; k < n->in_count; k++) {
        const MapChain *f = function_of(functions, n->in[k]);
        if (uniform_scalar(n->in[k], &number))
            continue;

        Value *source = f ? f->source : n->in[k];
        if (!is_integer_of(source, functions->source_bits) || is_constant(source) ||
            (common && source != common))
            return NULL;
        common = source;
    }
    return common;
}

static Value *every_code(Module *m, ElemType type)
{
    Tensor *codes = new_tensor(m->arena, type, SHAPE(dim(1 << type_bits(type))));

    for (int64_t code = type_lowest(type); code <= type_highest(type); code++)
        set_int(codes, code & (tensor_count(codes) - 1), code);
    return constant(m, codes);
}

static Value *results_of(const MapChains *functions, Value *v)
{
    Module *m = module_of(v);
    MapChain *f = function_of(functions, v);
    Scalar number;

    if (!f && uniform_scalar(v, &number))
        return is_float(v->type) ? scalar(m, v->type, number.f) : integer(m, v->type, number.i);
    if (!f)
        return every_code(m, v->type);
    if (!f->results) {
        Value **in = NEW_ARRAY(m->arena, Value *, v->node->in_count);
        for (int k = 0; k < v->node->in_count; k++)
            in[k] = results_of(functions, v->node->in[k]);
        f->results =
            map(v->node->expr, in, v->node->in_count, SHAPE(dim(1 << functions->source_bits)));
        inherit_origins(f->results->node, v->node);
    }
    return f->results;
}

static Value *look_up(Value *x, Value *table)
{
    Node *n = add_node(module_of(x), PRIM_LOOKUP, (Value *[]){x, table}, 2);

    return add_output(n, table->type, x->shape);
}

static Value *tabulate(Node *n, void *data)
{
    MapChains *functions = data;
    Module *m = n->graph->module;
    Value *v = n->out[0], *source = n->prim == PRIM_MAP ? common_source(functions, n) : NULL;

    if (!source)
        return NULL;

    MapChain *f = arena_copy(m->arena, &(MapChain){.source = source}, 1, sizeof *f);
    remember(functions, v, f);
    if (!produced_by_op(v, S_QUANTIZE) || !(is_integer_of(v, 8) || is_integer_of(v, 16)))
        return NULL;

    const Tensor *table;
    Value *results = results_of(functions, v);
    m->evaluator.run(m->evaluator.data, &(Values){&results, 1, 1}, &table);
    f->results = constant(m, table);

    Value *y =
        functions->source_bits == 8 ? look_up(source, f->results) : follow_segments(source, table);
    if (y) {
        remember(functions, y, f);
        inherit_origins(y->node, n->in[0]->node);
    }
    return y;
}

bool pass_integer_tables(Graph *g)
{
    return rewrite_each(g, tabulate, &(MapChains){.source_bits = 8});
}

bool pass_integer_segments(Graph *g)
{
    return rewrite_each(g, tabulate, &(MapChains){.source_bits = 16});
}
