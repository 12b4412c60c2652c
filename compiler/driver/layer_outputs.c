#include "driver/layer_outputs.h"

typedef struct {
    Arena *arena;
    const OnnxGraph *graph;
    Table places;     /* from the origin of a node to its place in the graph's list */
    Table quantizers; /* from a tensor's name to the QuantizeLinear that reads it */
    bool *is_claimed; /* for each node */
} Search;

static void index_nodes(Search *s)
{
    Arena *arena = s->arena;
    const OnnxGraph *g = s->graph;

    for (OnnxNode **place = g->nodes.items; place < LIST_END(g->nodes); place++) {
        const Origin *origin = &(*place)->origin;
        table_insert(arena, &s->places, arena_copy(arena, &origin, 1, sizeof(Origin *)),
                     sizeof(Origin *), place);
        if (streq(origin->op_type, "QuantizeLinear"))
            table_set(arena, &s->quantizers, node_input(*place, 0)->name, *place);
    }
}

/* The last ONNX node that the layer has a part in, of those that no later layer has; or NULL. */
static const OnnxNode *claim_nodes(Search *s, const Node *n)
{
    OnnxNode *const *last = NULL;

    for (int i = 0; i < n->origins.count; i++) {
        OnnxNode *const *place = table_find(&s->places, &n->origins.items[i], sizeof(Origin *));
        if (!place || s->is_claimed[place - s->graph->nodes.items])
            continue;
        s->is_claimed[place - s->graph->nodes.items] = true;
        last = !last || place > last ? place : last;
    }
    return last ? *last : NULL;
}

/* A quantised model is read where it holds integers: elsewhere that would undo its kernels. */
static OnnxValue *exposable(const Search *s, const Node *n, OnnxValue *value)
{
    const OnnxNode *quantizer = table_get(&s->quantizers, value->name);

    if (!n->out_count || is_float(n->out[0]->type) || !is_float(value->type.elem))
        return value;
    if (streq(value->producer->origin.op_type, "DequantizeLinear"))
        return node_input(value->producer, 0);
    return quantizer ? quantizer->outputs.items[0] : NULL;
}

/* A loop or a branch is judged as a whole, but fused rows by the layers within it. */
static int next_layer(const Layers *layers, int index)
{
    const Layer *layer = &layers->items[index];

    return index + 1 + (layer->node->prim == PRIM_FUSED_ROWS ? 0 : layer->inner_count);
}

LayerOutputs find_layer_outputs(Arena *arena, const Model *model, const Layers *layers)
{
    Search s = {arena, model->graph,
                .is_claimed = NEW_ARRAY(arena, bool, model->graph->nodes.count)};
    const OnnxNode **last_nodes = NEW_ARRAY(arena, const OnnxNode *, layers->count);
    LIST(int) judged = {0};
    LayerOutputs outputs = {0};

    index_nodes(&s);
    for (int i = 0; i < layers->count; i = next_layer(layers, i))
        if (layers->items[i].node->prim != PRIM_FUSED_ROWS &&
            layers->items[i].node->prim != PRIM_VIEW)
            list_add(arena, &judged, i);
    for (int j = judged.count - 1; j >= 0; j--)
        last_nodes[judged.items[j]] = claim_nodes(&s, layers->items[judged.items[j]].node);
    for (int i = 0; i < layers->count; i++) {
        for (int k = 0; last_nodes[i] && k < last_nodes[i]->outputs.count; k++) {
            OnnxValue *output = last_nodes[i]->outputs.items[k];
            OnnxValue *value = output ? exposable(&s, layers->items[i].node, output) : NULL;
            if (value && value->producer && value->type.holder == HOLDS_TENSOR)
                list_add(arena, &outputs, ((LayerOutput){value, i}));
        }
    }
    return outputs;
}
