#include "quantize/measure/simulation.h"

#include <math.h>
#include <string.h>

enum { SCALE, LOW, HIGH, GRID_SETTINGS }; /* a scale of 0 is off */
enum { FIRST_SHIFT = IN_8_BITS + 1 }; /* a layer's settings start with a switch for each width */
enum { FEWEST_SAMPLES = 2, MOST_SAMPLES = 64, MOST_STEPS = 256 };

#define WORK_BUDGET 5e11 /* multiply-adds, to try each setting on each sample */
#define SLOWNESS_OF_TCC 100

typedef struct {
    const Simulation *s;
    Draft *draft;
    OnnxValue *settings;
} Builder;

static OnnxValue *setting(const Builder *b, int index)
{
    return APPLY(b->draft, "Gather", b->settings, draft_scalar(b->draft, TYPE_INT64, index));
}

static OnnxValue *round_to_grid(const Builder *b, const Point *point, OnnxValue *x)
{
    Draft *d = b->draft;
    int first = point->grid->index * GRID_SETTINGS;
    OnnxValue *scale = setting(b, first + SCALE), *low = setting(b, first + LOW);
    OnnxValue *clipped = APPLY(d, "Clip", x, low, setting(b, first + HIGH));
    OnnxValue *rounded = APPLY(d, "Mul", APPLY(d, "Round", APPLY(d, "Div", clipped, scale)), scale);

    return APPLY(d, "Where", APPLY(d, "Greater", scale, draft_scalar(d, TYPE_FLOAT32, 0)), rounded,
                 x);
}

/* Integers that are only passed on have been rounded before. */
static bool is_rounded_at(const Point *point)
{
    return point && is_live(point) && point->factor == 1 &&
           !(point->has_integers &&
             (point->twin || (point->writer && passes_integers(point->writer))));
}

static OnnxValue *rounding_error(Draft *d, const Layer *l, const Rounded *rounded, int index)
{
    Tensor *t = new_tensor(d->arena, TYPE_FLOAT32,
                           index == LAYER_BIAS ? rounded->bias->shape : rounded->codes->shape);
    const float *scales = rounded->scales->data, *bias = rounded->bias->data;

    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        ((float *)t->data)[i] = index == LAYER_BIAS ? bias[i] - l->bias[i]
                                                    : (float)tensor_int(rounded->codes, i) *
                                                              scales[i / l->inner % l->filters] -
                                                          l->weights[i];
    return draft_constant(d, "error", "", t);
}

/* A layer is linear in its weights, so their error is a second layer beside it. */
static void add_weight_errors(const Builder *b, OnnxNode *node, const Weights *weights)
{
    Draft *d = b->draft;
    OnnxValue *y = first_output(node);

    for (Width width = weights->precision.narrowest; width <= IN_8_BITS; width++) {
        OnnxValue *exact = draft_value(d, y->name, "_exact");
        OnnxValue *w = rounding_error(d, &weights->layer, &weights->rounded[width], LAYER_WEIGHTS);
        OnnxValue *bias = rounding_error(d, &weights->layer, &weights->rounded[width], LAYER_BIAS);
        OnnxValue *error = APPLY(d, node->origin.op_type, node_input(node, LAYER_INPUT), w, bias);
        error->producer->attributes = node->attributes;
        hand_over(y, exact);
        error =
            APPLY(d, "Mul", error, setting(b, b->s->weights_settings[weights->index] + (int)width));
        APPLY_INTO(d, "Add", y, exact, error);
    }
}

static void shift_and_watch(const Builder *b, OnnxValue *y, const Weights *weights)
{
    Draft *d = b->draft;
    const Layer *l = &weights->layer;
    const Extent *extent = &b->s->job->extents[y->id];
    int64_t first = b->s->weights_settings[weights->index] + FIRST_SHIFT, end = first + l->channels;
    int64_t sizes[MAX_RANK], others[MAX_RANK];
    int other_count = 0;

    for (int axis = 0; axis < extent->shape.rank; axis++) {
        bool is_channel = axis - extent->shape.rank == l->channel_axis;
        sizes[axis] = is_channel ? l->channels : 1;
        if (!is_channel)
            others[other_count++] = axis;
    }

    OnnxValue *start = draft_ints(d, 1, &first), *unshifted = draft_value(d, y->name, "_unshifted");
    OnnxValue *shifts = APPLY(d, "Slice", b->settings, start, draft_ints(d, 1, &end));
    hand_over(y, unshifted);
    APPLY_INTO(d, "Add", y, unshifted,
               APPLY(d, "Reshape", shifts, draft_ints(d, extent->shape.rank, sizes)));

    OnnxValue *means = APPLY(d, "ReduceMean", unshifted, draft_ints(d, other_count, others));
    put_int(d, means->producer, "noop_with_empty_axes", 1);
    b->s->mean_places[weights->index] = d->model->graph->outputs.count;
    expose_value(d, extent->scan ? d->values[first_output(extent->scan)->id]->producer : NULL,
                 means);
}

static bool simulate_node(Draft *d, OnnxNode *node, void *data)
{
    const Builder *b = data;
    const Unit *unit = unit_of(b->s->plan, node);
    OnnxValues outputs = node->outputs;

    for (int k = 0; unit && unit->is_integer && k < node->inputs.count; k++) {
        const Point *point = point_of(b->s->plan, node->inputs.items[k]);
        if (is_rounded_at(point) && !(point->writer && point->writer->is_integer) &&
            reads_point(unit, point))
            node->inputs.items[k] = round_to_grid(b, point, node->inputs.items[k]);
    }
    outputs.items = arena_copy(d->arena, outputs.items, (size_t)outputs.count, sizeof(OnnxValue *));
    keep_node(d, node);
    if (unit && unit->weights &&
        first_output(unit->weights->layer.node)->id == first_output(node)->id) {
        add_weight_errors(b, node, unit->weights);
        shift_and_watch(b, outputs.items[0], unit->weights);
    }
    for (int k = 0; unit && k < outputs.count; k++) {
        OnnxValue *y = outputs.items[k];
        const Point *point = point_of(b->s->plan, y);
        if (is_rounded_at(point) && (unit->is_integer || (point->port_type && !point->is_input))) {
            OnnxValue *exact = draft_value(d, y->name, "_exact");
            hand_over(y, exact);
            hand_over(round_to_grid(b, point, exact), y);
        }
    }
    return true;
}

static const Model *build_model(const Simulation *s, Draft *d)
{
    Builder b = {s, d, draft_value(d, "settings", "")};

    add_graph_input(d, d->model->graph, b.settings);
    rewrite_all_nodes(d, simulate_node, &b);
    return finish_draft(d);
}

static const Datum *copy_outputs(Arena *arena, const Model *model, const Datum *outputs)
{
    Datum *copies = NEW_ARRAY(arena, Datum, model->graph->outputs.count);

    for (int i = 0; i < model->graph->outputs.count; i++) {
        const Tensor *t = outputs[i].tensors.count ? outputs[i].tensors.items[0] : NULL;
        if (t && is_float(t->type))
            list_add(arena, &copies[i].tensors,
                     tensor_of(arena, t->type, tensor_count(t), t->data));
    }
    return copies;
}

static void hold_sample(Simulation *s, Tour *t, const Datum *outputs, bool follows)
{
    HeldSample held = {s->traveller.facts, copy_outputs(t->arena, s->traveller.run.model, outputs),
                       follows};

    list_add(s->arena, &s->samples[t->purpose], held);
    t->arena = inner_arena(s->arena); /* so that the old one stays */
}

static void hold_samples(Simulation *s, Purpose purpose, int64_t count)
{
    for (Tour t = start_tour(s->job, purpose, count, "choosing samples"); next_sample(&t);)
        hold_sample(s, &t, travel(&t, &s->traveller, &s->settings), false);
}

/* Errors build up in a state, so these are stretches of neighbours: the ends of the two halves. */
static void hold_stretches(Simulation *s, int64_t count)
{
    int64_t half = ceil_div(sample_count(s->job->samples), 2), first = half - ceil_div(count, 2);

    for (Tour t = start_tour(s->job, FOR_MEASURING, count, "choosing samples"); next_sample(&t);) {
        const Datum *outputs = travel(&t, &s->traveller, &s->settings);
        if (t.index % half >= first)
            hold_sample(s, &t, outputs, t.index % half > first);
    }
    s->samples[FOR_CALIBRATING] = s->samples[FOR_MEASURING];
}

Simulation *start_simulation(Job *job, const Plan *plan)
{
    Draft *d = passing_draft(job);
    Arena *arena = d->arena;
    Simulation *s = NEW(job->arena, Simulation);
    int *firsts = NEW_ARRAY(arena, int, plan->weights.count + 1);

    *s = (Simulation){job,
                      plan,
                      arena,
                      inner_arena(arena),
                      .weights_settings = firsts,
                      .mean_places = NEW_ARRAY(arena, int, plan->weights.count)};
    firsts[0] = plan->grids.count * GRID_SETTINGS;
    for (int i = 0; i < plan->weights.count; i++)
        firsts[i + 1] = firsts[i] + FIRST_SHIFT + (int)plan->weights.items[i]->layer.channels;
    list_add(arena, &s->settings.tensors,
             new_tensor(arena, TYPE_FLOAT32, SHAPE(dim(firsts[plan->weights.count]))));

    double runs =
        3.0 * (plan->grids.count + plan->weights.count); /* each has the added layers too */
    double budget = WORK_BUDGET / (job->host->has_compiler ? 1 : SLOWNESS_OF_TCC);
    int64_t count = (int64_t)fmin(fmax(budget / (runs * job->work), FEWEST_SAMPLES),
                                  job->feedback.count ? MOST_STEPS : MOST_SAMPLES);
    count = min64(count, sample_count(job->samples));
    s->affordable_trials = budget / (3 * job->work * (double)count);
    s->traveller = new_traveller(job, arena, build_model(s, d), 3 * runs * (double)count);
    if (job->feedback.count) {
        hold_stretches(s, count);
    } else {
        hold_samples(s, FOR_CALIBRATING, count);
        hold_samples(s, FOR_MEASURING, count);
    }
    return s;
}

void end_simulation(Simulation *s)
{
    arena_free(s->arena);
}

static float *settings_of(const Simulation *s)
{
    return s->settings.tensors.items[0]->data;
}

void switch_all_off(const Simulation *s)
{
    memset(settings_of(s), 0, (size_t)tensor_bytes(s->settings.tensors.items[0]));
}

void switch_grid_on(const Simulation *s, const Grid *grid, Encoding e)
{
    float *settings = settings_of(s) + (ptrdiff_t)grid->index * GRID_SETTINGS;

    settings[SCALE] = e.scale;
    settings[LOW] = e.scale * (float)(type_lowest(e.type) - e.zero);
    settings[HIGH] = e.scale * (float)(type_highest(e.type) - e.zero);
}

void switch_weights_on(const Simulation *s, const Weights *weights, Width width)
{
    float *settings = settings_of(s) + s->weights_settings[weights->index];

    settings[width] = 1;
    memcpy(settings + FIRST_SHIFT, weights->shifts,
           sizeof(float) * (size_t)weights->layer.channels);
}

void switch_plan_on(const Simulation *s)
{
    const Plan *plan = s->plan;

    for (int i = 0; i < plan->grids.count; i++) {
        const Grid *grid = plan->grids.items[i];
        if (is_grid_live(grid))
            switch_grid_on(s, grid, grid_encoding(grid, grid_type(grid, grid->precision.width)));
    }
    for (int i = 0; i < plan->weights.count; i++) {
        const Weights *w = plan->weights.items[i];
        if (unit_of(plan, w->layer.node)->is_integer)
            switch_weights_on(s, w, w->precision.width);
    }
}

const Datum *simulate(Simulation *s, const HeldSample *sample)
{
    Context *context = s->job->context;

    arena_free(s->run_arena);
    context->arena = s->run_arena;

    const Datum *outputs = run_traveller(s->job, &s->traveller, sample->facts, sample->follows);
    context->arena = s->job->arena;
    return outputs;
}

const Tensor *channel_means(const Simulation *s, const Datum *outputs, const Weights *weights)
{
    return outputs[s->mean_places[weights->index]].tensors.items[0];
}
