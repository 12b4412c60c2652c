#include "driver/eval/tally.h"

#include <stdlib.h>

enum { MOST_CLASSES = 1024, MOST_MISTAKES = 50 };

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* Sorts them, and returns how many are left once repeats are gone. */
static size_t keep_distinct(int64_t *classes, size_t count)
{
    size_t kept = 0;

    qsort(classes, count, sizeof *classes, ascending);
    for (size_t i = 0; i < count; i++)
        if (!kept || classes[i] != classes[kept - 1])
            classes[kept++] = classes[i];
    return kept;
}

static size_t place_of(const int64_t *classes, size_t count, int64_t class)
{
    return (size_t)((const int64_t *)bsearch(&class, classes, count, sizeof class, ascending) -
                    classes);
}

static void fill_confusion(Scores *s, const int64_t *labels, const ClassNames *names,
                           const Answer *answers)
{
    int64_t *classes = NEW_ARRAY(s->arena, int64_t, 2 * s->samples);

    for (int64_t i = 0; i < s->samples; i++) {
        classes[2 * i] = labels[answers[i].sample];
        classes[2 * i + 1] = answers[i].given;
    }

    size_t count = keep_distinct(classes, 2 * (size_t)s->samples);
    if (count > MOST_CLASSES)
        return;
    for (size_t i = 0; i < count; i++)
        list_add(s->arena, &s->classes, class_name(s->arena, names, classes[i]));
    s->confusion = NEW_ARRAY(s->arena, int64_t, count * count);
    for (const Answer *a = answers; a < answers + s->samples; a++)
        s->confusion[place_of(classes, count, labels[a->sample]) * count +
                     place_of(classes, count, a->given)]++;
}

void tally_answers(Scores *s, const Samples *samples, const ClassNames *names,
                   const Answer *answers)
{
    const int64_t *labels = sample_labels(samples)->classes;

    s->has_labels = labels != NULL;
    for (const Answer *a = answers; a < answers + s->samples; a++) {
        s->agreements += a->given == a->by_reference;
        if (!labels)
            continue;
        s->right += a->given == labels[a->sample];
        s->right_by_reference += a->by_reference == labels[a->sample];
        if (a->given != labels[a->sample] && s->mistakes.count < MOST_MISTAKES)
            list_add(s->arena, &s->mistakes,
                     ((Mistake){sample_name(s->arena, samples, a->sample),
                                class_name(s->arena, names, labels[a->sample]),
                                class_name(s->arena, names, a->given)}));
    }
    if (labels)
        fill_confusion(s, labels, names, answers);
}
