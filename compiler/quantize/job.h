/* What the steps of quantising share. */
#ifndef QUANTIZE_JOB_H
#define QUANTIZE_JOB_H

#include "quantize/graph/draft.h"
#include "quantize/graph/query.h"
#include "quantize/quantize.h"
#include "samples/samples.h"

/* What a value is like with the first sample. */
typedef struct {
    Shape shape;    /* at its largest */
    int64_t steps;  /* of the Scan that holds it; 1 in the main graph, and 0 in other subgraphs */
    OnnxNode *scan; /* that holds it, or NULL */
} Extent;

/* An output that --state makes the next input, by their places. */
typedef struct {
    int input, output;
} Feedback;

typedef struct {
    Context *context;
    Arena *arena; /* lasts for the whole job, as the context's may not */
    const QuantizeOptions *options;
    const Host *host;
    const Samples *samples;
    Draft *draft;          /* the float model, as it is prepared */
    const Model *original; /* before that */
    int output_count;      /* the model's own; values that are only judged follow them */
    LIST(int) judged;      /* the places of the outputs whose error counts */
    LIST(Feedback) feedback;
    Table excluded;        /* by the node's address */
    const Extent *extents; /* by id, as of the last survey */
    bool has_fixed_sizes;  /* whether those hold for every input */
    double work;           /* of one run, in multiply-adds */
    OnnxValue *image;      /* the input that --pixel-mean and --pixel-std are about, or NULL */
    OnnxValue *pixels;     /* that input as a camera gives it, less the zero point */
    int pixel_zero;
} Job;

static inline void exclude_node(Job *job, const OnnxNode *node)
{
    table_insert(job->arena, &job->excluded, arena_copy(job->arena, &node, 1, sizeof(OnnxNode *)),
                 sizeof(OnnxNode *), node);
}

static inline bool is_excluded(const Job *job, const OnnxNode *node)
{
    return table_find(&job->excluded, &node, sizeof(OnnxNode *)) != NULL;
}

static inline Shape shape_of(const Job *job, const OnnxValue *value)
{
    return onnx_constant(value) ? onnx_constant(value)->shape : job->extents[value->id].shape;
}

static inline void show_count(const Job *job, const char *activity, int done, int total)
{
    show_progress(job->context, format(job->arena, "%s: %d of %d", activity, done + 1, total));
}

static inline bool has_4_bit_weights(const Job *job)
{
    return job->options->weights && streq(job->options->weights, "int4");
}

static inline bool is_fed_back(const Job *job, int input)
{
    for (int i = 0; i < job->feedback.count; i++)
        if (job->feedback.items[i].input == input)
            return true;
    return false;
}

static inline bool feeds_back(const Job *job, int output)
{
    for (int i = 0; i < job->feedback.count; i++)
        if (job->feedback.items[i].output == output)
            return true;
    return false;
}

/* False if either lies in a subgraph that surveys do not enter. */
static inline bool in_same_graph(const Job *job, const OnnxValue *a, const OnnxValue *b)
{
    const Extent *first = &job->extents[a->id], *second = &job->extents[b->id];

    return first->steps && second->steps && first->scan == second->scan;
}

#endif
