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
        facts[at].constant = read_input(context, g->inputs.items[at], option->path);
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
    Paths others = {0};

    for (int i = 0; i < context->options->inputs.count; i++) {
        const char *text = context->options->inputs.items[i].path;
        int at = named_input(declared, text);
        if (at >= 0)
            slots[at].path = text + strlen(slots[at].name) + 1;
        else if (strchr(text, '=') && !path_exists(text))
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
    read_slots(context, model, slots, facts);
    add_defaults(context, model, facts);
    for (int i = 0; i < inputs->count; i++)
        if (!facts[i].constant && !facts[i].sample)
            fail(context, "input %s has no data\nhelp: give -i FILE for each of: %s",
                 quoted(arena, inputs->items[i]->name), input_names(arena, inputs));
}
