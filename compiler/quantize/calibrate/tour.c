#include "quantize/calibrate/tour.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FEWEST_TO_HOLD_OUT_FROM = 100, HELD_OUT_ONE_IN = 5 };

bool holds_samples_out(const Job *job)
{
    return sample_count(job->samples) >= FEWEST_TO_HOLD_OUT_FROM;
}

/* The golden ratio spreads them evenly, and falls in step with no order of the classes. */
static bool serves(const Job *job, Purpose purpose, int64_t index)
{
    bool is_held_out = (uint32_t)index * 0x9e3779b9u > UINT32_MAX - UINT32_MAX / HELD_OUT_ONE_IN;

    return !holds_samples_out(job) || is_held_out == (purpose == FOR_MEASURING);
}

int64_t samples_for(const Job *job, Purpose purpose)
{
    int64_t count = 0;

    for (int64_t i = 0; i < sample_count(job->samples); i++)
        count += serves(job, purpose, i);
    return count;
}

Tour start_tour(Job *job, Purpose purpose, int64_t most, const char *activity)
{
    int64_t available = samples_for(job, purpose);

    return (Tour){job,
                  activity,
                  purpose,
                  available,
                  min64(most, available),
                  .index = -1,
                  .arena = inner_arena(job->arena)};
}

static bool takes_next(Tour *t)
{
    if (!serves(t->job, t->purpose, t->index))
        return false;
    t->passed++;
    return t->passed * t->wanted / t->available > (t->passed - 1) * t->wanted / t->available;
}

bool next_sample(Tour *t)
{
    Context *context = t->job->context;
    int64_t count = sample_count(t->job->samples), before = t->index;

    context->arena = t->job->arena;
    arena_free(t->arena);
    do {
        if (++t->index == count)
            return false;
        t->counts = takes_next(t);
    } while (!t->counts && !t->job->feedback.count);
    context->arena = t->arena;
    if (before < 0 || t->index * 100 / count > before * 100 / count)
        show_progress(context,
                      format(t->arena, "%s: %" PRId64 "%%", t->activity, t->index * 100 / count));
    context->is_quiet = true; /* the first sample's notes have been given */
    t->facts = read_sample(context, t->job->samples, t->index);
    context->is_quiet = false;
    return true;
}

Traveller new_traveller(const Job *job, Arena *arena, const Model *model, double runs)
{
    /* With a state, it runs on every sample. */
    double work =
        job->work * (job->feedback.count ? fmax(runs, (double)sample_count(job->samples)) : runs);
    Traveller t = {{model, work, .arena = inner_arena(arena)},
                   .states = NEW_ARRAY(arena, Datum, job->feedback.count)};

    for (int i = 0; i < job->feedback.count; i++) {
        const OnnxValue *input =
            job->draft->model->graph->inputs.items[job->feedback.items[i].input];
        list_add(arena, &t.states[i].tensors,
                 new_tensor(arena, input->type.elem, shape_of(job, input)));
    }
    return t;
}

static const Datum *state_for_run(const Tour *tour, const Datum *state)
{
    const Tensor *kept = state->tensors.items[0];
    Tensor *t = new_tensor(tour->arena, kept->type, kept->shape);
    Datum *copy = NEW(tour->arena, Datum);

    if (tour->index > 0)
        memcpy(t->data, kept->data, (size_t)tensor_bytes(t));
    list_add(tour->arena, &copy->tensors, t);
    return copy;
}

static void keep_state(const Job *job, const Tensor *kept, const Tensor *next)
{
    Arena *arena = job->context->arena;

    if (next->type != kept->type || tensor_count(next) != tensor_count(kept))
        fail(job->context,
             "--state pairs an input of %s with an output of %s\nhelp: they must be alike",
             type_text(arena, kept->type, kept->shape), type_text(arena, next->type, next->shape));
    memcpy(kept->data, next->data, (size_t)tensor_bytes(kept));
}

const Datum *run_traveller(const Job *job, Traveller *traveller, const InputFacts *given,
                           bool carries_on)
{
    InputFacts *facts =
        arena_copy(job->context->arena, given, (size_t)traveller->run.model->graph->inputs.count,
                   sizeof *given);

    for (int i = 0; carries_on && i < job->feedback.count; i++)
        facts[job->feedback.items[i].input].sample = &traveller->states[i];

    const Datum *outputs = job->host->run(job->context, &traveller->run, facts);
    for (int i = 0; i < job->feedback.count; i++)
        keep_state(job, traveller->states[i].tensors.items[0],
                   outputs[job->feedback.items[i].output].tensors.items[0]);
    return outputs;
}

const Datum *travel(const Tour *tour, Traveller *traveller, const Datum *extra)
{
    const Job *job = tour->job;
    int count = job->draft->model->graph->inputs.count;
    InputFacts *facts = traveller->facts = NEW_ARRAY(tour->arena, InputFacts, count + 1);

    memcpy(facts, tour->facts, sizeof *facts * (size_t)count);
    facts[count].sample = extra;
    for (int i = 0; i < job->feedback.count; i++)
        if (!facts[job->feedback.items[i].input].sample)
            facts[job->feedback.items[i].input].sample = state_for_run(tour, &traveller->states[i]);
    return run_traveller(job, traveller, facts, false);
}

Draft *passing_draft(Job *job)
{
    job->context->arena = inner_arena(job->arena);

    Draft *d = new_draft(job->context, job->draft->model);
    job->context->arena = job->arena;
    return d;
}

Probe start_probe(Job *job, OnnxValues values, double runs)
{
    Draft *d = passing_draft(job);
    Probe probe = {d, .places = NEW_ARRAY(d->arena, int, d->model->value_count)};

    for (int i = 0; i < values.count; i++) {
        int id = values.items[i]->id;
        const OnnxNode *scan = onnx_constant(values.items[i]) ? NULL : job->extents[id].scan;
        if (probe.places[id] || onnx_constant(values.items[i]))
            continue;
        probe.places[id] = d->model->graph->outputs.count;
        expose_value(d, scan ? d->values[first_output(scan)->id]->producer : NULL, d->values[id]);
    }
    probe.traveller = new_traveller(job, d->arena, finish_draft(d), runs);
    return probe;
}

void end_probe(Probe *probe)
{
    arena_free(probe->draft->arena);
}

const Tensor *probed(const Probe *probe, const Datum *outputs, const OnnxValue *value)
{
    return onnx_constant(value) ? onnx_constant(value)
                                : outputs[probe->places[value->id]].tensors.items[0];
}
