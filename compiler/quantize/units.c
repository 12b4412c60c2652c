/* Groups nodes into units, in the patterns that the compiler makes one integer kernel of. */
#include <math.h>

#include "quantize/plan.h"

#define UNARY_FUNCTIONS                                                                           \
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid " \
    "HardSwish LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh "   \
    "Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu"
#define FUNCTIONS UNARY_FUNCTIONS " Add Clip Div Max Min Mul Pow Sub Sum"
#define MOVES                                                                                   \
    "Cast DepthToSpace Dropout Expand Flatten Gather GlobalMaxPool Identity MaxPool ReduceMax " \
    "ReduceMin Reshape Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze"
#define COMPUTES                                                                                   \
    "Add AveragePool Concat GlobalAveragePool LayerNormalization Mul RMSNormalization ReduceMean " \
    "Resize Softmax Sub"

enum { WORK_PER_ELEMENT = 8 };

typedef struct {
    const Job *job;
    Plan *plan;
    const Uses *uses;
    const OnnxValue **argument; /* by id: the tensor that a value is a function of, or NULL */
    Unit **functions;           /* by the id of their argument */
} Grouping;

static bool reads_elements(const OnnxNode *node)
{
    return !is_operator(node, "Shape Size");
}

static bool has_one_reader(const Grouping *g, const OnnxValue *value)
{
    const Uses *u = &g->uses[value->id];
    int count = u->is_output;

    for (int i = 0; i < u->readers.count; i++)
        count += reads_elements(u->readers.items[i]);
    return count == 1;
}

/* The one tensor that a node's result is a function of, element by element; or NULL. */
static const OnnxValue *argument_of(const Grouping *g, const OnnxNode *node)
{
    const OnnxValue *common = NULL;
    double number;

    for (int k = 0; k < node->inputs.count && is_operator(node, FUNCTIONS); k++) {
        const OnnxValue *x = node->inputs.items[k];
        if (!x || is_scalar_constant(x, &number))
            continue;
        x = g->argument[x->id] ? g->argument[x->id] : x;
        if (!is_float32(x) || onnx_constant(x) || (common && x != common))
            return NULL;
        common = x;
    }
    return common;
}

static bool is_vector(const OnnxValue *value)
{
    const Tensor *t = float_constant(value);

    for (int axis = 0; t && axis < t->shape.rank; axis++)
        if (size_at(t->shape, axis) == tensor_count(t))
            return true;
    return t && !t->shape.rank;
}

/* What a node scales or shifts by a vector of constants, or NULL. */
static const OnnxValue *linear_operand(const OnnxNode *node)
{
    if (is_operator(node, "Add Sub Mul Div PRelu") && is_vector(node_input(node, 1)))
        return node_input(node, 0);
    return is_operator(node, "Add Mul") && is_vector(node_input(node, 0)) ? node_input(node, 1)
                                                                          : NULL;
}

/* What a node multiplies by, if it does no more; else 0. */
static double relabel_factor(const Grouping *g, const OnnxNode *node)
{
    const OnnxValue *x = is_operator(node, "Mul Div") ? linear_operand(node) : NULL,
                    *y = first_output(node);
    const OnnxNodes *readers = &g->uses[y->id].readers;
    double number;

    if (!x || g->argument[x->id] || shape_of(g->job, x).rank != shape_of(g->job, y).rank ||
        !is_scalar_constant(node_input(node, x == node_input(node, 0)), &number) ||
        !(number > 1e-12 && number < 1e12))
        return 0;
    for (int i = 0; i < readers->count; i++)
        if (is_operator(readers->items[i], UNARY_FUNCTIONS " Clip Pow") ||
            linear_operand(readers->items[i]))
            return 0;
    return is_operator(node, "Mul") ? number : 1 / number;
}

static bool only_moves(const OnnxNode *node)
{
    double filler = 0;

    if (is_operator(node, "Pad"))
        return !node_input(node, 2) ||
               (is_scalar_constant(node_input(node, 2), &filler) && !filler);
    if (is_operator(node, "Resize"))
        return streq(string_attribute(node, "mode", "nearest"), "nearest") &&
               !number_attribute(node, "extrapolation_value", 0, 0);
    return is_operator(node, MOVES) && !(is_operator(node, "Dropout") && node_input(node, 2));
}

static Role role_of(const Grouping *g, const OnnxNode *node)
{
    if (is_excluded(g->job, node) || !is_float32(first_output(node)) ||
        !is_float32(node_input(node, 0)))
        return ROLE_FLOAT;
    if (only_moves(node))
        return ROLE_MOVE;
    if (relabel_factor(g, node))
        return ROLE_RELABEL;
    if (argument_of(g, node))
        return ROLE_FUNCTION;
    if (linear_operand(node))
        return ROLE_LINEAR;
    if (is_operator(node, "MatMul"))
        return ROLE_PRODUCT;
    return is_operator(node, COMPUTES) || (is_operator(node, "Sum") && node->inputs.count == 2)
               ? ROLE_COMPUTE
               : ROLE_FLOAT;
}

/* The unit before the node that can take it in, or NULL. */
static Unit *unit_to_join(const Grouping *g, const OnnxNode *node, Role role)
{
    bool clamps = role == ROLE_FUNCTION && is_operator(node, "Relu Clip");
    const OnnxValue *x = clamps ? node_input(node, 0) : linear_operand(node);
    Unit *before = x && role != ROLE_FLOAT ? g->plan->unit_of[x->id] : NULL;

    if (!before || !has_one_reader(g, x) || !in_same_graph(g->job, x, first_output(node)))
        return NULL;
    if (clamps)
        return before->role >= ROLE_LAYER && before->role <= ROLE_LINEAR ? before : NULL;
    return before->role == ROLE_LINEAR && linear_operand(x->producer) && !is_operator(node, "PRelu")
               ? before
               : NULL;
}

static Unit *new_unit(const Grouping *g, Role role)
{
    Unit *unit = NEW(g->job->arena, Unit);

    unit->role = role;
    list_add(g->job->arena, &g->plan->units, unit);
    return unit;
}

static Unit *layer_unit(const Grouping *g, const Layer *layer)
{
    Unit *unit = new_unit(g, ROLE_LAYER);

    unit->weights = NEW(g->job->arena, Weights);
    unit->weights->layer = *layer;
    unit->weights->shifts = NEW_ARRAY(g->job->arena, float, layer->channels);
    unit->weights->index = g->plan->weights.count;
    unit->weights->is_shared = !only_reader(g->uses, node_input(layer->node, LAYER_WEIGHTS));
    list_add(g->job->arena, &g->plan->weights, unit->weights);
    return unit;
}

static Unit *choose_unit(const Grouping *g, OnnxNode *node)
{
    Role role = role_of(g, node);
    Unit *before = unit_to_join(g, node, role);
    Layer layer;

    if (match_layer(g->job, node, &layer))
        return layer_unit(g, &layer);
    if (before || role != ROLE_FUNCTION)
        return before ? before : new_unit(g, role);

    const OnnxValue *argument = argument_of(g, node);
    if (!in_same_graph(g->job, argument, first_output(node)))
        return new_unit(g, ROLE_FLOAT);
    if (!g->functions[argument->id])
        g->functions[argument->id] = new_unit(g, role);
    g->argument[first_output(node)->id] = argument;
    return g->functions[argument->id];
}

static void group_nodes(const Grouping *g, const OnnxGraph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = graph->nodes.items[i];
        if (is_operator(node, "Scan") && graph == g->job->draft->model->graph &&
            !is_excluded(g->job, node)) {
            group_nodes(g, scan_body(node));
        } else if (!is_operator(node, "Constant")) {
            Unit *unit = choose_unit(g, node);
            list_add(g->job->arena, &unit->nodes, node);
            for (int k = 0; k < node->outputs.count; k++)
                if (node->outputs.items[k])
                    g->plan->unit_of[node->outputs.items[k]->id] = unit;
        }
    }
}

/* NULL unless it is a float32 tensor. */
static Point *add_point(const Grouping *g, OnnxValue *value)
{
    Plan *plan = g->plan;

    if (is_float32(value) && !plan->point_of[value->id]) {
        Point point = {value, plan->unit_of[value->id], .factor = 1,
                       .is_output = g->uses[value->id].is_output};
        plan->point_of[value->id] = arena_copy(g->job->arena, &point, 1, sizeof point);
        list_add(g->job->arena, &plan->points, plan->point_of[value->id]);
    }
    return point_of(plan, value);
}

static bool leaves_unit(const Grouping *g, const OnnxValue *value)
{
    const Uses *u = &g->uses[value->id];

    for (int i = 0; i < u->readers.count; i++)
        if (reads_elements(u->readers.items[i]) &&
            unit_of(g->plan, u->readers.items[i]) != g->plan->unit_of[value->id])
            return true;
    return u->is_output || !u->readers.count;
}

/* The others are parameters, such as a normalisation's gain or the scales of a Resize. */
static bool is_data(const Unit *unit, const OnnxNode *node, int index)
{
    if (unit->role == ROLE_PRODUCT || (unit->role == ROLE_COMPUTE && node == unit->nodes.items[0] &&
                                       is_operator(node, "Add Sub Mul Sum Concat")))
        return true;
    if (unit->role == ROLE_FLOAT || unit->role == ROLE_FUNCTION || unit->role == ROLE_RELABEL ||
        unit->role == ROLE_LINEAR)
        return reads_elements(node) && !onnx_constant(node->inputs.items[index]);
    return index == 0;
}

static void connect_node(const Grouping *g, Unit *unit, const OnnxNode *node)
{
    Arena *arena = g->job->arena;

    for (int k = 0; k < node->inputs.count; k++) {
        OnnxValue *x = node->inputs.items[k];
        bool is_read = x && g->plan->unit_of[x->id] != unit && is_data(unit, node, k) &&
                       (unit->role != ROLE_PRODUCT || node == unit->nodes.items[0]);
        Point *point = is_read ? add_point(g, x) : NULL;
        if (point &&
            (!point->readers.count || point->readers.items[point->readers.count - 1] != unit)) {
            list_add(arena, &point->readers, unit);
            list_add(arena, &unit->inputs, point);
        }
    }
    for (int k = 0; k < node->outputs.count; k++) {
        OnnxValue *y = node->outputs.items[k];
        if (is_float32(y) && leaves_unit(g, y))
            list_add(arena, &unit->outputs, add_point(g, y));
    }
}

static double element_total(const Job *job, const OnnxValue *value)
{
    return (double)most_elements(shape_of(job, value)) *
           (double)max64(job->extents[value->id].steps, 1);
}

static double work_of(const Job *job, const Unit *unit)
{
    const OnnxNode *node = unit->nodes.items[0];
    const OnnxValue *x = node_input(node, 0);
    double results = element_total(job, first_output(node)), products = 0;

    if (passes_integers(unit))
        return 0;
    if (unit->role == ROLE_PRODUCT)
        products = results * (double)size_at(shape_of(job, x), -1);
    else if (unit->role == ROLE_LAYER && is_operator(node, "ConvTranspose"))
        products = element_total(job, x) * (double)unit->weights->layer.filters *
                   (double)unit->weights->layer.window;
    else if (unit->role == ROLE_LAYER)
        products = results * (double)unit->weights->layer.taps;
    return products + WORK_PER_ELEMENT * fmax(results, x ? element_total(job, x) : 0);
}

static void add_twins(const Grouping *g, OnnxValue *receiver, OnnxValue *giver, bool is_state)
{
    Point *point = add_point(g, receiver);

    if (point && is_float32(giver) && !point->writer && receiver != giver) {
        point->twin = add_point(g, giver);
        point->twin->is_output = true;
        point->is_state = is_state;
    }
}

static void connect_scan(const Grouping *g, const OnnxNode *scan)
{
    const OnnxGraph *body = scan_body(scan);
    int states = scan_state_count(scan);

    for (int k = 0; k < body->inputs.count; k++)
        add_twins(g, body->inputs.items[k],
                  k < states ? body->outputs.items[k] : scan->inputs.items[k], k < states);
    for (int k = 0; k < scan->outputs.count; k++)
        add_twins(g, scan->outputs.items[k], body->outputs.items[k], false);
}

void find_units(const Job *job, Plan *plan)
{
    const OnnxGraph *graph = job->draft->model->graph;
    Grouping g = {job, plan, find_uses(job->arena, job->draft->model),
                  NEW_ARRAY(job->arena, const OnnxValue *, plan->id_count),
                  NEW_ARRAY(job->arena, Unit *, plan->id_count)};

    group_nodes(&g, graph);
    for (int i = 0; i < graph->inputs.count; i++)
        add_point(&g, graph->inputs.items[i]);
    for (int i = 0; i < plan->units.count; i++) {
        Unit *unit = plan->units.items[i];
        for (int k = 0; k < unit->nodes.count; k++)
            connect_node(&g, unit, unit->nodes.items[k]);
        unit->work = work_of(job, unit);
        if (unit->role == ROLE_RELABEL)
            unit->factor = relabel_factor(&g, unit->nodes.items[0]);
    }
    for (int i = 0; i < graph->nodes.count; i++)
        if (is_operator(graph->nodes.items[i], "Scan") && !unit_of(plan, graph->nodes.items[i]))
            connect_scan(&g, graph->nodes.items[i]);
    for (const Feedback *f = job->feedback.items; f < LIST_END(job->feedback); f++)
        add_twins(&g, graph->inputs.items[f->input], graph->outputs.items[f->output], true);
}
