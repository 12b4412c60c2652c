/* Scores as JSON, and as a page that draws that JSON. */
#include <math.h>

#include "report/documents.h"
#include "report/scores.h"

static void add_name(const Scores *s, cJSON *object, const char *key, const char *name)
{
    cJSON_AddItemToObject(object, key, name ? name_json(s->arena, name) : cJSON_CreateNull());
}

static void add_figure(cJSON *object, const char *key, bool is_known, double figure)
{
    cJSON_AddItemToObject(object, key, is_known ? cJSON_CreateNumber(figure) : cJSON_CreateNull());
}

static void add_tensors(const Scores *s, TensorScores tensors, cJSON *array)
{
    for (int i = 0; i < tensors.count; i++) {
        const TensorScore *t = &tensors.items[i];
        cJSON *object = add_object(array);

        if (t->layer) {
            add_count(object, "number", t->layer);
            add_name(s, object, "operators", t->operators);
            add_name(s, object, "tensor", t->tensor);
            cJSON_AddBoolToObject(object, "rescaled", t->is_rescaled);
        }
        add_name(s, object, "name", t->layer ? t->node : t->tensor);
        cJSON_AddStringToObject(object, "type", type_name(t->type));
        cJSON_AddNumberToObject(object, "snr_db", snr_db(&t->error));
        cJSON_AddNumberToObject(object, "rms_error", rms_error(&t->error));
    }
}

static void add_classes(const Scores *s, cJSON *root)
{
    cJSON *classes = cJSON_AddArrayToObject(root, "classes");
    cJSON *confusion = cJSON_AddArrayToObject(root, "confusion");
    cJSON *mistakes = cJSON_AddArrayToObject(root, "mistakes");
    const int64_t *count = s->confusion;

    for (int label = 0; label < s->classes.count; label++) {
        cJSON *row = cJSON_CreateArray();
        cJSON_AddItemToArray(classes, name_json(s->arena, s->classes.items[label]));
        cJSON_AddItemToArray(confusion, row);
        for (int answer = 0; answer < s->classes.count; answer++)
            cJSON_AddItemToArray(row, cJSON_CreateNumber((double)*count++));
    }
    for (int i = 0; i < s->mistakes.count; i++) {
        cJSON *object = add_object(mistakes);
        add_name(s, object, "sample", s->mistakes.items[i].sample);
        add_name(s, object, "label", s->mistakes.items[i].label);
        add_name(s, object, "answer", s->mistakes.items[i].answer);
    }
}

static void add_totals(const Scores *s, cJSON *root)
{
    double samples = (double)s->samples, worst = EXACT_DB;

    for (int i = 0; i < s->outputs.count; i++)
        worst = fmin(worst, snr_db(&s->outputs.items[i].error));
    add_count(root, "samples", s->samples);
    add_figure(root, "accuracy", s->has_labels, (double)s->right / samples);
    add_figure(root, "against_accuracy", s->has_labels && s->against,
               (double)s->right_by_reference / samples);
    add_figure(root, "agreement", s->class_output && s->against, (double)s->agreements / samples);
    add_figure(root, "snr_db", s->outputs.count, worst);
    add_figure(root, "instructions", s->instructions, (double)s->instructions);
}

const char *scores_json(const Scores *s)
{
    cJSON *root = new_document(s->arena);

    add_name(s, root, "model", s->model);
    add_name(s, root, "against", s->against);
    add_name(s, root, "target", s->target);
    add_name(s, root, "measured_with", s->place);
    add_totals(s, root);
    add_name(s, root, "class_output", s->class_output);
    add_classes(s, root);
    add_tensors(s, s->outputs, cJSON_AddArrayToObject(root, "outputs"));
    add_count(root, "layer_samples", s->layers.count ? s->layer_samples : 0);
    add_tensors(s, s->layers, cJSON_AddArrayToObject(root, "layers"));
    return document_text(s->arena, root);
}

const char *scores_html(const Scores *s)
{
    return page_of(s->arena, "compiler/report/pages/scores.html.in", scores_json(s));
}
