#include "driver/cases/inputs.h"

#include <string.h>

#include "driver/cases/case_folder.h"
#include "driver/options/constant_numbers.h"
#include "driver/options/settings.h"
#include "samples/matching.h"

static OnnxValues declared_values(Arena *arena, const OnnxGraph *g)
{
    OnnxValues values = {0};

    for (int i = 0; i < g->declared_inputs.count; i++)
        list_add(arena, &values, g->declared_inputs.items[i].value);
    return values;
}

/* The value's place in the list, or the list's length. */
static int place_in(const OnnxValues *values, const OnnxValue *value)
{
    int at = 0;

    while (at < values->count && values->items[at] != value)
        at++;
    return at;
}

/* Returns its place among the inputs. One that was left at its default goes last. */
static int make_input(Arena *arena, OnnxGraph *g, const DeclaredInput *declared)
{
    OnnxValue *value = declared->value;

    if (value->initializer) {
        OnnxValues *constants = &g->initializers;
        int at = place_in(constants, value);
        memmove(constants->items + at, constants->items + at + 1,
                sizeof(OnnxValue *) * (size_t)(--constants->count - at));
        value->initializer = NULL;
        value->declaration = declared->declaration;
        list_add(arena, &g->inputs, value);
    }
    return place_in(&g->inputs, value);
}

static int input_for_option(Context *context, OnnxGraph *g, const char *option, const char *name)
{
    Arena *arena = context->arena;
    OnnxValues declared = declared_values(arena, g);

    for (int i = 0; i < declared.count; i++)
        if (streq(declared.items[i]->name, name))
            return make_input(arena, g, &g->declared_inputs.items[i]);
    fail(context, "--%s names %s, which is not an input\nhelp: the inputs are: %s", option,
         quoted(arena, name), input_names(arena, &declared));
}

InputFacts *constant_facts(Context *context, const Model *model)
{
    const Options *options = context->options;
    OnnxGraph *g = model->graph;
    InputFacts *facts =
        NEW_ARRAY(context->arena, InputFacts, max64(g->inputs.count, g->declared_inputs.count));

    for (int i = 0; i < options->kept_inputs.count; i++)
        input_for_option(context, g, "keep-input", options->kept_inputs.items[i]);
    for (int i = 0; i < options->constants.count; i++) {
        const FileOption *option = &options->constants.items[i];
        int at = input_for_option(context, g, "const", option->name);
        const OnnxValue *input = g->inputs.items[at];
        const Datum *numbers = constant_numbers(context, input, option->path);
        facts[at].constant = numbers ? numbers : read_input(context, input, option->path);
    }
    return facts;
}

Slot *input_slots(Context *context, const Model *model)
{
    const Options *options = context->options;
    const OnnxGraph *g = model->graph;
    Slot *slots = NEW_ARRAY(context->arena, Slot, g->declared_inputs.count);

    for (int i = 0; i < g->declared_inputs.count; i++) {
        const DeclaredInput *declared = &g->declared_inputs.items[i];
        slots[i].name = declared->value->name;
        slots[i].need = declared->default_value ? NEED_DEFAULTED : NEED_REQUIRED;
        for (int k = 0; k < options->constants.count; k++)
            if (streq(options->constants.items[k].name, slots[i].name))
                slots[i].need = NEED_CONSTANT;
    }
    return slots;
}

void read_slots(Context *context, const Model *model, const Slot *slots, InputFacts *facts)
{
    OnnxGraph *g = model->graph;

    for (int i = 0; i < g->declared_inputs.count; i++) {
        const DeclaredInput *declared = &g->declared_inputs.items[i];
        if (slots[i].path && slots[i].need != NEED_CONSTANT)
            facts[make_input(context->arena, g, declared)].sample =
                read_input(context, declared->value, slots[i].path);
    }
}

void add_defaults(Context *context, const Model *model, InputFacts *facts)
{
    const OnnxGraph *g = model->graph;

    for (int i = 0; i < g->declared_inputs.count; i++) {
        const DeclaredInput *declared = &g->declared_inputs.items[i];
        int at = declared->default_value ? place_in(&g->inputs, declared->value) : g->inputs.count;
        if (at == g->inputs.count || facts[at].constant || facts[at].sample)
            continue;

        Datum *datum = NEW(context->arena, Datum);
        list_add(context->arena, &datum->tensors, declared->default_value);
        facts[at].sample = datum;
    }
}

/* Fills the slots that -i NAME=FILE names, and returns the other files of -i. */
static Paths fill_named_slots(Context *context, const OnnxValues *declared, Slot *slots)
{
    Words given = spread_archives(context, declared, context->options->inputs);
    Paths others = {0};

    for (int i = 0; i < given.count; i++) {
        const char *text = given.items[i];
        int at = named_input(declared, text);
        if (at >= 0)
            slots[at].path = text + strlen(slots[at].name) + 1;
        else if (strchr(text, '=') && !path_exists(parse_data_path(context->arena, text).file))
            fail(context, "-i %s names neither an input nor a file\nhelp: the inputs are: %s",
                 quoted(context->arena, text), input_names(context->arena, declared));
        else
            list_add(context->arena, &others, text);
    }
    return others;
}

void add_given_samples(Context *context, const Model *model, InputFacts *facts)
{
    Arena *arena = context->arena;
    const OnnxValues *inputs = &model->graph->inputs,
                     declared = declared_values(arena, model->graph);
    Slot *slots = input_slots(context, model);

    for (int i = 0; i < declared.count; i++)
        if (slots[i].need == NEED_CONSTANT)
            slots[i].path = ""; /* it has its data */

    Paths left =
        fill_slots(context, slots, declared.count, fill_named_slots(context, &declared, slots));
    if (left.count)
        fail(context, "no input is left for %s\nhelp: the inputs are: %s",
             quoted(arena, left.items[0]), input_names(arena, &declared));
    for (int i = 0; i < declared.count; i++) {
        if (!slots[i].path || slots[i].need == NEED_CONSTANT)
            continue;

        int at = make_input(arena, model->graph, &model->graph->declared_inputs.items[i]);
        facts[at].sample = read_sample_file(context, model, declared.items[i], slots[i].path);
    }
    add_defaults(context, model, facts);
    for (int i = 0; i < inputs->count; i++)
        if (!facts[i].constant && !facts[i].sample)
            fail(context, "input %s has no data\nhelp: give -i FILE for each of: %s",
                 quoted(arena, inputs->items[i]->name), input_names(arena, inputs));
}

bool gives_many_samples(Context *context, const Model *model)
{
    const Words *given = &context->options->inputs;
    const OnnxValues *inputs = &model->graph->inputs;

    for (int i = 0; i < given->count; i++) {
        int at = named_input(inputs, given->items[i]);
        if (is_folder(given->items[i] + (at < 0 ? 0 : strlen(inputs->items[at]->name) + 1)))
            return true;
    }
    return context->options->data.count > 0;
}

const Samples *open_given_samples(Context *context, const Model *model, const InputFacts *constants)
{
    Options *options = own_options(context);
    Words all = {0};

    for (int i = 0; i < options->data.count; i++)
        list_add(context->arena, &all, options->data.items[i]);
    for (int i = 0; i < options->inputs.count; i++)
        list_add(context->arena, &all, options->inputs.items[i]);
    options->data = all;
    return open_samples(context, model, constants);
}

/* The outputs lie in the runner's memory, which the next run clears. */
void carry_state(Context *context, const Model *model, const Datum *outputs, InputFacts *facts)
{
    Arena *arena = context->arena;

    for (int i = 0; i < model->graph->inputs.count; i++) {
        int output = next_state(context, model, i);
        if (output < 0 || (facts[i].sample && !facts[i].sample->is_absent))
            continue;

        Datum *state = NEW(arena, Datum);
        facts[i].sample = state;
        state->is_absent = !outputs;
        if (!outputs)
            continue;

        Tensor t = *outputs[output].tensors.items[0];
        t.data = arena_copy(arena, t.data, (size_t)tensor_bytes(&t), 1);
        list_add(arena, &state->tensors, arena_copy(arena, &t, 1, sizeof t));
    }
}
