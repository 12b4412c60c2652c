/* The totals come from the code that would ship, on a board if one is named. Two further programs
 * run on this machine and give out every layer: the reference, and the tested model once more. */
#include "driver/eval/scoring.h"

#include <inttypes.h>

#include "base/file.h"
#include "driver/budget.h"
#include "driver/cases/inputs.h"
#include "driver/eval/probes.h"
#include "driver/eval/tally.h"
#include "driver/options/settings.h"
#include "driver/repeats.h"

enum { MOST_LAYER_SAMPLES = 200 };

/* One of the two models. */
typedef struct {
    const Model *model;
    const Samples *samples;
    Coding *codings; /* for each output */
    Repeat whole, probed;
} Side;

typedef struct {
    Context *context;
    Side tested, reference; /* the latter has no model without --against */
    int *counterparts;      /* for each tested output, the place of the reference's */
    int class_output;       /* of the tested model, or -1 */
    Probes probes;
    ClassNames names;
    Answer *answers;
    Scores scores;
} Scoring;

static Side open_side(Context *context, const char *path)
{
    Side side = {.model = load_model(context, path)};
    const OnnxValues *outputs = &side.model->graph->outputs;

    side.samples = open_samples(context, side.model, constant_facts(context, side.model));
    side.codings = NEW_ARRAY(context->arena, Coding, outputs->count);
    for (int i = 0; i < outputs->count; i++)
        side.codings[i] = find_coding(side.model, outputs->items[i]);
    return side;
}

/* By name, or else by place. */
static int find_counterpart(const Scoring *s, int output)
{
    const OnnxValues *own = &s->tested.model->graph->outputs;
    const OnnxValues *others = &s->reference.model->graph->outputs;

    for (int i = 0; i < others->count; i++)
        if (streq(others->items[i]->name, own->items[output]->name))
            return i;
    if (own->count != others->count)
        fail(s->context, "the model of --against has no output %s\nhelp: give this one's original",
             quoted(s->context->arena, own->items[output]->name));
    return output;
}

static void open_reference(Scoring *s)
{
    Context *context = s->context;
    const OnnxValues *outputs = &s->tested.model->graph->outputs;
    const char *subject = context->file;

    context->file = context->options->against;
    context->is_quiet = true;
    s->reference = open_side(context, context->options->against);
    context->is_quiet = false;
    if (sample_count(s->reference.samples) != sample_count(s->tested.samples))
        fail(context, "its inputs have other shapes\nhelp: give --against the model's original");
    context->file = subject;
    s->counterparts = NEW_ARRAY(context->arena, int, outputs->count);
    for (int i = 0; i < outputs->count; i++) {
        s->counterparts[i] = find_counterpart(s, i);
        list_add(context->arena, &s->scores.outputs,
                 ((TensorScore){outputs->items[i]->name, .type = outputs->items[i]->type.elem}));
    }
}

/* The first compilation only tells the layers, and how much work there is. */
static Summary survey(Context *context, const Side *side)
{
    const Options *options = context->options;

    context->is_quiet = true;

    InputFacts *facts = read_sample(context, side->samples, 0);
    carry_state(context, side->model, NULL, facts);

    Compilation compilation = {
        program_settings(context, side->model, default_stem(context, side->model)), .facts = facts};
    const Program *program = compile_within_budget(context, side->model, &compilation);
    context->is_quiet = false;
    context->options = options;
    return summarize(program, estimated_sizes(program));
}

/* The side that is `tested` keeps the options that change its numbers. */
static Repeat probing_repeat(Context *context, const Model *model, double work,
                             const Summary *tested)
{
    Options *options = probing_options(context, context->arena, work);

    options->states = context->options->states;
    if (tested)
        options->store_weights = context->options->store_weights;
    if (tested && computes_in_bf16(context->options, tested->program->settings.target)) {
        options->compute = context->options->compute;
        options->target = context->options->target;
    }
    return (Repeat){model, options, inner_arena(context->arena), .is_quiet = true};
}

static void plan_runs(Scoring *s)
{
    Context *context = s->context;
    Summary summary = survey(context, &s->tested);
    const Options *options = context->options;
    double work = (double)summary.macs * (double)s->scores.samples;
    double layer_work = (double)summary.macs * (double)s->scores.layer_samples;

    s->tested.whole =
        (Repeat){s->tested.model, options, inner_arena(context->arena), .runs = s->scores.samples};
    s->scores.target = summary.program->settings.target->name;
    if (!s->reference.model)
        return;
    s->probes = place_probes(context->arena, s->tested.model, &summary, s->reference.model);
    s->tested.probed = probing_repeat(context, s->probes.tested, layer_work, &summary);
    s->reference.probed = probing_repeat(context, s->probes.reference, work, NULL);
}

static const Datum *decoded_outputs(Arena *arena, const Side *side, const Datum *outputs)
{
    int count = side->model->graph->outputs.count;
    Datum *data = arena_copy(arena, outputs, (size_t)count, sizeof *outputs);

    for (int i = 0; i < count; i++) {
        if (side->codings[i].scale && data[i].tensors.count == 1) {
            const Tensor *t = decoded(arena, data[i].tensors.items[0], side->codings[i]);
            data[i].tensors.items = arena_copy(arena, &t, 1, sizeof(Tensor *));
        }
    }
    return data;
}

static void choose_class_output(Scoring *s, const Datum *outputs)
{
    Context *context = s->context;
    const Model *model = s->tested.model;
    bool has_labels = sample_labels(s->tested.samples)->classes != NULL;

    s->class_output = find_class_output(context, model, outputs);
    if (s->class_output < 0 && has_labels && (context->options->labels || !s->reference.model))
        fail(context, "there are labels, but no output is a label or one row of scores\n"
                      "help: give --threshold for a single score; otherwise use --against alone");
    if (s->class_output < 0)
        return;

    const OnnxValue *value = model->graph->outputs.items[s->class_output];
    s->scores.class_output = value->name;
    if (has_labels)
        require_labels_fit(context, s->tested.samples, value,
                           outputs[s->class_output].tensors.items[0]);
}

/* How many detections there are may differ, but not a size that the model fixes. */
static void compare_output(Scoring *s, int output, const Datum *got, const Datum *exact)
{
    Context *context = s->context;
    const OnnxValue *value = s->tested.model->graph->outputs.items[output];
    const Graph *g = s->tested.whole.runner->program->interface.graph;
    bool is_fixed = true;

    for (int i = 0; i < g->outputs.count; i++)
        is_fixed &= shape_is_fixed(g->outputs.items[i]->shape);
    if (got->holder != exact->holder)
        fail(context,
             "output %s is of another kind in the model of --against\n"
             "help: give this one's original",
             quoted(context->arena, value->name));
    for (int i = 0; i < min64(got->tensors.count, exact->tensors.count); i++) {
        const Tensor *a = got->tensors.items[i], *b = exact->tensors.items[i];
        if (is_string(a->type) != is_string(b->type) ||
            (is_fixed && tensor_count(a) != tensor_count(b)))
            fail(context,
                 "output %s is %s, but %s in the model of --against\n"
                 "help: give this one's original",
                 quoted(context->arena, value->name), type_text(context->arena, a->type, a->shape),
                 type_text(context->arena, b->type, b->shape));
        if (is_float(b->type) && !is_state_output(context->options, value))
            add_error(&s->scores.outputs.items[output].error, b, a);
    }
}

/* Of `total` things in a row, whether this one is among `wanted` that are evenly spread. */
static bool is_among(int64_t index, int64_t wanted, int64_t total)
{
    return index * wanted % total < wanted;
}

static void compare_sample(Scoring *s, int64_t step, const InputFacts *facts, const Datum *got)
{
    Context *context = s->context;
    Answer *answer = &s->answers[step];
    bool is_probed = is_among(step, s->scores.layer_samples, s->scores.samples);
    const char *subject = context->file;

    context->file = context->options->against;
    context->is_quiet = true;

    const Datum *probed = run_on(context, &s->reference.probed,
                                 read_sample(context, s->reference.samples, answer->sample));
    const Datum *exact = decoded_outputs(context->arena, &s->reference, probed);
    context->is_quiet = false;
    context->file = subject;
    for (int i = 0; i < s->scores.outputs.count; i++)
        compare_output(s, i, &got[i], &exact[s->counterparts[i]]);
    if (s->class_output >= 0)
        answer->by_reference =
            class_of(context, &s->names, exact[s->counterparts[s->class_output]].tensors.items[0],
                     sample_name(context->arena, s->tested.samples, answer->sample));
    if (!s->probes.layers.count || !(is_probed || context->options->states.count))
        return;

    const Datum *layers = run_on(context, &s->tested.probed, facts);
    if (is_probed)
        read_probes(context->arena, &s->probes, layers, probed);
}

/* With a state, samples follow one another, so those that are scored are the first. */
static void score_sample(Scoring *s, int64_t step)
{
    Context *context = s->context;
    const Samples *samples = s->tested.samples;
    Answer *answer = &s->answers[step];

    answer->sample =
        context->options->states.count ? step : step * sample_count(samples) / s->scores.samples;

    const InputFacts *facts = read_sample(context, samples, answer->sample);
    const Datum *got =
        decoded_outputs(context->arena, &s->tested, run_on(context, &s->tested.whole, facts));
    if (!step)
        choose_class_output(s, got);
    if (s->class_output >= 0)
        answer->given = class_of(context, &s->names, got[s->class_output].tensors.items[0],
                                 sample_name(context->arena, samples, answer->sample));
    if (s->reference.model)
        compare_sample(s, step, facts, got);
}

static void score_samples(Scoring *s)
{
    Context *context = s->context;
    Arena *lasting = context->arena, *passing = inner_arena(lasting);
    int64_t count = s->scores.samples;

    for (int64_t step = 0; step < count; step++) {
        arena_free(context->arena = passing);
        if (is_among(step, min64(count, 100), count))
            show_progress(context, format(passing, "scoring sample %" PRId64 " of %" PRId64,
                                          step + 1, count));
        score_sample(s, step);
    }
    context->arena = lasting;
}

static TensorScores measured(Arena *arena, TensorScores all)
{
    TensorScores kept = {0};

    for (int i = 0; i < all.count; i++)
        if (all.items[i].error.count)
            list_add(arena, &kept, all.items[i]);
    return kept;
}

Scores score_model(Context *context, const char *path)
{
    Arena *arena = context->arena;
    const Options *options = context->options;
    Scoring s = {context, .tested = open_side(context, path)};
    const Labels *labels = sample_labels(s.tested.samples);
    int64_t count = sample_count(s.tested.samples);

    if (!labels->classes && !options->against)
        fail(context,
             "there is nothing to score by\n"
             "help: give --labels, a folder with a subfolder for each class, or --against");
    s.scores =
        (Scores){arena, path_name(path), options->against ? path_name(options->against) : NULL,
                 .samples = options->most_samples ? min64(options->most_samples, count) : count};
    s.scores.layer_samples = min64(s.scores.samples, MOST_LAYER_SAMPLES);
    s.names = new_class_names(arena, labels);
    s.answers = NEW_ARRAY(arena, Answer, s.scores.samples);
    if (options->against)
        open_reference(&s);
    plan_runs(&s);
    score_samples(&s);
    if (s.class_output >= 0)
        tally_answers(&s.scores, s.tested.samples, &s.names, s.answers);
    s.scores.outputs = measured(arena, s.scores.outputs);
    s.scores.layers = measured(arena, probed_scores(&s.probes));
    s.scores.place = options->board ? options->board : s.tested.whole.compiler;
    s.scores.instructions = s.tested.whole.runner ? s.tested.whole.runner->most_instructions : 0;
    return s.scores;
}
