#include "driver/eval/probes.h"

#include <math.h>
#include <string.h>

#include "driver/layer_outputs.h"

enum { RESCALED_BELOW_DB = 40 }; /* above it, the gains are within a hundredth of 1 */

static Table values_by_name(Arena *arena, const OnnxGraph *g)
{
    Table values = {0};

    for (int i = 0; i < g->nodes.count; i++) {
        const OnnxValues *outputs = &g->nodes.items[i]->outputs;
        for (int k = 0; k < outputs->count; k++)
            if (outputs->items[k])
                table_set(arena, &values, outputs->items[k]->name, outputs->items[k]);
    }
    return values;
}

/* From a tensor's name to the first node that reads it, of those with one of these operators. */
static Table index_readers(Arena *arena, const OnnxGraph *g, const char *operators)
{
    Table readers = {0};

    for (int i = g->nodes.count - 1; i >= 0; i--)
        if (is_one_of(g->nodes.items[i]->origin.op_type, operators))
            table_set(arena, &readers, node_input(g->nodes.items[i], 0)->name, g->nodes.items[i]);
    return readers;
}

typedef struct {
    Arena *arena;
    const Model *tested, *reference;
    Table references; /* its tensors, by name */
    Table decoders;   /* of the tested model: nodes that give the same values */
    Table movers;     /* and those that may also round or rearrange them */
} Pairing;

static OnnxValue *with_numbers(const Model *model, OnnxValue *value)
{
    bool has_numbers = value && value->type.holder == HOLDS_TENSOR &&
                       (is_float(value->type.elem) || find_coding(model, value).scale);

    return has_numbers ? value : NULL;
}

/* A quantiser leaves the float tensor's name after the codes, or before them. ONNX Runtime's
 * QOperator form has neither, and adds a suffix. */
static OnnxValue *counterpart(const Pairing *p, const OnnxValue *value)
{
    const OnnxNode *reader = table_get(&p->decoders, value->name);
    bool is_coded = streq(value->producer->origin.op_type, "QuantizeLinear");
    int stem = (int)strlen(value->name) - (int)strlen("_quantized");
    const char *names[] = {
        value->name,
        reader ? reader->outputs.items[0]->name : NULL,
        is_coded ? node_input(value->producer, 0)->name : NULL,
        ends_with(value->name, "_quantized") ? format(p->arena, "%.*s", stem, value->name) : NULL,
    };

    for (int i = 0; i < COUNT_OF(names); i++)
        if (names[i] && with_numbers(p->reference, table_get(&p->references, names[i])))
            return table_get(&p->references, names[i]);
    return NULL;
}

/* The first tensor from `value` on that has a counterpart, or NULL. A layer that a quantiser has
 * rewritten, such as a GRU, may have its old name only after a reshape. */
static OnnxValue *first_paired(const Pairing *p, OnnxValue *value)
{
    while (value && !(with_numbers(p->tested, value) && counterpart(p, value))) {
        const OnnxNode *mover = table_get(&p->movers, value->name);
        value = mover ? mover->outputs.items[0] : NULL;
    }
    return value;
}

static Model *with_own_outputs(Arena *arena, const Model *model)
{
    Model *copy = arena_copy(arena, model, 1, sizeof *model);

    copy->graph = arena_copy(arena, model->graph, 1, sizeof *model->graph);
    copy->graph->outputs = (OnnxValues){0};
    for (int i = 0; i < model->graph->outputs.count; i++)
        list_add(arena, &copy->graph->outputs, model->graph->outputs.items[i]);
    return copy;
}

static bool is_output(const Model *model, const OnnxValue *value)
{
    for (int i = 0; i < model->graph->outputs.count; i++)
        if (model->graph->outputs.items[i] == value)
            return true;
    return false;
}

Probes place_probes(Arena *arena, const Model *tested, const Summary *summary,
                    const Model *reference)
{
    LayerOutputs outputs = find_layer_outputs(arena, tested, &summary->program->layers);
    Pairing pairing = {arena,
                       tested,
                       reference,
                       values_by_name(arena, reference->graph),
                       index_readers(arena, tested->graph, "DequantizeLinear Identity"),
                       index_readers(arena, tested->graph,
                                     "DequantizeLinear QuantizeLinear Identity "
                                     "Reshape Squeeze Unsqueeze Transpose Flatten")};
    Table probed = {0};
    Probes p = {arena, with_own_outputs(arena, tested), with_own_outputs(arena, reference),
                tested->graph->outputs.count, .first_reference = reference->graph->outputs.count};

    for (int i = 0; i < outputs.count; i++) {
        OnnxValue *value = first_paired(&pairing, outputs.items[i].value);
        OnnxValue *exact = value ? counterpart(&pairing, value) : NULL;
        const LayerSummary *layer = &summary->layers[outputs.items[i].layer];
        /* Only rounding can make a second row for one tensor differ from the first. */
        if (!exact ||
            (table_get(&probed, exact->name) && !streq(layer->operators, "QuantizeLinear")))
            continue;
        table_set(arena, &probed, exact->name, exact);

        TensorScore score = {exact->name, value->type.elem, outputs.items[i].layer + 1, layer->name,
                             .operators = layer->operators};
        list_add(arena, &p.tested->graph->outputs, value);
        list_add(arena, &p.reference->graph->outputs, exact);
        list_add(arena, &p.layers,
                 ((LayerProbe){score, find_coding(tested, value), find_coding(reference, exact),
                               .is_output = is_output(reference, exact)}));
    }
    return p;
}

/* Tensors that share a name but not a shape are not the same thing, and get no score. */
void read_probes(Arena *arena, Probes *probes, const Datum *tested, const Datum *reference)
{
    for (int i = 0; i < probes->layers.count; i++) {
        LayerProbe *p = &probes->layers.items[i];
        const Tensor *got = tested[probes->first_tested + i].tensors.items[0];
        const Tensor *exact = reference[probes->first_reference + i].tensors.items[0];
        int rank = exact->shape.rank;
        if (!shape_equal(got->shape, exact->shape))
            continue;
        got = decoded(arena, got, p->tested_coding);
        exact = decoded(arena, exact, p->reference_coding);
        add_error(&p->score.error, exact, got);
        if (!p->is_output && rank > 1)
            add_products(probes->arena, &p->gains[0], exact, got, 1);
        if (!p->is_output && rank > 2)
            add_products(probes->arena, &p->gains[1], exact, got, rank - 1);
    }
}

/* Rounding is not undone by a gain, so where most of the noise is, the channels were rescaled. */
TensorScores probed_scores(const Probes *probes)
{
    TensorScores scores = {0};

    for (int i = 0; i < probes->layers.count; i++) {
        const LayerProbe *p = &probes->layers.items[i];
        TensorScore score = p->score;
        double left = fmin(noise_after_gains(&p->gains[0], &score.error),
                           noise_after_gains(&p->gains[1], &score.error));
        score.is_rescaled =
            left < score.error.noise / 2 && snr_db(&score.error) < RESCALED_BELOW_DB;
        score.error.noise = score.is_rescaled ? left : score.error.noise;
        list_add(probes->arena, &scores, score);
    }
    return scores;
}
