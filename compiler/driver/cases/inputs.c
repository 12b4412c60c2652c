#include "driver/cases/inputs.h"

#include <string.h>

#include "frontend/data/data_file.h"
#include "samples/matching.h"

const Datum *read_input(Context *context, const OnnxValue *input, const char *path)
{
    Datum *datum = NEW(context->arena, Datum);

    *datum = read_datum(context, path, input->type.holder);
    for (int i = 0; i < datum->tensors.count; i++)
        datum->tensors.items[i] = convert_data(context, input, datum->tensors.items[i], path);
    return datum;
}

InputFacts *constant_facts(Context *context, const Model *model)
{
    const OnnxValues *inputs = &model->graph->inputs;
    InputFacts *facts = NEW_ARRAY(context->arena, InputFacts, inputs->count);

    for (int i = 0; i < context->options->constants.count; i++) {
        const FileOption *option = &context->options->constants.items[i];
        int at = 0;
        while (at < inputs->count && !streq(inputs->items[at]->name, option->name))
            at++;
        if (at == inputs->count)
            fail(context, "--const names %s, which is not an input\nhelp: the inputs are: %s",
                 quoted(context->arena, option->name), input_names(context->arena, inputs));
        facts[at].constant = read_input(context, inputs->items[at], option->path);
    }
    return facts;
}

static int first_without_data(const OnnxValues *inputs, const InputFacts *facts)
{
    int at = 0;

    while (at < inputs->count && (facts[at].constant || facts[at].sample))
        at++;
    return at;
}

void add_given_samples(Context *context, const Model *model, InputFacts *facts)
{
    const OnnxValues *inputs = &model->graph->inputs;
    const Options *options = context->options;

    for (int i = 0; i < options->inputs.count; i++) {
        const char *text = options->inputs.items[i].path;
        int at = named_input(inputs, text);
        if (at >= 0)
            facts[at].sample =
                read_input(context, inputs->items[at], text + strlen(inputs->items[at]->name) + 1);
    }
    for (int i = 0; i < options->inputs.count; i++) {
        const char *path = options->inputs.items[i].path;
        int at = first_without_data(inputs, facts);
        if (named_input(inputs, path) >= 0)
            continue;
        if (strchr(path, '=') && !path_exists(path))
            fail(context, "-i %s names neither an input nor a file\nhelp: the inputs are: %s",
                 quoted(context->arena, path), input_names(context->arena, inputs));
        if (at == inputs->count)
            fail(context, "no input is left for %s\nhelp: the inputs are: %s",
                 quoted(context->arena, path), input_names(context->arena, inputs));
        facts[at].sample = read_input(context, inputs->items[at], path);
    }

    int missing = first_without_data(inputs, facts);
    if (missing < inputs->count)
        fail(context, "input %s has no data\nhelp: give -i FILE for each of: %s",
             quoted(context->arena, inputs->items[missing]->name),
             input_names(context->arena, inputs));
}
