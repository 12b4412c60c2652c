#include "samples/samples.h"

#include <inttypes.h>
#include <string.h>

#include "samples/matching.h"

struct Samples {
    OnnxValues inputs;
    const InputFacts *constants;
    const char **paths; /* in step with the inputs; NULL for one that has no data */
    Source **sources;   /* likewise */
    const Source *first;
    Labels labels;
};

static bool needs_data(const Context *context, const Samples *s, int input)
{
    const PairOptions *states = &context->options->states;

    for (int i = 0; i < states->count; i++)
        if (streq(states->items[i].left, s->inputs.items[input]->name))
            return false;
    return !s->constants[input].constant && !s->paths[input];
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
    Words given = spread_archives(context, &s->inputs, context->options->data);

    for (int i = 0; i < given.count; i++) {
        int at = named_input(&s->inputs, given.items[i]);
        if (at >= 0)
            s->paths[at] = given.items[i] + strlen(s->inputs.items[at]->name) + 1;
    }
    for (int i = 0; i < given.count; i++) {
        const char *path = given.items[i];
        int at = first_in_need(context, s);
        if (named_input(&s->inputs, path) >= 0)
            continue;
        if (strchr(path, '=') && !path_exists(parse_data_path(arena, path).file))
            fail(context, "--data %s names neither an input nor a file\nhelp: the inputs are: %s",
                 quoted(arena, path), input_names(arena, &s->inputs));
        if (at == s->inputs.count)
            fail(context, "no input is left for %s\nhelp: the inputs are: %s", quoted(arena, path),
                 input_names(arena, &s->inputs));
        s->paths[at] = path;
    }

    int missing = first_in_need(context, s);
    if (missing < s->inputs.count)
        fail(context, "input %s has no data\nhelp: give --data NAME=DATA for each of: %s",
             quoted(arena, s->inputs.items[missing]->name), input_names(arena, &s->inputs));
}

static void add_source(Context *context, Samples *s, const Model *model, int input)
{
    Source *source = open_source(context, model, s->inputs.items[input], s->paths[input]);

    if (s->first && source->count != s->first->count)
        fail(context,
             "%s holds %" PRId64 " samples, but the data before it holds %" PRId64
             "\nhelp: give as many for each input, or fix one with --const",
             quoted(context->arena, s->paths[input]), source->count, s->first->count);
    s->sources[input] = source;
    s->first = s->first ? s->first : source;
}

const Samples *open_samples(Context *context, const Model *model, const InputFacts *constants)
{
    Samples *s = NEW(context->arena, Samples);

    show_progress(context, "opening the data");
    s->inputs = model->graph->inputs;
    s->constants = constants;
    s->paths = NEW_ARRAY(context->arena, const char *, s->inputs.count);
    s->sources = NEW_ARRAY(context->arena, Source *, s->inputs.count);
    assign_paths(context, s);
    for (int i = 0; i < s->inputs.count; i++)
        if (s->paths[i])
            add_source(context, s, model, i);
    if (!s->first)
        fail(context, "there are no samples\nhelp: give them with --data");
    s->labels = read_labels(context, s->first);
    return s;
}

int64_t sample_count(const Samples *samples)
{
    return samples->first->count;
}

InputFacts *read_sample(Context *context, const Samples *samples, int64_t index)
{
    InputFacts *facts = arena_copy(context->arena, samples->constants,
                                   (size_t)samples->inputs.count, sizeof *facts);
    bool was_quiet = context->is_quiet;

    context->is_quiet |= index > 0; /* one note of a conversion is enough */
    for (int i = 0; i < samples->inputs.count; i++)
        if (samples->sources[i])
            facts[i].sample = read_source(context, samples->sources[i], index);
    context->is_quiet = was_quiet;
    return facts;
}

const char *sample_name(Arena *arena, const Samples *samples, int64_t index)
{
    const Words *files = &samples->first->listing.files;

    return files->count ? files->items[index] : format(arena, "sample %" PRId64, index);
}

const Labels *sample_labels(const Samples *samples)
{
    return &samples->labels;
}
