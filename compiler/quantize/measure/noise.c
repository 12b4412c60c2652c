/* Measures what each rounding alone does to the outputs. The float model is compiled once, with a
 * further input of settings that switch on the rounding of any grid or of any layer's weights. */
#include <math.h>
#include <string.h>

#include "quantize/measure/measure.h"

enum { SCALE, LOW, HIGH, GRID_SETTINGS }; /* a scale of 0 is off */
enum { MOST_SAMPLES = 64 };

#define WORK_BUDGET 1e11 /* multiply-adds, with a C compiler */
#define SLOWNESS_OF_TCC 20

typedef struct {
    Job *job;
    const Plan *plan;
    Draft *draft;
    OnnxValue *settings;
    int setting_count;
} Simulation;

/* One source of noise, at one width. */
typedef struct {
    Precision *precision;
    Width width;
    int first, count; /* of its settings */
    float settings[GRID_SETTINGS];
    Error *errors;
} Trial;

typedef LIST(Trial) Trials;

static int grid_settings(const Plan *plan, const Grid *grid)
{
    int at = 0;

    while (plan->grids.items[at] != grid)
        at++;
    return at * GRID_SETTINGS;
}

static int weights_setting(const Plan *plan, const Weights *weights, Width width)
{
    int at = 0;

    while (plan->weights.items[at] != weights)
        at++;
    return plan->grids.count * GRID_SETTINGS + 2 * at + (int)width;
}

static OnnxValue *setting(const Simulation *s, int index)
{
    return APPLY(s->draft, "Gather", s->settings, draft_scalar(s->draft, TYPE_INT64, index));
}

static OnnxValue *round_to_grid(const Simulation *s, const Point *point, OnnxValue *x)
{
    Draft *d = s->draft;
    int first = grid_settings(s->plan, point->grid);
    OnnxValue *scale = setting(s, first + SCALE), *low = setting(s, first + LOW);
    OnnxValue *clipped = APPLY(d, "Clip", x, low, setting(s, first + HIGH));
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
static void add_weight_errors(const Simulation *s, OnnxNode *node, const Weights *weights)
{
    Draft *d = s->draft;
    OnnxValue *y = first_output(node);

    for (Width width = weights->precision.narrowest; width <= IN_8_BITS; width++) {
        OnnxValue *exact = draft_value(d, y->name, "_exact");
        OnnxValue *w = rounding_error(d, &weights->layer, &weights->rounded[width], LAYER_WEIGHTS);
        OnnxValue *b = rounding_error(d, &weights->layer, &weights->rounded[width], LAYER_BIAS);
        OnnxValue *error = APPLY(d, node->origin.op_type, node_input(node, LAYER_INPUT), w, b);
        error->producer->attributes = node->attributes;
        hand_over(y, exact);
        error = APPLY(d, "Mul", error, setting(s, weights_setting(s->plan, weights, width)));
        APPLY_INTO(d, "Add", y, exact, error);
    }
}

static bool simulate_node(Draft *d, OnnxNode *node, void *data)
{
    const Simulation *s = data;
    const Unit *unit = unit_of(s->plan, node);
    OnnxValues outputs = node->outputs;

    for (int k = 0; unit && unit->is_integer && k < node->inputs.count; k++) {
        const Point *point = point_of(s->plan, node->inputs.items[k]);
        if (is_rounded_at(point) && !(point->writer && point->writer->is_integer) &&
            reads_point(unit, point))
            node->inputs.items[k] = round_to_grid(s, point, node->inputs.items[k]);
    }
    outputs.items = arena_copy(d->arena, outputs.items, (size_t)outputs.count, sizeof(OnnxValue *));
    keep_node(d, node);
    if (unit && unit->weights &&
        first_output(unit->weights->layer.node)->id == first_output(node)->id)
        add_weight_errors(s, node, unit->weights);
    for (int k = 0; unit && k < outputs.count; k++) {
        OnnxValue *y = outputs.items[k];
        const Point *point = point_of(s->plan, y);
        if (is_rounded_at(point) && (unit->is_integer || (point->port_type && !point->is_input))) {
            OnnxValue *exact = draft_value(d, y->name, "_exact");
            hand_over(y, exact);
            hand_over(round_to_grid(s, point, exact), y);
        }
    }
    return true;
}

static const Model *build_simulation(Simulation *s)
{
    s->settings = draft_value(s->draft, "settings", "");
    add_graph_input(s->draft, s->draft->model->graph, s->settings);
    rewrite_all_nodes(s->draft, simulate_node, s);
    return finish_draft(s->draft);
}

static Trial grid_trial(const Plan *plan, Grid *grid, Width width)
{
    Encoding e = grid_encoding(grid, grid_type(grid, width));

    return (Trial){&grid->precision, width, grid_settings(plan, grid), GRID_SETTINGS,
                   .settings = {[SCALE] = e.scale,
                                [LOW] = e.scale * (float)(type_lowest(e.type) - e.zero),
                                [HIGH] = e.scale * (float)(type_highest(e.type) - e.zero)}};
}

static Datum *copy_outputs(const Job *job, const Datum *outputs)
{
    Arena *arena = job->context->arena;
    Datum *copies = NEW_ARRAY(arena, Datum, job->draft->model->graph->outputs.count);

    for (int i = 0; i < job->judged.count; i++) {
        const Tensor *t = outputs[job->judged.items[i]].tensors.items[0];
        list_add(arena, &copies[job->judged.items[i]].tensors,
                 tensor_of(arena, t->type, tensor_count(t), t->data));
    }
    return copies;
}

static void run_trials(const Simulation *s, Traveller *traveller, Trials trials, int64_t samples)
{
    Job *job = s->job;
    Arena *arena = s->draft->arena;
    Datum settings = {0};

    list_add(arena, &settings.tensors,
             new_tensor(arena, TYPE_FLOAT32, SHAPE(dim(s->setting_count))));
    for (int i = 0; i < trials.count; i++)
        trials.items[i].errors = NEW_ARRAY(arena, Error, job->judged.count);
    for (Tour t = start_tour(job, FOR_MEASURING, samples, "measuring each layer's noise");
         trials.count && next_sample(&t);) {
        const Datum *exact = copy_outputs(job, travel(&t, traveller, &settings));
        for (const Trial *trial = trials.items; t.counts && trial < trials.items + trials.count;
             trial++) {
            float *first = (float *)settings.tensors.items[0]->data + trial->first;
            memcpy(first, trial->settings, sizeof(float) * (size_t)trial->count);
            add_errors(job, trial->errors, exact,
                       job->host->run(job->context, &traveller->run, traveller->facts));
            memset(first, 0, sizeof(float) * (size_t)trial->count);
        }
    }
    for (int i = 0; i < trials.count; i++)
        trials.items[i].precision->noise[trials.items[i].width] =
            worst_share(job, trials.items[i].errors);
}

static Trials first_trials(Arena *arena, const Plan *plan)
{
    Trials trials = {0};

    for (int i = 0; i < plan->grids.count; i++)
        list_add(arena, &trials,
                 grid_trial(plan, plan->grids.items[i], plan->grids.items[i]->precision.narrowest));
    for (int i = 0; i < plan->weights.count; i++) {
        Weights *w = plan->weights.items[i];
        for (Width width = w->precision.narrowest; width <= IN_8_BITS; width++)
            list_add(arena, &trials,
                     ((Trial){&w->precision, width, weights_setting(plan, w, width), 1,
                              .settings = {1}}));
    }
    return trials;
}

/* Where 8 bits do little harm, 16 do none. */
static Trials wider_trials(Arena *arena, const Plan *plan, double allowed)
{
    Trials trials = {0};

    for (int i = 0; i < plan->grids.count; i++) {
        Grid *grid = plan->grids.items[i];
        if (!grid->port_type && grid->precision.noise[IN_8_BITS] > allowed / 10)
            list_add(arena, &trials, grid_trial(plan, grid, IN_16_BITS));
    }
    return trials;
}

void measure_noise(Job *job, const Plan *plan, double allowed)
{
    Simulation s = {job, plan, passing_draft(job),
                    .setting_count = plan->grids.count * GRID_SETTINGS + 2 * plan->weights.count};
    Arena *arena = s.draft->arena;
    Trials trials = first_trials(arena, plan);
    double budget = WORK_BUDGET / (job->host->has_compiler ? 1 : SLOWNESS_OF_TCC);
    double runs = 3.0 * trials.count; /* for each sample, counting the layers beside the layers */
    int64_t samples = (int64_t)fmin(fmax(budget / (runs * job->work), 2), MOST_SAMPLES);
    Traveller traveller =
        new_traveller(job, arena, build_simulation(&s),
                      runs * (double)min64(samples, samples_for(job, FOR_MEASURING)));

    run_trials(&s, &traveller, trials, samples);
    run_trials(&s, &traveller, wider_trials(arena, plan, allowed), samples);
    arena_free(arena);
}
