#include "driver/cases/inputs.h"

#include <math.h>
#include <string.h>

#include "frontend/data/data_file.h"

static bool converts(ElemType from, ElemType to)
{
    return (from == TYPE_FLOAT64 && is_float(to)) ||
           (from == TYPE_FLOAT32 && is_narrow_float(to)) || (from == TYPE_INT64 && is_integer(to));
}

static bool fits(const Tensor *t, int64_t i, ElemType type)
{
    if (is_integer(type))
        return tensor_int(t, i) >= type_lowest(type) && tensor_int(t, i) <= type_highest(type);

    double x = tensor_number(t, i), stored = scalar_of(type, x).f;
    return isfinite(x) ? fabs(x) <= type_largest(type) : isnan(x) ? isnan(stored) : stored == x;
}

/* NumPy makes float64 and int64 unless told otherwise, and has no narrow floats. */
static const Tensor *convert(Context *context, const OnnxValue *input, const Tensor *t,
                             const char *path)
{
    Arena *arena = context->arena;
    ElemType type = input->type.elem;

    if (t->type == type)
        return t;
    /* Older tools store bf16 and fp8 as their bits. */
    if (is_narrow_float(type) && type != TYPE_FLOAT16 &&
        t->type == (type_bits(type) == 16 ? TYPE_UINT16 : TYPE_UINT8) && !is_packed(type))
        return arena_copy(arena, &(Tensor){type, t->shape, t->data}, 1, sizeof(Tensor));
    if (!converts(t->type, type))
        fail(context, "input %s is %s, but %s holds %s\nhelp: convert the data",
             quoted(arena, input->name), type_name(type), quoted(arena, path), type_name(t->type));

    Tensor *converted = new_tensor(arena, type, t->shape);
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        if (!fits(t, i, type))
            fail(
                context,
                "input %s is %s, but %s holds %s, which does not fit\nhelp: scale or clip the data",
                quoted(arena, input->name), type_name(type), quoted(arena, path),
                element_text(arena, t, i));
        if (is_float(type))
            set_number(converted, i, tensor_number(t, i));
        else
            set_int(converted, i, tensor_int(t, i));
    }
    report(context, SEVERITY_NOTE, "%s is converted from %s to %s for input %s",
           quoted(arena, path), type_name(t->type), type_name(type), quoted(arena, input->name));
    return converted;
}

const Datum *read_input(Context *context, const OnnxValue *input, const char *path)
{
    Datum *datum = NEW(context->arena, Datum);

    *datum = read_datum(context, path, input->type.holder);
    for (int i = 0; i < datum->tensors.count; i++)
        datum->tensors.items[i] = convert(context, input, datum->tensors.items[i], path);
    return datum;
}

static const char *input_names(Arena *arena, const OnnxValues *inputs)
{
    Text names = new_text(arena);

    for (int i = 0; i < inputs->count; i++)
        text_join(&names, ", ", quoted(arena, inputs->items[i]->name));
    return names.length ? names.data : "none";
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

/* The input that `text` names, as NAME=FILE; or -1. */
static int named_input(const OnnxValues *inputs, const char *text)
{
    for (int i = 0; i < inputs->count; i++)
        if (starts_with(text, inputs->items[i]->name) &&
            text[strlen(inputs->items[i]->name)] == '=')
            return i;
    return -1;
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
