#include <math.h>

#include "quantize/measure/measure.h"

#define RUINED 1e6 /* as a share of the variance */

/* By id: whether a choice among elements lies before a value, so that a tiny error can change
 * which elements it has. */
static const bool *find_choices(const Job *job)
{
    const OnnxGraph *graph = job->draft->model->graph;
    bool *follows = NEW_ARRAY(job->arena, bool, job->draft->model->value_count);

    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        bool chooses = is_operator(node, "NonMaxSuppression NonZero TopK Compress Unique");
        for (int k = 0; k < node->inputs.count; k++)
            chooses |= node->inputs.items[k] && follows[node->inputs.items[k]->id];
        for (int k = 0; k < node->outputs.count; k++)
            if (node->outputs.items[k])
                follows[node->outputs.items[k]->id] = chooses;
    }
    return follows;
}

/* A label or a list of detections is judged by the scores that it comes from. */
static void judge(Job *job, OnnxValue *value, const bool *follows_choice, bool *is_visited)
{
    OnnxGraph *graph = job->draft->model->graph;

    if (!value || !value->producer || onnx_constant(value) || is_visited[value->id] ||
        is_operator(value->producer, "Shape"))
        return;
    is_visited[value->id] = true;
    if (value->type.holder != HOLDS_TENSOR || !is_float(value->type.elem) ||
        follows_choice[value->id]) {
        for (int k = 0; k < value->producer->inputs.count; k++)
            judge(job, value->producer->inputs.items[k], follows_choice, is_visited);
        return;
    }

    int place = 0;
    while (place < graph->outputs.count && graph->outputs.items[place] != value)
        place++;
    if (place == graph->outputs.count)
        add_graph_output(job->draft, graph, value);
    list_add(job->arena, &job->judged, place);
}

void choose_judged(Job *job)
{
    const bool *follows_choice = find_choices(job);
    bool *is_visited = NEW_ARRAY(job->arena, bool, job->draft->model->value_count);

    /* A state's error counts by what it does to later outputs. */
    for (int i = 0; i < job->output_count; i++)
        if (!feeds_back(job, i) || job->feedback.count == job->output_count)
            judge(job, job->draft->model->graph->outputs.items[i], follows_choice, is_visited);
}

void add_errors(const Job *job, Error *errors, const Datum *exact, const Datum *got)
{
    for (int i = 0; i < job->judged.count; i++)
        add_error(&errors[i], exact[job->judged.items[i]].tensors.items[0],
                  got[job->judged.items[i]].tensors.items[0]);
}

/* An output that hardly varies is held to a hundredth of its size. */
double noise_share(const Error *e)
{
    double signal = fmax(e->spread, 1e-4 * e->count * e->mean * e->mean);

    return e->noise == 0 ? 0 : fmin(e->noise / signal, RUINED);
}

double worst_share(const Job *job, const Error *errors)
{
    double worst = 0;

    for (int i = 0; i < job->judged.count; i++)
        worst = fmax(worst, noise_share(&errors[i]));
    return worst;
}

double decibels(double share)
{
    return -10 * log10(share);
}
