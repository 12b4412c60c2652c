#include "driver/eval/classifier.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int64_t class_named(ClassNames *names, const char *name)
{
    int64_t *class = table_get(&names->numbers, name);

    if (!class) {
        class = arena_copy(names->arena, &(int64_t){names->names.count}, 1, sizeof *class);
        name = format(names->arena, "%s", name);
        table_set(names->arena, &names->numbers, name, class);
        list_add(names->arena, &names->names, name);
    }
    return *class;
}

ClassNames new_class_names(Arena *arena, const Labels *labels)
{
    ClassNames names = {arena, .labels = labels};

    for (int i = 0; i < labels->names.count; i++) {
        const char *name = labels->names.items[i];
        table_set(arena, &names.numbers, name,
                  arena_copy(arena, &(int64_t){i}, 1, sizeof(int64_t)));
        list_add(arena, &names.names, name);
    }
    return names;
}

const char *class_name(Arena *arena, const ClassNames *names, int64_t class)
{
    return class >= 0 && class < names->names.count ? names->names.items[class]
                                                    : format(arena, "%" PRId64, class);
}

static bool is_label(const Tensor *t)
{
    return tensor_count(t) == 1 && !is_float(t->type);
}

static bool gives_class(const Options *options, const Tensor *t)
{
    int64_t count = tensor_count(t);

    if (count == 1)
        return is_label(t) || options->threshold.count;
    for (int axis = 0; count && !is_string(t->type) && axis < t->shape.rank; axis++)
        if (dim_is(t->shape.dims[axis], count))
            return true;
    return false;
}

bool is_state_output(const Options *options, const OnnxValue *output)
{
    for (int i = 0; i < options->states.count; i++)
        if (streq(options->states.items[i].right, output->name))
            return true;
    return false;
}

int find_class_output(Context *context, const Model *model, const Datum *outputs)
{
    for (int i = 0; i < model->graph->outputs.count; i++)
        if ((outputs[i].holder == HOLDS_TENSOR || outputs[i].holder == HOLDS_MAP) &&
            !is_state_output(context->options, model->graph->outputs.items[i]) &&
            gives_class(context->options, outputs[i].tensors.items[0]))
            return i;
    return -1;
}

static const char *first_names(Arena *arena, Words names)
{
    enum { MOST_SHOWN = 12 };
    Text text = new_text(arena);

    for (int i = 0; i < names.count && i <= MOST_SHOWN; i++)
        text_join(&text, ", ", i < MOST_SHOWN ? quoted(arena, names.items[i]) : "...");
    return text_string(&text);
}

void require_labels_fit(Context *context, const Samples *samples, const OnnxValue *value,
                        const Tensor *output)
{
    Arena *arena = context->arena;
    const Labels *labels = sample_labels(samples);
    int64_t classes = max64(tensor_count(output), 2);
    const char *name = quoted(arena, value->name);

    if (!is_label(output) && labels->names.count && labels->names.count != classes)
        fail(context,
             "output %s scores %" PRId64 " classes, but %s %d: %s\n"
             "help: give all their names, in the model's order, with --classes",
             name, classes, labels->is_sorted ? "the labels name" : "--classes names",
             labels->names.count, first_names(arena, labels->names));
    for (int64_t i = 0; !is_label(output) && i < sample_count(samples); i++)
        if (labels->classes[i] < 0 || labels->classes[i] >= classes)
            fail(context,
                 "%s has the label %" PRId64 ", but output %s scores the classes 0 to %" PRId64
                 "\nhelp: give the labels in the model's order, as in --classes 1,2,3",
                 printable(arena, sample_name(arena, samples, i)), labels->classes[i], name,
                 classes - 1);
    if (labels->is_sorted && !is_string(output->type))
        report(context, SEVERITY_NOTE,
               "classes are numbered in the order of their names: %s\n"
               "help: if the model's order is another, give it with --classes",
               first_names(arena, labels->names));
}

int64_t class_of(Context *context, ClassNames *names, const Tensor *output, const char *sample)
{
    const NumberOptions *threshold = &context->options->threshold;
    int64_t best = 0, count = tensor_count(output);

    if (is_string(output->type) && names->labels->classes && !names->labels->names.count) {
        char *end;
        best = strtoll(tensor_string(output, 0), &end, 10);
        if (*end)
            fail(context,
                 "the model answers %s, but the labels are numbers\nhelp: name them with --classes",
                 quoted(context->arena, tensor_string(output, 0)));
        return best;
    }
    if (is_label(output))
        return is_string(output->type) ? class_named(names, tensor_string(output, 0))
                                       : tensor_int(output, 0);
    for (int64_t i = 0; i < count; i++) {
        if (isnan(tensor_number(output, i)))
            fail(context, "a score for %s is NaN\nhelp: check the data's scaling, and the model",
                 printable(context->arena, sample));
        best = tensor_number(output, i) > tensor_number(output, best) ? i : best;
    }
    return count == 1 && threshold->count ? tensor_number(output, 0) > threshold->items[0] : best;
}
