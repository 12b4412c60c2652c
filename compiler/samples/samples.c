#include "samples/samples.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/data/data_file.h"
#include "samples/matching.h"

/* The data of one input. */
typedef struct {
    const char *path; /* NULL if it has none */
    const NpyFile *file;
    Shape shape; /* of a sample, as the input takes it */
} Source;

struct Samples {
    OnnxValues inputs;
    const InputFacts *constants;
    Source *sources; /* in step with the inputs */
    int64_t count;
    const Tensor *labels;
};

static bool needs_data(const Context *context, const Samples *s, int input)
{
    const PairOptions *states = &context->options->states;

    for (int i = 0; i < states->count; i++)
        if (streq(states->items[i].left, s->inputs.items[input]->name))
            return false;
    return !s->constants[input].constant && !s->sources[input].path;
}

static int first_in_need(const Context *context, const Samples *s)
{
    int at = 0;

    while (at < s->inputs.count && !needs_data(context, s, at))
        at++;
    return at;
}

static void assign_paths(Context *context, Samples *s)
{
    Arena *arena = context->arena;
    const Options *options = context->options;

    for (int i = 0; i < options->data.count; i++) {
        int at = named_input(&s->inputs, options->data.items[i]);
        if (at >= 0)
            s->sources[at].path = options->data.items[i] + strlen(s->inputs.items[at]->name) + 1;
    }
    for (int i = 0; i < options->data.count; i++) {
        const char *path = options->data.items[i];
        int at = first_in_need(context, s);
        if (named_input(&s->inputs, path) >= 0)
            continue;
        if (strchr(path, '=') && !path_exists(path))
            fail(context, "--data %s names neither an input nor a file\nhelp: the inputs are: %s",
                 quoted(arena, path), input_names(arena, &s->inputs));
        if (at == s->inputs.count)
            fail(context, "no input is left for %s\nhelp: the inputs are: %s", quoted(arena, path),
                 input_names(arena, &s->inputs));
        s->sources[at].path = path;
    }

    int missing = first_in_need(context, s);
    if (missing < s->inputs.count)
        fail(context, "input %s has no data\nhelp: give --data NAME=DATA for each of: %s",
             quoted(arena, s->inputs.items[missing]->name), input_names(arena, &s->inputs));
}

static bool suits(const Declaration *declared, Shape shape)
{
    for (int axis = 0; axis < declared->rank && shape.rank == declared->rank; axis++)
        if (declared->dims[axis].size >= 0 && !dim_is(shape.dims[axis], declared->dims[axis].size))
            return false;
    return declared->rank < 0 || shape.rank == declared->rank;
}

static Shape sample_shape(Context *context, const OnnxValue *input, const Source *source)
{
    Arena *arena = context->arena;
    const Declaration *declared = input->declaration;
    Shape given = npy_shape(source->file);
    Text wanted = new_text(arena);

    if (given.rank && suits(declared, remove_dim(given, 0)))
        return remove_dim(given, 0);
    if (given.rank && suits(declared, with_dim(given, 0, dim(1))))
        return with_dim(given, 0, dim(1));
    for (int axis = 0; axis < declared->rank; axis++) {
        int64_t size = declared->dims[axis].size;
        text_join(&wanted, ", ", size < 0 ? "?" : format(arena, "%" PRId64, size));
    }
    fail(context,
         "input %s has the shape [%s], but %s has %s\n"
         "help: its first axis must count the samples, and the others be the input's",
         quoted(arena, input->name), text_string(&wanted), quoted(arena, source->path),
         shape_text(arena, given));
}

static void open_source(Context *context, Samples *s, int input)
{
    Source *source = &s->sources[input];
    const char *path = quoted(context->arena, source->path);

    source->file = open_npy(context, source->path);
    source->shape = sample_shape(context, s->inputs.items[input], source);

    int64_t count = npy_shape(source->file).dims[0].constant;
    if (!count)
        fail(context, "%s holds no samples\nhelp: give a few hundred typical inputs", path);
    if (s->count && count != s->count)
        fail(context,
             "%s holds %" PRId64 " samples, but the data before it holds %" PRId64
             "\nhelp: give as many for each input, or fix one with --const",
             path, count, s->count);
    s->count = count;
}

static const Tensor *read_labels(Context *context, const char *path, int64_t count)
{
    const Tensor *labels = read_datum(context, path, HOLDS_TENSOR).tensors.items[0];

    if (!is_integer(labels->type) || tensor_count(labels) != count)
        fail(context,
             "%s holds %s, but there are %" PRId64 " samples\nhelp: give an integer for each",
             quoted(context->arena, path), type_text(context->arena, labels->type, labels->shape),
             count);
    return labels;
}

const Samples *open_samples(Context *context, const Model *model, const InputFacts *constants)
{
    Samples *s = NEW(context->arena, Samples);

    s->inputs = model->graph->inputs;
    s->constants = constants;
    s->sources = NEW_ARRAY(context->arena, Source, s->inputs.count);
    assign_paths(context, s);
    for (int i = 0; i < s->inputs.count; i++)
        if (s->sources[i].path)
            open_source(context, s, i);
    if (!s->count)
        fail(context, "there are no samples\nhelp: give them with --data");
    if (context->options->labels)
        s->labels = read_labels(context, context->options->labels, s->count);
    return s;
}

int64_t sample_count(const Samples *samples)
{
    return samples->count;
}

static void require_finite(Context *context, const Tensor *t, const char *path, int64_t index)
{
    for (int64_t i = 0, count = is_float(t->type) ? tensor_count(t) : 0; i < count; i++)
        if (!isfinite(tensor_number(t, i)))
            fail(context, "sample %" PRId64 " of %s holds %s\nhelp: remove it, or mend it", index,
                 quoted(context->arena, path), element_text(context->arena, t, i));
}

static const Datum *read_source(Context *context, const Source *source, const OnnxValue *input,
                                int64_t index)
{
    const Tensor *row = read_npy_row(context, source->file, index);
    Tensor *t = arena_copy(context->arena, row, 1, sizeof *t);
    Datum *datum = NEW(context->arena, Datum);
    bool was_quiet = context->is_quiet;

    t->shape = source->shape;
    require_finite(context, t, source->path, index);
    context->is_quiet |= index > 0; /* one note of a conversion is enough */
    row = convert_data(context, input, t, source->path);
    context->is_quiet = was_quiet;
    list_add(context->arena, &datum->tensors, row);
    return datum;
}

InputFacts *read_sample(Context *context, const Samples *samples, int64_t index)
{
    InputFacts *facts = arena_copy(context->arena, samples->constants,
                                   (size_t)samples->inputs.count, sizeof *facts);

    for (int i = 0; i < samples->inputs.count; i++)
        if (samples->sources[i].path)
            facts[i].sample =
                read_source(context, &samples->sources[i], samples->inputs.items[i], index);
    return facts;
}

int64_t sample_label(const Samples *samples, int64_t index)
{
    return samples->labels ? tensor_int(samples->labels, index) : NO_LABEL;
}
